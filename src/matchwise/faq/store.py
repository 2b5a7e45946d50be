"""An FAQ's entries, vectors and settings, in one SQLite file. It needs no model.

Each transaction has a connection of its own, so threads and forked processes share nothing. The journal is SQLite's
default, under which a folder also opens where it cannot be written.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from matchwise.errors import MatchwiseError
from matchwise.faq.characters import Bag
from matchwise.faq.profiles import Profile, Summary
from matchwise.storage.disk import writing_to
from matchwise.tables.faq.entries import Entry, shared_phrasing
from matchwise.tables.faq.queries import unknown_id
from matchwise.text.cleaning import sameness_key

# Only an export has format 2, so that earlier releases open every other FAQ.
FORMAT = 2
STORE_FILE = "faq.sqlite"

_SECONDS_TO_WAIT = 60
_VECTOR = "<f2"
_REMOVED = "removed:"
_ENTRY = "id, questions, answer, fields, title"
# A changed entry gets a new key and keeps its position. So a reader catches up from the keys and the removals that are
# higher than those it has seen.
_SCHEMA = """
PRAGMA user_version = 1;
CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE entries (
    key INTEGER PRIMARY KEY AUTOINCREMENT, position INTEGER, edited INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE, questions TEXT NOT NULL, answer TEXT, fields TEXT NOT NULL, title TEXT,
    centre BLOB NOT NULL, characters BLOB NOT NULL, vectors BLOB NOT NULL
);
CREATE TABLE wordings (wording TEXT PRIMARY KEY, key INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX wordings_by_key ON wordings (key);
CREATE TABLE removals (number INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL);
"""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder.absolute() / STORE_FILE

    @classmethod
    def create(cls, folder: Path) -> "Store":
        with closing(sqlite3.connect(folder / STORE_FILE)) as connection:
            connection.executescript(_SCHEMA)
        return cls(folder)

    def copy_to(self, folder: Path) -> "Store":
        """As it is at one moment."""
        with self._connection() as connection, closing(sqlite3.connect(folder / STORE_FILE)) as copy:
            connection.backup(copy)
        return Store(folder)

    def exists(self) -> bool:
        return self.path.is_file()

    @contextmanager
    def reading(self) -> Iterator["Transaction"]:
        """Everything read in the block is of one moment."""
        with self._transaction("BEGIN") as transaction:
            yield transaction

    @contextmanager
    def changing(self) -> Iterator["Transaction"]:
        """All of the block's changes are on the disk when it ends, or none is."""
        with self._transaction("BEGIN IMMEDIATE") as transaction:
            yield transaction

    @contextmanager
    def _transaction(self, begin: str) -> Iterator["Transaction"]:
        with self._connection() as connection:
            connection.execute(begin)
            if (found := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise MatchwiseError(
                    f"{self.folder} has format {found}, and this matchwise reads up to {FORMAT}. Upgrade it."
                )
            yield Transaction(connection, self.folder)
            connection.execute("COMMIT")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if not self.exists():
            state = f"has no {STORE_FILE}" if self.path.parent.is_dir() else "is no folder"
            raise MatchwiseError(f"{self.folder} {state}. Make an FAQ with `matchwise faq build FILE {self.folder}`.")
        address = f"{self.path.as_uri()}?mode=rw"
        try:
            with (
                writing_to(self.folder),
                closing(sqlite3.connect(address, _SECONDS_TO_WAIT, isolation_level=None, uri=True)) as connection,
            ):
                # A commit is the removal of the journal, and only this setting waits until that is on the disk.
                connection.execute("PRAGMA synchronous = EXTRA")
                yield connection
        except sqlite3.DatabaseError as error:
            raise MatchwiseError(f"{self.folder / STORE_FILE}: {error}. {_fix_for(error)}.") from error


class Transaction:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._run, self._folder = connection.execute, folder

    def setting(self, name: str) -> Any:
        """Bytes come back as they were stored, and anything else by way of JSON."""
        row = self._run("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"the setting {name!r} is missing")
        return row[0] if isinstance(row[0], bytes) else json.loads(row[0])

    def set(self, name: str, value: Any) -> None:
        stored = value if isinstance(value, bytes) else json.dumps(value, allow_nan=False)
        self._run("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, stored])

    def set_format(self, number: int) -> None:
        self._run(f"PRAGMA user_version = {number:d}")

    def ids(self, *, only_edited: bool = False) -> list[str]:
        """An entry is edited if it was added or changed after the build."""
        return [id for (id,) in self._run(f"SELECT id FROM entries{' WHERE edited' * only_edited}")]

    def count(self) -> int:
        return self._run("SELECT count(*) FROM entries").fetchone()[0]

    def entries(self) -> list[Entry]:
        return [_entry(row) for row in self._run(f"SELECT {_ENTRY} FROM entries ORDER BY coalesce(position, key)")]

    def entry(self, id: str) -> Entry | None:
        row = self._run(f"SELECT {_ENTRY} FROM entries WHERE id = ?", [id]).fetchone()
        return row and _entry(row)

    def owner(self, text: str) -> int | None:
        """The key of the entry that has this phrasing."""
        row = self._run("SELECT key FROM wordings WHERE wording = ?", [sameness_key(text)]).fetchone()
        return row and row[0]

    def profile(self, key: int) -> Profile:
        query = f"SELECT {_ENTRY}, centre, characters, vectors FROM entries WHERE key = ?"
        return _profile(self._run(query, [key]).fetchone())

    def profiles(self) -> list[Profile]:
        query = f"SELECT {_ENTRY}, centre, characters, vectors FROM entries ORDER BY coalesce(position, key)"
        return [_profile(row) for row in self._run(query)]

    def summaries_after(self, key: int) -> Iterator[tuple[int, Summary]]:
        for own, *stored in self._run("SELECT key, centre, characters FROM entries WHERE key > ? ORDER BY key", [key]):
            yield own, _summary(*stored)

    def removals_after(self, number: int) -> list[tuple[int, int]]:
        """Each one's number, and the key that went."""
        return self._run("SELECT number, key FROM removals WHERE number > ? ORDER BY number", [number]).fetchall()

    def put(self, profiles: Sequence[Profile], *, edited: bool = True) -> list[str]:
        """Returns the ids that were there already. They all go first, so that a phrasing can move between entries."""
        positions = {profile.entry.id: self._delete(profile.entry.id) for profile in profiles}
        for profile in profiles:
            entry, summary = profile.entry, profile.summary
            texts = [entry.id, _json(entry.questions), entry.answer, _json(entry.fields), entry.title]
            centre, vectors = (each.astype(_VECTOR).tobytes() for each in (summary.centre, profile.vectors))
            values = [positions[entry.id], edited, *texts, centre, summary.characters.to_bytes(), vectors]
            key = self._run("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
            for question in entry.questions:
                if not self._run(
                    "INSERT OR IGNORE INTO wordings VALUES (?, ?)", [sameness_key(question), key]
                ).rowcount:
                    raise shared_phrasing(question, self.profile(self.owner(question) or 0).entry.id, entry.id)
        return [id for id, position in positions.items() if position is not None]

    def clear(self) -> None:
        for table in ("entries", "wordings", "removals", "settings"):
            self._run(f"DELETE FROM {table}")
        self.set_format(1)

    def remove(self, ids: Iterable[str]) -> None:
        ids = list(dict.fromkeys(ids))
        if missing := [id for id in ids if self.entry(id) is None]:
            cause = unknown_id(missing[0], self.ids())
            raise MatchwiseError(f"{self._folder}: {cause}, so nothing was removed. `matchwise faq list` has the ids.")
        for id in ids:
            self._delete(id)
            self.set(_REMOVED + id, True)

    def removed_ids(self) -> list[str]:
        """Those that were removed after the build, and have not come back."""
        names = self._run("SELECT name FROM settings WHERE name GLOB ?", [f"{_REMOVED}*"]).fetchall()
        return [id for (name,) in names if self.entry(id := name.removeprefix(_REMOVED)) is None]

    def _delete(self, id: str) -> int | None:
        """Returns the position that the entry had."""
        row = self._run("SELECT key, coalesce(position, key) FROM entries WHERE id = ?", [id]).fetchone()
        if row is None:
            return None
        self._run("DELETE FROM entries WHERE key = ?", row[:1])
        self._run("DELETE FROM wordings WHERE key = ?", row[:1])
        self._run("INSERT INTO removals (key) VALUES (?)", row[:1])
        return row[1]


def _fix_for(error: sqlite3.DatabaseError) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return "Close the program that holds it, and try again"
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_IOERR")):
        return "Check the disk, and the permissions of the file and its folder"
    return "The file is damaged. Restore the folder, or remove it and build it again"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _entry(row: Sequence[Any]) -> Entry:
    id, questions, answer, fields, title = row
    return Entry(id, json.loads(questions), answer, json.loads(fields), title)


def _summary(centre: bytes, characters: bytes) -> Summary:
    return Summary(np.frombuffer(centre, _VECTOR).astype(np.float32), Bag.from_bytes(characters))


def _profile(row: Sequence[Any]) -> Profile:
    *entry, centre, characters, vectors = row
    summary = _summary(centre, characters)
    return Profile(
        _entry(entry), summary, np.frombuffer(vectors, _VECTOR).astype(np.float32).reshape(-1, len(summary.centre))
    )
