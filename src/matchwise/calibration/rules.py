"""What turns signals into probabilities and decisions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.decisions import Thresholds
from matchwise.errors import MatchwiseError
from matchwise.matcher.signals.base import COSINE, ENTAILMENT, MODEL, Reading, Readings
from matchwise.probabilities import expit, softmax

# By signal, and then by feature.
Weights = Mapping[str, Mapping[str, float]]
# The precision to expect of each decision whose threshold is only an estimate.
Estimates = Mapping[str, float]


@dataclass(frozen=True)
class Scaling:
    """For a model alone: softmax(logits / temperature + biases)."""

    temperature: float
    biases: list[float]
    thresholds: Thresholds
    estimates: Estimates = field(default_factory=dict)

    @property
    def signals(self) -> list[str]:
        return [MODEL]

    def probabilities(self, readings: Readings) -> NDArray[np.float64]:
        classes: Any = readings[MODEL].log_probabilities
        return softmax(classes / self.temperature + self.biases, axis=1)


@dataclass(frozen=True)
class Shortcut:
    """Spares the entailment model the pairs that are plainly unlike, and its second way where the first is enough.

    The former have a cosine under `cosine`, and a score under `score` with `features` in the place of that model's.
    The latter have a score outside of `doubtful` if the second way is taken to agree with the first.
    """

    cosine: float
    score: float
    features: Mapping[str, float]
    doubtful: tuple[float, float]

    def mirrored(self, entailment: Reading) -> Reading:
        """As if the second way had said what the first did."""
        features = {name: entailment.features[f"first_{name.partition('_')[2]}"] for name in self.features}
        return replace(entailment, features=features)

    def stand_in(self, pairs: int) -> Reading:
        return Reading({name: np.full(pairs, float(value)) for name, value in self.features.items()})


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
    estimates: Estimates = field(default_factory=dict)
    shortcut: Shortcut | None = None

    @property
    def signals(self) -> list[str]:
        return list(self.weights)

    def probabilities(self, readings: Readings) -> NDArray[np.float64]:
        """The best match gets the regression's probability, and a model's other classes share the rest as they did."""
        scores = np.where(self.needs_second_way(readings), self._scores(readings), self._one_way_scores(readings))
        best = np.where(self.is_settled(readings), self._rough_scores(readings), scores)[:, None]
        classes = readings[MODEL].log_probabilities if MODEL in readings else None
        return np.hstack([(1 if classes is None else softmax(classes[:, :-1], axis=1)) * (1 - best), best])

    def is_settled(self, readings: Readings) -> NDArray[np.bool_]:
        """Which pairs take the shortcut. `readings` need not hold the entailment model's."""
        scores = self._rough_scores(readings)
        if self.shortcut is None:
            return np.zeros(len(scores), dtype=bool)
        return (readings[COSINE].features["cosine"] < self.shortcut.cosine) & (scores < self.shortcut.score)

    def needs_second_way(self, readings: Readings) -> NDArray[np.bool_]:
        """`readings` need hold only the entailment model's first way."""
        scores, (low, high) = self._one_way_scores(readings), self.shortcut.doubtful if self.shortcut else (0, 1)
        return (low <= scores) & (scores <= high)

    def _one_way_scores(self, readings: Readings) -> NDArray[np.float64]:
        if self.shortcut is None or ENTAILMENT not in readings:
            return self._scores(readings)
        return self._scores({**readings, ENTAILMENT: self.shortcut.mirrored(readings[ENTAILMENT])})

    def _rough_scores(self, readings: Readings) -> NDArray[np.float64]:
        if self.shortcut is None:
            return self._scores(readings)
        return self._scores({**readings, ENTAILMENT: self.shortcut.stand_in(len(readings[COSINE].features["cosine"]))})

    def _scores(self, readings: Readings) -> NDArray[np.float64]:
        weights = [weight for own in self.weights.values() for weight in own.values()]
        return expit(features_of(readings, self.weights) @ weights + self.bias)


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
        no_match_precision: The target of `no_match`, where it is not `target_precision`.
    """

    rule: Rule
    target_precision: float
    pairs: int
    combination: Combination | None = None
    origin: str | None = None
    no_match_precision: float | None = None

    @property
    def pair_rule(self) -> Rule:
        return self.combination.rule if self.combination and self.combination.scores_pairs else self.rule

    def target(self, decision: str) -> float:
        return (decision == "no_match" and self.no_match_precision) or self.target_precision

    def in_words(self) -> str:
        rule, sentences = self.pair_rule, [self.origin] if self.origin else []
        shown = [name for name in vars(rule.thresholds) if name not in (*rule.thresholds.never_made(), *rule.estimates)]
        if shown and not self.origin:
            targets = " and ".join(f"{self.target(name):g} for `{name}`" for name in shown)
            sentences.append(f"The calibration vouches for a precision of {targets}.")
        sentences += self.caveats(rule)
        if self.combination and not self.combination.scores_pairs:
            sentences += self.caveats(self.combination.rule, " in search")
        return " ".join(sentences)

    def as_table(self) -> str:
        rule, rows = self.pair_rule, [("Decision", "Score", "Precision")]
        for name, side in (("match", "from"), ("no_match", "under")):
            threshold, expected = getattr(rule.thresholds, name), rule.estimates.get(name)
            precision = f"about {expected:.2f}" if expected else f"{self.target(name):g}"
            rows.append((name, "never", "") if threshold is None else (name, f"{side} {threshold:.2f}", precision))
        rows.append(("review", "otherwise", ""))
        return "\n".join(f"  {name:<10}{score:<12}{precision}".rstrip() for name, score, precision in rows)

    def caveats(self, rule: Rule, where: str = "") -> list[str]:
        """A sentence on the decisions whose thresholds are estimates, and one on those that are never made."""
        sentences = []
        if rule.estimates:
            expected = " and ".join(f"{precision:.2f} for `{name}`" for name, precision in rule.estimates.items())
            sentences.append(f"Expect a precision of about {expected}{where}, an estimate from {self.pairs:,} pairs.")
        if never := rule.thresholds.never_made():
            targets = " or ".join(dict.fromkeys(f"{self.target(name):g}" for name in never))
            sentences.append(
                f"It never says `{'` or `'.join(never)}`{where}, but `review`, since the {self.pairs:,} calibration "
                f"pairs cannot vouch for a precision of {targets}."
            )
        return sentences


def features_of(readings: Readings, weights: Weights) -> NDArray[np.float64]:
    """(pairs, features), in the order of `weights`."""
    try:
        return np.column_stack([readings[signal].features[name] for signal, own in weights.items() for name in own])
    except KeyError as error:
        raise MatchwiseError(
            f"The calibration weighs {error}, which this matcher does not measure. Fit it again with `matchwise "
            "calibrate`."
        ) from error
