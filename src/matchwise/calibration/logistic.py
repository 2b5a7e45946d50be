"""The one logistic fit: the likeliest weights, given labels and a normal prior.

It also has four functions of `scipy.special`, whose import would slow an export's start by a third.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# A multiplier stays within e ** 10 of its prior, so that labels which a feature parts perfectly cannot overflow it.
_LARGEST_LOG_MULTIPLE = 10


@dataclass(frozen=True)
class Prior:
    """What is believed of the weights before the fit. A few rows leave them near `mean`, and many rows outweigh it.

    Each field after `mean` is one value for all the weights, or one for each.

    Attributes:
        spread: The standard deviation of a weight.
        lowest: No weight goes below this, nor above `highest`.
        is_multiplier: Such a weight keeps the sign of its mean, and its `spread` is that of its logarithm.
        shared_spread: The standard deviation of a factor that scales all the weights together.
    """

    mean: ArrayLike
    spread: ArrayLike
    lowest: ArrayLike = -np.inf
    highest: ArrayLike = np.inf
    is_multiplier: ArrayLike = False
    shared_spread: float = 0.0


def fit_logistic(
    features: NDArray[Any], labels: ArrayLike, prior: Prior, importance: ArrayLike = 1.0
) -> NDArray[np.float64]:
    """The weights for which `features @ weights` are log-odds. For a bias, give a feature that is always 1.

    Args:
        features: (rows, weights) with labels that are true or false. For more classes it is (rows, classes, weights),
            the labels are class ids, and the product gives each class's logit.
        importance: How many times each row counts.
    """
    # Imported here, since scoring does not need SciPy and it is slow to load.
    from scipy.optimize import minimize

    if features.ndim == 2:
        features = np.stack([np.zeros_like(features), features], axis=1)
    is_label = np.eye(features.shape[1])[np.asarray(labels, dtype=int)]
    counts = np.broadcast_to(importance, len(features))[:, None]
    mean = np.asarray(prior.mean, dtype=float)
    covariance = np.diag(np.square(np.broadcast_to(prior.spread, len(mean))))
    covariance = covariance + prior.shared_spread**2 * np.outer(mean, mean)
    # The search runs on steps of one standard deviation each, so that features of any size converge alike.
    units = np.sqrt(covariance.diagonal())
    precision = np.linalg.inv(covariance / np.outer(units, units))

    def weights_at(steps: NDArray[np.float64]) -> NDArray[np.float64]:
        moves = steps * units
        return np.where(prior.is_multiplier, mean * np.exp(moves * prior.is_multiplier), mean + moves)

    def loss_and_gradient(steps: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = weights_at(steps)
        log_probabilities = log_softmax(features @ weights)
        loss = steps @ precision @ steps / 2 - (counts * is_label * log_probabilities).sum()
        by_weight = np.tensordot(counts * (np.exp(log_probabilities) - is_label), features, axes=2)
        return loss, by_weight * units * np.where(prior.is_multiplier, weights, 1) + precision @ steps

    lowest = np.where(prior.is_multiplier, -_LARGEST_LOG_MULTIPLE, prior.lowest - mean) / units
    highest = np.where(prior.is_multiplier, _LARGEST_LOG_MULTIPLE, prior.highest - mean) / units
    bounds = list(zip(lowest, highest, strict=True))
    return weights_at(minimize(loss_and_gradient, np.zeros(len(mean)), jac=True, bounds=bounds, tol=1e-12).x)


def lowest_plausible(features: NDArray[Any], labels: ArrayLike, prior: Prior, importance: ArrayLike) -> Any:
    """For each weight, two standard errors under its best value: lower ones would fit these rows plainly worse."""
    weights = fit_logistic(features, labels, prior, importance)
    probabilities = expit(features @ weights)
    variances = np.asarray(importance) * probabilities * (1 - probabilities)
    # The features are centred on these rows, since the bias makes up for what they share.
    information = variances @ np.square(features - np.average(features, axis=0, weights=variances))
    return weights - 2 / np.sqrt(information.clip(1e-12))


def expit(log_odds: ArrayLike) -> Any:
    return softmax(np.stack([np.zeros_like(log_odds), log_odds]), axis=0)[1]


def logsumexp(logits: ArrayLike, axis: int = -1) -> Any:
    return np.logaddexp.reduce(np.asarray(logits), axis=axis)


def log_softmax(logits: ArrayLike, axis: int = -1) -> Any:
    return logits - np.expand_dims(logsumexp(logits, axis), axis)


def softmax(logits: ArrayLike, axis: int = -1) -> Any:
    powers = np.exp(logits - np.max(logits, axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)
