"""Read lists of single texts, for search and de-duplication: one a line, or a column of a table."""

import logging
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from matchwise.errors import MatchwiseError
from matchwise.tables import names
from matchwise.tables.cells import as_string, is_value
from matchwise.tables.columns import ColumnChooser, text_rows
from matchwise.tables.formats.delimited import Splitter
from matchwise.tables.formats.sources import TextFile
from matchwise.tables.messages import at_lines, counted, quoted_list, shown
from matchwise.tables.options import NO_OPTIONS, ReadOptions
from matchwise.tables.reader import (
    EXCEL_SEPARATOR_LINE,
    SEPARATORS,
    TwoSeparatorsError,
    lone_header,
    open_table,
    read_delimited,
)
from matchwise.tables.table import SAMPLE_ROWS, BadRows, Cells, Table, sound

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TextList:
    """The texts of one file, in order. `cells` holds a row for each, with all of `columns`.

    A ticket's text is its title and its body, a line apart. Tickets have `titles`, and no `text_column`.
    """

    name: str
    texts: list[str] = field(repr=False)
    lines: list[int] = field(repr=False)
    columns: list[str]
    text_column: str | None
    cells: list[Cells] = field(repr=False)
    titles: list[str] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.texts)


def read_texts(path: str | Path, options: ReadOptions = NO_OPTIONS, flag: str = "--text_columns") -> TextList:
    """Read a list of texts. `options.text_columns`, which the user sets with `flag`, may name its one column."""
    with open_table(path, options, table_or_lines) as table:
        return texts_of(table, options, flag)


def read_texts_or_tickets(path: str | Path, options: ReadOptions = NO_OPTIONS) -> TextList:
    """Rows are tickets if columns are named like a title and a body, or if `options.text_columns` names several."""
    with open_table(path, options, table_or_lines) as table:
        chooser = ColumnChooser(table)
        named = [chooser.take(name, "--text_columns") for name in options.text_columns or ()]
        columns = named or [chooser.columns[at] for at in names.ticket_columns(table.columns)]
        if len(columns) < 2:
            return texts_of(table, options, "--text_columns")
        bad_rows = BadRows(table, options.skip_bad_rows)
        if not (kept := list(text_rows(table, columns, bad_rows, leaves_out_empty=True))):
            raise bad_rows.nothing_left("tickets")
        source = f"{table.describe()}; columns {quoted_list(column.name for column in columns)}"
        logger.info("%s: %s (%s)", table.name, counted(len(kept), "ticket"), source)
        bad_rows.report()
    lines, parts, cells = map(list, zip(*kept, strict=True))
    titles = [title for title, *_ in parts]
    return TextList(table.name, list(map("\n".join, parts)), lines, list(table.columns), None, cells, titles)


def texts_of(table: Table, options: ReadOptions, flag: str) -> TextList:
    column = ColumnChooser(table).text(options, flag)
    bad_rows = BadRows(table, options.skip_bad_rows)
    kept = [(line, text, cells) for line, (text,), cells in text_rows(table, [column], bad_rows)]
    if not kept:
        raise bad_rows.nothing_left("texts")
    columns = list(table.columns)
    if not table.has_header:
        columns[column.position] = "text"
    source = f"; column {shown(column.name)}" if table.has_header or len(columns) > 1 else f", one a {table.unit}"
    logger.info("%s: %s (%s%s)", table.name, counted(len(kept), "text"), table.describe(), source)
    bad_rows.report()
    lines, texts, cells = map(list, zip(*kept, strict=True))
    return TextList(table.name, texts, lines, columns, columns[column.position], cells)


def row_ids(texts: TextList, wanted: str | None) -> list[object] | None:
    """The cells of the `wanted` column, or else of the first that is named like an id and has one for each row."""
    if wanted is not None and wanted not in texts.columns:
        columns = quoted_list(texts.columns)
        raise MatchwiseError(f"{texts.name}: --id_column names {shown(wanted)}. The columns are {columns}. Give one.")
    named = [name for name in texts.columns if name != texts.text_column and names.is_id_name(name)]
    for name in named if wanted is None else [wanted]:
        position = texts.columns.index(name)
        ids = [cells[position] for cells in texts.cells]
        if not (fault := _fault_in_ids(name, ids, texts.lines)):
            return ids
        if wanted is not None:
            raise MatchwiseError(f"{texts.name}, {fault}. Give each row an id of its own, or name another --id_column.")
    return None


