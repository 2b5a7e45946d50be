"""Sentence embeddings, from a sentence-transformers model or from any object of the user's, and their cache."""

import hashlib
import logging
import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matchwise.errors import MatchwiseError
from matchwise.models.graphs import GraphEncoder, is_export
from matchwise.models.hub import fetch
from matchwise.models.runtime import LoadedEncoder
from matchwise.progress import progress
from matchwise.results import Pair
from matchwise.storage.atomic import atomic_folder
from matchwise.storage.cache import cache_folder
from matchwise.storage.database import Database, Schema
from matchwise.text.cleaning import clean
from matchwise.text.languages import LANGUAGES
from matchwise.threads import Lock

logger = logging.getLogger(__name__)

DEFAULT_EMBEDDERS = {code: language.embedder for code, language in LANGUAGES.items()}
EMBEDDERS_FOLDER = "embedders"

_LONGEST_FOLDER_NAME = 80
_CACHE = Schema(
    kind="cache of embeddings",
    format=1,
    tables=["CREATE TABLE vectors (text_hash BLOB PRIMARY KEY, vector BLOB NOT NULL)"],
    if_damaged="Delete it",
)
# Vectors are stored as they come, so that a stopped job keeps most of its work.
_TEXTS_A_COMMIT = 1024

Vectors = NDArray[np.float32]


@runtime_checkable
class Encoder(Protocol):
    """What a user may pass in place of an embedder's name. A `SentenceTransformer` is one."""

    def encode(self, texts: list[str], /) -> ArrayLike:
        """One vector for each text."""


EmbedderChoice = str | Encoder


