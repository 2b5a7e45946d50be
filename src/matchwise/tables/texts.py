"""Read lists of single texts, for search and de-duplication: one a line, or a column of a table."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from matchwise.errors import MatchwiseError
from matchwise.tables import names
from matchwise.tables.columns import Column, column_error, require_column, table_columns, text_rows
from matchwise.tables.formats.decoding import TextFile
from matchwise.tables.formats.delimited import Splitter
from matchwise.tables.formats.limits import SAMPLE_ROWS
from matchwise.tables.formats.messages import at_lines, counted, quoted_list, shown
from matchwise.tables.formats.rows import BadRows, Cells, Table, sound
from matchwise.tables.headers import lone_header
from matchwise.tables.options import NO_OPTIONS, ReadOptions
from matchwise.tables.spellings import is_value
from matchwise.tables.tables import EXCEL_SEPARATOR_LINE, SEPARATORS, TwoSeparatorsError, open_table, read_delimited

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TextList:
    """The texts of one file, in order. `cells` holds a row for each, with all of `columns`."""

    name: str
    texts: list[str] = field(repr=False)
    lines: list[int] = field(repr=False)
    columns: list[str]
    text_column: str
    cells: list[Cells] = field(repr=False)

    def __len__(self) -> int:
        return len(self.texts)


def read_texts(path: str | Path, options: ReadOptions = NO_OPTIONS, flag: str = "--text_columns") -> TextList:
    """Read a list of texts. `options.text_columns`, which the user sets with `flag`, may name its one column."""
    with open_table(path, options, table_or_lines) as table:
        return texts_of(table, options, flag)


def texts_of(table: Table, options: ReadOptions, flag: str) -> TextList:
    column = choose_text_column(table, table_columns(table), options, flag)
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


def choose_text_column(
    table: Table, columns: Sequence[Column], options: ReadOptions, flag: str = "--text_columns"
) -> Column:
    fix = f"Name one with {flag}"
    if options.text_columns is not None:
        if len(options.text_columns) != 1:
            raise column_error(table, f"{flag} names {len(options.text_columns)} columns for one text", fix)
        return require_column(table, table_columns(table), options.text_columns[0], flag)
    named = [column for column in columns if column.is_named and names.is_single_text_name(column.name)]
    texts = [column for column in columns if column.is_text]
    texts = [column for column in texts if not column.is_notes] or texts
    described = [column for column in texts if column.is_named and names.describes_text(column.name)]
    found = columns if len(columns) == 1 else named or described or texts
    if len(found) != 1:
        cause = (
            f"each of {quoted_list(c.name for c in found)} could hold the texts" if found else "no column holds text"
        )
        raise column_error(table, cause, fix)
    if not named:
        _check_role(table, found[0], flag)
    return found[0]


def _check_role(table: Table, column: Column, flag: str) -> None:
    """Answers may be what the user means to read, so they get a warning. Ids and labels are no texts at all."""
    first = column.name if column.is_named else next(iter(column.values), "")
    is_code = column.is_id or names.is_label_name(column.name) or names.is_group_name(column.name)
    name = shown(first)
    if column.is_named and is_code and all(map(is_value, column.values)):
        fix = f"Add a column named 'question' or 'text', or read this one with {flag} {name}"
        raise column_error(table, f"the questions seem to be missing: {name} is a name for something else", fix)
    if names.is_beside_text_name(first):
        logger.warning("%s: the texts are headed %s, so they may not be the questions.", table.name, name)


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
    if table.header_line == 1 and all(map(names.is_known_name, table.columns)):
        return True
    if len(whole) * 2 < len(head) or not whole:
        return False
    if table.has_header or (table.separator == "\t" and len(whole) * 2 > len(head)):
        return True
    first, second, *later = table_columns(table)
    if table.separator == "," and not later and all(re.match(r"\d{3}(?!\d)", value) for value in second.values):
        return False  # The commas group thousands.
    is_id = not first.is_text and len(set(first.values)) == len(head) > 1
    # Ids differ only in their digits, or have one length. Product names such as iPhone15 and PS5 do neither.
    is_series = len({re.sub(r"\d", "", value) for value in first.values}) == 1 or len(set(map(len, first.values))) == 1
    return is_id and is_series and all(any(map(str.isdigit, value)) for value in first.values)
