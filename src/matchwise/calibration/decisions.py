"""Thresholds that turn a score into `match`, `review` or `no_match`, at a precision that the data vouches for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matchwise.results import Decision

RISK = 0.05


@dataclass(frozen=True)
class Thresholds:
    """A score from `match` up is a match, and one below `no_match` is none. `None` is a decision never made."""

    match: float | None = 0.5
    no_match: float | None = 0.5

    def matching_from(self, score: float) -> Self:
        return type(self)(score, None if self.no_match is None else min(self.no_match, score))

    def never_made(self) -> list[str]:
        return [name for name, threshold in vars(self).items() if threshold is None]

    def decide(self, score: float) -> Decision:
        if self.match is not None and score >= self.match:
            return "match"
        return "no_match" if self.no_match is not None and score < self.no_match else "review"


def _precision_bound(right: NDArray[np.number], decided: NDArray[np.number]) -> NDArray[np.float64]:
    """The one-sided 95% lower bound of Clopper and Pearson."""
    # Here, since scoring has no use for the time that it takes to load.
    from scipy.special import betaincinv

    return np.where(right > 0, betaincinv(np.maximum(right, 1e-9), decided - right + 1, RISK), 0.0)


@dataclass(frozen=True)
class Cuts:
    """The cuts at which one decision is tested, from the surest down, and what is decided above each.

    Taking the best of all cuts would pick one that passed by luck. So they are tested in a fixed sequence, which ends
    at the first failure. It starts where the confidences themselves, not the labels, promise the best bound.
    """

    ranked: NDArray[np.float64]
    decided: NDArray[np.int64]
    right: NDArray[np.int64]

    @classmethod
    def find(cls, confidence: NDArray[np.float64], is_right: NDArray[np.bool_]) -> Self | None:
        # A sure side could carry pairs that are likelier wrong than right, and still meet the target on average.
        order = np.argsort(-confidence, kind="stable")[: int((confidence >= 0.5).sum())]
        if not len(order):
            return None
        ranked = confidence[order]
        # A cut cannot part equal scores.
        cuts = np.flatnonzero(np.append(ranked[:-1] > ranked[1:], True))
        cuts = cuts[int(_precision_bound(ranked.cumsum()[cuts], cuts + 1).argmax()) :]
        return cls(ranked, cuts + 1, is_right[order].cumsum()[cuts])

    @property
    def highest_target(self) -> float:
        return float(_precision_bound(self.right, self.decided)[0])

    def least_confidence(self, target: float) -> float | None:
        """The lowest confidence down to which the decision meets the target."""
        fails = _precision_bound(self.right, self.decided) < target
        if not fails.any():
            return 0.5
        if fails[0]:
            return None
        decided = self.decided[int(fails.argmax()) - 1]
        return float(self.ranked[decided - 1] + self.ranked[decided]) / 2


def cuts_by_decision(scores: NDArray[np.float64], is_match: NDArray[np.bool_]) -> dict[str, Cuts | None]:
    return {"match": Cuts.find(scores, is_match), "no_match": Cuts.find(1 - scores, ~is_match)}
