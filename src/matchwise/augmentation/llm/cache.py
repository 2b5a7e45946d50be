"""Keeps each answer as it arrives, so that a stopped job resumes without paying twice.

Every later release must open format 1, which docs/augmentation.md describes. That includes the recipe of the key.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from matchwise.augmentation.llm.calls import Answer, Request
from matchwise.augmentation.llm.parsing import is_empty
from matchwise.errors import MatchwiseError
from matchwise.storage.cache import cache_folder

_FORMAT = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, text TEXT NOT NULL, is_cut_off INTEGER NOT NULL);
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_SECONDS_TO_WAIT_FOR_A_LOCK = 60


class AnswerCache:
    """The answers of one model, which `identity` tells from all others. Threads and processes may share the file.

    An empty answer mostly comes from a fault of the server, so it is neither stored nor, in an older file, found.
    """

    def __init__(self, identity: str) -> None:
        self._identity = identity
        self._path = cache_folder("llm") / "answers.sqlite3"
        with self._connected() as database:
            (stored_format,) = database.execute("PRAGMA user_version").fetchone()
            if stored_format > _FORMAT:
                raise MatchwiseError(
                    f"{self._path} has format {stored_format}, and this release reads up to {_FORMAT}. "
                    "Upgrade matchwise, or set MATCHWISE_CACHE to another folder."
                )
            if not stored_format:
                database.executescript(_SCHEMA)

    def find(self, requests: Iterable[Request]) -> dict[Request, Answer]:
        query = "SELECT text, is_cut_off FROM answers WHERE key = ?"
        with self._connected() as database:
            rows = {request: database.execute(query, [self._key(request)]).fetchone() for request in requests}
        answers = {request: Answer(row[0], bool(row[1])) for request, row in rows.items() if row}
        return {request: answer for request, answer in answers.items() if not is_empty(answer)}

    def store(self, request: Request, answer: Answer) -> None:
        if is_empty(answer):
            return
        row = self._key(request), answer.text, answer.is_cut_off
        with self._connected() as database:
            database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", row)

    def _key(self, request: Request) -> str:
        call = json.dumps([self._identity, request.turns, request.max_tokens], separators=(",", ":"))
        return hashlib.sha256(call.encode()).hexdigest()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        """A connection that commits each statement. Opening one costs nothing beside a call to an LLM."""
        try:
            database = sqlite3.connect(self._path, timeout=_SECONDS_TO_WAIT_FOR_A_LOCK, isolation_level=None)
            with closing(database):
                yield database
        except sqlite3.Error as error:
            raise MatchwiseError(
                f"Cannot use the cache of answers {self._path}: {error}. If the file is damaged, delete it. "
                "Otherwise, set MATCHWISE_CACHE to another folder."
            ) from error
