"""Measures a stored FAQ on labelled queries, beside plain nearest neighbour."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.evaluation.statistics import Flags, accuracy_of, auc, paired_p_value
from matchwise.faq.answering import Answerer
from matchwise.faq.calibrating import fingerprint
from matchwise.faq.folder import calibration_in
from matchwise.faq.ranking import Ranking
from matchwise.faq.results import Reply
from matchwise.faq.store import Store
from matchwise.matcher.neighbours import ExactIndex
from matchwise.tables.faq.queries import LabelledQueries

Figures = dict[str, Any]

_CONFUSIONS_LISTED = 20
_POINTS_ON_A_CURVE = 50


@dataclass(frozen=True)
class _Outcomes:
    """One system's, a value for each query. `sureness` is the order in which it would answer them."""

    is_right: Flags
    scores: NDArray[np.float64]
    sureness: NDArray[np.float64]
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
        order = np.argsort(-self.sureness, kind="stable")
        right, covered = self.is_right[order].cumsum(), is_in_scope[order].cumsum()
        counts = np.unique(np.linspace(0, len(order), _POINTS_ON_A_CURVE + 1)[1:].round().clip(1).astype(int))
        return [{"coverage": float(covered[n - 1] / covered[-1]), "precision": float(right[n - 1] / n)} for n in counts]


def evaluate(store: Store, answerer: Answerer, labelled: LabelledQueries) -> Figures:
    rankings, replies = [], []
    for batch in answerer.batches(labelled.texts):
        rankings += batch.rankings
        replies += answerer.replies(batch, 1)
    with store.reading() as stored:
        calibration, calibrated_on = calibration_in(stored), stored.setting("calibrated_on")
    is_in_scope = np.array([id is not None for id in labelled.ids])
    decisions = np.array([reply.decision for reply in replies])
    ours = _Outcomes(
        _are_right([reply.candidates[0].id if reply.candidates else None for reply in replies], labelled.ids),
        np.array([reply.score for reply in replies]),
        np.array([0 if reply.reason or reply.entry is None else reply.confidence for reply in replies]),
        decisions == "match",
        decisions == "no_match",
    )
    theirs = _nearest_neighbour(answerer, rankings, labelled.ids, ours)
    rightness = ours.is_right[is_in_scope], theirs.is_right[is_in_scope]
    verdict = {"wins": bool(rightness[1].sum() > rightness[0].sum()), "p_value": paired_p_value(*rightness)}
    return {
        "queries": len(replies),
        "out_of_scope": int((~is_in_scope).sum()),
        "own_phrasings": sum(ranking.is_phrasing for ranking in rankings),
        **ours.figures(is_in_scope),
        "decisions": {name: int((decisions == name).sum()) for name in ("match", "review", "no_match")},
        "held_by_guard": sum(reply.decision == "review" and reply.reason is not None for reply in replies),
        "thresholds": calibration.summary(),
        "calibrated_on_these": calibrated_on == fingerprint(labelled),
        "nearest_neighbour": theirs.figures(is_in_scope) | verdict,
        "confusions": _confusions(replies, labelled.ids),
    }


def _nearest_neighbour(
    answerer: Answerer, rankings: Sequence[Ranking], ids: Sequence[str | None], ours: _Outcomes
) -> _Outcomes:
    """The nearest phrasing by the untuned embedder. It answers as many queries as the FAQ did, and refuses as many."""
    width = answerer.build.scorer.width
    index, owners = ExactIndex(width), list[str]()
    for profile in answerer.profiles():
        count = len(profile.entry.questions)
        index.add(range(len(owners), len(owners) + count), profile.vectors[:count, :width])
        owners += [profile.entry.id] * count
    hits = index.nearest(np.stack([ranking.query.vector[:width] for ranking in rankings]), 1)
    cosines = np.array([own[0][0] if own else 0 for own in hits], dtype=np.float64)
    places = np.argsort(np.argsort(-cosines, kind="stable"))
    is_right = _are_right([owners[own[0][1]] if own else None for own in hits], ids)
    return _Outcomes(is_right, cosines, cosines, places < ours.is_answered.sum(), places >= (~ours.is_refused).sum())


def _are_right(found: Sequence[str | None], ids: Sequence[str | None]) -> Flags:
    return np.array([id is not None and id == own for own, id in zip(found, ids, strict=True)])


def _confusions(replies: Sequence[Reply], ids: Sequence[str | None]) -> list[Figures]:
    """The commonest first. An out-of-scope query counts only where it was answered."""
    taken = defaultdict(list)
    for reply, id in zip(replies, ids, strict=True):
        if reply.candidates and reply.candidates[0].id != id and (id is not None or reply.decision == "match"):
            taken[id, reply.candidates[0].id].append(reply.query)
    commonest = sorted(taken.items(), key=lambda item: -len(item[1]))[:_CONFUSIONS_LISTED]
    return [
        {"entry": id, "taken_for": other, "queries": len(queries), "example": queries[0]}
        for (id, other), queries in commonest
    ]


def _share(flags: Flags) -> float | None:
    return float(flags.mean()) if len(flags) else None
