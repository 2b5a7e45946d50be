"""Ranks entries for a query, by meaning and by character n-grams: an index finds a shortlist, which is then scored.

A text's vector has a part of length 1 for each view of the embedder. `DualEmbedder.views` says which those are.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import vstack

from matchwise.calibration.thresholds import Numbers
from matchwise.faq.ngrams import IDF, NgramVector, stacked
from matchwise.faq.passages import split_answer
from matchwise.matcher.neighbours import ExactIndex, largest
from matchwise.models.embedders import Vectors
from matchwise.tables.faq.entries import Entry, heading
from matchwise.text.cleaning import clean

# These are part of the stored format, since stored thresholds were fitted with them.
_SHARES_OF_VIEWS = {1: np.array([1.0]), 2: np.array([1 / 3, 2 / 3])}
# An answer's sentences touch on many things that other entries are about.
_SENTENCE_DISCOUNT = 0.8

_NGRAMS_FOR_A_PHRASING = 0.25
_CENTROIDS_AT_ONCE = 4096
_MOST_RECENT, _ONE_RECENT_IN = 256, 64
_BY_MEANING = 24
_BY_NGRAMS = 12


class Shares(NamedTuple):
    """The parts of a score.

    Attributes:
        centroid: The cosine with the mean of the entry's phrasings, the first of which is read with the answer.
        nearest: The cosine with its nearest text. That finds an unusual phrasing, or one fact in the answer.
        ngrams: The cosine with the phrasings' character n-grams, for typos and codes.
        coverage: The share of the query's n-grams, by rarity, that the entry has anywhere. It finds "Klarna".
    """

    centroid: float
    nearest: float
    ngrams: float
    coverage: float


SHARES_WITH_ANSWERS, SHARES_WITHOUT_ANSWERS = Shares(0.45, 0.4, 0, 0.15), Shares(0.55, 0.2, 0.15, 0.1)


def texts_of(entry: Entry) -> list[str]:
    """The phrasings, and then the title if there is one."""
    return [clean(text) for text in (*entry.questions, heading(entry)) if text]


@dataclass(frozen=True)
class Centroid:
    """The mean of an entry's vectors, and that of its n-grams."""

    vector: Vectors
    ngrams: NgramVector


@dataclass(frozen=True)
class Profile:
    """An entry with all that is needed to score it.

    `vectors` has a row for each of `texts_of(entry)`. Where the answer is searched, a row for the first phrasing with
    the answer follows, and one for each of the answer's sentences.
    """

    entry: Entry
    centroid: Centroid
    vectors: Vectors

    @cached_property
    def first_sentence(self) -> int:
        return len(texts_of(self.entry)) + 1

    @cached_property
    def discounts(self) -> Numbers:
        return np.where(np.arange(len(self.vectors)) < self.first_sentence, 1, _SENTENCE_DISCOUNT)

    @cached_property
    def sentences(self) -> list[str]:
        return split_answer(self.entry.answer)[1]


@dataclass(frozen=True)
class Query:
    """`text` is what was `typed`, with its typos corrected."""

    text: str
    vector: Vectors
    ngrams: NgramVector
    typed: str = ""


@dataclass(frozen=True)
class Ranking:
    """Entries with their scores, the best first.

    `is_phrasing` says that the query is a phrasing of the first entry, and `ngram_cosine` is with that entry too.
    """

    query: Query
    profiles: list[Profile]
    scores: Vectors
    is_phrasing: bool = False
    ngram_cosine: float = 0.0

    @property
    def best(self) -> Entry | None:
        return self.profiles[0].entry if self.profiles else None


