"""Queries that are labelled with the entry that answers them, or with nothing where none does."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.tables import names
from matchwise.tables.cells import as_shown, as_string, is_blank
from matchwise.tables.columns import Column, ColumnChooser, text_rows
from matchwise.tables.faq.entries import as_id
from matchwise.tables.faq.marks import is_review_sheet
from matchwise.tables.messages import shown
from matchwise.tables.options import NO_OPTIONS, ReadOptions
from matchwise.tables.reader import open_table
from matchwise.tables.table import BadRows, Fault
from matchwise.text.cleaning import clean

logger = logging.getLogger(__name__)

# The page's download of reviewed queries has this column.
HARD_CASES_COLUMN = "hard_cases_only"

_LABEL_KEYS = ("entry", "id", "intent", "label")
_EXAMPLE = "[('How can I pay?', 'pay'), ('Is it raining?', None), ...]"
_MOST_IDS_COMPARED = 5000
# What `faq ask` adds to a file is the FAQ's own answer, and no label.
_RESULTS = ("decision", "score", "entry", "nearest", "answer")


@dataclass(frozen=True)
class LabelledQueries:
    """An id is None where the query is out of scope."""

    name: str
    texts: list[str]
    ids: list[str | None]


def labelled_queries(given: Any, ids: Collection[str]) -> LabelledQueries:
    """From a file's path, from pairs of a query and an id, or from dicts. `ids` are those of the FAQ."""
    if isinstance(given, LabelledQueries):
        return given
    if isinstance(given, str | os.PathLike):
        return read_labelled_queries(os.fspath(given), ids)
    if isinstance(given, bytes | Mapping) or not isinstance(given, Iterable):
        raise MatchwiseError(f"Got a {type(given).__name__} where labelled queries belong. Pass a list: {_EXAMPLE}.")
    texts, labels = [], []
    for position, row in enumerate(given):
        keys = [key for key in reversed(_LABEL_KEYS) if key in row] if isinstance(row, Mapping) else []
        pair = (row.get("query"), row[keys[0]]) if keys else row
        if not isinstance(pair, tuple | list) or len(pair) != 2 or not isinstance(pair[0], str) or not clean(pair[0]):
            raise MatchwiseError(f"Labelled query {position} is {row!r:.80}, not a query and an id. Pass {_EXAMPLE}.")
        try:
            labels.append(_entry_id(pair[1], ids))
        except Fault as fault:
            raise MatchwiseError(f"Labelled query {position}: {fault.cause}. {fault.fix}.") from None
        texts.append(pair[0])
    if not texts:
        raise MatchwiseError(f"There are no labelled queries. Pass some: {_EXAMPLE}.")
    return LabelledQueries("the labelled queries", texts, labels)


def read_labelled_queries(path: str, ids: Collection[str], options: ReadOptions = NO_OPTIONS) -> LabelledQueries:
    """`options.text_columns` may name the queries' column, and `options.label_column` that of the ids."""
    texts, labels = [], []
    with open_table(path, options) as table:
        if HARD_CASES_COLUMN in table.columns:
            raise MatchwiseError(
                f"{table.name} comes from the review queue, so it holds only the hard cases, and those that were "
                "assigned are phrasings now. Label a random sample of all queries instead."
            )
        if is_review_sheet(table):
            raise MatchwiseError(
                f"{table.name} is a review sheet, and no random sample of all queries. Give it to `matchwise faq add`. "
                "Then `matchwise faq calibrate DIR`, with no file, uses its sampled answers."
            )
        chooser = ColumnChooser(table)
        label = _id_column(chooser, ids, options)
        text = chooser.text(options, "--query_column")
        bad_rows = BadRows(table, options.skip_bad_rows)
        for line, (query,), cells in text_rows(table, [text], bad_rows):
            try:
                labels.append(_entry_id(cells[label.position], ids))
                texts.append(query)
            except Fault as fault:
                bad_rows.add(line, fault)
    if not texts:
        raise bad_rows.nothing_left("queries")
    columns_read = f"queries in {shown(text.name)}; ids in {shown(label.name)}"
    counts = f"{len(texts):,} labelled, {labels.count(None):,} of them out of scope"
    logger.info("%s: %s (%s; %s)", table.name, counts, table.describe(), columns_read)
    bad_rows.report()
    return LabelledQueries(table.name, texts, labels)


def unknown_id(entry_id: str, ids: Iterable[str]) -> str:
    """The cause, for a message."""
    close = get_close_matches(entry_id[:200], islice(ids, _MOST_IDS_COMPARED), 1)
    return f"no entry has the id {shown(entry_id)}" + (f" (the nearest is {shown(close[0])})" if close else "")


def _entry_id(cell: object, ids: Collection[str]) -> str | None:
    if known := _known_id(cell, ids):
        return known
    if is_blank(cell):
        return None
    cause = unknown_id(as_id(cell) or as_string(cell), ids)
    raise Fault(cause, "Correct it, or leave it empty where no entry answers the query")


def _known_id(cell: object, ids: Collection[str]) -> str | None:
    written = as_id(cell) or as_string(cell)
    # pandas writes 3.0 for 3 in a column that has empty cells.
    forms = as_string(as_shown(cell)), written, clean(written), written.removesuffix(".0")
    return next((form for form in forms if form in ids), None)


def _id_column(chooser: ColumnChooser, ids: Collection[str], options: ReadOptions) -> Column:
    if options.label_column is not None:
        return chooser.take(options.label_column, "--id_column")
    is_answered = set(_RESULTS) <= set(chooser.table.columns)
    columns = [column for column in chooser.columns if not (is_answered and column.name in _RESULTS)]
    free = [column for column in columns if not _holds_queries(column)]
    named = [column for column in free if column.role in ("intent", "group_id", "group", "label")]
    known = [c for c in free if c.mostly(sum(_known_id(cell, ids) is not None for cell in c.cells))]
    # Row numbers look like numeric ids.
    known = [column for column in known if not column.counts_rows] or (known if len(columns) == 2 else [])
    found = [column for column in named if column in known] or known or named
    if not found and len(columns) == 2:
        found = [column for column in free if column.is_named] or free[-1:]
    return chooser.one(
        found, "the entries' ids", "Give each query its entry's id, and name that column with --id_column"
    )


def _holds_queries(column: Column) -> bool:
    """In a list of texts `entry` is the text, but here it is the label."""
    return column.role == "question" or (names.is_single_text_name(column.name) and column.role != "label")
