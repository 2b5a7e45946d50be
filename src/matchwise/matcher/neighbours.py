"""Finds the nearest vectors by cosine: exactly, or in a graph where that would be slow."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from matchwise.models.embedders import Vectors
from matchwise.models.threads import thread_count

Hits = list[tuple[float, int]]

# Building a graph costs about as much for each vector as comparing it with this many others.
_LEAST_FOR_A_GRAPH = 30_000
_COSINES_AT_ONCE = 2**23


class VectorIndex(Protocol):
    """Holds vectors under whole-number keys, each used once. A change costs only the vectors that it names."""

    def add(self, keys: Sequence[int], vectors: Vectors) -> None: ...

    def remove(self, keys: Iterable[int]) -> None: ...

    def nearest(self, queries: Vectors, count: int) -> list[Hits]:
        """For each query up to `count` of (cosine, key), the nearest first."""


def is_worth_a_graph(size: int, queries: int) -> bool:
    return min(size, queries) >= _LEAST_FOR_A_GRAPH


class ExactIndex:
    def __init__(self, width: int) -> None:
        self._vectors: Vectors = np.empty((0, width), dtype=np.float32)
        self._keys: list[int] = []
        self._rows: dict[int, int] = {}

    def add(self, keys: Sequence[int], vectors: Vectors) -> None:
        start, end = len(self._keys), len(self._keys) + len(keys)
        if end > len(self._vectors):
            # With room to spare, so that the next additions copy nothing.
            grown = np.empty((end + end // 2, vectors.shape[1]), dtype=np.float32)
            grown[:start] = self._vectors[:start]
            self._vectors = grown
        self._vectors[start:end] = vectors
        self._keys += keys
        self._rows.update(zip(keys, range(start, end), strict=True))

    def remove(self, keys: Iterable[int]) -> None:
        for key in keys:
            row, last = self._rows.pop(key), self._keys.pop()
            if last != key:
                self._vectors[row], self._keys[row], self._rows[last] = self._vectors[len(self._keys)], last, row

    def nearest(self, queries: Vectors, count: int) -> list[Hits]:
        held = self._vectors[: len(self._keys)]
        step = max(1, _COSINES_AT_ONCE // max(1, len(held)))
        blocks = (queries[start : start + step] @ held.T for start in range(0, len(queries), step))
        return [[(cosine, self._keys[at]) for cosine, at in largest(row, count)] for block in blocks for row in block]


class GraphIndex:
    """USearch's HNSW. Unlike faiss it loads no second OpenMP, which crashes beside torch's on macOS."""

    def __init__(self, width: int) -> None:
        from usearch.index import Index

        self._graph: Any = Index(
            ndim=width, metric="ip", dtype="f32", connectivity=16, expansion_add=64, expansion_search=64
        )
        # They stay in the graph as stepping stones. USearch would reuse their places, and cut paths to other vectors.
        self._removed: set[int] = set()

    def add(self, keys: Sequence[int], vectors: Vectors) -> None:
        if len(keys):
            self._graph.add(np.array(keys, dtype=np.uint64), vectors, threads=thread_count())

    def remove(self, keys: Iterable[int]) -> None:
        self._removed.update(keys)

    def nearest(self, queries: Vectors, count: int) -> list[Hits]:
        wanted = min(count, len(self._graph) - len(self._removed))
        if not wanted:
            return [[] for _ in queries]
        asked = wanted
        while True:
            found = self._graph.search(queries, asked, threads=thread_count())
            # It answers a single query without the list around it.
            rows = [found] if len(queries) == 1 else found
            hits = (zip((1 - row.distances).tolist(), row.keys.tolist(), strict=True) for row in rows)
            kept = [[hit for hit in own if hit[1] not in self._removed][:wanted] for own in hits]
            if asked >= wanted + len(self._removed) or all(len(own) == wanted for own in kept):
                return kept
            asked *= 2


def largest(cosines: Vectors, count: int) -> Hits:
    positions = np.argpartition(-cosines, count)[:count] if count < len(cosines) else np.arange(len(cosines))
    return sorted(zip(cosines[positions].tolist(), positions.tolist(), strict=True), key=lambda hit: (-hit[0], hit[1]))