@dataclass(frozen=True)
class Scorer:
    """`floor` is the cosine that the first view gives unrelated texts. It is 0.7 for some, and counts as 0."""

    width: int
    floor: float
    idf: IDF
    shares: Shares
    reads_answers: bool

    def profiles(self, entries: Sequence[Entry], embed: Callable[[Sequence[str]], Vectors]) -> list[Profile]:
        if not entries:
            return []
        answers, groups = [], []
        for entry in entries:
            texts, (answer, sentences) = texts_of(entry), split_answer(entry.answer if self.reads_answers else None)
            answers.append(answer)
            groups.append([*texts, f"{texts[0]} {answer}", *sentences] if answer else texts)
        parts = np.split(embed([text for group in groups for text in group]), np.cumsum(list(map(len, groups)))[:-1])
        return [self.profile(*each) for each in zip(entries, parts, answers, strict=True)]

    def profile(self, entry: Entry, vectors: Vectors, answer: str = "") -> Profile:
        texts = texts_of(entry)
        ngrams = NgramVector.mean([self.idf.vector(text) for text in texts])
        averaged = vectors[1 : len(texts) + 1] if answer else vectors
        parts = averaged.sum(axis=0, dtype=np.float32).reshape(-1, self.width)
        mean = (parts / np.linalg.norm(parts, axis=1, keepdims=True).clip(1e-12)).ravel()
        return Profile(entry, Centroid(mean, ngrams.including(answer) if answer else ngrams), vectors)

    def queries(self, texts: Sequence[str], vectors: Vectors) -> list[Query]:
        return [Query(text, row, self.idf.vector(clean(text))) for text, row in zip(texts, vectors, strict=True)]

    def rank(self, query: Query, profiles: Sequence[Profile], overlaps: Numbers, owner: int | None = None) -> Ranking:
        """`overlaps` are of the query's n-grams with each profile's. The one at `owner` has the query as a phrasing."""
        if not profiles:
            return Ranking(query, [], np.empty(0, dtype=np.float32))
        centroids = self._cosines(query, np.array([profile.centroid.vector for profile in profiles]))
        texts = self._cosines(query, np.concatenate([profile.vectors for profile in profiles]))
        texts *= np.concatenate([profile.discounts for profile in profiles])[:, None]
        nearest = np.maximum.reduceat(texts, np.cumsum([0, *(len(profile.vectors) for profile in profiles[:-1])]))
        meaning = self.shares.centroid * centroids + self.shares.nearest * nearest
        scores = meaning @ _SHARES_OF_VIEWS[meaning.shape[1]] + overlaps @ (self.shares.ngrams, self.shares.coverage)
        if owner is not None:
            scores[owner] = np.inf
        order = np.argsort(-scores, kind="stable").tolist()
        ranked = [profiles[at] for at in order]
        return Ranking(query, ranked, scores[order].clip(0, 1), owner is not None, float(overlaps[order[0], 0]))

    def phrasings(self, query: Query, profile: Profile) -> list[str]:
        """The entry's phrasings, the nearest first."""
        questions = profile.entry.questions
        if len(questions) == 1:
            return questions
        meaning = self._cosines(query, profile.vectors[: len(questions)])[:, 0]
        ngrams = query.ngrams.overlaps([_ngrams_of(text, self.idf) for text in questions])[:, 0]
        scores = (1 - _NGRAMS_FOR_A_PHRASING) * meaning + _NGRAMS_FOR_A_PHRASING * ngrams
        return [questions[at] for at in np.argsort(-scores, kind="stable").tolist()]

    def passage(self, query: Query, profile: Profile) -> str | None:
        """The answer's nearest sentence, if that counted for more than the phrasings and the title."""
        if len(profile.vectors) <= (first := profile.first_sentence):
            return None
        cosines = self._cosines(query, profile.vectors)[:, 0] * profile.discounts
        if cosines[first:].max() <= cosines[: first - 1].max():
            return None
        # Another version of a parser may find fewer sentences than were stored.
        return max(zip(cosines[first:].tolist(), profile.sentences, strict=False), default=(0, None))[1]

    def _cosines(self, query: Query, vectors: Vectors) -> Vectors:
        """A row for each vector, and a column for each view."""
        cosines = np.vecdot(vectors.reshape(len(vectors), -1, self.width), query.vector.reshape(-1, self.width))
        cosines[:, 0] = (cosines[:, 0] - self.floor) / (1 - self.floor)
        return cosines


@lru_cache(1 << 12)
def _ngrams_of(phrasing: str, idf: IDF) -> NgramVector:
    """The store has only each entry's mean, and most queries reach the same few entries."""
    return idf.vector(clean(phrasing))


class EntryIndex:
    """Finds the entries that are worth scoring, by the last view of their centroids. Keys must be added in order."""

    def __init__(self, scorer: Scorer) -> None:
        self._width, self._shares = scorer.width, (scorer.shares.ngrams, scorer.shares.coverage)
        self._vectors, self._ngrams = ExactIndex(scorer.width), _InvertedIndex()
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

    def shortlists(
        self, queries: Sequence[Query], owners: Sequence[int | None], least: int = 0
    ) -> Iterator[tuple[list[int], Numbers]]:
        """For each query, the keys of the entries to score, and their overlaps with its n-grams.

        They are its owner, `least` or more entries that are nearest by meaning, and some that are nearest by n-grams.
        """
        vectors = np.array([query.vector[-self._width :] for query in queries])
        by_meaning = self._vectors.nearest(vectors, max(least, _BY_MEANING))
        for query, owner, hits in zip(queries, owners, by_meaning, strict=True):
            overlaps = self._ngrams.overlaps(query.ngrams)
            scores = (overlaps @ self._shares * self._ngrams.is_held).astype(np.float32)
            by_ngrams = self._ngrams.keys[[at for score, at in largest(scores, _BY_NGRAMS) if score]].tolist()
            keys = sorted({key for _, key in hits}.union(by_ngrams, [] if owner is None else [owner]))
            yield keys, overlaps[self._ngrams.keys.searchsorted(keys)]


def rank_among(scorer: Scorer, queries: Sequence[Query], profiles: Sequence[Profile]) -> Iterator[Ranking]:
    """Ranks entries that are in memory, and in no store."""
    index = EntryIndex(scorer)
    index.add(enumerate(profile.centroid for profile in profiles))
    for query, (keys, overlaps) in zip(queries, index.shortlists(queries, [None] * len(queries)), strict=True):
        yield scorer.rank(query, [profiles[key] for key in keys], overlaps)


class _InvertedIndex:
    """Entries by n-gram. Recent ones wait in a list, since adding to the matrix costs as much as building it."""

    def __init__(self) -> None:
        self._by_gram: Any = stacked([]).tocsc()
        self._recent: list[NgramVector] = []
        self.keys = np.empty(0, dtype=np.int64)
        self.is_held = np.empty(0, dtype=bool)

    def add(self, keys: Sequence[int], vectors: Sequence[NgramVector]) -> None:
        self._recent += vectors
        self.keys = np.append(self.keys, keys)
        self.is_held = np.append(self.is_held, np.ones(len(keys), dtype=bool))

    def remove(self, keys: Sequence[int]) -> None:
        self.is_held[np.isin(self.keys, keys)] = False

    def overlaps(self, query: NgramVector) -> Numbers:
        """As `NgramVector.overlaps`, with a row for each of `keys`."""
        if len(self._recent) > min(_MOST_RECENT, len(self.keys) // _ONE_RECENT_IN):
            self._by_gram = vstack([self._by_gram.tocsr(), stacked(self._recent)]).tocsc()
            self._recent = []
        shared = self._by_gram[:, query.grams]
        cosines = shared @ query.weights
        shared.data[:] = 1
        return np.concatenate([np.array([cosines, shared @ query.weights**2]).T, query.overlaps(self._recent)])
