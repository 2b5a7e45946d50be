"""The queries that an FAQ could not answer, and what a person then said of them, in an SQLite file beside it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from matchwise.errors import MatchwiseError
from matchwise.faq.results import Reply
from matchwise.storage.database import Database, Schema
from matchwise.text.cleaning import clean, sameness_key

logger = logging.getLogger(__name__)

QUEUE_FILE = "review.sqlite"
# Anyone who can ask a question adds to the file, so it needs bounds.
MOST_WAITING = 10_000
LONGEST_QUERY = 1_000

_TABLES = [
    """CREATE TABLE waiting (
        wording TEXT PRIMARY KEY, query TEXT NOT NULL, times INTEGER NOT NULL, last_asked REAL NOT NULL
    )""",
    "CREATE INDEX waiting_by_need ON waiting (times, last_asked)",
    "CREATE TABLE labels (wording TEXT PRIMARY KEY, query TEXT NOT NULL, times INTEGER NOT NULL, entry TEXT)",
]
_SCHEMA = Schema("review queue", 1, _TABLES, "Restore it, or delete it to start an empty queue", is_marked=True)
_COLLECT = """
INSERT INTO waiting SELECT :wording, :query, 1, julianday()
WHERE NOT EXISTS (SELECT 1 FROM labels WHERE wording = :wording AND entry IS NULL)
ON CONFLICT (wording) DO UPDATE SET times = times + 1, last_asked = julianday()
"""
_DROP_THE_RAREST = """
DELETE FROM waiting WHERE rowid IN (
    SELECT rowid FROM waiting ORDER BY times, last_asked, rowid LIMIT max(0, (SELECT count(*) FROM waiting) - ?)
)
"""


class Query(NamedTuple):
    """Once it is labelled, `entry` is the id of the entry that answers it, or None if it is out of scope."""

    text: str
    times: int
    entry: str | None


@dataclass(frozen=True)
class ReviewQueue:
    """Threads and processes may share one."""

    database: Database

    @classmethod
    def open(cls, folder: Path) -> Self:
        (database := Database(folder / QUEUE_FILE, _SCHEMA)).check_writable()
        return cls(database)

    def collect(self, replies: Sequence[Reply]) -> None:
        """A failure is logged, and the customers still get their replies."""
        rows = [
            {"wording": sameness_key(own.query), "query": clean(own.query)}
            for own in replies
            if own.decision != "match" and len(own.query) <= LONGEST_QUERY
        ]
        if not rows:
            return
        try:
            with self.database.changing() as store:
                store.executemany(_COLLECT, rows)
                store.execute(_DROP_THE_RAREST, [MOST_WAITING])
        except MatchwiseError as error:
            logger.error("%d queries were not kept for review. %s", len(rows), error)

    def waiting(self, most: int) -> tuple[list[Query], int]:
        """The most frequent, and how many there are in all."""
        with self.database.reading() as store:
            query = "SELECT query, times, NULL FROM waiting ORDER BY times DESC, last_asked DESC LIMIT ?"
            rows = store.execute(query, [most]).fetchall()
            return list(map(Query._make, rows)), store.execute("SELECT count(*) FROM waiting").fetchone()[0]

    def labels(self) -> list[Query]:
        with self.database.reading() as store:
            return list(map(Query._make, store.execute("SELECT query, times, entry FROM labels ORDER BY rowid")))

    @contextmanager
    def labelling(self, query: str, entry: str | None) -> Iterator[None]:
        """The label is kept if the block succeeds. Reviewers take turns, so the block may read and change the FAQ."""
        with self.database.changing() as store:
            key = sameness_key(query)
            moved = "REPLACE INTO labels SELECT wording, query, times, ? FROM waiting WHERE wording = ?"
            if not store.execute(moved, [entry, key]).rowcount:
                raise MatchwiseError("That question is no longer waiting. Someone else may have dealt with it.")
            store.execute("DELETE FROM waiting WHERE wording = ?", [key])
            yield
