"""Fits a calibration to labelled pairs."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.decisions import Thresholds
from matchwise.calibration.rules import Regression, Rule, Scaling, features_of
from matchwise.calibration.thresholding import Targets, with_thresholds
from matchwise.matcher.signals.base import COSINE, MODEL, Readings
from matchwise.probabilities import log_softmax

# The spreads of the priors that keep a fit on a few pairs near the model's own answer. Many pairs outweigh them.
_LOG_TEMPERATURE_SPREAD = 1.0
_BIAS_SPREAD = 0.5
_WEIGHT_SPREAD = 10.0


def can_calibrate(labels: NDArray[np.int64], classes: int) -> bool:
    return 0 < (labels == classes - 1).sum() < len(labels)


def fit_rule(readings: Readings, labels: NDArray[np.int64], classes: int, targets: Targets, where: str = "") -> Rule:
    """`where` says in the log what the rule is for, as in " in search"."""
    is_match = labels == classes - 1
    rule = _fit_scaling(readings, labels) if list(readings) == [MODEL] else _fit_regression(readings, is_match)
    return with_thresholds(rule, rule.probabilities(readings)[:, -1], is_match, targets, where)


def _fit_scaling(readings: Readings, labels: NDArray[np.int64]) -> Scaling:
    """The biases are there because a temperature alone cannot follow a change in the share of matches."""
    classes: Any = readings[MODEL].log_probabilities

    def cost(values: NDArray[np.float64]) -> float:
        scaled = log_softmax(classes / np.exp(values[0]) + values[1:], axis=1)
        priors = (values[0] / _LOG_TEMPERATURE_SPREAD) ** 2 + (np.square(values[1:] / _BIAS_SPREAD)).sum()
        return priors / 2 - scaled[np.arange(len(labels)), labels].sum()

    log_temperature, *biases = _minimum(cost, 1 + classes.shape[1], len(labels)).tolist()
    return Scaling(math.exp(log_temperature), biases, Thresholds())


def _fit_regression(readings: Readings, is_match: NDArray[np.bool_]) -> Regression:
    """It starts from the model's own answer, whose weight is an inverse temperature and so stays above 0."""
    names = {signal: dict.fromkeys(reading.features, 0.0) for signal, reading in readings.items()}
    features = features_of(readings, names)
    is_model = np.array([signal == MODEL for signal, own in names.items() for _ in own])
    middles = np.where(is_model, 0, features.mean(axis=0))
    spreads = np.append(np.where(is_model, _LOG_TEMPERATURE_SPREAD, _WEIGHT_SPREAD), 2 * _BIAS_SPREAD)

    def weights(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.where(is_model, np.exp(values[:-1] * is_model), values[:-1])

    def cost(values: NDArray[np.float64]) -> float:
        margins = (2 * is_match - 1) * ((features - middles) @ weights(values) + values[-1])
        return np.logaddexp(0, -margins).sum() + np.square(values / spreads).sum() / 2

    found = _minimum(cost, len(spreads), len(is_match))
    fitted = iter(weights(found).tolist())
    cosines = readings[COSINE].features["cosine"][is_match] if COSINE in readings else None
    return Regression(
        {signal: {name: next(fitted) for name in own} for signal, own in names.items()},
        float(found[-1] - weights(found) @ middles),
        Thresholds(),
        None if cosines is None else float(np.quantile(cosines, 0.01, method="lower")),
    )


def _minimum(cost: Any, parameters: int, pairs: int) -> NDArray[np.float64]:
    # Here, since scoring has no use for the time that it takes to load.
    from scipy.optimize import minimize

    bounds = [(-10, 10), *[(None, None)] * (parameters - 1)]
    return minimize(lambda values: cost(values) / pairs, np.zeros(parameters), bounds=bounds, tol=1e-12).x
