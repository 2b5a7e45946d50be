"""Ranks entries for a query, by meaning and by character n-grams: an index finds a shortlist, which is then scored.

A text's vector has a part of length 1 for each view of the embedder: the untuned one, and any tuned one.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy.sparse import vstack

from matchwise.faq.ngrams import IDF, NgramVector, stacked
from matchwise.matcher.neighbours import ExactIndex, largest
from matchwise.models.embedders import Vectors
from matchwise.tables.faq.entries import Entry, heading
from matchwise.text.cleaning import clean

# The shares of a score. Tuning separates the entries but blurs what is out of scope, so the untuned view keeps a share.
# They are part of the stored format, since stored thresholds were fitted with them.
_TUNED = 0.5
_NGRAMS = 0.25

_CENTROIDS_AT_ONCE = 4096
_MOST_RECENT = 256
_BY_MEANING = 24
_BY_NGRAMS = 12


def texts_of(entry: Entry) -> list[str]:
    """The texts that are searched: the phrasings, and then the title if there is one."""
    return [clean(text) for text in (*entry.questions, heading(entry)) if text]


@dataclass(frozen=True)
class Centroid:
    """The mean of an entry's vectors, and that of its n-grams."""

    vector: Vectors
    ngrams: NgramVector


@dataclass(frozen=True)
class Profile:
    """An entry with all that is needed to score it. `vectors` has a row for each of `texts_of(entry)`."""

    entry: Entry
    centroid: Centroid
    vectors: Vectors

    @classmethod
    def of(cls, entry: Entry, vectors: Vectors, views: int, idf: IDF) -> Self:
        parts = vectors.sum(axis=0, dtype=np.float32).reshape(views, -1)
        mean = (parts / np.linalg.norm(parts, axis=1, keepdims=True).clip(1e-12)).ravel()
        return cls(entry, Centroid(mean, NgramVector.mean([idf.vector(text) for text in texts_of(entry)])), vectors)


@dataclass(frozen=True)
class Query:
    """`text` is what was `typed`, with its typos corrected."""

    text: str
    vector: Vectors
    ngrams: NgramVector
    typed: str = ""


@dataclass(frozen=True)
class Ranking:
    """Entries with their scores, the best first. `is_phrasing` says that the query is a phrasing of the first entry."""

    query: Query
    profiles: list[Profile]
    scores: Vectors
    is_phrasing: bool = False

    @property
    def best(self) -> Entry | None:
        return self.profiles[0].entry if self.profiles else None


@dataclass(frozen=True)
class Scorer:
    """`floor` is the cosine that the untuned embedder gives unrelated texts. It is 0.7 for some, and counts as 0.

    `nearest` is the nearest phrasing's share beside the centroid's. It finds a phrasing unlike its entry's others.
    """

    width: int
    floor: float
    idf: IDF
    nearest: float = 0.25

    def queries(self, texts: Sequence[str], vectors: Vectors) -> list[Query]:
        return [Query(text, row, self.idf.vector(clean(text))) for text, row in zip(texts, vectors, strict=True)]

    def rank(self, query: Query, profiles: Sequence[Profile], owner: Profile | None = None) -> Ranking:
        """`owner` is the one of `profiles` that has the query as a phrasing."""
        if not profiles:
            return Ranking(query, [], np.empty(0, dtype=np.float32))
        centroids = np.stack([profile.centroid.vector for profile in profiles])
        starts = np.cumsum([0, *(len(profile.vectors) for profile in profiles[:-1])])
        nearest = np.maximum.reduceat(self._cosines(query, np.vstack([each.vectors for each in profiles])), starts)
        meaning = (1 - self.nearest) * self._cosines(query, centroids) + self.nearest * nearest
        scores = _joined(meaning, query.ngrams.cosines([profile.centroid.ngrams for profile in profiles]))
        is_owner = np.array([profile is owner for profile in profiles])
        order = np.lexsort((-scores, ~is_owner))
        scores = np.where(is_owner, 1, scores.clip(0, 1))
        return Ranking(query, [profiles[at] for at in order], scores[order], owner is not None)

    def phrasings(self, query: Query, profile: Profile) -> list[str]:
        """The entry's phrasings, the nearest first. The tuned view is left out, since it has learnt to equate them."""
        questions = profile.entry.questions
        if len(questions) == 1:
            return questions
        meaning = self._cosines(query, profile.vectors[: len(questions)])[:, :1]
        scores = _joined(meaning, query.ngrams.cosines([_ngrams_of(text, self.idf) for text in questions]))
        return [questions[at] for at in np.argsort(-scores, kind="stable")]

    def _cosines(self, query: Query, vectors: Vectors) -> Vectors:
        """A row for each vector, and a column for each view."""
        cosines = np.einsum(
            "nvw,vw->nv", vectors.reshape(len(vectors), -1, self.width), query.vector.reshape(-1, self.width)
        )
        cosines[:, 0] = (cosines[:, 0] - self.floor) / (1 - self.floor)
        return cosines


