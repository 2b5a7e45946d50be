"""Finds the marks that hold for a query: its own, and the "wrong" and "out of scope" ones that it nearly rewords."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from matchwise.faq.guard import tokens_of
from matchwise.faq.particulars import is_grammar
from matchwise.faq.ranking import Profile, Query, Ranking
from matchwise.faq.store import Transaction
from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences.english import lemma
from matchwise.models.embedders import Vectors
from matchwise.tables.faq.marks import Mark
from matchwise.text.cleaning import clean, sameness_key
from matchwise.text.masking import MASK, masked
from matchwise.threads import Lock

MARKED_WRONG, MARKED_OUT_OF_SCOPE = "marked_wrong", "marked_out_of_scope"

# A rewording's cosine with the marked query, where unrelated texts count as 0.
_REWORDING = 0.75


def key_of(query: str) -> str:
    """Equal for a query as it was asked, and as it is stored."""
    return sameness_key(masked(clean(query)))


def by_query(marks: Iterable[Mark]) -> dict[str, list[Mark]]:
    grouped: dict[str, list[Mark]] = {}
    for mark in marks:
        grouped.setdefault(sameness_key(mark.query), []).append(mark)
    return grouped


class MarkIndex:
    """The marks are stored as texts, and embedded here, so they fit whatever embedder a rebuild brings."""

    def __init__(self, embed: Callable[[Sequence[str]], Vectors], floor: float) -> None:
        self._embed, self._least_cosine, self._lock = embed, floor + _REWORDING * (1 - floor), Lock()
        self._revision: object = None
        self._marks: list[Mark] = []
        self._learned_masks: dict[str, list[Mark]] = {}
        self._indexed: tuple[list[Mark], Vectors, dict[str, list[Mark]]] = [], np.empty((0, 0), np.float32), {}

    def catch_up(self, stored: Transaction) -> None:
        if (revision := stored.revision()) != self._revision:
            marks = stored.marks()
            self._revision, self._marks = revision, [mark for mark in marks if not mark.is_learned]
            self._learned_masks = by_query(mark for mark in marks if mark.is_learned and MASK.search(mark.query))

    def as_learned(self, stored: Transaction, query: str) -> str:
        """The query, or the phrasing that was learned from it with a mask in the place of a customer's number."""
        for mark in self._learned_masks.get(key_of(query), ()) if self._learned_masks else ():
            # An entry with a long number of its own, such as a part's, is about that number and no other.
            if (entry := stored.entry(mark.entry or "")) and all(masked(text) == text for text in entry.questions):
                return mark.query
        return query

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
            if not rival or cosines[at] <= (rival.vectors[: len(rival.entry.questions)] @ vector).max():
                continue
            if not _asks_otherwise(ranking.query, marks[at], rival):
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
                self._indexed = marks, np.stack([known[mark.query] for mark in marks]), by_query(marks)
            return self._indexed


def _asks_otherwise(query: Query, mark: Mark, rival: Profile) -> bool:
    """Whether its words show that a query is no rewording of the marked one, however near the two are.

    "Forgot password" adds a word of the entry to a bare "password", and keeps none that set the marked query apart from
    that entry. And "order number" is not "order [number]".
    """
    if MASK.search(mark.query) and not MASK.search(masked(query.text)):
        return True
    asked, marked = _content_words(query.text), _content_words(mark.query)
    known = _content_words(*rival.entry.questions, *rival.sentences)
    return bool((asked - marked) & known) and asked.isdisjoint(marked - known)


def _content_words(*texts: str) -> set[str]:
    return {lemma(word) for text in texts for word in tokens_of(text) if not is_grammar(word)} - word_class("light")
