"""What turns signals into probabilities and decisions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from matchwise.errors import MatchwiseError
from matchwise.inference.calibration.decisions import Thresholds
from matchwise.inference.signals.base import MODEL, Readings

# By signal, and then by feature.
Weights = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Scaling:
    """For a model alone: softmax(logits / temperature + biases)."""

    temperature: float
    biases: list[float]
    thresholds: Thresholds

    @property
    def signals(self) -> list[str]:
        return [MODEL]

    def probabilities(self, readings: Readings) -> NDArray[np.float64]:
        classes: Any = readings[MODEL].log_probabilities
        return softmax(classes / self.temperature + self.biases, axis=1)


@dataclass(frozen=True)
class Regression:
    """A logistic regression on any number of signals.

    Attributes:
        least_cosine: All but one in a hundred of the matches that it was fitted on had this cosine or more.
    """

    weights: Weights
    bias: float
    thresholds: Thresholds
    least_cosine: float | None = None

    @property
    def signals(self) -> list[str]:
        return list(self.weights)

    def probabilities(self, readings: Readings) -> NDArray[np.float64]:
        """The best match gets the regression's probability, and a model's other classes share the rest as they did."""
        weights = [weight for own in self.weights.values() for weight in own.values()]
        best = expit(features_of(readings, self.weights) @ weights + self.bias)[:, None]
        classes = readings[MODEL].log_probabilities if MODEL in readings else None
        return np.hstack([(1 if classes is None else softmax(classes[:, :-1], axis=1)) * (1 - best), best])


Rule = Scaling | Regression


@dataclass(frozen=True)
class Combination:
    """A second rule, which also weighs an embedder's cosine.

    Attributes:
        embedder: Its name. An object of the user's has none.
        scores_pairs: Whether plain pair scores use it too, and not only search.
    """

    embedder: str | None
    rule: Regression
    scores_pairs: bool


@dataclass(frozen=True)
class Calibration:
    """
    Attributes:
        pairs: How many it was fitted on.
        origin: Says where the thresholds came from, where that is not the user's own pairs.
    """

    rule: Rule
    target_precision: float
    pairs: int
    combination: Combination | None = None
    origin: str | None = None

    @property
    def pair_rule(self) -> Rule:
        return self.combination.rule if self.combination and self.combination.scores_pairs else self.rule

    def in_words(self) -> str:
        uses = {"of a pair": self.pair_rule}
        if self.combination and not self.combination.scores_pairs:
            uses["in search"] = self.combination.rule
        gaps = [
            f"`{'` or `'.join(never)}` {use}" for use, rule in uses.items() if (never := rule.thresholds.never_made())
        ]
        precision = f"a precision of {self.target_precision:g}"
        if not gaps:
            return self.origin or f"The calibration vouches for {precision} for `match` and `no_match`."
        said = f"It never says {', nor '.join(gaps)}, but `review`: the calibration pairs do not vouch for {precision}."
        return f"{self.origin} {said}" if self.origin else said


def features_of(readings: Readings, weights: Weights) -> NDArray[np.float64]:
    """(pairs, features), in the order of `weights`."""
    try:
        return np.column_stack([readings[signal].features[name] for signal, own in weights.items() for name in own])
    except KeyError as error:
        raise MatchwiseError(
            f"The calibration weighs {error}, which this matcher does not measure. Fit it again with `matchwise "
            "calibrate`."
        ) from error
