"""Asks a stored FAQ: finds each query's entries as they stand at that moment, and decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

from matchwise.faq.calibration import Calibration
from matchwise.faq.folder import Build, calibration_in
from matchwise.faq.guard import Guard, Proposal
from matchwise.faq.index import Index
from matchwise.faq.profiles import Profile
from matchwise.faq.ranking import Query, Ranking
from matchwise.faq.results import Candidate, Reply
from matchwise.faq.small_talk import small_talk_in
from matchwise.faq.store import Revision, Store, Transaction
from matchwise.faq.unread import differ_unread
from matchwise.locks import Lock
from matchwise.progress import progress

# A writer waits while one batch is read.
_QUERIES_AT_ONCE = 512
_DIGITS = 6


class RebuiltError(Exception):
    """The folder was built again, so its vectors are no longer this embedder's."""


@dataclass(frozen=True)
class Batch:
    rankings: list[Ranking]
    calibration: Calibration


class Answerer:
    """Serves one build of one folder. Threads may share it."""

    def __init__(self, store: Store, build: Build, guard: Guard) -> None:
        self.build, self._store, self._guard = build, store, guard
        self._index, self._last_removal, self._lock = Index(build.scorer.width), 0, Lock()
        self._revision: Revision | None = None

    def require_current(self, stored: Transaction) -> None:
        if not self.build.is_current(stored):
            raise RebuiltError

    def profiles(self) -> list[Profile]:
        with self._store.reading() as stored:
            self.require_current(stored)
            return stored.profiles()

    def batches(self, texts: Sequence[str], top_k: int = 1) -> Iterator[Batch]:
        with progress(len(texts), "Asking", "query") as advance:
            for start in range(0, len(texts), _QUERIES_AT_ONCE):
                part = texts[start : start + _QUERIES_AT_ONCE]
                yield self._ranked(self.build.scorer.queries(part, self.build.encoder.encode(part)), top_k)
                advance(len(part))

    def replies(self, batch: Batch, top_k: int) -> list[Reply]:
        decisions = [batch.calibration.decide(ranking) for ranking in batch.rankings]
        reasons = self.objections(batch.rankings, [decision == "match" for decision in decisions])
        replies = []
        for ranking, decision, reason in zip(batch.rankings, decisions, reasons, strict=True):
            candidates = self._candidates(ranking, top_k)
            score, confidence = candidates[0].score if candidates else 0.0, batch.calibration.confidence(ranking)
            if talk := small_talk_in(ranking):
                decision, reason, confidence = "no_match", talk, 0.0
            elif reason:
                decision = "review"
            entry = None if decision == "no_match" else ranking.best
            replies.append(
                Reply(ranking.query.text, decision, score, entry, candidates, round(confidence, _DIGITS), reason)
            )
        return replies

    def objections(self, rankings: Sequence[Ranking], is_proposed: Sequence[bool]) -> list[str | None]:
        """What speaks against each best entry that is proposed as the answer."""
        proposals = {
            at: Proposal(
                each.query.text, each.profiles[0].entry, self.build.scorer.phrasings(each.query, each.profiles[0])
            )
            for at, each in enumerate(rankings)
            if is_proposed[at] and not each.is_phrasing
        }
        unread = differ_unread(self.build.encoder.plain, [(own.query, own.phrasings[0]) for own in proposals.values()])
        objections = zip(proposals, self._guard.objections(list(proposals.values())), unread, strict=True)
        found = {at: reason or ("unread" if is_unread else None) for at, reason, is_unread in objections}
        return [found.get(at) for at in range(len(rankings))]

    def _candidates(self, ranking: Ranking, top_k: int) -> list[Candidate]:
        return [
            Candidate(
                profile.entry.id,
                round(float(score), _DIGITS),
                self.build.scorer.phrasings(ranking.query, profile)[0],
                profile.entry.answer,
            )
            for profile, score in zip(ranking.profiles[:top_k], ranking.scores, strict=False)
        ]

    def _ranked(self, queries: Sequence[Query], top_k: int) -> Batch:
        with self._lock, self._store.reading() as stored:
            self.require_current(stored)
            self._catch_up(stored)
            calibration, profile = calibration_in(stored), cache(stored.profile)
            found = []
            for query, keys in zip(queries, self._index.shortlists(queries, top_k), strict=True):
                owner = _owner(stored, query.text)
                profiles = [profile(key) for key in sorted({*keys, owner} if owner else keys)]
                found.append((query, profiles, profile(owner) if owner else None))
        return Batch([self.build.scorer.rank(*each) for each in found], calibration)

    def check_health(self) -> None:
        with self._store.reading() as stored:
            self.require_current(stored)

    def _catch_up(self, stored: Transaction) -> None:
        """Brings the index to the store's state. After a backup was restored, it starts over."""
        if (revision := stored.revision()) == self._revision:
            return
        if self._revision is None or not stored.includes(self._revision):
            self._index, self._last_removal = Index(self.build.scorer.width), 0
        self._revision = None
        if removals := stored.removals_after(self._last_removal):
            self._index.remove(key for _, key in removals)
            self._last_removal = removals[-1][0]
        self._index.add(stored.summaries_after(self._index.last_key))
        self._revision = revision


def _owner(stored: Transaction, query: str) -> int | None:
    """The key of the entry that has the query as a phrasing. Of several, it is the one that spells it most alike."""
    if len(keys := stored.owners(query)) < 2:
        return next(iter(keys), None)
    spellings = {text: key for key in keys for text in stored.profile(key).entry.questions}
    return spellings[get_close_matches(query, spellings, 1, cutoff=0)[0]]
