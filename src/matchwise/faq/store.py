"""An FAQ's entries, vectors and settings, in one SQLite file. It needs no model."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from matchwise.errors import MatchwiseError
from matchwise.faq.ngrams import NgramVector
from matchwise.faq.ranking import Centroid, Profile
from matchwise.matcher.neighbours import CHANGE_TABLES
from matchwise.storage.database import Database, Schema
from matchwise.storage.migrations import migrate_faq
from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.marks import Mark
from matchwise.text.cleaning import sameness_key

STORE_FILE = "faq.sqlite"

_VECTOR = "<f2"
_ENTRY = "id, questions, answer, fields, title"
_PROFILE = f"{_ENTRY}, centre, characters, vectors"
_IN_ORDER = "ORDER BY coalesce(position, key)"
_MARK_TABLES = (
    "CREATE TABLE marks (query TEXT NOT NULL, verdict TEXT NOT NULL, entry TEXT)",
    "CREATE INDEX marks_by_query ON marks (query)",
    # The verdicts on sampled answers. They have only a digest of the query, by which they can be undone.
    """CREATE TABLE checks (
        sample TEXT NOT NULL UNIQUE, query TEXT NOT NULL,
        is_right INTEGER NOT NULL, confidence REAL, threshold REAL NOT NULL, scale TEXT NOT NULL
    )""",
)
_TABLES = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL)",
    # A changed entry gets a new key and keeps its position, so that a `ChangeLog` can follow the table.
    """CREATE TABLE entries (
        key INTEGER PRIMARY KEY AUTOINCREMENT, position INTEGER,
        id TEXT NOT NULL UNIQUE, questions TEXT NOT NULL, answer TEXT, fields TEXT NOT NULL, title TEXT,
        centre BLOB NOT NULL, characters BLOB NOT NULL, vectors BLOB NOT NULL
    )""",
    "CREATE TABLE phrasings (phrasing TEXT, key INTEGER, PRIMARY KEY (phrasing, key)) WITHOUT ROWID",
    "CREATE INDEX phrasings_by_key ON phrasings (key)",
    # Only digests, so that a text that was removed is really gone.
    "CREATE TABLE removed_texts (digest TEXT PRIMARY KEY) WITHOUT ROWID",
    *CHANGE_TABLES,
    *_MARK_TABLES,
)
_SCHEMA = Schema(
    "FAQ",
    3,
    _TABLES,
    "Restore the folder, or remove it and build it again",
    lambda connection, _: migrate_faq(connection, _MARK_TABLES),
)


class Check(NamedTuple):
    """A verdict on a sampled answer, with the bot's confidence and the `threshold` of `match` at that time.

    Confidences can be compared only where the `scale` is equal.
    """

    is_right: bool
    confidence: float | None
    threshold: float
    scale: str


class Store:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self.path = self.folder.absolute() / STORE_FILE
        self._database = Database(self.path, _SCHEMA)

    @classmethod
    def create(cls, folder: Path) -> Self:
        store = cls(folder)
        store._database.check_writable()
        return store

    def exists(self) -> bool:
        # An empty file may be a backup that is being copied into place, so no tables are made in it.
        return self.path.is_file() and self.path.stat().st_size > 0

    @contextmanager
    def reading(self) -> Iterator["Transaction"]:
        """Everything that the block reads is of one moment."""
        self._require_file()
        with self._database.reading() as connection:
            yield Transaction(connection)

    @contextmanager
    def changing(self) -> Iterator["Transaction"]:
        """All of the block's changes are on the disk when it ends, or none is."""
        self._require_file()
        with self._database.changing() as connection:
            yield Transaction(connection)
            connection.execute("INSERT INTO revisions (token) VALUES (random())")

    def _require_file(self) -> None:
        if not self.exists():
            state = f"has no {STORE_FILE}" if self.path.parent.is_dir() else "is no folder"
            raise MatchwiseError(f"{self.folder} {state}. Make an FAQ with `matchwise faq build FILE {self.folder}`.")


