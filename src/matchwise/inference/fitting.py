"""Fits a calibration to labelled pairs."""

import logging
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from matchwise.errors import MatchwiseError
from matchwise.inference.calibration import Calibration, Combination, log_odds
from matchwise.inference.decisions import Thresholds

logger = logging.getLogger(__name__)

DEFAULT_TARGET_PRECISION = 0.9
# The spreads of the priors that keep a fit on a few pairs near the model's own answer. Many pairs outweigh them.
_LOG_TEMPERATURE_SPREAD = 1.0
_BIAS_SPREAD = 0.5
_COSINE_WEIGHT_SPREAD = 10.0


def check_target(target: Any) -> None:
    if not isinstance(target, Real) or not 0.5 <= float(target) < 1:
        raise MatchwiseError(f"The target precision is {target!r}. Give a share from 0.5 to below 1, such as 0.9.")


def can_calibrate(labels: NDArray[np.int64], classes: int) -> bool:
    return 0 < (labels == classes - 1).sum() < len(labels)


def fit_calibration(log_probabilities: NDArray[np.float64], labels: NDArray[np.int64], target: float) -> Calibration:
    """The biases are there because a temperature alone cannot follow a change in the share of matches."""
    classes = log_probabilities.shape[1]

    def cost(values: NDArray[np.float64]) -> float:
        scaled = log_softmax(log_probabilities / np.exp(values[0]) + values[1:], axis=1)
        priors = (values[0] / _LOG_TEMPERATURE_SPREAD) ** 2 + (np.square(values[1:] / _BIAS_SPREAD)).sum()
        return priors / 2 - scaled[np.arange(len(labels)), labels].sum()

    log_temperature, *biases = _minimum(cost, 1 + classes, len(labels))
    calibration = Calibration(float(np.exp(log_temperature)), biases, Thresholds(), target, len(labels))
    scores = calibration.probabilities(log_probabilities)[:, -1]
    return replace(calibration, thresholds=Thresholds.fit(scores, labels == classes - 1, target))


def fit_combination(
    log_probabilities: NDArray[np.float64],
    cosines: NDArray[Any],
    labels: NDArray[np.int64],
    target: float,
    embedder: str,
    scores_pairs: bool,
) -> Combination:
    is_match = labels == log_probabilities.shape[1] - 1
    odds, signs, middle = log_odds(log_probabilities), 2 * is_match - 1, float(cosines.mean())

    def cost(values: NDArray[np.float64]) -> float:
        margins = signs * (np.exp(values[0]) * odds + values[1] * (cosines - middle) + values[2])
        spreads = np.array([_LOG_TEMPERATURE_SPREAD, _COSINE_WEIGHT_SPREAD, 2 * _BIAS_SPREAD])
        return np.logaddexp(0, -margins).sum() + np.square(values / spreads).sum() / 2

    log_weight, cosine_weight, bias = _minimum(cost, 3, len(labels))
    weights = float(np.exp(log_weight)), cosine_weight, bias - cosine_weight * middle
    least_cosine = float(np.quantile(cosines[is_match], 0.01, method="lower"))
    combination = Combination(embedder, *weights, least_cosine, Thresholds(), scores_pairs)
    scores = combination.probabilities(log_probabilities, cosines)[:, -1]
    return replace(combination, thresholds=Thresholds.fit(scores, is_match, target))


def warn_of_missing_decisions(calibration: Calibration, thresholds: Thresholds) -> None:
    if missing := [name for name, value in vars(thresholds).items() if value is None]:
        logger.warning(
            "The %d calibration pairs cannot vouch for a precision of %g for %s, so such pairs get `review`. Run "
            "`matchwise calibrate` with more labelled pairs, or with a lower --target_precision.",
            *(calibration.pairs, calibration.target_precision, " or ".join(f"`{name}`" for name in missing)),
        )


def _minimum(cost: Any, parameters: int, pairs: int) -> list[float]:
    # Here, since scoring has no use for the time that it takes to load.
    from scipy.optimize import minimize

    bounds = [(-10, 10), *[(None, None)] * (parameters - 1)]
    found = minimize(lambda values: cost(values) / pairs, np.zeros(parameters), bounds=bounds, tol=1e-12)
    return found.x.tolist()