class Embedder:
    """Turns texts into vectors of length 1. Threads may share one.

    `fingerprint` changes whenever the vectors would. Only with one can they be cached on disk.
    It reads a text's first `max_length` tokens of `tokenizer`, special ones included. Hold `lock` to use the tokenizer.
    Both are None where they are not known, as for a user's own object.
    """

    def __init__(self, encoder: Encoder, name: str, fingerprint: str | None = None, lock: Lock | None = None) -> None:
        self.encoder: Any = encoder
        self.name, self.fingerprint, self.lock = name, fingerprint, lock or Lock()
        self.tokenizer: Any = encoder.tokenizer if isinstance(encoder, LoadedEncoder) else None
        self.max_length = encoder.max_length if isinstance(encoder, LoadedEncoder) else None

    @classmethod
    def load(
        cls, name: str, device: Any = None, folder: Path | None = None, *, query_prompt: bool = True, **hub_options: Any
    ) -> Self:
        """An export runs on the CPU, whatever the `device`.

        Args:
            folder: A saved copy. It records its prompt, and is loaded as it was saved.
            query_prompt: Put the model's `query` prompt before every text, unless it has a default prompt. The texts
                that we compare are of one kind, and models such as E5 want that prompt on both.
            hub_options: `revision`, `token` and `cache_dir`.
        """
        source = folder or _fetch_embedder(name, **hub_options)
        if is_export(source):
            graph = GraphEncoder.load(source)
            return cls(graph, name, graph.manifest.fingerprint)
        # Imported here, since it takes seconds.
        from matchwise.models.sentence_encoder import SentenceEncoder

        encoder = SentenceEncoder.load(name, source, device, query_prompt=query_prompt and folder is None)
        return cls(encoder, name, encoder.fingerprint(name))

    @property
    def is_exported(self) -> bool:
        return isinstance(self.encoder, GraphEncoder)

    @property
    def model(self) -> Any:
        """The `SentenceTransformer` of an embedder that runs with torch."""
        return self.encoder.model

    @cached_property
    def width(self) -> int:
        return self.embed(["width"]).shape[1]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """An array of shape (texts, width)."""
        with self.lock:
            vectors = np.asarray(self.encoder.encode(list(texts)), dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise MatchwiseError(
                f"{self.name} gave an array of shape {vectors.shape} for {len(texts)} texts. An embedder must give one "
                "vector of finite numbers for each."
            )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def cosines(self, pairs: Sequence[Pair]) -> NDArray[np.float32]:
        """Each pair's cosine. The texts are cleaned first, as a matcher cleans them."""
        if not pairs:
            return np.empty(0, dtype=np.float32)
        pairs = [(clean(a), clean(b)) for a, b in pairs]
        row_of = {text: row for row, text in enumerate(sorted({text for pair in pairs for text in pair}))}
        vectors = self.embed(list(row_of))
        first, second = (vectors[[row_of[pair[side]] for pair in pairs]] for side in (0, 1))
        return (first * second).sum(axis=1)

    def save(self, folder: Path) -> None:
        """Writes a copy, which takes the place of any earlier one whole or not at all."""
        with self.lock, atomic_folder(folder, replace=True) as draft:
            self.encoder.save(draft)


def resolved(choice: Any) -> EmbedderChoice:
    """Names a folder by its full path, since a calibration records it and is loaded from anywhere."""
    if isinstance(choice, str | Path):
        return str(Path(choice).resolve() if Path(choice).is_dir() else choice)
    if not isinstance(choice, Encoder):
        raise MatchwiseError(f"The embedder is {choice!r:.80}. Give a model's name, or an object with encode(texts).")
    return choice


def saved_folder(model_folder: Path, name: str) -> Path:
    """Where a model keeps its copy of an embedder. Saved models depend on this spelling."""
    return model_folder / EMBEDDERS_FOLDER / re.sub(r"[^\w.-]+", "--", name)[-_LONGEST_FOLDER_NAME:].strip("-.")


def cached_embeddings(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """Keeps the vectors on disk, so that a list of entries is embedded once and a new entry costs only itself."""
    if embedder.fingerprint is None:
        return embedder.embed(texts)
    try:
        path = cache_folder("embeddings") / f"v{_CACHE.format}-{embedder.fingerprint}.sqlite"
        return _through_cache(Database(path, _CACHE), embedder, texts)
    except MatchwiseError as error:
        # A server's disk is often read-only, and the cache is only for speed. An error of the embedder's comes again.
        vectors = embedder.embed(texts)
        logger.warning("Embeddings are not cached, since the cache cannot be used: %s", error)
        return vectors


def _through_cache(cache: Database, embedder: Embedder, texts: Sequence[str]) -> Vectors:
    keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
    vectors = np.empty((len(texts), embedder.width), dtype="<f4")
    missing = []
    with cache.reading() as connection:
        for row, key in enumerate(keys):
            stored = connection.execute("SELECT vector FROM vectors WHERE text_hash = ?", (key,)).fetchone()
            if stored and len(stored[0]) == vectors[row].nbytes:
                vectors[row] = np.frombuffer(stored[0], dtype="<f4")
            else:
                missing.append(row)
    missing.sort(key=lambda row: len(texts[row]))
    with progress(len(missing), "Embedding", "text") as advance:
        for start in range(0, len(missing), _TEXTS_A_COMMIT):
            rows = missing[start : start + _TEXTS_A_COMMIT]
            vectors[rows] = embedder.embed([texts[row] for row in rows])
            values = [(keys[row], vectors[row].tobytes()) for row in rows]
            with cache.changing() as connection:
                connection.executemany("REPLACE INTO vectors VALUES (?, ?)", values)
            advance(len(rows))
    return vectors


def _fetch_embedder(name: str, revision: str | None = None, token: Any = None, cache_dir: Any = None) -> Path:
    """Completes a short name, and finds the cache, as sentence-transformers does."""
    if "/" not in name and not Path(name).exists():
        from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS

        name = name if name.lower() in ORIGINAL_TRANSFORMER_MODELS else f"sentence-transformers/{name}"
    cache_dir = cache_dir or os.getenv("SENTENCE_TRANSFORMERS_HOME")
    return fetch(name, revision, optional=["modules.json"], token=token, cache_dir=cache_dir)
