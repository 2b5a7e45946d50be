"""The queries that an FAQ could not answer, and a person's labels for them, in an SQLite file beside it."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from matchwise.errors import MatchwiseError
from matchwise.faq.answerer import Reply
from matchwise.faq.store import STORE_FILE
from matchwise.storage.database import Database, Schema
from matchwise.storage.migrations import migrate_review_queue
from matchwise.text.cleaning import clean, sameness_key
from matchwise.text.languages import UNSPACED_RANGE, script_of

logger = logging.getLogger(__name__)

QUEUE_FILE = "review.sqlite"
# Anyone who can ask a question adds to the file, so it needs bounds.
MOST_WAITING = 10_000
LONGEST_QUERY = 1_000

_IN_EMAIL = rf"(?:[^\W{UNSPACED_RANGE}]|[-+%'.．])"
_EMAIL = rf"(?<!{_IN_EMAIL}){_IN_EMAIL}++[@＠]{_IN_EMAIL}+[.．][a-zａ-ｚ]{{2,}}"
_YEAR, _DAY = r"(?:19|20)\d\d", r"[0-3]?\d[-./][0-3]?\d"
_DATE = rf"(?:{_YEAR}[-./]{_DAY}|{_DAY}[-./]{_YEAR}|{_YEAR}[-/]{_YEAR})(?![-./]?\d)"
# No checksum is tested, since a mistyped number is as private as a right one.
_IBAN = r"(?<![a-z\d])[a-z]{2}\d\d ?[a-z\d]{4}(?:[ -]?(?=[a-z]{0,3}\d)[a-z\d]{1,4}|(?-i: [A-Z]{4})){2,7}"
# Seven digits or more: a card, a phone, an account or an identity card.
_LONG_NUMBER = r"[+＋]?[(（]?\d(?:[-‐-―－./ ()（）]{0,3}\d){6,}(?:x(?![a-z]))?"
_SECRET = r"(?P<name>(?:\b(?:pin|cv[cv]2?)|密码|验证码|安全码)(?: code| is|[ :：是为])*)\d{3,6}+(?![-./ ]?\d)"
_PERSONAL = re.compile(f"(?P<email>{_EMAIL})|(?P<date>{_DATE})|{_IBAN}|{_LONG_NUMBER}|{_SECRET}", re.IGNORECASE)

_TABLES = [
    "CREATE TABLE waiting (key TEXT PRIMARY KEY, query TEXT NOT NULL, times INT NOT NULL, last_asked REAL NOT NULL)",
    "CREATE INDEX waiting_by_need ON waiting (times, last_asked)",
    "CREATE TABLE labels (key TEXT NOT NULL, query TEXT NOT NULL, times INT NOT NULL, entry TEXT)",
    "CREATE INDEX labels_by_key ON labels (key)",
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


def masked(query: str) -> str:
    """The query with a word in its language in place of each e-mail address and each private number."""
    email, number = ("[邮箱]", "[号码]") if script_of(_PERSONAL.sub("", query)) == "zh" else ("[email]", "[number]")
    return _PERSONAL.sub(
        lambda found: found["date"] or (found["name"] or "") + (email if found["email"] else number), query
    )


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

    def collect(self, replies: Sequence[Reply]) -> None:
        """A failure is logged, and the customers still get their replies."""
        unanswered = (reply.query for reply in replies if reply.decision != "match")
        queries = [masked(clean(query)) for query in unanswered if len(query) <= LONGEST_QUERY]
        if not queries:
            return
        try:
            with self.database.changing() as store:
                store.executemany(_COLLECT, [{"key": sameness_key(query), "query": query} for query in queries])
                store.execute(_DROP_THE_RAREST, [MOST_WAITING])
        except MatchwiseError as error:
            logger.error("%d queries were not kept for review. %s", len(queries), error)

    def waiting(self, most: int) -> tuple[list[QueuedQuery], int]:
        """The most frequent queries, and how many wait in all."""
        with self.database.reading() as store:
            query = "SELECT query, times, NULL FROM waiting ORDER BY times DESC, last_asked DESC LIMIT ?"
            rows = store.execute(query, [most]).fetchall()
            return list(map(QueuedQuery._make, rows)), store.execute("SELECT count(*) FROM waiting").fetchone()[0]

    def labels(self) -> list[QueuedQuery]:
        with self.database.reading() as store:
            return list(map(QueuedQuery._make, store.execute("SELECT query, times, entry FROM labels ORDER BY rowid")))

    @contextmanager
    def labelling(self, query: str, entry: str | None) -> Iterator[None]:
        """The label is kept if the block succeeds. Reviewers take turns, so the block may read and change the FAQ."""
        key = sameness_key(query)
        with self.database.changing() as store:
            if waited := store.execute("DELETE FROM waiting WHERE key = ? RETURNING query, times", [key]).fetchall():
                store.execute("DELETE FROM labels WHERE key = ?", [key])
                store.execute("INSERT INTO labels VALUES (?, ?, ?, ?)", [key, *waited[0], entry])
            # The second half of a double click finds its own label, which is no conflict.
            elif not store.execute("SELECT 1 FROM labels WHERE key = ? AND entry IS ?", [key, entry]).fetchall():
                raise MatchwiseError("That question is no longer waiting. Someone else may have dealt with it.")
            yield