class Transaction:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection, self._run = connection, connection.execute

    def setting(self, name: str) -> Any:
        """Bytes come back as they were stored, and anything else is stored as JSON."""
        row = self._run("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"the setting {name!r} is missing")
        return row[0] if isinstance(row[0], bytes) else json.loads(row[0])

    def set(self, name: str, value: Any) -> None:
        stored = value if isinstance(value, bytes) else json.dumps(value, allow_nan=False)
        self._run("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, stored])

    def ids(self) -> list[str]:
        return [id for (id,) in self._run("SELECT id FROM entries")]

    def has_answers(self) -> bool:
        """By the first entries, since reading all of a large FAQ would slow every edit."""
        return bool(self._run("SELECT count(answer) FROM (SELECT answer FROM entries LIMIT 100)").fetchone()[0])

    def entries(self) -> list[Entry]:
        return [_entry(row) for row in self._run(f"SELECT {_ENTRY} FROM entries {_IN_ORDER}")]

    def entry(self, id: str) -> Entry | None:
        row = self._run(f"SELECT {_ENTRY} FROM entries WHERE id = ?", [id]).fetchone()
        return row and _entry(row)

    def owners(self, phrasing: str) -> dict[int, str]:
        """The keys and ids of the entries that have this phrasing. Only a migrated FAQ can have more than one."""
        query = "SELECT key, id FROM phrasings JOIN entries USING (key) WHERE phrasing = ?"
        return dict(self._run(query, [sameness_key(phrasing)]))

    def profile(self, key: int) -> Profile:
        return _profile(self._run(f"SELECT {_PROFILE} FROM entries WHERE key = ?", [key]).fetchone())

    def profiles(self) -> list[Profile]:
        return [_profile(row) for row in self._run(f"SELECT {_PROFILE} FROM entries {_IN_ORDER}")]

    def centroids_after(self, last_key: int) -> Iterator[tuple[int, Centroid]]:
        query = "SELECT key, centre, characters FROM entries WHERE key > ? ORDER BY key"
        return ((key, _centroid(*stored)) for key, *stored in self._run(query, [last_key]))

    def was_removed(self, digest: str) -> bool:
        return bool(self._run("SELECT 1 FROM removed_texts WHERE digest = ?", [digest]).fetchone())

    def removed_texts(self) -> list[str]:
        return [digest for (digest,) in self._run("SELECT digest FROM removed_texts")]

    def mark_removed(self, digests: Iterable[str]) -> None:
        self.connection.executemany("INSERT OR IGNORE INTO removed_texts VALUES (?)", zip(digests))

    def revision(self) -> object:
        """Differs after any change."""
        return self._run("SELECT number, token FROM revisions ORDER BY number DESC LIMIT 1").fetchone()

    def marks(self) -> list[Mark]:
        return [Mark(*row) for row in self._run("SELECT query, verdict, entry FROM marks ORDER BY rowid")]

    def add_marks(self, marks: Iterable[Mark]) -> None:
        self.connection.executemany("INSERT INTO marks VALUES (?, ?, ?)", map(_mark_row, marks))

    def remove_marks(self, marks: Iterable[Mark]) -> None:
        query = "DELETE FROM marks WHERE query = ? AND verdict = ? AND entry IS ?"
        self.connection.executemany(query, map(_mark_row, marks))

    def checks(self, latest: int) -> list[Check]:
        query = "SELECT is_right, confidence, threshold, scale FROM checks ORDER BY rowid DESC LIMIT ?"
        return list(map(Check._make, self._run(query, [latest])))

    def was_right(self, sample: str) -> bool | None:
        row = self._run("SELECT is_right FROM checks WHERE sample = ?", [sample]).fetchone()
        return row and bool(row[0])

    def has_check(self, sample: str, query_digest: str) -> bool:
        return bool(self._run("SELECT 1 FROM checks WHERE sample = ? OR query = ?", [sample, query_digest]).fetchone())

    def put_check(self, sample: str, query_digest: str, check: Check) -> None:
        """A corrected verdict keeps the confidence that was recorded first."""
        query = "INSERT INTO checks VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (sample) DO UPDATE SET is_right = ?"
        self._run(query, [sample, query_digest, *check, check.is_right])

    def remove_checks(self, sample: str, query_digest: str) -> None:
        self._run("DELETE FROM checks WHERE sample = ? OR query = ?", [sample, query_digest])

    def put(self, profiles: Sequence[Profile]) -> None:
        """Each takes the place of any entry with its id."""
        for profile in profiles:
            entry, centroid = profile.entry, profile.centroid
            texts = [entry.id, _json(entry.questions), entry.answer, _json(entry.fields), entry.title]
            centre, vectors = (each.astype(_VECTOR).tobytes() for each in (centroid.vector, profile.vectors))
            values = [self.delete(entry.id), *texts, centre, centroid.ngrams.to_bytes(), vectors]
            key = self._run("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
            rows = [(sameness_key(question), key) for question in entry.questions]
            self.connection.executemany("INSERT OR IGNORE INTO phrasings VALUES (?, ?)", rows)

    def delete(self, id: str) -> int | None:
        """Returns the position that the entry had, if there was one."""
        row = self._run("SELECT key, coalesce(position, key) FROM entries WHERE id = ?", [id]).fetchone()
        if row is None:
            return None
        self._run("DELETE FROM entries WHERE key = ?", row[:1])
        self._run("DELETE FROM phrasings WHERE key = ?", row[:1])
        self._run("INSERT INTO removals (key) VALUES (?)", row[:1])
        return row[1]

    def clear(self) -> None:
        """For a rebuild, which keeps the marks, and still remembers the texts that were removed."""
        for table in ("entries", "phrasings", "removals", "revisions", "settings"):
            self._run(f"DELETE FROM {table}")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _mark_row(mark: Mark) -> list[str | None]:
    return [mark.query, mark.verdict, mark.entry]


def _entry(row: Sequence[Any]) -> Entry:
    id, questions, answer, fields, title = row
    return Entry(id, json.loads(questions), answer, json.loads(fields), title)


def _centroid(centre: bytes, characters: bytes) -> Centroid:
    return Centroid(np.frombuffer(centre, _VECTOR).astype(np.float32), NgramVector.from_bytes(characters))


def _profile(row: Sequence[Any]) -> Profile:
    *entry, centre, characters, vectors = row
    centroid = _centroid(centre, characters)
    matrix = np.frombuffer(vectors, _VECTOR).astype(np.float32).reshape(-1, len(centroid.vector))
    return Profile(_entry(entry), centroid, matrix)
