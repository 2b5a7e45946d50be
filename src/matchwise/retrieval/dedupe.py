"""Groups texts that mean the same. Each joins the earlier representative that it matches best, or becomes one.

A text is compared with representatives alone, so a ≈ b ≈ c does not put c with a.
"""

from dataclasses import dataclass

import numpy as np

from matchwise.progress import progress, unwatched
from matchwise.results import GroupMember, Prediction
from matchwise.retrieval.embedders import Embedder, Vectors
from matchwise.retrieval.embedding_cache import cached_embeddings
from matchwise.retrieval.index import Entries
from matchwise.retrieval.neighbours import ExactIndex, GraphIndex, Hits, is_worth_a_graph, largest
from matchwise.retrieval.search import SAME_TEXT, Verify

_TEXTS_A_BLOCK = 512


@dataclass(frozen=True)
class Grouping:
    """A text is compared with its `candidates` nearest representatives, of those with `least_cosine` or more."""

    embedder: Embedder
    verify: Verify
    candidates: int
    least_cosine: float

    def run(self, entries: Entries) -> list[GroupMember]:
        texts = list(entries.rows)
        vectors = cached_embeddings(self.embedder, texts)
        representatives = (GraphIndex if is_worth_a_graph(len(texts), len(texts)) else ExactIndex)(vectors.shape[1])
        joined: list[tuple[int, Prediction]] = []
        with progress(len(texts), "Grouping", "text") as advance:
            for start in range(0, len(texts), _TEXTS_A_BLOCK):
                block = vectors[start : start + _TEXTS_A_BLOCK]
                joined += self._settle(texts, start, block, representatives.nearest(block, self.candidates))
                new = [own for own in range(start, len(joined)) if joined[own][0] == own]
                representatives.add(new, vectors[new])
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

        def candidates(row: int) -> dict[tuple[int, int], float]:
            others = np.flatnonzero(may_represent[:row])
            near = [(cosine, start + int(others[at])) for cosine, at in largest(cosines[row, others], self.candidates)]
            nearest = sorted(earlier[row] + near, key=lambda hit: -hit[0])[: self.candidates]
            return {(start + row, other): cosine for cosine, other in nearest if cosine >= self.least_cosine}

        def verify(pairs: dict[tuple[int, int], float]) -> None:
            if new := [pair for pair in pairs if pair not in verdicts]:
                found = self.verify({(texts[a], texts[b]): pairs[a, b] for a, b in new}, unwatched)
                verdicts.update(zip(new, found, strict=True))

        # Most of the block will be representatives, so most of the pairs can be scored at once, beforehand.
        verify({pair: cosine for row in range(len(block)) for pair, cosine in candidates(row).items()})
        joined = []
        for row in range(len(block)):
            verify(pairs := candidates(row))
            matches = [
                (other, verdicts[own, other]) for own, other in pairs if verdicts[own, other].decision == "match"
            ]
            joined.append(max(matches, key=lambda match: match[1].score, default=(start + row, SAME_TEXT)))
            may_represent[row] = not matches
        return joined
