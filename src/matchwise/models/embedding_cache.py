"""Keeps texts' embeddings on disk, so that a list of entries is embedded once and a new entry costs only itself."""

import hashlib
import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from matchwise.models.embedders import Embedder, Vectors
from matchwise.progress import progress
from matchwise.storage.cache import CacheError, cache_folder

logger = logging.getLogger(__name__)

_FORMAT = 1
# Stored as they come, so that a stopped job keeps most of its work.
_TEXTS_A_COMMIT = 1024


def cached_embeddings(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    if embedder.fingerprint is None:
        return embedder.embed(texts)
    try:
        path = cache_folder("embeddings") / f"v{_FORMAT}-{embedder.fingerprint}.sqlite"
        with closing(sqlite3.connect(path, timeout=60)) as store:
            return _through(store, embedder, texts)
    except (CacheError, sqlite3.Error) as error:
        # A server's disk is often read-only, and the cache is only for speed.
        logger.warning("Embeddings are not cached, since the cache cannot be used: %s", error)
        return embedder.embed(texts)


def _through(store: sqlite3.Connection, embedder: Embedder, texts: Sequence[str]) -> Vectors:
    store.execute("CREATE TABLE IF NOT EXISTS vectors (text_hash BLOB PRIMARY KEY, vector BLOB NOT NULL)")
    keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
    vectors = np.empty((len(texts), embedder.width), dtype="<f4")
    missing = []
    for row, key in enumerate(keys):
        stored = store.execute("SELECT vector FROM vectors WHERE text_hash = ?", (key,)).fetchone()
        if stored and len(stored[0]) == vectors[row].nbytes:
            vectors[row] = np.frombuffer(stored[0], dtype="<f4")
        else:
            missing.append(row)
    missing.sort(key=lambda row: len(texts[row]))
    with progress(len(missing), "Embedding", "text") as advance:
        for start in range(0, len(missing), _TEXTS_A_COMMIT):
            rows = missing[start : start + _TEXTS_A_COMMIT]
            vectors[rows] = embedder.embed([texts[row] for row in rows])
            with store:
                store.executemany("REPLACE INTO vectors VALUES (?, ?)", ((keys[r], vectors[r].tobytes()) for r in rows))
            advance(len(rows))
    return vectors
