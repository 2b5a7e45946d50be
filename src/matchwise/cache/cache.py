"""`Cache`: answers under their prompts, in one SQLite file."""

import json
import math
import os
import time
from collections import Counter
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from sqlite3 import Connection
from types import EllipsisType
from typing import Any, Self, TypeVar

from matchwise.cache.chat import ChatCall, wrap_client
from matchwise.cache.guard import has_cue, is_same_request
from matchwise.calibration.logistic import expit
from matchwise.errors import MatchwiseError
from matchwise.matcher.engine import Engine
from matchwise.matcher.inputs import checked_count, checked_texts
from matchwise.matcher.matcher import Matcher
from matchwise.matcher.neighbours import VECTOR_TABLES, VectorTable
from matchwise.matcher.recipe import MODEL
from matchwise.matcher.search import verifier
from matchwise.progress import unwatched
from matchwise.results import Pair
from matchwise.storage.cache import digest
from matchwise.storage.database import Database, Schema
from matchwise.storage.migrations import migrate_cache
from matchwise.tables.table import MAX_TEXT_CHARACTERS
from matchwise.text.cleaning import clean
from matchwise.threads import Lock

Client = TypeVar("Client")

_CANDIDATES = 10
_TABLES = (
    *VECTOR_TABLES,
    # `prompt` and `context` are digests. `key` is the row of `vectors`, or NULL where only the equal prompt hits.
    """CREATE TABLE entries (
        number INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, prompt TEXT NOT NULL, context TEXT NOT NULL,
        stored REAL NOT NULL, expires REAL NOT NULL, key INTEGER UNIQUE, value TEXT NOT NULL,
        UNIQUE (scope, prompt, context)
    )""",
    "CREATE INDEX entries_by_expiry ON entries (expires)",
    "CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN DELETE FROM vectors WHERE key = old.key; END",
)
_SCHEMA = Schema(
    "cache", 2, _TABLES, "Delete it to start an empty cache", lambda old, _: migrate_cache(old, _TABLES), is_marked=True
)
_EQUAL = "scope = ? AND prompt = ? AND context = ?"
_OLDEST = "number <= (SELECT number FROM entries ORDER BY 1 DESC LIMIT 1 OFFSET ?)"


@dataclass(frozen=True, slots=True)
class CacheHit:
    """`prompt` is the one that the value was stored under, and `score` the matcher's, or 1 for the equal prompt."""

    value: Any
    prompt: str
    score: float


@dataclass(frozen=True, slots=True)
class CacheStats:
    """`entries` counts the whole file. The others count this object's lookups."""

    entries: int
    hits: int
    misses: int
    hit_rate: float


