"""Fits a ready matcher's logistic regression."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.decisions import Thresholds
from matchwise.calibration.rules import Regression, Shortcut, features_of
from matchwise.matcher.signals.base import COSINE, DIFFERENCES, ENTAILMENT, Readings
from matchwise.probabilities import expit

# The spreads of the priors. What most sets apart one user's pairs is how strict their labels are, and then how well
# the score as a whole parts them. A single weight moves by a share of its own size, so that it keeps its sign for long.
_BIAS_SPREAD = 1.5
_SCALE_SPREAD = 0.3
_SHARE_A_WEIGHT_MOVES = 0.3
# For a weight that nothing is known of, in log-odds for each standard deviation of its feature.
_OPEN_SPREAD = 1.0
_LEAST_SPREAD = 0.05
# The priors are narrower for a handful of pairs, whose luck would otherwise cost a point or more.
_PAIRS_FOR_HALF_THE_SPREADS = 50
# Fewer do not show the lowest cosine that a match has.
_MATCHES_FOR_A_FLOOR = 100
_HIGHEST_SETTLED_SCORE = 0.1
# Beyond these scores, the entailment model's second way changed no decision on the validation pairs.
_DOUBTFUL_SCORES = (0.15, 0.93)


@dataclass(frozen=True)
class Prior:
    """Weights to stay near. Those of the `open_signals` were fitted for another model, so they are only a start."""

    rule: Regression
    open_signals: frozenset[str] = frozenset()


def fit_weights(
    readings: Readings,
    is_match: NDArray[np.bool_],
    prior: Prior | None = None,
    importance: NDArray[np.float64] | None = None,
) -> Regression:
    """A difference never speaks for a match. `importance` is how many times each pair counts."""
    # Here, since scoring has no use for the time that it takes to load.
    from scipy.optimize import minimize

    names = {signal: dict.fromkeys(reading.features, 0.0) for signal, reading in readings.items()}
    places = [(signal, name) for signal, own in names.items() for name in own]
    features = features_of(readings, names)
    known = prior.rule.weights if prior else {}
    start = np.array([known.get(signal, {}).get(name, 0.0) for signal, name in places])
    is_open = np.array([not prior or signal in prior.open_signals or signal not in known for signal, _ in places])
    deviations = features.std(axis=0).clip(0.05)
    spreads = np.where(is_open, _OPEN_SPREAD, _LEAST_SPREAD) / deviations + _SHARE_A_WEIGHT_MOVES * np.abs(start)

    # Centred, so that a change of a weight does not move the bias. Each value is then a prior's standard score.
    middles = features.mean(axis=0)
    first_bias = prior.rule.bias + middles @ start if prior and not prior.open_signals else 0.0
    design = np.column_stack([features - middles, np.ones(len(features))])
    first = np.append(start, first_bias)
    covariance = np.diag(np.append(spreads, _BIAS_SPREAD) ** 2) + _SCALE_SPREAD**2 * np.outer(first, first)
    if prior and not prior.open_signals:
        covariance *= (len(features) / (len(features) + _PAIRS_FOR_HALF_THE_SPREADS)) ** 2
    units = np.sqrt(covariance.diagonal())
    precision = np.linalg.inv(covariance / np.outer(units, units))
    counts = np.ones(len(features)) if importance is None else importance

    def cost(steps: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = design @ (first + steps * units)
        loss = counts @ (np.logaddexp(0, logits) - is_match * logits) + steps @ precision @ steps / 2
        return loss, (counts * (expit(logits) - is_match)) @ design * units + precision @ steps

    is_difference = np.array([signal == DIFFERENCES for signal, _ in places] + [False])
    bounds = [(None, highest) for highest in np.where(is_difference, -first / units, np.inf)]
    found = first + units * minimize(cost, np.zeros(len(first)), jac=True, bounds=bounds, tol=1e-12).x
    fitted, (least_cosine, shortcut) = iter(found.tolist()), _floors(readings, is_match, prior)
    return Regression(
        {signal: {name: next(fitted) for name in own} for signal, own in names.items()},
        float(found[-1] - found[:-1] @ middles),
        Thresholds(),
        least_cosine,
        shortcut=shortcut,
    )


def _floors(readings: Readings, is_match: NDArray[np.bool_], prior: Prior | None) -> tuple[float, Shortcut | None]:
    """The cosine below which matches are rare, and what the entailment model says of the pairs there."""
    cosines = readings[COSINE].features["cosine"]
    least = float(np.quantile(cosines[is_match], 0.01, method="lower"))
    if is_match.sum() < _MATCHES_FOR_A_FLOOR:
        if prior is None or prior.open_signals:
            return least, None
        return min(least, prior.rule.least_cosine or least), prior.rule.shortcut
    if ENTAILMENT not in readings or not (is_low := cosines < least).any():
        return least, None
    usual = {name: float(values[is_low].mean()) for name, values in readings[ENTAILMENT].features.items()}
    return least, Shortcut(least, _HIGHEST_SETTLED_SCORE, usual, _DOUBTFUL_SCORES)
