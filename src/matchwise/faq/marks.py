"""Finds the marks "wrong" and "out of scope" that hold for a query: its own, and those that it nearly rewords."""

from collections.abc import Callable, Sequence

import numpy as np

from matchwise.faq.ranking import Profile, Ranking
from matchwise.faq.store import Transaction
from matchwise.models.embedders import Vectors
from matchwise.tables.faq.marks import Mark
from matchwise.text.cleaning import clean, sameness_key
from matchwise.text.masking import masked
from matchwise.threads import Lock

MARKED_WRONG, MARKED_OUT_OF_SCOPE = "marked_wrong", "marked_out_of_scope"

# A rewording's cosine with the marked query, where unrelated texts count as 0.
_REWORDING = 0.75


def key_of(query: str) -> str:
    """Equal for a query as it was asked, and as it is stored."""
    return sameness_key(masked(clean(query)))


class MarkIndex:
    """The marks are stored as texts, and embedded here, so they fit whatever embedder a rebuild brings."""

    def __init__(self, embed: Callable[[Sequence[str]], Vectors], floor: float) -> None:
        self._embed, self._least_cosine, self._lock = embed, floor + _REWORDING * (1 - floor), Lock()
        self._revision: object = None
        self._marks: list[Mark] = []
        self._indexed: tuple[list[Mark], Vectors, dict[str, list[Mark]]] = [], np.empty((0, 0), np.float32), {}

    def catch_up(self, stored: Transaction) -> None:
        if (revision := stored.revision()) != self._revision:
            self._revision, self._marks = revision, [mark for mark in stored.marks() if mark.verdict != "right"]

    def about(self, query: str, ranking: Ranking) -> tuple[bool, set[str]]:
        """Whether the query is out of scope, and the ids of the entries that do not answer it."""
        if not self._marks or not ranking.profiles:
            return False, set()
        marks, vectors, by_key = self._index()
        # Phrasings may differ in just the number that masking takes out.
        found = list(by_key.get(sameness_key(query) if ranking.is_phrasing else key_of(query), ()))
        vector = ranking.query.vector / max(float(ranking.query.vector @ ranking.query.vector), 1e-12)
        profiles, cosines = {profile.entry.id: profile for profile in ranking.profiles}, vectors @ vector
        for at in np.flatnonzero(cosines >= self._least_cosine) if not ranking.is_phrasing else ():
            # A query that is nearer to one of the entry's phrasings is a rewording of that, and keeps its answer.
            rival = profiles.get(marks[at].entry or ranking.profiles[0].entry.id)
            if rival and cosines[at] > _nearest_phrasing(rival, vector):
                found.append(marks[at])
        return any(mark.entry is None for mark in found), {mark.entry for mark in found if mark.entry}

    def _index(self) -> tuple[list[Mark], Vectors, dict[str, list[Mark]]]:
        """Embeds the new marks. It runs outside `catch_up`, during which writers wait."""
        with self._lock:
            earlier, vectors, _ = self._indexed
            if (marks := self._marks) and marks is not earlier:
                known = {mark.query: vector for mark, vector in zip(earlier, vectors, strict=True)}
                if new := [mark.query for mark in marks if mark.query not in known]:
                    known.update(zip(new, self._embed(new), strict=True))
                by_key: dict[str, list[Mark]] = {}
                for mark in marks:
                    by_key.setdefault(sameness_key(mark.query), []).append(mark)
                self._indexed = marks, np.stack([known[mark.query] for mark in marks]), by_key
            return self._indexed


def _nearest_phrasing(profile: Profile, vector: Vectors) -> float:
    return float((profile.vectors[: len(profile.entry.questions)] @ vector).max())
