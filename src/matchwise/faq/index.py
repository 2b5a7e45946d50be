"""Finds the few entries that are worth scoring for a query, by meaning and by characters."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import vstack

from matchwise.faq.characters import Bag, stacked
from matchwise.faq.profiles import Profile, Summary
from matchwise.faq.ranking import Query, Ranking, Scorer
from matchwise.matcher.neighbours import ExactIndex, largest

_SUMMARIES_AT_ONCE = 4096
_MOST_RECENT = 256
_BY_MEANING = 24
_BY_CHARACTERS = 12


class Index:
    """A change costs only its own entries. Keys must rise, and none comes twice. It reads a vector's last view."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._centres, self._characters = ExactIndex(width), _Postings()
        self._held: set[int] = set()
        self.last_key = 0

    def add(self, summaries: Iterable[tuple[int, Summary]]) -> None:
        remaining = iter(summaries)
        while block := list(islice(remaining, _SUMMARIES_AT_ONCE)):
            keys = [key for key, _ in block]
            self._centres.add(keys, np.stack([summary.centre[-self._width :] for _, summary in block]))
            self._characters.add(keys, [summary.characters for _, summary in block])
            self._held.update(keys)
            self.last_key = keys[-1]

    def remove(self, keys: Iterable[int]) -> None:
        # An entry may have come and gone since the index last looked.
        held = [key for key in keys if key in self._held]
        self._held.difference_update(held)
        self._centres.remove(held)
        self._characters.remove(held)

    def shortlists(self, queries: Sequence[Query], least: int = 0) -> list[list[int]]:
        """For each query the keys of `least` or more that are nearest by meaning, and of some more by characters."""
        vectors = np.stack([query.vector[-self._width :] for query in queries])
        by_meaning = self._centres.nearest(vectors, max(least, _BY_MEANING))
        return [
            sorted({key for _, key in hits}.union(self._characters.nearest(query.characters, _BY_CHARACTERS)))
            for hits, query in zip(by_meaning, queries, strict=True)
        ]


def rank_among(scorer: Scorer, queries: Sequence[Query], profiles: Sequence[Profile]) -> Iterator[Ranking]:
    """For entries that are in memory, and in no store."""
    index = Index(scorer.width)
    index.add(enumerate(profile.summary for profile in profiles))
    for query, keys in zip(queries, index.shortlists(queries), strict=True):
        yield scorer.rank(query, [profiles[key] for key in keys])


class _Postings:
    """An inverted index of n-grams. Recent entries wait beside it, since adding to it costs as much as making it."""

    def __init__(self) -> None:
        self._by_gram: Any = stacked([]).tocsc()
        self._recent: list[Bag] = []
        self._keys = np.empty(0, dtype=np.int64)
        self._is_held = np.empty(0, dtype=bool)

    def add(self, keys: Sequence[int], bags: Sequence[Bag]) -> None:
        self._recent += bags
        self._keys = np.append(self._keys, keys)
        self._is_held = np.append(self._is_held, np.ones(len(keys), dtype=bool))

    def remove(self, keys: Sequence[int]) -> None:
        self._is_held[np.searchsorted(self._keys, keys)] = False

    def nearest(self, bag: Bag, count: int) -> list[int]:
        if len(self._recent) > _MOST_RECENT:
            self._by_gram = vstack([self._by_gram.tocsr(), stacked(self._recent)]).tocsc()
            self._recent = []
        scores = np.append(self._by_gram[:, bag.grams] @ bag.weights, bag.cosines(self._recent)) * self._is_held
        sharing = np.flatnonzero(scores)
        return [int(self._keys[sharing[at]]) for _, at in largest(scores[sharing], count)]
