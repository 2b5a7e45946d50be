"""Finds the nearest vectors or texts by cosine, in memory or in a database: exactly, unless that would be slow."""

import json
from collections.abc import Collection, Iterable, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchwise.errors import MatchwiseError
from matchwise.models.embedders import Embedder, Vectors, cached_embeddings
from matchwise.text.cleaning import clean
from matchwise.threads import Lock, thread_count

# Each hit is a cosine and a key, the nearest first.
Hits = list[tuple[float, int]]

# Building a graph costs about as much for each vector as comparing it with this many others.
_LEAST_FOR_A_GRAPH = 30_000
_COSINES_AT_ONCE = 2**23
_QUERIES_A_BLOCK = 4096
# This many stored vectors are read for a query. They are chosen by their signs, which say too little in a narrow one.
_SHORTLIST, _LEAST_WIDTH_FOR_SIGNS = 256, 128
_STORED_VECTOR = "<f2"
# An export, or half precision, gives nearly the vectors of its source.
_COSINE_OF_ONE_EMBEDDER = 0.99

CHANGE_TABLES = (
    "CREATE TABLE removals (number INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL)",
    # A random token for each change. A reader that misses the last one it saw knows that a backup was restored.
    "CREATE TABLE revisions (number INTEGER PRIMARY KEY, token INTEGER NOT NULL)",
)
VECTOR_TABLES = (
    *CHANGE_TABLES,
    "CREATE TABLE embedder (name TEXT NOT NULL, fingerprint TEXT)",
    """CREATE TABLE vectors (
        key INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, text TEXT NOT NULL,
        signs BLOB NOT NULL, vector BLOB NOT NULL
    )""",
    "CREATE INDEX signs_by_scope ON vectors (scope, key, signs)",
    "CREATE TRIGGER vector_added AFTER INSERT ON vectors BEGIN INSERT INTO revisions (token) VALUES (random()); END",
    """CREATE TRIGGER vector_removed AFTER DELETE ON vectors BEGIN
        INSERT INTO removals (key) VALUES (old.key); INSERT INTO revisions (token) VALUES (random());
    END""",
    # The log must not grow for ever. Readers start over when it is emptied.
    """CREATE TRIGGER log_filled AFTER INSERT ON revisions WHEN new.number % 20000 = 0 BEGIN
        DELETE FROM removals; DELETE FROM revisions WHERE number < new.number;
    END""",
)


def is_worth_a_graph(size: int, queries: int) -> bool:
    return min(size, queries) >= _LEAST_FOR_A_GRAPH


