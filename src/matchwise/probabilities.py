"""Four functions of `scipy.special`, whose import would be a quarter of the time that an export takes to start."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def expit(log_odds: ArrayLike) -> Any:
    return softmax(np.stack([np.zeros_like(log_odds), log_odds]), axis=0)[1]


def logsumexp(logits: ArrayLike, axis: int = -1) -> Any:
    return np.logaddexp.reduce(np.asarray(logits), axis=axis)


def log_softmax(logits: ArrayLike, axis: int = -1) -> Any:
    return logits - np.expand_dims(logsumexp(logits, axis), axis)


def softmax(logits: ArrayLike, axis: int = -1) -> Any:
    powers = np.exp(logits - np.max(logits, axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)