def _fault_in_ids(column: str, ids: list[object], lines: list[int]) -> str | None:
    first_lines: dict[str, int] = {}
    for line, key in zip(lines, map(as_string, ids), strict=True):
        if not key:
            return f"line {line}: column {shown(column)} is empty"
        if key in first_lines:
            return f"line {line}: the id {shown(key)} is also on line {first_lines[key]}"
        first_lines[key] = line
    return None


def table_or_lines(file: TextFile, options: ReadOptions) -> Table:
    """Texts hold commas, so a plain file is a table only if it shows more than separators."""
    first = next((line for line in islice(file.lines(), SAMPLE_ROWS) if line.strip()), "").strip("\r\n ")
    if EXCEL_SEPARATOR_LINE.fullmatch(first):
        return read_delimited(file, options)
    first = first.strip('"')
    asked = options.text_columns or ()
    # The position 1 is the one column, whatever its first line says. Any other number can only be its name.
    is_asked = any(
        names.name_key(name) == names.name_key(first) and not (name.isdecimal() and int(name) == 1) for name in asked
    )
    is_name = (names.is_single_text_name(first) and names.could_be_name(first)) or names.describes_text(first)
    # "ticket,text" would pass for one name, as "ticket text" does.
    cells = re.split("|".join(map(re.escape, SEPARATORS)), first)
    is_name = is_name and not (len(cells) > 1 and any(map(names.is_single_text_name, cells)))
    # A spreadsheet writes a separator for each empty column beside the texts.
    is_padded = first.startswith(SEPARATORS) or first.endswith(SEPARATORS)
    if (is_name or is_asked) and not is_padded:
        return _one_column(file, header=first)
    try:
        table = read_delimited(file, options)
    except TwoSeparatorsError:
        return _lines(file)
    if len(table.columns) > 1 and (asked or _shows_columns(table)):
        return table
    return _lines(file)


def _lines(file: TextFile) -> Table:
    """One text a line, from the top or from below a title and a header."""
    numbered = enumerate(islice(file.lines(), SAMPLE_ROWS), 1)
    head = [(number, [text]) for number, line in numbered if (text := line.strip().strip('"'))]
    if head and re.fullmatch(r"```\w*", head[0][1][0]):
        raise MatchwiseError(f"{file.name}, line {head[0][0]}: this is a code fence. Delete it and the closing one.")
    index = lone_header(head)
    if index is None:
        return _one_column(file, header=None)
    line, (name,) = head[index]
    table = _one_column(file, header=name, skipped=line - 1)
    place = at_lines([number for number, _ in head[:index]])
    logger.warning("%s: %s on %s is taken for a title, and left out.", file.name, shown(head[0][1][0]), place)
    return table


def _one_column(file: TextFile, header: str | None, skipped: int = 0) -> Table:
    """Take each line whole. A header marks the file as a CSV of one column, where a quoted text may span lines."""
    table = Splitter(None, 1, is_value, usually_quoted=header is not None).table(file, skipped)
    table.columns, table.has_header = [header or "column_1"], header is not None
    table.header_line = next(table.rows)[0] if table.has_header else None
    return table


def _shows_columns(table: Table) -> bool:
    head = table.sample()
    whole = sound(head)
    is_usual_header = all(map(names.is_known_name, table.columns)) or names.ticket_columns(table.columns)
    if table.header_line == 1 and is_usual_header:
        return True
    if len(whole) * 2 < len(head) or not whole:
        return False
    if table.has_header or (table.separator == "\t" and len(whole) * 2 > len(head)):
        return True
    first, second, *later = ColumnChooser(table).columns
    if table.separator == "," and not later and all(re.match(r"\d{3}(?!\d)", value) for value in second.values):
        return False  # The commas group thousands.
    is_id = not first.is_text and len(set(first.values)) == len(head) > 1
    # Ids differ only in their digits, or have one length. Product names such as iPhone15 and PS5 do neither.
    is_series = len({re.sub(r"\d", "", value) for value in first.values}) == 1 or len(set(map(len, first.values))) == 1
    return is_id and is_series and all(any(map(str.isdigit, value)) for value in first.values)
