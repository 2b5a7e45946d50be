"""Finds the nearest vectors or texts by cosine: exactly, or in a graph where that would be slow."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from matchwise.locks import Lock
from matchwise.models.embedders import Embedder, Vectors, cached_embeddings
from matchwise.models.runtime import thread_count

# Each hit is a cosine and a key, the nearest first.
Hits = list[tuple[float, int]]

# Building a graph costs about as much for each vector as comparing it with this many others.
_LEAST_FOR_A_GRAPH = 30_000
_COSINES_AT_ONCE = 2**23
_QUERIES_A_BLOCK = 4096


def is_worth_a_graph(size: int, queries: int) -> bool:
    return min(size, queries) >= _LEAST_FOR_A_GRAPH


class ExactIndex:
    """Holds vectors under whole-number keys, each used once. A change costs only the vectors that it names."""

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
    """The same in USearch's HNSW. Unlike faiss it loads no second OpenMP, which crashes beside torch's on macOS."""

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
            kept = [[hit for hit in row if hit[1] not in self._removed][:wanted] for row in hits]
            if asked >= wanted + len(self._removed) or all(len(row) == wanted for row in kept):
                return kept
            asked *= 2


def largest(cosines: Vectors, count: int) -> Hits:
    positions = np.argpartition(-cosines, count)[:count] if count < len(cosines) else np.arange(len(cosines))
    return sorted(zip(cosines[positions].tolist(), positions.tolist(), strict=True), key=lambda hit: (-hit[0], hit[1]))


class TextIndex:
    """An addition or a removal costs only its own texts. Threads may share one, and hold `lock` over several calls."""

    def __init__(self, embedder: Embedder, *, approximate: bool = False) -> None:
        self.embedder, self.lock = embedder, Lock()
        self._vectors = (GraphIndex if approximate else ExactIndex)(embedder.width)
        self._keys: dict[str, int] = {}
        self._texts: dict[int, str] = {}
        self._next_key = 0

    def add(self, texts: Iterable[str]) -> None:
        with self.lock:
            if new := [text for text in dict.fromkeys(texts) if text not in self._keys]:
                keys = range(self._next_key, self._next_key + len(new))
                self._vectors.add(keys, cached_embeddings(self.embedder, new))
                self._keys.update(zip(new, keys, strict=True))
                self._texts.update(zip(keys, new, strict=True))
                self._next_key = keys.stop

    def remove(self, texts: Iterable[str]) -> None:
        with self.lock:
            keys = [self._keys.pop(text) for text in texts if text in self._keys]
            self._vectors.remove(keys)
            for key in keys:
                del self._texts[key]

    def hold_only(self, texts: Collection[str]) -> None:
        with self.lock:
            self.remove([text for text in self._keys if text not in texts])
            self.add(texts)

    def nearest(self, queries: Sequence[str], count: int) -> list[dict[str, float]]:
        """For each query up to `count` texts with their cosines, the nearest first."""
        found = []
        for start in range(0, len(queries), _QUERIES_A_BLOCK):
            vectors = self.embedder.embed(queries[start : start + _QUERIES_A_BLOCK])
            with self.lock:
                hits = self._vectors.nearest(vectors, count)
                found += [{self._texts[key]: cosine for cosine, key in row} for row in hits]
        return found
