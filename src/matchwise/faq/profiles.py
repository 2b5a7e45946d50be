"""What is kept of an entry so that it can be found.

A text's vector has one part for each view of the embedder: as it came and, after tuning, as it was tuned. Each part has
length 1.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from matchwise.faq.characters import Bag, Rarity
from matchwise.tables.faq.entries import Entry, heading
from matchwise.text.cleaning import clean

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Summary:
    """The means of an entry's vectors and of its n-grams."""

    centre: Vectors
    characters: Bag


@dataclass(frozen=True)
class Profile:
    """`vectors` has a row for each of `texts_of(entry)`."""

    entry: Entry
    summary: Summary
    vectors: Vectors

    @classmethod
    def of(cls, entry: Entry, vectors: Vectors, views: int, rarity: Rarity) -> "Profile":
        parts = vectors.sum(axis=0, dtype=np.float32).reshape(views, -1)
        centre = (parts / np.linalg.norm(parts, axis=1, keepdims=True).clip(1e-12)).ravel()
        return cls(entry, Summary(centre, Bag.mean([rarity.bag(text) for text in texts_of(entry)])), vectors)


def texts_of(entry: Entry) -> list[str]:
    """The phrasings, and then the title if there is one."""
    return [clean(text) for text in (*entry.questions, heading(entry)) if text]
