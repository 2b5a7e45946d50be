"""Texts that can be found by their meaning."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from matchwise.locks import Lock
from matchwise.matcher.neighbours import ExactIndex, GraphIndex, VectorIndex
from matchwise.models.embedders import Embedder
from matchwise.models.embedding_cache import cached_embeddings
from matchwise.text.cleaning import clean, sameness_key

_QUERIES_A_BLOCK = 4096


@dataclass(frozen=True)
class Entries:
    """`rows` has each distinct text, cleaned, and where it stands among those `given`."""

    given: list[str]
    rows: dict[str, list[int]]

    @classmethod
    def of(cls, given: list[str]) -> Self:
        rows: dict[str, list[int]] = {}
        for row, text in enumerate(given):
            rows.setdefault(clean(text), []).append(row)
        return cls(given, rows)

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        """The texts of `rows` by their `sameness_key`, in order."""
        found: dict[str, list[str]] = {}
        for text in self.rows:
            found.setdefault(sameness_key(text), []).append(text)
        return found


class TextIndex:
    """An addition or a removal costs only its own texts. Threads may share one, and hold `lock` over several calls."""

    def __init__(self, embedder: Embedder, *, approximate: bool = False) -> None:
        self.embedder, self.lock = embedder, Lock()
        self._vectors: VectorIndex = (GraphIndex if approximate else ExactIndex)(embedder.width)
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
                found += [{self._texts[key]: cosine for cosine, key in own} for own in hits]
        return found
