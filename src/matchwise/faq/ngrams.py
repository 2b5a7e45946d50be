"""Texts as TF-IDF vectors of character n-grams, which find a misspelt word or a product code that an embedder blurs.

The n-grams and their hashes are part of the stored format.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from matchwise.text.languages import UNSPACED_RANGE

BUCKETS = 1 << 20
_READ_CHARACTERS = 2000
_READ_OF_AN_ANSWER = 6000
_WORD = re.compile(rf"[{UNSPACED_RANGE}]+|[^\W_{UNSPACED_RANGE}]+")
# `AB-120` is `AB120`.
_INSIDE_A_CODE = re.compile(r"(?<=[a-z])[-_](?=\d)|(?<=\d)[-_](?=[a-z\d])")


@dataclass(frozen=True)
class NgramVector:
    """A sparse vector of length 1, or an empty one. Its n-grams are sorted."""

    grams: NDArray[np.int32]
    weights: NDArray[np.float32]

    @classmethod
    def of(cls, grams: NDArray[np.integer], weights: NDArray[np.number]) -> Self:
        return cls(grams.astype(np.int32), (weights / (np.linalg.norm(weights) or 1)).astype(np.float32))

    @classmethod
    def mean(cls, vectors: Sequence["NgramVector"]) -> Self:
        grams, places = np.unique(np.concatenate([vector.grams for vector in vectors]), return_inverse=True)
        return cls.of(grams, np.bincount(places, np.concatenate([vector.weights for vector in vectors]), len(grams)))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        count = len(stored) // 8
        return cls(np.frombuffer(stored, "<i4", count), np.frombuffer(stored, "<f4", count, 4 * count))

    def to_bytes(self) -> bytes:
        return self.grams.astype("<i4").tobytes() + self.weights.astype("<f4").tobytes()

    def including(self, text: str) -> Self:
        """With the text's n-grams at a weight of 0, so that they count for the coverage and change no cosine."""
        grams = np.array([*self.grams, *_grams(text, _READ_OF_AN_ANSWER)], dtype=np.int32)
        grams, places = np.unique(grams, return_inverse=True)
        return self.of(grams, np.bincount(places[: len(self.grams)], self.weights, len(grams)))

    def overlaps(self, others: Sequence["NgramVector"]) -> NDArray[np.float64]:
        """A row for each: its cosine with this one, and its coverage, the share of this one's weight that it has."""
        if not others or not len(self.grams):
            return np.zeros((len(others), 2))
        grams = np.concatenate([other.grams for other in others])
        places = self.grams.searchsorted(grams)
        own = self.weights.take(places, mode="clip") * (self.grams.take(places, mode="clip") == grams)
        owners = np.arange(len(others)).repeat([len(other.grams) for other in others])
        products = own * np.concatenate([other.weights for other in others]), own * own
        return np.array([np.bincount(owners, product, len(others)) for product in products], float).T


def stacked(vectors: Sequence[NgramVector]) -> csr_array:
    """A matrix with a row for each vector."""
    if not vectors:
        return csr_array((0, BUCKETS), dtype=np.float32)
    starts = np.cumsum([0, *(len(vector.grams) for vector in vectors)], dtype=np.int32)
    weights = np.concatenate([vector.weights for vector in vectors])
    grams = np.concatenate([vector.grams for vector in vectors])
    return csr_array((weights, grams, starts), shape=(len(vectors), BUCKETS))


class IDF:
    """Each n-gram's inverse document frequency. It is fixed at the build, so that a new entry changes no score."""

    def __init__(self, entries: int, counts: NgramVector) -> None:
        """`counts` has, in place of weights, the number of entries with each n-gram."""
        self.counts = counts
        frequencies = np.zeros(BUCKETS, dtype=np.float32)
        frequencies[counts.grams] = counts.weights
        self._weights = np.log((1 + entries) / (1 + frequencies)) + 1

    @classmethod
    def fit(cls, entries: Sequence[Iterable[str]]) -> Self:
        counts = np.zeros(BUCKETS, dtype=np.float32)
        for texts in entries:
            counts[list(set(chain.from_iterable(map(_grams, texts))))] += 1
        grams = np.flatnonzero(counts).astype(np.int32)
        return cls(len(entries), NgramVector(grams, counts[grams]))

    def vector(self, text: str) -> NgramVector:
        grams, counts = np.unique(np.array(_grams(text), dtype=np.int32), return_counts=True)
        return NgramVector.of(grams, (1 + np.log(counts)) * self._weights[grams])


def words(text: str, limit: int = _READ_CHARACTERS) -> list[str]:
    """The words in lower case. A run of Chinese is one word."""
    return _WORD.findall(_INSIDE_A_CODE.sub("", unicodedata.normalize("NFKC", text[:limit]).casefold()))


def _grams(text: str, limit: int = _READ_CHARACTERS) -> list[int]:
    return [gram for word in words(text, limit) for gram in _grams_of_word(word)]


@lru_cache(1 << 15)
def _grams_of_word(word: str) -> tuple[int, ...]:
    padded, sizes = (word, (1, 2)) if re.match(f"[{UNSPACED_RANGE}]", word) else (f" {word} ", (3, 4, 5))
    grams = (padded[start : start + size] for size in sizes for start in range(len(padded) - size + 1))
    return tuple(zlib.crc32(gram.encode()) % BUCKETS for gram in grams)
