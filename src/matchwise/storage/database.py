"""One SQLite file: opening it, its transactions, its format number and its migration."""

import sqlite3
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.storage.disk import writing_to
from matchwise.storage.formats import refuse_newer

_SECONDS_TO_WAIT = 60


@dataclass(frozen=True)
class Schema:
    """What a kind of file holds.

    `if_damaged` ends the message about a damaged file. `migrate` turns the tables of an earlier format, whose number
    it is given, into today's. A file that the user names `is_marked`, so that another program's is never written to.
    """

    kind: str
    format: int
    tables: Sequence[str]
    if_damaged: str
    migrate: Callable[[Connection, int], None] | None = None
    is_marked: bool = False

    @property
    def mark(self) -> int:
        return zlib.crc32(f"matchwise {self.kind}".encode()) >> 1 if self.is_marked else 0


class Database:
    """Each transaction opens the file anew, so threads and forked processes share nothing.

    So a file may also be replaced while it is in use, and one that is deleted is made again, with `mode` as its
    permissions. The journal is SQLite's default, under which a file also opens where it cannot be written.
    """

    def __init__(self, path: Path, schema: Schema, mode: int | None = None) -> None:
        self.path, self._schema, self._mode = path.absolute(), schema, mode
        # The state of a read-only file, the URI of its migrated copy, and a connection that keeps the copy in memory.
        self._copy: tuple[object, str, Connection] | None = None

    def __reduce__(self) -> Any:
        return type(self), (self.path, self._schema, self._mode)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Everything that the block reads is of one moment."""
        with self._connection() as connection:
            connection.execute("BEGIN")
            if self._format_of(connection) == self._schema.format:
                yield connection
                return
            connection.execute("ROLLBACK")
            with closing(self._migrated(connection)) as migrated:
                migrated.execute("BEGIN")
                yield migrated

    @contextmanager
    def changing(self) -> Iterator[Connection]:
        """All of the block's changes are on the disk when it ends, or none is."""
        with self._connection() as connection:
            self._begin_change(connection)
            yield connection
            connection.execute("COMMIT")

    def check_writable(self) -> None:
        """Makes the file if it is new, and writes to it either way, so that a read-only one is found out at once."""
        with self.changing() as connection:
            connection.execute(f"PRAGMA user_version = {self._schema.format}")

    def copy_to(self, path: Path) -> None:
        """Copies the file as it is at one moment, with its permissions."""
        path.touch(self.path.stat().st_mode & 0o777 | 0o200)
        with self.reading() as connection, closing(sqlite3.connect(path)) as copy:
            connection.backup(copy)

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            # By path and not by URI, since SQLite refuses the URI of a Windows share.
            with (
                writing_to(self.path),
                closing(sqlite3.connect(self.path, _SECONDS_TO_WAIT, isolation_level=None)) as connection,
            ):
                # A commit is the removal of the journal, and only this setting waits until that is on the disk.
                connection.execute("PRAGMA synchronous = EXTRA")
                yield connection
        except sqlite3.DatabaseError as error:
            raise MatchwiseError(f"{self.path}: {error}. {self._fix_for(error)}.") from error

    def _format_of(self, connection: Connection) -> int | None:
        """None for an empty file."""
        if not connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall():
            return None
        if connection.execute("PRAGMA application_id").fetchone()[0] != self._schema.mark:
            raise MatchwiseError(
                f"{self.path} is a database, but not a {self._schema.kind} of matchwise's. Choose another file."
            )
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        refuse_newer(self.path, found, self._schema.format)
        return found

    def _begin_change(self, connection: Connection) -> None:
        """Takes the write lock, and brings the file to today's format inside the same transaction."""
        connection.execute("BEGIN IMMEDIATE")
        if (found := self._format_of(connection)) == self._schema.format:
            return
        if found is None:
            if self._mode is not None:
                # A mounted share has fixed modes, and may refuse.
                with suppress(OSError):
                    self.path.chmod(self._mode)
            for statement in (*self._schema.tables, f"PRAGMA application_id = {self._schema.mark}"):
                connection.execute(statement)
        elif self._schema.migrate:
            self._schema.migrate(connection, found)
        connection.execute(f"PRAGMA user_version = {self._schema.format}")

    def _migrated(self, connection: Connection) -> Connection:
        """Migrates the file. If it is read-only, all transactions share a migrated copy until the file changes."""
        try:
            self._begin_change(connection)
            connection.execute("COMMIT")
            return connection
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                raise
            connection.rollback()
        status, copy = self.path.stat(), self._copy
        state = status.st_ino, status.st_mtime_ns, status.st_size
        if copy is None or copy[0] != state:
            uri = f"file:/{uuid.uuid4().hex}?vfs=memdb"
            connection.backup(memory := sqlite3.connect(uri, uri=True, isolation_level=None))
            self._begin_change(memory)
            memory.execute("COMMIT")
            self._copy = copy = state, uri, memory
        return sqlite3.connect(copy[1], uri=True, isolation_level=None)

    def _fix_for(self, error: sqlite3.DatabaseError) -> str:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return "Close the program that holds it, and try again"
        if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_IOERR")):
            return "Check that its folder exists, and that both can be written"
        return f"The file is damaged. {self._schema.if_damaged}"
