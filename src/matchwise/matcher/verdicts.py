"""From a rule's probabilities to decisions, with the limits that hold whatever a model says."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.decisions import Thresholds
from matchwise.matcher.signals.base import Reading
from matchwise.models.unread import Extent, Unread, worst
from matchwise.results import Decision, Prediction

# A model that saw no difference has no evidence either way, and a text that it cannot read matches only itself.
_HIGHEST_SCORES = {Extent.EVERY_DIFFERENCE: 0.5, Extent.A_WHOLE_TEXT: 0.0}


@dataclass(frozen=True)
class Verdicts:
    probabilities: NDArray[np.float64]  # (pairs, classes)
    decisions: list[Decision]
    truncated: NDArray[np.bool_]
    unread: Sequence[Unread | None]

    @classmethod
    def of(
        cls,
        probabilities: NDArray[np.float64],
        thresholds: Thresholds,
        readings: Collection[Reading],
        *,
        keeps_scores: bool,
    ) -> Self:
        limited, nothing = probabilities.copy(), [None] * len(probabilities)
        unread = list(map(worst, zip(nothing, *(reading.unread or nothing for reading in readings), strict=True)))
        cuts = [reading.truncated for reading in readings if reading.truncated is not None]
        for row, own in enumerate(unread):
            if own and not keeps_scores and limited[row, -1] > (highest := _HIGHEST_SCORES.get(own.extent, 1)):
                limited[row] = [1 - highest, *[0] * (limited.shape[1] - 2), highest]
        decisions = [_decide(thresholds, *each) for each in zip(limited[:, -1].tolist(), unread, strict=True)]
        return cls(limited, decisions, np.any([np.zeros(len(limited)), *cuts], axis=0), unread)

    def among_same_texts(self, is_same: Sequence[bool]) -> Self:
        """These are of the pairs whose texts differ. The others are put back in their places, as sure matches."""
        rows = np.where(is_same, -1, np.cumsum(np.logical_not(is_same)) - 1).astype(int)
        sure = np.eye(self.probabilities.shape[1])[-1]
        decisions: list[Decision] = [*self.decisions, "match"]
        unread = [*self.unread, None]
        return type(self)(
            np.vstack([self.probabilities, sure])[rows],
            [decisions[row] for row in rows],
            np.append(self.truncated, False)[rows],
            [unread[row] for row in rows],
        )

    def prediction(self, row: int) -> Prediction:
        own, flags = self.probabilities[row], (bool(self.truncated[row]), bool(self.unread[row]))
        return Prediction(float(own[-1]), int(own.argmax()), self.decisions[row], *flags)

    def predictions(self) -> list[Prediction]:
        return list(map(self.prediction, range(len(self.decisions))))


def _decide(thresholds: Thresholds, score: float, unread: Unread | None) -> Decision:
    if unread and unread.extent == Extent.A_WHOLE_TEXT:
        return "no_match"
    decision = thresholds.decide(score)
    return "review" if unread and decision == "match" else decision
