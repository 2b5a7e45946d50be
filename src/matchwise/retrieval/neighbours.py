"""Finds the nearest vectors by cosine: exactly, or with faiss where that would be slow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.extras import import_extra

Vectors = NDArray[np.float32]

# Building a graph costs about as much for each vector as comparing it with this many others.
_LEAST_FOR_A_GRAPH = 30_000
_COSINES_AT_ONCE = 2**23


class VectorIndex:
    """`size` and `queries` are how many vectors it may come to hold, and be asked about."""

    def __init__(self, width: int, size: int, queries: int) -> None:
        self._vectors: Vectors = np.empty((0, width), dtype=np.float32)
        self._graph: Any = None
        if min(size, queries) >= _LEAST_FOR_A_GRAPH:
            faiss = import_extra("faiss", "search", "Searching this many texts")
            self._graph = faiss.IndexHNSWFlat(width, 16, faiss.METRIC_INNER_PRODUCT)
            self._graph.hnsw.efConstruction = self._graph.hnsw.efSearch = 64

    def add(self, vectors: Vectors) -> None:
        if self._graph is not None:
            self._graph.add(vectors)
        else:
            self._vectors = np.concatenate([self._vectors, vectors]) if len(self._vectors) else vectors

    def nearest(self, queries: Vectors, count: int) -> list[list[tuple[float, int]]]:
        """For each query up to `count` of (cosine, position), the nearest first."""
        if self._graph is not None:
            cosines, positions = self._graph.search(queries, count)
            hits = zip(cosines.tolist(), positions.tolist(), strict=True)
            return [[hit for hit in zip(*row, strict=True) if hit[1] >= 0] for row in hits]
        step = max(1, _COSINES_AT_ONCE // max(1, len(self._vectors)))
        blocks = (queries[start : start + step] @ self._vectors.T for start in range(0, len(queries), step))
        return [largest(row, count) for block in blocks for row in block]


def largest(cosines: Vectors, count: int) -> list[tuple[float, int]]:
    positions = np.argpartition(-cosines, count)[:count] if count < len(cosines) else np.arange(len(cosines))
    return sorted(zip(cosines[positions].tolist(), positions.tolist(), strict=True), key=lambda hit: (-hit[0], hit[1]))
