"""Fits a calibration to labelled pairs."""

import logging
import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from matchwise.errors import MatchwiseError
from matchwise.inference.calibration.decisions import Cuts, Thresholds, cuts_by_decision
from matchwise.inference.calibration.rules import Calibration, Combination, log_odds

logger = logging.getLogger(__name__)

DEFAULT_TARGET_PRECISION = 0.9
_LOWEST_TARGET = 0.5
# The spreads of the priors that keep a fit on a few pairs near the model's own answer. Many pairs outweigh them.
_LOG_TEMPERATURE_SPREAD = 1.0
_BIAS_SPREAD = 0.5
_COSINE_WEIGHT_SPREAD = 10.0


def check_target(target: Any) -> None:
    if not isinstance(target, Real) or not _LOWEST_TARGET <= float(target) < 1:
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
    return replace(calibration, thresholds=_reported_thresholds(scores, labels == classes - 1, target, ""))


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
    where = " with the embedder" if scores_pairs else " in search"
    return replace(combination, thresholds=_reported_thresholds(scores, is_match, target, where))


def _reported_thresholds(
    scores: NDArray[np.float64], is_match: NDArray[np.bool_], target: float, where: str
) -> Thresholds:
    """Logs what each decision covers, or why it is never made."""
    found = cuts_by_decision(scores, is_match)
    thresholds = Thresholds.at(found, target)
    decisions = np.array([thresholds.decide(score) for score in scores])
    for name, cuts in found.items():
        if name in thresholds.never_made():
            logger.warning(
                "The %d calibration pairs cannot vouch for a precision of %g for `%s`%s. %s",
                *(len(scores), target, name, where, _shortfall(cuts, target)),
            )
        else:
            is_right = is_match[decisions == name] == (name == "match")
            message = "`%s`%s is said of %d of the %d calibration pairs, and is right for %d."
            logger.info(message, name, where, len(is_right), len(scores), is_right.sum())
    return thresholds


def _shortfall(cuts: Cuts | None, target: float) -> str:
    if cuts is None:
        return "The model finds it likely for none of them, so it needs more or better training."
    right, decided = cuts.right[0], cuts.decided[0]
    if right >= target * decided:
        cause = "That is too few to be sure: calibrate on more pairs"
    else:
        cause = "The model is not precise enough: train it on more pairs"
    # Rounded down, so that the figure passes when it is typed.
    highest = math.floor(cuts.highest_target * 100) / 100
    other_way = f", or accept --target_precision {highest:g}" if highest >= _LOWEST_TARGET else ""
    return f"Of the {decided} surest, {right} are right. {cause}{other_way}."


def _minimum(cost: Any, parameters: int, pairs: int) -> list[float]:
    # Here, since scoring has no use for the time that it takes to load.
    from scipy.optimize import minimize

    bounds = [(-10, 10), *[(None, None)] * (parameters - 1)]
    found = minimize(lambda values: cost(values) / pairs, np.zeros(parameters), bounds=bounds, tol=1e-12)
    return found.x.tolist()
