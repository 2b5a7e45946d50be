"""Turns the review queue of an earlier release into today's."""

from collections.abc import Callable, Sequence
from sqlite3 import Connection

from matchwise.text.cleaning import sameness_key


def migrate_review_queue(connection: Connection, tables: Sequence[str], mask: Callable[[str], str]) -> None:
    """Format 1 kept the queries as typed, under a key without spaces. Rows that now share a key are merged."""
    connection.create_function("mask", 1, mask)
    connection.create_function("sameness_key", 1, sameness_key)
    for statement in (
        "PRAGMA secure_delete = ON",
        "DROP INDEX waiting_by_need",
        "ALTER TABLE waiting RENAME TO old_waiting",
        "ALTER TABLE labels RENAME TO old_labels",
        *tables,
        """INSERT INTO waiting SELECT sameness_key(mask(query)), mask(query), sum(times), max(last_asked)
        FROM old_waiting GROUP BY 1 ORDER BY min(rowid)""",
        """INSERT INTO labels SELECT sameness_key(mask(query)), mask(query), sum(times), entry
        FROM old_labels GROUP BY 1, entry ORDER BY min(rowid)""",
        "DROP TABLE old_waiting",
        "DROP TABLE old_labels",
        # Free pages still hold the queries that were deleted earlier, and VACUUM cannot run in a transaction.
        """CREATE TABLE zeros AS SELECT zeroblob(freelist_count * page_size)
        FROM pragma_freelist_count, pragma_page_size""",
        "DROP TABLE zeros",
    ):
        connection.execute(statement)
