"""An embedder's cosine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from matchwise.inference.signals.base import Reading
from matchwise.progress import Advance
from matchwise.results import Pair
from matchwise.retrieval.embedders import Embedder


@dataclass(frozen=True)
class Cosine:
    """`known` are cosines that a search has found already."""

    embedder: Embedder
    known: Mapping[Pair, float] = field(default_factory=dict)

    def read(self, pairs: Sequence[Pair], advance: Advance) -> Reading:
        new = [pair for pair in pairs if pair not in self.known]
        cosines = {**self.known, **dict(zip(new, self.embedder.cosines(new).tolist(), strict=True))}
        return Reading({"cosine": np.array([cosines[pair] for pair in pairs])})
