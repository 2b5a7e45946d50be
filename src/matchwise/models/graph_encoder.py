"""Runs an exported embedder, with no torch."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from matchwise.modeling.text_bounds import bounded
from matchwise.models.batches import TOKENS_A_BATCH, Backend, batch_size, padded
from matchwise.models.embedder_files import LoadedEncoder, replacing
from matchwise.models.graphs import open_graph
from matchwise.models.manifest import Manifest
from matchwise.models.tokenizer import open_tokenizer
from matchwise.progress import progress

# Texts are tokenized and sorted by length this many at a time, which bounds the memory that their tokens take.
_TEXTS_A_WINDOW = 4096


@dataclass(frozen=True)
class GraphEncoder(LoadedEncoder):
    backend: Backend
    tokenizer: Any
    manifest: Manifest
    folder: Path

    @classmethod
    def load(cls, folder: Path, tokenizer: Any = None) -> Self:
        """`tokenizer` is for a graph whose folder has none."""
        manifest = Manifest.of(folder, is_embedder=True)
        return cls(open_graph(folder, manifest), tokenizer or open_tokenizer(folder), manifest, folder.absolute())

    @property
    def max_length(self) -> int:
        return self.manifest.max_length

    def encode(self, texts: list[str], /) -> ArrayLike:
        vectors = np.empty((len(texts), self.manifest.width or 0), dtype=np.float32)
        if len(texts) <= _TEXTS_A_WINDOW:
            self._fill(vectors, texts)
            return vectors
        with progress(len(texts), "Embedding", "text") as advance:
            for start in range(0, len(texts), _TEXTS_A_WINDOW):
                self._fill(vectors[start:], window := texts[start : start + _TEXTS_A_WINDOW])
                advance(len(window))
        return vectors

    def fingerprint(self, name: str) -> str | None:
        return self.manifest.fingerprint

    def save(self, folder: Path) -> None:
        with replacing(folder) as draft:
            shutil.copytree(self.folder, draft, copy_function=shutil.copyfile)

    def _fill(self, vectors: Any, texts: list[str]) -> None:
        read = [self.manifest.prompt + text for text in bounded(self.tokenizer, texts, self.max_length)]
        encoded = self.tokenizer(read, truncation=True, max_length=self.max_length)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]], dtype=np.int64)
        waiting = np.argsort(-lengths, kind="stable")
        while len(waiting):
            rows, waiting = np.split(waiting, [batch_size(self.backend, lengths[waiting], TOKENS_A_BATCH)])
            vectors[rows] = self.backend.run(padded(self.tokenizer, encoded, rows.tolist()))
