"""`Calibration`: from features to probabilities and decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.logistic import expit, softmax
from matchwise.calibration.thresholds import Targets, Thresholds
from matchwise.errors import MatchwiseError

# Both go by the name of a signal, and then by the name of one of its features.
Weights = Mapping[str, Mapping[str, float]]
Values = Mapping[str, Mapping[str, NDArray[Any]]]


@dataclass(frozen=True)
class Shortcut:
    """Says which pairs need not be measured by a slow `signal`.

    A pair skips it, and gets its usual `features`, if its cosine is under `cosine` and its score with those features is
    under `score`. A signal's second direction is measured only if its first gives a `doubtful` score.
    """

    signal: str
    cosine: float
    score: float
    features: Mapping[str, float]
    doubtful: tuple[float, float] | None = None


@dataclass(frozen=True)
class Calibration:
    """A logistic regression on features, with its thresholds. With no `weights`, it rescales a classifier's logits.

    Attributes:
        pairs: How many pairs it was fitted on.
        target_precision: The target of `match`, and of `no_match` unless there is a `no_match_precision`.
        temperature: With no `weights`, the probabilities are softmax(logits / temperature + biases).
        least_cosine: 99% of the matches that it was fitted on had this cosine or more.
        languages: Those of the pairs that it was fitted on. None if they are not known.
        origin: Says where the thresholds came from, if that is not the user's pairs.
        search: The calibration of `search`, if it has a separate one.
        tickets: That of `dedupe` for rows with a title and a body, if it has a separate one.
        merge_threshold: The lowest score at which `dedupe` merges, if that is above the threshold of `match`.
        merge_cosine: The lowest cosine at which it merges, unless the user sets a threshold.
        synonym_threshold: The probability from which `Cache` takes the model's word for a synonym, if it ever does.
    """

    __pydantic_config__: ClassVar = {"allow_inf_nan": False}

    thresholds: Thresholds
    pairs: int
    target_precision: float
    no_match_precision: float | None = None
    weights: Weights = field(default_factory=dict)
    bias: float = 0.0
    temperature: float = 1.0
    biases: Sequence[float] = ()
    least_cosine: float | None = None
    shortcut: Shortcut | None = None
    languages: Sequence[str] | None = None
    origin: str | None = None
    search: "Calibration | None" = None
    tickets: "Calibration | None" = None
    merge_threshold: float | None = None
    merge_cosine: float | None = None
    synonym_threshold: float | None = None

    def __post_init__(self) -> None:
        if not self.weights and (self.temperature <= 0 or not self.biases):
            raise ValueError("it needs weights, or else biases and a temperature above 0")

    def probabilities(self, values: Values, log_probabilities: NDArray[np.float64] | None) -> NDArray[np.float64]:
        """Of shape (pairs, classes), with the best match last. `log_probabilities` are a classifier's, if any."""
        if not self.weights and log_probabilities is not None:
            return softmax(log_probabilities / self.temperature + self.biases)
        try:
            terms = [
                weight * values[signal][name].astype(float)
                for signal, weights in self.weights.items()
                for name, weight in weights.items()
            ]
        except KeyError as error:
            raise MatchwiseError(
                f"The calibration weighs {error}, which this matcher does not measure. Fit it again with `matchwise "
                "calibrate`."
            ) from error
        best = expit(sum(terms) + self.bias)[:, None]
        # The other classes share the rest as the classifier shared it.
        shares = 1 if log_probabilities is None else softmax(log_probabilities[:, :-1])
        return np.hstack([shares * (1 - best), best])

    def target(self, decision: str) -> float:
        return (decision == "no_match" and self.no_match_precision) or self.target_precision

    def thresholds_within(self, targets: Targets) -> Thresholds:
        """Its thresholds, but for those that were set for a lower precision than is now asked."""
        match = self.thresholds.match if (targets.match or 0) <= self.target("match") else None
        no_match = self.thresholds.no_match if (targets.no_match or 0) <= self.target("no_match") else None
        return replace(self.thresholds, match=match, no_match=no_match)

    def in_words(self) -> str:
        sentences = [self.origin] if self.origin else []
        if not self.origin and (vouched := self.thresholds.vouched()):
            targets = " and ".join(f"{self.target(name):g} for `{name}`" for name in vouched)
            sentences.append(f"The calibration vouches for a precision of {targets}.")
        return " ".join([*sentences, *self.caveats(), *(self.search.caveats(" in search") if self.search else ())])

    def as_table(self) -> str:
        rows, unvouched = [("Decision", "Score", "Precision")], "aims at " if self.origin else ""
        for name, side in (("match", "from"), ("no_match", "under")):
            threshold, expected = getattr(self.thresholds, name), self.thresholds.estimates.get(name)
            precision = f"about {expected:.2f}" if expected else f"{unvouched}{self.target(name):g}"
            rows.append((name, "never", "") if threshold is None else (name, f"{side} {threshold:.2f}", precision))
        rows.append(("review", "otherwise", ""))
        return "\n".join(f"  {name:<10}{score:<12}{precision}".rstrip() for name, score, precision in rows)

    def caveats(self, where: str = "") -> list[str]:
        """A sentence on the decisions whose thresholds are estimates, and one on those that are never made."""
        sentences = []
        if estimates := self.thresholds.estimates:
            expected = " and ".join(f"{precision:.2f} for `{name}`" for name, precision in estimates.items())
            sentences.append(f"Expect a precision of about {expected}{where}, an estimate from {self.pairs:,} pairs.")
        if never := self.thresholds.never_made():
            targets = " or ".join(dict.fromkeys(f"{self.target(name):g}" for name in never))
            sentences.append(
                f"It never says `{'` or `'.join(never)}`{where}, but `review`, since the {self.pairs:,} calibration "
                f"pairs cannot vouch for a precision of {targets}."
            )
        return sentences
