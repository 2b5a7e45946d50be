"""Groups texts that mean the same. Each joins the earlier representative that it matches best, or becomes one.

A text is compared with representatives alone, so a ≈ b ≈ c does not put c with a.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matchwise.matcher.index import Entries
from matchwise.matcher.neighbours import ExactIndex, GraphIndex, Hits, is_worth_a_graph, largest
from matchwise.matcher.search import SAME_TEXT, Verify
from matchwise.models.embedders import Embedder, Vectors
from matchwise.models.embedding_cache import cached_embeddings
from matchwise.progress import progress, unwatched
from matchwise.results import GroupMember, Prediction


class Undecided(NamedTuple):
    """A text that may belong to the group of an earlier one. Both are given by their rows."""

    row: int
    representative: int
    verdict: Prediction


class Groups(NamedTuple):
    """`undecided` has the likeliest first."""

    members: list[GroupMember]
    undecided: list[Undecided]


class _Place(NamedTuple):
    representative: int
    verdict: Prediction
    undecided: dict[int, Prediction]


@dataclass(frozen=True)
class Grouping:
    """A text is compared with its `candidates` nearest representatives, of those with `least_cosine` or more."""

    embedder: Embedder
    verify: Verify
    candidates: int
    least_cosine: float
    block_size: int = 512

    def run(self, entries: Entries) -> Groups:
        texts = [first for first, *_ in entries.spellings.values()]
        vectors = cached_embeddings(self.embedder, texts)
        representatives = (GraphIndex if is_worth_a_graph(len(texts), len(texts)) else ExactIndex)(vectors.shape[1])
        joined: list[_Place] = []
        with progress(len(texts), "Grouping", "text") as advance:
            for start in range(0, len(texts), self.block_size):
                block = vectors[start : start + self.block_size]
                joined += self._settle(texts, start, block, representatives.nearest(block, self.candidates))
                new = [own for own in range(start, len(joined)) if joined[own].representative == own]
                representatives.add(new, vectors[new])
                advance(len(block))
        return _in_rows(entries, joined)

    def _settle(self, texts: list[str], start: int, block: Vectors, earlier: list[Hits]) -> list[_Place]:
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
            found = [(other, verdicts[own, other]) for own, other in pairs]
            matches = [(other, verdict) for other, verdict in found if verdict.decision == "match"]
            best = max(matches, key=lambda match: match[1].score, default=(start + row, SAME_TEXT))
            joined.append(_Place(*best, {other: verdict for other, verdict in found if verdict.decision == "review"}))
            may_represent[row] = not matches
        return joined


def _in_rows(entries: Entries, places: list[_Place]) -> Groups:
    """`places` has one for each of the entries' spellings."""
    rows = [[row for text in same for row in entries.rows[text]] for same in entries.spellings.values()]
    by_row = {row: place for own, place in zip(rows, places, strict=True) for row in own}
    sizes = Counter(place.representative for place in by_row.values())
    members = []
    for row, text in enumerate(entries.given):
        representative, verdict, _ = by_row[row]
        group, size = rows[representative][0], sizes[representative]
        members.append(GroupMember(text, group, verdict.score, verdict.truncated, entries.given[group], size))
    undecided = [
        Undecided(own[0], rows[other][0], verdict)
        for own, place in zip(rows, places, strict=True)
        for other, verdict in place.undecided.items()
    ]
    return Groups(members, sorted(undecided, key=lambda pair: -pair.verdict.score))