class ExactIndex:
    """Holds vectors under whole-number keys, each used once. A change costs only the vectors that it names."""

    def __init__(self, width: int) -> None:
        self._vectors = self._room(0, width)
        self._keys: list[int] = []
        self._rows: dict[int, int] = {}

    def _room(self, count: int, width: int) -> NDArray[Any]:
        return np.empty((count, width), dtype=np.float32)

    def add(self, keys: Sequence[int], vectors: NDArray[Any]) -> None:
        start, end = len(self._keys), len(self._keys) + len(keys)
        if end > len(self._vectors):
            # With room to spare, so that the next additions copy nothing.
            grown = self._room(end + end // 2, vectors.shape[1])
            grown[:start] = self._vectors[:start]
            self._vectors = grown
        self._vectors[start:end] = vectors
        self._keys += keys
        self._rows.update(zip(keys, range(start, end), strict=True))

    def remove(self, keys: Iterable[int]) -> None:
        for key in filter(self._rows.__contains__, keys):
            row, last = self._rows.pop(key), self._keys.pop()
            if last != key:
                self._vectors[row], self._keys[row], self._rows[last] = self._vectors[len(self._keys)], last, row

    def nearest(self, queries: Vectors, count: int) -> list[Hits]:
        held = self._vectors[: len(self._keys)]
        step = max(1, _COSINES_AT_ONCE // max(1, len(held)))
        blocks = (queries[start : start + step] @ held.T for start in range(0, len(queries), step))
        return [[(cosine, self._keys[at]) for cosine, at in largest(row, count)] for block in blocks for row in block]


class SignIndex(ExactIndex):
    """Holds only the signs of each vector, 64 to a number. Near vectors differ in few of them."""

    def _room(self, count: int, width: int) -> NDArray[Any]:
        # By columns, along which NumPy counts bits several times as fast.
        return np.empty((count, width), dtype=np.uint64, order="F")

    def shortlist(self, signs: NDArray[np.uint64], count: int) -> list[int]:
        """The keys of the `count` nearest, in any order."""
        distances = np.zeros(len(self._keys), dtype=np.int32)
        for column, wanted in zip(self._vectors[: len(self._keys)].T, signs, strict=True):
            distances += np.bitwise_count(column ^ wanted)
        return [self._keys[at] for at in np.argpartition(distances, count - 1)[:count]]


class GraphIndex:
    """USearch's HNSW. Unlike faiss it loads no second OpenMP, which crashes beside torch's on macOS."""

    def __init__(self, width: int) -> None:
        from usearch.index import Index

        self._graph: Any = Index(
            ndim=width, metric="ip", dtype="f32", connectivity=16, expansion_add=64, expansion_search=64
        )

    def add(self, keys: Sequence[int], vectors: Vectors) -> None:
        if len(keys):
            self._graph.add(np.array(keys, dtype=np.uint64), vectors, threads=thread_count())

    def nearest(self, queries: Vectors, count: int) -> list[Hits]:
        if not len(self._graph):
            return [[] for _ in queries]
        found = self._graph.search(queries, min(count, len(self._graph)), threads=thread_count())
        # It answers a single query without the list around it.
        rows = [found] if len(queries) == 1 else found
        return [list(zip((1 - row.distances).tolist(), row.keys.tolist(), strict=True)) for row in rows]


def largest(cosines: Vectors, count: int) -> Hits:
    positions = np.argpartition(-cosines, count)[:count] if count < len(cosines) else np.arange(len(cosines))
    return sorted(zip(cosines[positions].tolist(), positions.tolist(), strict=True), key=lambda hit: (-hit[0], hit[1]))


class TextIndex:
    """A change costs only its own texts. An `approximate` one is filled once. Threads that share one hold `lock`."""

    def __init__(self, embedder: Embedder, *, approximate: bool = False) -> None:
        self.embedder, self.lock = embedder, Lock()
        self._vectors: Any = (GraphIndex if approximate else ExactIndex)(embedder.width)
        self._keys: dict[str, int] = {}
        self._texts: dict[int, str] = {}
        self._next_key = 0

    def hold_only(self, texts: Collection[str]) -> None:
        if gone := [key for text, key in self._keys.items() if text not in texts]:
            self._vectors.remove(gone)
            for key in gone:
                del self._keys[self._texts.pop(key)]
        if new := [text for text in texts if text not in self._keys]:
            keys = range(self._next_key, self._next_key + len(new))
            self._vectors.add(keys, cached_embeddings(self.embedder, new))
            self._keys.update(zip(new, keys, strict=True))
            self._texts.update(zip(keys, new, strict=True))
            self._next_key = keys.stop

    def nearest(self, queries: Sequence[str], count: int) -> list[dict[str, float]]:
        """For each query up to `count` texts with their cosines, the nearest first."""
        found = []
        for start in range(0, len(queries), _QUERIES_A_BLOCK):
            hits = self._vectors.nearest(self.embedder.embed(queries[start : start + _QUERIES_A_BLOCK]), count)
            found += [{self._texts[key]: cosine for cosine, key in row} for row in hits]
        return found


class ChangeLog:
    """A reader's place in `CHANGE_TABLES`. The keys of the rows that it follows only ever grow."""

    def __init__(self) -> None:
        self._revision: tuple[int, int] | None = None
        self._last_removal = 0

    def catch_up(self, connection: Connection) -> tuple[bool, list[int]]:
        """Whether the reader must start over, and if not, the keys that were removed since the last call.

        The reader then loads the keys that are higher than those it has seen.
        """
        run, seen = connection.execute, self._revision
        starts_over = not (seen and run("SELECT 1 FROM revisions WHERE number = ? AND token = ?", seen).fetchone())
        query = "SELECT key FROM removals WHERE number > ?"
        removed = [] if starts_over else [key for (key,) in run(query, [self._last_removal])]
        (self._last_removal,) = run("SELECT coalesce(max(number), 0) FROM removals").fetchone()
        self._revision = run("SELECT number, token FROM revisions ORDER BY number DESC LIMIT 1").fetchone()
        return starts_over, removed


class Neighbour(NamedTuple):
    key: int
    text: str
    cosine: float


class VectorTable:
    """Texts and their vectors in `VECTOR_TABLES`, inside the caller's transactions. Threads may share one.

    A search stays within one scope. Rows are removed by plain SQL, which triggers log for the other readers.
    """

    def __init__(self, embedder: Embedder) -> None:
        self.embedder, self._lock = embedder, Lock()
        self._known_fingerprints = {embedder.fingerprint} - {None}
        # For each large scope: its signs, its place in the log, and its last key.
        self._loaded: dict[str, tuple[SignIndex, ChangeLog, int]] = {}

    def embed(self, texts: Sequence[str]) -> Vectors:
        # In rows, as SQLite needs them, whatever a user's embedder gives.
        return np.ascontiguousarray(self.embedder.embed(list(map(clean, texts))))

    def fits(self, connection: Connection) -> bool:
        """Whether the stored vectors are this embedder's. Under another fingerprint, a few are computed again."""
        (fingerprint,) = connection.execute("SELECT max(fingerprint) FROM embedder").fetchone()
        if fingerprint in self._known_fingerprints:
            return True
        if not (rows := connection.execute("SELECT text, vector FROM vectors LIMIT 3").fetchall()):
            return True
        texts, stored = zip(*rows, strict=True)
        fresh = self.embed(texts)
        is_as_wide = len(stored[0]) == fresh[0].astype(_STORED_VECTOR).nbytes
        if not is_as_wide or np.vecdot(stored_vectors(stored, fresh.shape[1]), fresh).min() < _COSINE_OF_ONE_EMBEDDER:
            return False
        self._known_fingerprints |= {fingerprint} - {None}
        return True

    def require_fit(self, connection: Connection) -> None:
        if not self.fits(connection):
            (name,) = connection.execute("SELECT name FROM embedder").fetchone()
            path = connection.execute("PRAGMA database_list").fetchone()[2]
            raise MatchwiseError(
                f"{path} has the vectors of {name}, and this matcher's embedder ({self.embedder.name}) gives other "
                "ones. Use the matcher that filled it, or another file."
            )

    def add(self, connection: Connection, scope: str, texts: Sequence[str], vectors: Vectors) -> list[int]:
        """Returns the new rows' keys."""
        self.require_fit(connection)
        if not connection.execute("SELECT 1 FROM vectors LIMIT 1").fetchone():
            self._record_embedder(connection)
        rows = zip(texts, _signs(vectors), vectors.astype(_STORED_VECTOR), strict=True)
        query = "INSERT INTO vectors VALUES (NULL, ?, ?, ?, ?)"
        return [connection.execute(query, [scope, *row]).lastrowid or 0 for row in rows]

    def embed_again(self, connection: Connection) -> None:
        """Makes every vector this embedder's. The keys stay."""
        rows = connection.execute("SELECT key, text FROM vectors").fetchall()
        for start in range(0, len(rows), _QUERIES_A_BLOCK):
            keys, texts = zip(*rows[start : start + _QUERIES_A_BLOCK], strict=True)
            vectors = self.embed(texts)
            values = zip(_signs(vectors), vectors.astype(_STORED_VECTOR), keys, strict=True)
            connection.executemany("UPDATE vectors SET signs = ?, vector = ? WHERE key = ?", values)
        self._record_embedder(connection)
        connection.execute("UPDATE revisions SET token = random()")

    def nearest(self, connection: Connection, scope: str, queries: Vectors, count: int) -> list[list[Neighbour]]:
        """For each query up to `count` rows of the scope, the nearest first."""
        self.require_fit(connection)
        run, listed = connection.execute, max(_SHORTLIST, 16 * count)
        is_large = run("SELECT 1 FROM vectors WHERE scope = ? LIMIT 1 OFFSET ?", [scope, listed]).fetchone()
        if not is_large or queries.shape[1] < _LEAST_WIDTH_FOR_SIGNS:
            self._loaded.pop(scope, None)
            return _nearest(run("SELECT key, text, vector FROM vectors WHERE scope = ?", [scope]), queries, count)
        signs, found = _signs(queries), []
        with self._lock:
            index = self._caught_up(connection, scope, signs.shape[1])
            for query, wanted in zip(queries, signs, strict=True):
                keys = json.dumps(index.shortlist(wanted, listed))
                rows = run(
                    "SELECT key, text, vector FROM vectors WHERE key IN (SELECT value FROM json_each(?))", [keys]
                )
                found += _nearest(rows, query[None], count)
        return found

    def _caught_up(self, connection: Connection, scope: str, width: int) -> SignIndex:
        # Taken out meanwhile, so that an error leaves nothing half done.
        index, log, last_key = self._loaded.pop(scope, (SignIndex(width), ChangeLog(), 0))
        starts_over, removed = log.catch_up(connection)
        if starts_over:
            index, last_key = SignIndex(width), 0
        index.remove(removed)
        query = "SELECT key, signs FROM vectors WHERE scope = ? AND key > ? ORDER BY key"
        if rows := connection.execute(query, [scope, last_key]).fetchall():
            keys, signs = zip(*rows, strict=True)
            index.add(keys, np.frombuffer(b"".join(signs), np.uint64).reshape(len(keys), width))
            last_key = keys[-1]
        self._loaded[scope] = index, log, last_key
        return index

    def _record_embedder(self, connection: Connection) -> None:
        connection.execute("DELETE FROM embedder")
        connection.execute("INSERT INTO embedder VALUES (?, ?)", [self.embedder.name, self.embedder.fingerprint])


def stored_vectors(stored: Sequence[bytes], width: int) -> Vectors:
    return np.frombuffer(b"".join(stored), _STORED_VECTOR).reshape(-1, width).astype(np.float32)


def _signs(vectors: Vectors) -> NDArray[np.uint64]:
    is_positive = np.pad(vectors > 0, [(0, 0), (0, -vectors.shape[1] % 64)])
    return np.packbits(is_positive, axis=1).view(np.uint64)


def _nearest(selected: Iterable[tuple[int, str, bytes]], queries: Vectors, count: int) -> list[list[Neighbour]]:
    if not (rows := list(selected)):
        return [[] for _ in queries]
    keys, texts, stored = zip(*rows, strict=True)
    vectors = stored_vectors(stored, queries.shape[1])
    return [[Neighbour(keys[at], texts[at], cosine) for cosine, at in largest(vectors @ q, count)] for q in queries]
