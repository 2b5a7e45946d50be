"""The queries that an FAQ could not answer, and a random sample of those that it did, in an SQLite file beside it."""

import logging
import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from matchwise.errors import MatchwiseError
from matchwise.faq.answerer import Reply
from matchwise.faq.marks import MARKED_OUT_OF_SCOPE, key_of
from matchwise.faq.store import STORE_FILE
from matchwise.storage.database import Database, Schema
from matchwise.storage.migrations import migrate_review_queue
from matchwise.tables.faq.marks import SAMPLE_PREFIX, Mark
from matchwise.text.cleaning import clean
from matchwise.text.masking import masked

logger = logging.getLogger(__name__)

QUEUE_FILE = "review.sqlite"
# Anyone who can ask a question adds to the file, so it needs bounds.
MOST_WAITING = 10_000
LONGEST_QUERY = 1_000
SAMPLE_SIZE = 50
_DAYS_IN_THE_SAMPLE = 14
# A library that seeds Python's own generator must not make every server draw alike.
_RANDOM = random.SystemRandom()

_TABLES = [
    "CREATE TABLE waiting (key TEXT PRIMARY KEY, query TEXT NOT NULL, times INT NOT NULL, last_asked REAL NOT NULL)",
    "CREATE INDEX waiting_by_need ON waiting (times, last_asked)",
    "CREATE TABLE labels (key TEXT NOT NULL, query TEXT NOT NULL, times INT NOT NULL, entry TEXT)",
    "CREATE INDEX labels_by_key ON labels (key)",
    "CREATE TABLE sample (id TEXT PRIMARY KEY, query TEXT NOT NULL, entry TEXT NOT NULL, asked REAL NOT NULL)",
]
_SCHEMA = Schema(
    "review queue",
    2,
    _TABLES,
    "Restore it, or delete it to start an empty queue",
    lambda connection, _: migrate_review_queue(connection, _TABLES, masked),
    is_marked=True,
)
_COLLECT = """
INSERT INTO waiting SELECT :key, :query, 1, julianday()
WHERE NOT EXISTS (SELECT 1 FROM labels WHERE key = :key AND entry IS NULL)
ON CONFLICT (key) DO UPDATE SET times = times + 1, last_asked = julianday()
"""
_DROP_THE_RAREST = """
DELETE FROM waiting WHERE rowid IN (
    SELECT rowid FROM waiting ORDER BY times, last_asked, rowid LIMIT max(0, (SELECT count(*) FROM waiting) - ?)
)
"""
# Reservoir sampling: each answer draws a random id, and the lowest ids stay. So most answers write nothing.
_DRAW = """
INSERT INTO sample SELECT :id, :query, :entry, julianday() WHERE (SELECT count(*) FROM sample WHERE id < :id) < :size
"""
_DROP_THE_HIGHEST = "DELETE FROM sample WHERE id IN (SELECT id FROM sample ORDER BY id LIMIT -1 OFFSET ?)"


def sample_id(generator: random.Random = _RANDOM) -> str:
    return f"{SAMPLE_PREFIX}{generator.getrandbits(48):012x}"


class QueuedQuery(NamedTuple):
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
        """The file is no more readable than the FAQ's, also if an earlier server made it."""
        path, faq = folder / QUEUE_FILE, folder / STORE_FILE
        mode = 0o600 | (faq.stat().st_mode & 0o066 if faq.exists() else 0)
        (database := Database(path, _SCHEMA, mode)).check_writable()
        # A mounted share has fixed modes, and may refuse.
        with suppress(OSError):
            path.chmod(path.stat().st_mode & mode)
        return cls(database)

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """The queue that a server made in this folder, if any did."""
        return cls(Database(folder / QUEUE_FILE, _SCHEMA)) if (folder / QUEUE_FILE).is_file() else None

    def collect(self, replies: Sequence[Reply]) -> None:
        """A failure is logged, and the customers still get their replies."""
        unanswered, answered = [], []
        for reply in replies:
            if len(reply.query) > LONGEST_QUERY or reply.reason == MARKED_OUT_OF_SCOPE:
                continue
            if reply.decision == "match" and reply.entry:
                query = masked(clean(reply.query))
                answered.append({"id": sample_id(), "query": query, "entry": reply.entry.id, "size": SAMPLE_SIZE})
            else:
                unanswered.append(_row(reply.query))
        try:
            with self.database.changing() as store:
                if store.executemany(_COLLECT, unanswered).rowcount > 0:
                    store.execute(_DROP_THE_RAREST, [MOST_WAITING])
                store.execute("DELETE FROM sample WHERE asked < julianday() - ?", [_DAYS_IN_THE_SAMPLE])
                store.executemany(_DRAW, answered)
                store.execute(_DROP_THE_HIGHEST, [SAMPLE_SIZE])
        except MatchwiseError as error:
            logger.error("%d queries were not kept for review. %s", len(replies), error)

    def waiting(self) -> dict[str, int]:
        """How often each query was asked, the most frequent first."""
        with self.database.reading() as store:
            return dict(store.execute("SELECT query, times FROM waiting ORDER BY times DESC, last_asked DESC"))

    def sample(self) -> list[tuple[str, str, str]]:
        """The id, the query and the entry of each sampled answer that has no mark yet, in random order."""
        with self.database.reading() as store:
            return store.execute("SELECT id, query, entry FROM sample ORDER BY id").fetchall()

    def labels(self) -> list[QueuedQuery]:
        with self.database.reading() as store:
            return list(map(QueuedQuery._make, store.execute("SELECT query, times, entry FROM labels ORDER BY rowid")))

    def settle(self, marks: Iterable[Mark], undone: Iterable[str] = ()) -> None:
        """Takes marked queries off the lists, and puts back those whose marks are `undone`."""
        with self.database.changing() as store:
            for key in map(key_of, undone):
                query = "INSERT OR IGNORE INTO waiting SELECT key, query, times, julianday() FROM labels WHERE key = ?"
                store.execute(query, [key])
                store.execute("DELETE FROM labels WHERE key = ?", [key])
            # A query that got a wrong answer still needs a right one, so it waits, unless another mark settles it.
            for mark in sorted(marks, key=lambda mark: mark.verdict != "wrong"):
                row = _row(mark.query) | {"entry": mark.entry if mark.verdict == "right" else None}
                was_sampled = store.execute("DELETE FROM sample WHERE id = ?", [mark.sample]).rowcount
                if mark.verdict != "wrong":
                    store.execute("UPDATE labels SET entry = :entry WHERE key = :key", row)
                    query = """INSERT INTO labels SELECT key, query, times, :entry FROM waiting WHERE key = :key"""
                    store.execute(query, row)
                    store.execute("DELETE FROM waiting WHERE key = :key", row)
                elif was_sampled:
                    store.execute(_COLLECT, row)

    def empty_the_sample(self) -> None:
        with self.database.changing() as store:
            store.execute("DELETE FROM sample")


def _row(query: str) -> dict[str, str | None]:
    return {"key": key_of(query), "query": masked(clean(query))}
