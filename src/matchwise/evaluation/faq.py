"""Measures an FAQ's replies to labelled queries, beside plain nearest neighbour."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from matchwise.evaluation.statistics import Figures, Flags, Scores, accuracy_of, auc, paired_p_value

# An entry's id for each query. None stands for no entry.
Ids = Sequence[str | None]

_CONFUSIONS_LISTED = 20
_POINTS_ON_A_CURVE = 50


def faq_figures(ids: Ids, replies: Sequence[Any], nearest_ids: Ids, nearest_cosines: Sequence[float]) -> Figures:
    """`ids` are the right entries, and `nearest_ids` those of the nearest phrasing by the untuned embedder."""
    is_in_scope = np.array([id is not None for id in ids])
    decisions, cosines = np.array([reply.decision for reply in replies]), np.array(nearest_cosines, dtype=float)
    best_ids = [reply.candidates[0].id if reply.candidates else None for reply in replies]
    faq = _Outcomes(
        is_right=is_in_scope & _are_equal(best_ids, ids),
        scores=np.array([reply.score for reply in replies]),
        confidence=np.array([0 if reply.reason or reply.entry is None else reply.confidence for reply in replies]),
        is_answered=decisions == "match",
        is_refused=decisions == "no_match",
    )
    # For a fair comparison, the baseline answers as many queries as the FAQ did, and refuses as many.
    ranks = np.argsort(np.argsort(-cosines, kind="stable"))
    is_answered, is_refused = ranks < faq.is_answered.sum(), ranks >= (~faq.is_refused).sum()
    baseline = _Outcomes(is_in_scope & _are_equal(nearest_ids, ids), cosines, cosines, is_answered, is_refused)
    wins, p_value = baseline.is_right.sum() > faq.is_right.sum(), paired_p_value(baseline.is_right, faq.is_right)
    return {
        "queries": len(replies),
        "out_of_scope": int((~is_in_scope).sum()),
        **faq.figures(is_in_scope),
        "decisions": {name: int((decisions == name).sum()) for name in ("match", "review", "no_match")},
        "held_by_guard": sum(reply.decision == "review" and reply.reason is not None for reply in replies),
        "nearest_neighbour": baseline.figures(is_in_scope) | {"wins": bool(wins), "p_value": p_value},
        "confusions": _confusions(replies, best_ids, ids),
    }


@dataclass(frozen=True)
class _Outcomes:
    """One system's results, with a value for each query. It would answer them in order of `confidence`."""

    is_right: Flags
    scores: Scores
    confidence: Scores
    is_answered: Flags
    is_refused: Flags

    def figures(self, is_in_scope: Flags) -> Figures:
        accuracy = accuracy_of(self.is_right[is_in_scope])
        return {
            "accuracy": accuracy["accuracy"],
            "accuracy_interval": accuracy["accuracy_interval"],
            "precision": _share(self.is_right[self.is_answered]),
            "coverage": _share(self.is_answered[is_in_scope]),
            "answered_rightly": _share((self.is_answered & self.is_right)[is_in_scope]),
            "in_scope_refused": _share(self.is_refused[is_in_scope]),
            "out_of_scope_recall": _share(self.is_refused[~is_in_scope]),
            "out_of_scope_unanswered": _share(~self.is_answered[~is_in_scope]),
            "out_of_scope_auc": auc(self.scores, is_in_scope),
            "curve": self._curve(is_in_scope) if is_in_scope.any() else [],
        }

    def _curve(self, is_in_scope: Flags) -> list[dict[str, float]]:
        order = np.argsort(-self.confidence, kind="stable")
        right, covered = self.is_right[order].cumsum(), is_in_scope[order].cumsum()
        counts = np.unique(np.linspace(0, len(order), _POINTS_ON_A_CURVE + 1)[1:].round().clip(1).astype(int))
        return [{"coverage": float(covered[n - 1] / covered[-1]), "precision": float(right[n - 1] / n)} for n in counts]


def _are_equal(found: Ids, ids: Ids) -> Flags:
    return np.array([found_id == id for found_id, id in zip(found, ids, strict=True)])


def _confusions(replies: Sequence[Any], best_ids: Ids, ids: Ids) -> list[Figures]:
    """The entries that were taken for others, the commonest first. An out-of-scope query counts only if answered."""
    taken = defaultdict(list)
    for reply, best_id, id in zip(replies, best_ids, ids, strict=True):
        if best_id not in (None, id) and (id is not None or reply.decision == "match"):
            taken[id, best_id].append(reply.query)
    commonest = sorted(taken.items(), key=lambda item: -len(item[1]))[:_CONFUSIONS_LISTED]
    return [
        {"entry": id, "taken_for": other, "queries": len(queries), "example": queries[0]}
        for (id, other), queries in commonest
    ]


def _share(flags: Flags) -> float | None:
    return float(flags.mean()) if len(flags) else None
