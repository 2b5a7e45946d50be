"""The bot's true precision, from a person's marks on a random sample of its answers, and a threshold that follows it.

A mark mends its own query, so asking the marked queries again would show no mistake. Each one's confidence is therefore
recorded as it was just before the mark took effect.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from matchwise.calibration.thresholds import pick_threshold
from matchwise.errors import MatchwiseError
from matchwise.evaluation.statistics import accuracy_of
from matchwise.faq.answerer import Reply
from matchwise.faq.calibration import FAQCalibration
from matchwise.faq.folder import BuildSettings
from matchwise.faq.marks import key_of
from matchwise.faq.store import Check, Transaction
from matchwise.storage.cache import digest
from matchwise.tables.faq.marks import Mark
from matchwise.tables.messages import counted

# Only the latest marks count, since the bot and its traffic change.
_LATEST = 200
_FEWEST = 30


@dataclass(frozen=True)
class Precision:
    """Of the latest sampled answers that are `marked`, so many were `right`. `interval` is a 95% interval."""

    marked: int
    right: int
    precision: float | None
    interval: Sequence[float] | None

    @classmethod
    def read(cls, stored: Transaction) -> Self:
        is_right = np.array([check.is_right for check in stored.checks(_LATEST)], dtype=bool)
        figures = accuracy_of(is_right)
        return cls(len(is_right), int(is_right.sum()), figures["accuracy"], figures["accuracy_interval"])

    def __str__(self) -> str:
        if not self.interval:
            return "No sampled answer is marked yet, so the precision is not known."
        low, high = self.interval
        counts = f"{self.right} of {counted(self.marked, 'sampled answer')}"
        return f"The precision is {self.precision:.0%} ({counts}), and likely between {low:.0%} and {high:.0%}."


def record_checks(stored: Transaction, marks: Sequence[Mark], replies: Sequence[Reply]) -> None:
    """`replies` are the bot's to the marked queries, from before the marks took effect."""
    threshold, scale = FAQCalibration.read(stored).match, _scale(stored)
    for mark, reply in zip(marks, replies, strict=True):
        # An answer that the bot no longer gives counts for the precision, but says nothing about today's threshold.
        is_current = reply.decision == "match" and reply.entry and mark.entry in (None, reply.entry.id)
        confidence = reply.confidence if is_current else None
        check = Check(mark.verdict == "right", confidence, threshold, scale)
        stored.put_check(mark.sample or "", digest(key_of(mark.query)), check)


def fit_to_sample(stored: Transaction, target: float) -> dict[str, Any]:
    """Stores a new threshold for `match`, and returns the thresholds with what they do on the sample.

    The sample has only queries that were answered. So it can say nothing about the weights, about `no_match`, or about
    a lower threshold than the one that it was drawn under.
    """
    present, scale = FAQCalibration.read(stored), _scale(stored)
    checks = [check for check in stored.checks(_LATEST) if check.scale == scale and check.confidence is not None]
    confidence, is_right = np.array([c.confidence for c in checks]), np.array([c.is_right for c in checks], dtype=bool)
    if len(checks) < _FEWEST or not is_right.any():
        raise MatchwiseError(
            f"Of this build's sampled answers, {len(checks)} are marked, {is_right.sum()} of them as right. Mark "
            f"{_FEWEST} or more, right and wrong alike, on the page or in the sheet of `matchwise faq suggest`. Or "
            "give a file of labelled queries."
        )
    # A bound would give up many right answers to be sure on so few marks, and no later sample could win them back.
    found, vouched = (pick_threshold(confidence, is_right, target, by) for by in ("estimate", "bound"))
    match = max(found.value if found else target, *(check.threshold for check in checks))
    is_vouched, is_answered = vouched is not None and vouched.value <= match, confidence >= match
    queries = max(len(checks), present.queries or 0)
    fitted = replace(
        present, match=match, target_precision=target, source="queries", is_vouched=is_vouched, queries=queries
    )
    fitted.write(stored)
    answered, right = int(is_answered.sum()), int(is_right[is_answered].sum())
    return fitted.summary() | {"queries": len(checks), "answered": answered, "right": right}


def _scale(stored: Transaction) -> str:
    """Equal where two confidences can be compared."""
    settings = BuildSettings.read(stored)
    return digest([settings.embedder, settings.is_tuned, FAQCalibration.read(stored).weights])
