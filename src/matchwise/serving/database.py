"""An SQLite file with a kind and a format number. Each transaction has its own connection, so threads share nothing."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from matchwise.errors import MatchwiseError

_SECONDS_TO_WAIT = 60


@dataclass(frozen=True)
class Database:
    path: Path

    @classmethod
    def open(cls, path: Path, kind: str, version: int, tables: Sequence[str]) -> Self:
        """Makes the file if it is new. It is written either way, so that a read-only one is found out at once."""
        database, mark = cls(path.absolute()), zlib.crc32(f"matchwise {kind}".encode()) >> 1
        with database.changing() as store:
            if not store.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in (*tables, f"PRAGMA application_id = {mark}"):
                    store.execute(statement)
            elif store.execute("PRAGMA application_id").fetchone()[0] != mark:
                raise MatchwiseError(f"{path} is a database, but not a {kind} of matchwise's. Choose another file.")
            elif (found := store.execute("PRAGMA user_version").fetchone()[0]) > version:
                raise MatchwiseError(f"{path} has format {found}, and this matchwise reads {version}. Upgrade it.")
            store.execute(f"PRAGMA user_version = {version}")
        return database

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction("BEGIN")

    def changing(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, _SECONDS_TO_WAIT, isolation_level=None)) as store:
                store.execute(begin)
                yield store
                store.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise MatchwiseError(
                f"{self.path}: {error}. Check that its folder exists and can be written, and that the disk has room."
            ) from error