class Cache:
    """Returns the stored answer to a prompt that asks for the same. Threads and processes may share the file.

    An entry is found only in its own `scope`, such as a user's id, and under an equal `context`, which is any JSON
    value that the answer also depends on, such as the model and its settings.
    """

    def __init__(self, database: Database, matcher: Matcher, ttl: float | None, max_entries: int) -> None:
        self._database, self._engine, self.ttl, self._max_entries = database, matcher._engine, ttl, max_entries
        self._retriever = self._engine.retriever(None, [])
        self._table = VectorTable(self._retriever.embedder())
        self._lookups, self._lock = Counter[bool](), Lock()

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        matcher: Matcher | str | os.PathLike[str] = "ready-en",
        *,
        ttl: float | None = None,
        max_entries: int = 10_000,
    ) -> Self:
        """Open the file, which is made if it is not there.

        Args:
            matcher: A `Matcher`, or what `Matcher.from_pretrained` takes.
            ttl: For how many seconds an entry lives. By default for ever, and prompts about the present are not stored.
            max_entries: Past this many entries, the oldest are dropped.
        """
        if ttl is not None and not (isinstance(ttl, Real) and 0 < ttl < math.inf):
            raise MatchwiseError(f"ttl is {ttl!r}. Give a number of seconds above 0, or None to keep entries for ever.")
        max_entries = checked_count(max_entries, "max_entries")
        database = Database(Path(path).expanduser(), _SCHEMA, mode=0o600)
        database.check_writable()
        matcher = matcher if isinstance(matcher, Matcher) else Matcher.from_pretrained(matcher)
        cache = cls(database, matcher, ttl, max_entries)
        with database.changing() as connection:
            if not cache._table.fits(connection):
                cache._table.embed_again(connection)
        return cache

    def put(
        self, prompt: str, value: Any, *, scope: str | None = None, context: Any = None, exact: bool = False
    ) -> bool:
        """Store a JSON value, and say whether it was stored. With `exact`, only the equal prompt will get it."""
        scope, _, context = key = _key(prompt, scope, context)
        encoded = _json(value, "value")
        if self.ttl is None and has_cue("present", prompt):
            return False
        vectors = self._table.embed([prompt]) if can_be_compared(prompt) and not exact else None
        with self._database.changing() as connection:
            now, row = time.time(), None
            _delete(connection, f"{_EQUAL} OR expires <= ?", *key, now)
            if vectors is not None:
                (row,) = self._table.add(connection, digest([scope, context]), [prompt], vectors)
            fields = [*key, now, now + (self.ttl or math.inf), row, encoded]
            connection.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", fields)
            _delete(connection, _OLDEST, self._max_entries)
        return True

    def get(
        self, prompt: str, *, scope: str | None = None, context: Any = None, exact: bool = False
    ) -> CacheHit | None:
        """The entry of this prompt, or else of one that asks for the same, unless the lookup is `exact`."""
        scope, _, context = key = _key(prompt, scope, context)
        with self._database.reading() as connection:
            hit = self._hit(connection, prompt, 1.0, _EQUAL, *key)
        if hit is None and not exact and can_be_compared(prompt):
            hit = self._paraphrase(prompt, digest([scope, context]))
        with self._lock:
            self._lookups[hit is not None] += 1
        return hit

    def delete(self, prompt: str, *, scope: str | None = None) -> int:
        """Delete the scope's entries of this very prompt, such as a hit's, in any context. Returns how many."""
        with self._database.changing() as connection:
            return _delete(connection, "scope = ? AND prompt = ?", *_key(prompt, scope, None)[:2])

    def clear(self, *, scope: str | EllipsisType | None = ...) -> int:
        """Delete every entry, or those of one scope, where `None` is that of the entries without. Returns how many."""
        with self._database.changing() as connection:
            return _delete(connection, "1") if scope is ... else _delete(connection, "scope = ?", checked_scope(scope))

    def stats(self) -> CacheStats:
        """The number of live entries, and the hits and misses since the cache was opened."""
        with self._database.reading() as connection:
            (entries,) = self._select_live(connection, "count(*)", "1")
        hits, misses = self._lookups[True], self._lookups[False]
        return CacheStats(entries, hits, misses, hits / max(hits + misses, 1))

    def wrap(self, client: Client, *, scope: str | None = None) -> Client:
        """A copy of an `openai` client, sync or async, whose chat completions are cached."""
        checked_scope(scope)
        return wrap_client(client, lambda *call: ChatCall(self, scope, *call))

    def _paraphrase(self, prompt: str, group: str) -> CacheHit | None:
        vectors = self._table.embed([prompt])
        with self._database.reading() as connection:
            (neighbours,) = self._table.nearest(connection, group, vectors, _CANDIDATES)
        verify = verifier(self._engine, self._retriever, self._engine.calibration_for(self._retriever))
        # The guard has accounted for every word, so the matcher need only not object, unless the user set a threshold.
        by_rule = ("match", "review") if self._engine.threshold is None else ("match",)
        # The model gets only the nearest prompt, or a full cache would multiply its errors.
        attempts = ((neighbours, None, by_rule), (neighbours[:1], self._vouches, ("match",)))
        for candidates, vouches, accepted in attempts:
            for key, stored, cosine in (near for near in candidates if is_same_request(near.text, prompt, vouches)):
                (verdict,) = verify({(clean(prompt), clean(stored)): cosine}, unwatched)
                with self._database.reading() as connection:
                    # The file may have been replaced meanwhile, and the key with it.
                    hit = self._hit(connection, stored, verdict.score, "key = ? AND prompt = ?", key, digest(stored))
                if hit and verdict.decision in accepted:
                    return hit
        return None

    def _vouches(self, pair: Pair, language: str) -> bool:
        least = self._engine.calibration_for().synonym_threshold
        return (
            least is not None and language == self._engine.language and lower_probability(self._engine, pair) >= least
        )

    def _hit(self, connection: Connection, prompt: str, score: float, condition: str, *values: Any) -> CacheHit | None:
        row = self._select_live(connection, "value", condition, *values)
        return row and CacheHit(json.loads(row[0]), prompt, score)

    def _select_live(self, connection: Connection, column: str, condition: str, *values: Any) -> Any:
        """An entry lives only as long as both its writer's and its reader's `ttl` allow."""
        now, query = time.time(), f"SELECT {column} FROM entries WHERE {condition} AND expires > ? AND stored > ?"
        return connection.execute(query, [*values, now, now - (self.ttl or math.inf)]).fetchone()


def lower_probability(engine: Engine, pair: Pair) -> float:
    """The model's own probability of a match, in the order of the texts that gives the lower one."""
    both = list(map(replace(engine.preparation, keeps_order=True).pair, [pair, (pair[1], pair[0])]))
    return float(expit(engine.signals[MODEL].measure(both, unwatched).values["log_odds"]).min())


def _delete(connection: Connection, condition: str, *values: Any) -> int:
    connection.execute("PRAGMA secure_delete = ON")
    return connection.execute(f"DELETE FROM entries WHERE {condition}", values).rowcount


def _key(prompt: str, scope: str | None, context: Any) -> tuple[str, str, str]:
    """The context is kept as a digest, since a model's settings may hold an API key."""
    if not isinstance(prompt, str):
        raise MatchwiseError(f"The prompt is {prompt!r:.80}. Give a string, and a chat's earlier messages as context.")
    return checked_scope(scope), digest(prompt), digest(json.loads(_json(context, "context")))


def checked_scope(scope: str | None) -> str:
    return "" if scope is None else checked_texts([scope], "scopes", "Scope")[0]


def _json(value: Any, name: str) -> str:
    try:
        return json.dumps(value)
    except (TypeError, ValueError) as error:
        raise MatchwiseError(f"The {name} is not JSON ({error}). Give strings, numbers, lists and dicts.") from error


def can_be_compared(prompt: str) -> bool:
    try:
        return len(checked_texts([prompt], "prompts", "Prompt")[0]) <= MAX_TEXT_CHARACTERS
    except MatchwiseError:
        return False
