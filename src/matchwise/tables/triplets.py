"""Unfold the rows that embedders train on into pairs: a query with its positives and its negatives."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from matchwise.tables import names
from matchwise.tables.columns import Column, as_text, named_text_columns, table_columns
from matchwise.tables.formats.cells import as_string
from matchwise.tables.formats.messages import quoted_list, shown
from matchwise.tables.formats.output import output_columns
from matchwise.tables.formats.rows import Cells, Fault, Row, Table
from matchwise.tables.options import ReadOptions

PAIR_COLUMNS = ("text_a", "text_b", "label")
# A list in a CSV or a sheet is a string, as JSON or Python spells it.
_SPELLED_LIST = re.compile(r"""\[\s*(["'].*["']\s*)?\]""", re.DOTALL)


def triplet_columns(columns: Sequence[Column]) -> tuple[Column, dict[Column, str]] | None:
    """The query's column, and the label for each column of its partners, if a row can hold more than one pair."""
    roles = {column: role for column in columns if (role := names.triplet_role(column.name))}
    queries = [column for column in roles if roles[column] == "query"]
    # Under `pos` and `neg`, a file may as well have a sentiment's scores.
    partners = {c: roles[c] for c in roles if c not in queries and (c.is_text or _holds_lists(c) or not c.values)}
    has_several = len(partners) > 1 or any(map(_holds_lists, partners))
    has_positives = any(column.values and label == "match" for column, label in partners.items())
    return (queries[0], partners) if len(queries) == 1 and has_several and has_positives else None


def unfold(table: Table, options: ReadOptions, *, labels: bool) -> Table | None:
    """A table of `PAIR_COLUMNS` and the other columns, or None if the rows are no triplets."""
    columns = table_columns(table)
    if options.text_columns is not None or not (found := triplet_columns(columns)):
        return None
    # Beside a label, or to be scored, `anchor` and `positive` are one pair, and each row gives one result.
    has_label = any(column.key in names.LABEL_TIERS[0] or column.name == options.label_column for column in columns)
    named = named_text_columns(columns)
    if (has_label or not labels) and named and not any(map(_holds_lists, named)):
        return None
    query, partners = found
    others = [column for column in columns if column is not query and column not in partners]
    carried = output_columns([column.name for column in others], PAIR_COLUMNS)[: len(others)]
    note = f"pairs of {shown(query.name)} with each text of {quoted_list(column.name for column in partners)}"
    rows = _pairs(table.rows, query, partners, others)
    return replace(table, columns=[*PAIR_COLUMNS, *carried], rows=rows, notes=[*table.notes, note])


def _holds_lists(column: Column) -> bool:
    return column.has_nested_cells or (bool(column.values) and all(map(_SPELLED_LIST.fullmatch, column.values)))


def _pairs(rows: Iterator[Row], query: Column, partners: dict[Column, str], others: Sequence[Column]) -> Iterator[Row]:
    def of_row(cells: Cells) -> list[Cells]:
        text, rest = as_text(cells[query.position], query.name), [cells[column.position] for column in others]
        found: list[Cells] = [
            [text, as_text(item, column.name), label, *rest]
            for column, label in partners.items()
            for item in _items(cells[column.position], column.name)
        ]
        if not found:
            raise Fault(f"there is no text to pair with {shown(query.name)}", "Add one or delete the row")
        return found

    for line, cells in rows:
        try:
            yield from [(line, cells)] if isinstance(cells, Fault) else [(line, pair) for pair in of_row(cells)]
        except Fault as fault:
            yield line, fault


def _items(cell: object, column: str) -> list[object]:
    if isinstance(cell, list):
        return cell
    if not _SPELLED_LIST.fullmatch(text := as_string(cell)):
        return [cell] if text else []
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Fault(f"column {shown(column)} holds a list that is not JSON", "Save the file as JSON Lines") from None