@lru_cache(1 << 12)
def _ngrams_of(phrasing: str, idf: IDF) -> NgramVector:
    """The store has only each entry's mean, and most queries reach the same few entries."""
    return idf.vector(clean(phrasing))


def _joined(meaning: Vectors, ngrams: Vectors) -> Vectors:
    """Where there is no tuned view, the untuned one takes its share."""
    return (1 - _TUNED - _NGRAMS) * meaning[:, 0] + _TUNED * meaning[:, -1] + _NGRAMS * ngrams


class EntryIndex:
    """Finds the entries that are worth scoring, by the last view of their centroids. Keys must be added in order."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._vectors, self._ngrams = ExactIndex(width), _InvertedIndex()
        self.last_key = 0

    def add(self, centroids: Iterable[tuple[int, Centroid]]) -> None:
        remaining = iter(centroids)
        while block := list(islice(remaining, _CENTROIDS_AT_ONCE)):
            keys = [key for key, _ in block]
            self._vectors.add(keys, np.stack([centroid.vector[-self._width :] for _, centroid in block]))
            self._ngrams.add(keys, [centroid.ngrams for _, centroid in block])
            self.last_key = keys[-1]

    def remove(self, keys: Sequence[int]) -> None:
        """Passes over keys that it does not hold, since an entry may have come and gone since it last looked."""
        self._vectors.remove(keys)
        self._ngrams.remove(keys)

    def shortlists(self, queries: Sequence[Query], least: int = 0) -> list[list[int]]:
        """For each query, the keys of `least` or more entries that are nearest by meaning, and of some by n-grams."""
        vectors = np.stack([query.vector[-self._width :] for query in queries])
        by_meaning = self._vectors.nearest(vectors, max(least, _BY_MEANING))
        return [
            sorted({key for _, key in hits}.union(self._ngrams.nearest(query.ngrams, _BY_NGRAMS)))
            for hits, query in zip(by_meaning, queries, strict=True)
        ]


def rank_among(scorer: Scorer, queries: Sequence[Query], profiles: Sequence[Profile]) -> Iterator[Ranking]:
    """Ranks entries that are in memory, and in no store."""
    index = EntryIndex(scorer.width)
    index.add(enumerate(profile.centroid for profile in profiles))
    for query, keys in zip(queries, index.shortlists(queries), strict=True):
        yield scorer.rank(query, [profiles[key] for key in keys])


class _InvertedIndex:
    """Entries by n-gram. Recent ones wait in a list, since adding to the matrix costs as much as building it."""

    def __init__(self) -> None:
        self._by_gram: Any = stacked([]).tocsc()
        self._recent: list[NgramVector] = []
        self._keys = np.empty(0, dtype=np.int64)
        self._is_held = np.empty(0, dtype=bool)

    def add(self, keys: Sequence[int], vectors: Sequence[NgramVector]) -> None:
        self._recent += vectors
        self._keys = np.append(self._keys, keys)
        self._is_held = np.append(self._is_held, np.ones(len(keys), dtype=bool))

    def remove(self, keys: Sequence[int]) -> None:
        self._is_held[np.isin(self._keys, keys)] = False

    def nearest(self, query: NgramVector, count: int) -> list[int]:
        if len(self._recent) > _MOST_RECENT:
            self._by_gram = vstack([self._by_gram.tocsr(), stacked(self._recent)]).tocsc()
            self._recent = []
        scores = np.append(self._by_gram[:, query.grams] @ query.weights, query.cosines(self._recent)) * self._is_held
        sharing = np.flatnonzero(scores)
        return [int(self._keys[sharing[at]]) for _, at in largest(scores[sharing], count)]
