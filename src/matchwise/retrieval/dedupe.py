"""Groups texts that mean the same. Each joins the earlier representative that it matches best, or becomes one.

A text is compared with representatives alone, so a ≈ b ≈ c does not put c with a.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from matchwise.inference.inputs import Pair
from matchwise.inference.results import GroupMember, Prediction
from matchwise.progress import progress
from matchwise.retrieval.neighbours import VectorIndex, Vectors, largest
from matchwise.retrieval.search import SAME_TEXT, Entries

_TEXTS_A_BLOCK = 512

Hits = list[tuple[float, int]]


@dataclass(frozen=True)
class Grouping:
    """A text is compared with its `candidates` nearest representatives, of those with `least_cosine` or more."""

    predict: Callable[[Sequence[Pair]], list[Prediction]]
    candidates: int
    least_cosine: float

    def run(self, entries: Entries) -> list[GroupMember]:
        texts, vectors = entries.texts, entries.vectors
        index = VectorIndex(vectors.shape[1], len(texts), len(texts))
        representatives: list[int] = []
        joined: list[tuple[int, Prediction]] = []
        with progress(len(texts), "Grouping", "text") as advance:
            for start in range(0, len(texts), _TEXTS_A_BLOCK):
                block = vectors[start : start + _TEXTS_A_BLOCK]
                found = index.nearest(block, self.candidates)
                earlier = [[(cosine, representatives[at]) for cosine, at in hits] for hits in found]
                joined += self._settle(texts, start, block, earlier)
                new = [own for own in range(start, len(joined)) if joined[own][0] == own]
                representatives += new
                index.add(vectors[new])
                advance(len(block))

        members = {}
        for text, (representative, verdict) in zip(texts, joined, strict=True):
            group = entries.rows[texts[representative]][0]
            for row in entries.rows[text]:
                members[row] = GroupMember(entries.given[row], group, verdict.score, verdict.truncated)
        return [members[row] for row in range(len(members))]

    def _settle(
        self, texts: list[str], start: int, block: Vectors, earlier: list[Hits]
    ) -> list[tuple[int, Prediction]]:
        """Each text's representative, in order, for one block. `earlier` are its hits in the blocks before."""
        cosines = block @ block.T
        may_represent = np.ones(len(block), dtype=bool)
        verdicts: dict[tuple[int, int], Prediction] = {}

        def candidates(row: int) -> list[tuple[int, int]]:
            others = np.flatnonzero(may_represent[:row])
            near = [(cosine, start + int(others[at])) for cosine, at in largest(cosines[row, others], self.candidates)]
            nearest = sorted(earlier[row] + near, key=lambda hit: -hit[0])[: self.candidates]
            return [(start + row, other) for cosine, other in nearest if cosine >= self.least_cosine]

        def verify(pairs: list[tuple[int, int]]) -> None:
            if new := [pair for pair in pairs if pair not in verdicts]:
                verdicts.update(zip(new, self.predict([(texts[a], texts[b]) for a, b in new]), strict=True))

        # Most of the block will be representatives, so most of the pairs can be scored at once, beforehand.
        verify([pair for row in range(len(block)) for pair in candidates(row)])
        joined = []
        for row in range(len(block)):
            verify(pairs := candidates(row))
            matches = [
                (other, verdicts[own, other]) for own, other in pairs if verdicts[own, other].decision == "match"
            ]
            joined.append(max(matches, key=lambda match: match[1].score, default=(start + row, SAME_TEXT)))
            may_represent[row] = not matches
        return joined
