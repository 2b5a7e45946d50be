"""Scores entries for a query, by meaning and by characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from matchwise.faq.characters import Bag, Rarity
from matchwise.faq.profiles import Profile, Vectors
from matchwise.tables.faq.entries import Entry
from matchwise.text.cleaning import clean

# The shares of a score. Tuning parts the entries, but blurs what is out of scope, so the untuned view keeps a part.
# They are part of the stored format, since stored thresholds were fitted with them.
_TUNED = 0.5
_CHARACTERS = 0.25


@dataclass(frozen=True)
class Query:
    text: str
    vector: Vectors
    characters: Bag


@dataclass(frozen=True)
class Ranking:
    """Entries with their scores, the best first. `is_phrasing` says that the query is one of the first entry's own."""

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

    `nearest` is the nearest phrasing's share beside the centre's. It finds one that is unlike its entry's others.
    """

    width: int
    floor: float
    rarity: Rarity
    nearest: float = 0.25

    def queries(self, texts: Sequence[str], vectors: Vectors) -> list[Query]:
        return [Query(text, own, self.rarity.bag(clean(text))) for text, own in zip(texts, vectors, strict=True)]

    def rank(self, query: Query, profiles: Sequence[Profile], owner: Profile | None = None) -> Ranking:
        """`owner` is the one of `profiles` that has the query as a phrasing."""
        if not profiles:
            return Ranking(query, [], np.empty(0, dtype=np.float32))
        centres = np.stack([profile.summary.centre for profile in profiles])
        starts = np.cumsum([0, *(len(profile.vectors) for profile in profiles[:-1])])
        nearest = np.maximum.reduceat(self._cosines(query, np.vstack([each.vectors for each in profiles])), starts)
        meaning = (1 - self.nearest) * self._cosines(query, centres) + self.nearest * nearest
        scores = _joined(meaning, query.characters.cosines([profile.summary.characters for profile in profiles]))
        is_owner = np.array([profile is owner for profile in profiles])
        order = np.lexsort((-scores, ~is_owner))
        scores = np.where(is_owner, 1, scores.clip(0, 1))
        return Ranking(query, [profiles[at] for at in order], scores[order], owner is not None)

    def phrasings(self, query: Query, profile: Profile) -> list[str]:
        """The entry's, the nearest first. The tuned view has no say, since it has learnt to see them as one."""
        questions = profile.entry.questions
        if len(questions) == 1:
            return questions
        meaning = self._cosines(query, profile.vectors[: len(questions)])[:, :1]
        scores = _joined(meaning, query.characters.cosines([_bag_of(text, self.rarity) for text in questions]))
        return [questions[at] for at in np.argsort(-scores, kind="stable")]

    def _cosines(self, query: Query, vectors: Vectors) -> Vectors:
        """(vectors, views)."""
        cosines = np.einsum(
            "nvw,vw->nv", vectors.reshape(len(vectors), -1, self.width), query.vector.reshape(-1, self.width)
        )
        cosines[:, 0] = (cosines[:, 0] - self.floor) / (1 - self.floor)
        return cosines


@lru_cache(1 << 12)
def _bag_of(phrasing: str, rarity: Rarity) -> Bag:
    """The store has only each entry's mean, and most queries reach the same few entries."""
    return rarity.bag(clean(phrasing))


def _joined(meaning: Vectors, characters: Vectors) -> Vectors:
    """With no tuned view, the untuned one has its share too."""
    return (1 - _TUNED - _CHARACTERS) * meaning[:, 0] + _TUNED * meaning[:, -1] + _CHARACTERS * characters
