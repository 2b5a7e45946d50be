"""Open any supported file as a table: find its format, its separator or sheet, and its header."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from matchwise.errors import MatchwiseError
from matchwise.tables.cells import UNLABELLED, as_number, as_string, description, is_label, is_value, spelling
from matchwise.tables.formats.delimited import Splitter
from matchwise.tables.formats.json_rows import is_json, read_json
from matchwise.tables.formats.parquet import is_parquet, read_parquet
from matchwise.tables.formats.sources import SAVE_AS, TextFile, is_zip, open_source, open_text, source_name
from matchwise.tables.formats.workbooks import read_sheets
from matchwise.tables.messages import at_lines, counted, quoted_list, shown
from matchwise.tables.names import (
    asks_for_label,
    could_be_name,
    has_named_pair,
    is_faq_name,
    is_half_of_pair,
    is_known_name,
    is_label_name,
    is_single_text_name,
    name_key,
    numbered_sets,
    role_of,
)
from matchwise.tables.options import NONE, ReadOptions
from matchwise.tables.table import MAX_COLUMNS, SAMPLE_ROWS, Cells, Fault, QuotedCells, Row, Table, sound, unique_names

logger = logging.getLogger(__name__)

# In order of preference: the less usual a character is in a text, the more it means when every line has it.
SEPARATORS = ("\t", "\x01", ";", "|", ",")
EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLE_CHARACTERS = 1_000_000
_MOST_TITLE_ROWS = 30
_RULE = re.compile(r":?-{3,}[-+:]*")
_DOCUMENT = re.compile(r"\s*<(!doctype|html|\?xml|table)\b", re.IGNORECASE)
_IDENTIFIER = re.compile(r"\w+_\w+")


class TwoSeparatorsError(MatchwiseError):
    """Two separators fit a file equally well."""


class _Fit(NamedTuple):
    """How well one reading makes a table of the leading lines. A greater one is better, field by field."""

    has_named_header: bool = False
    # The share of whole rows, with a bonus for a column of labels or ids.
    regularity: float = 0
    has_two_texts: bool = False
    rows_with_values: int = 0
    has_no_stray_quotes: bool = False


def read_delimited(file: TextFile, options: ReadOptions) -> Table:
    head = file.read(_SAMPLE_CHARACTERS)
    lines = list(islice(file.lines(), min(SAMPLE_ROWS, 1 + max(head.count("\n"), head.count("\r")))))
    declared = EXCEL_SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    skipped = 1 if declared else 0
    fits = {each: _fit(each, lines[skipped:], options) for each in ([declared[1]] if declared else SEPARATORS)}
    best, width = max(fits.values(), key=lambda found: found[0])
    separator, *rivals = (each for each, (fit, _) in fits.items() if fit == best)
    # A comma is no rival to a tab: texts are full of them.
    if best.has_two_texts and rivals and (separator, rivals[0]) != ("\t", ","):
        raise TwoSeparatorsError(
            f"{file.name}, line 1: the cells could be separated by {separator!r} or by {rivals[0]!r}. "
            "Add a header such as text_a,text_b with the right one, or a first line such as sep=;"
        )
    # Texts seldom hold tabs, so TSV is often written with no quoting.
    splitter = Splitter(separator, width, is_label, usually_quoted=separator != "\t")
    return _with_header(splitter.table(file, skipped), options)


@contextmanager
def open_table(
    path: str | Path,
    options: ReadOptions,
    read_plain: Callable[[TextFile, ReadOptions], Table] = read_delimited,
    *,
    reads_html: bool = False,
) -> Iterator[Table]:
    """Open a file, or standard input for `-`. Its content decides the format, never its name.

    Rows are read as they are asked for, until the block ends. `read_plain` reads a text file that is not JSON.
    """
    name = source_name(path)
    with open_source(path) as stream:
        if is_parquet(stream):
            yield read_parquet(stream, name)
        elif is_zip(stream):
            yield _choose_sheet(read_sheets(stream, name), options)
        elif is_json(file := open_text(stream, name, options.encoding)):
            table = read_json(file, is_known_name)
            yield table if table.columns else _with_header(table, options)
        elif not reads_html and _DOCUMENT.match(file.read(512)):
            raise MatchwiseError(f"{name}: this is an HTML or XML document. {SAVE_AS}.")
        else:
            yield read_plain(file, options)


def _choose_sheet(sheets: dict[str, Table], options: ReadOptions) -> Table:
    """The first with a usual header and rows below it, which a template lacks, or else the first."""
    headed = [title for title, sheet in sheets.items() if _named_header(sheet.sample()[:-1], options) is not None]
    title = next(iter(headed or sheets))
    sheet = sheets.pop(title)
    if sheets:
        message = "%s: only sheet %s is read. To read %s, save each as a file"
        logger.warning(message, sheet.name, shown(title), quoted_list(sheets))
    return _with_header(sheet, options)


def _fit(separator: str, lines: Sequence[str], options: ReadOptions) -> tuple[_Fit, int]:
    """The better of the readings with and without quoting, and its number of columns."""

    def measure(rows: list[Row], has_stray_quotes: bool) -> tuple[_Fit, int]:
        start = _named_header(rows, options)
        cells = sound(rows[start or 0 :])
        width = _usual_width(cells) if start is None else len(cells[0])
        if width < 2:
            return _Fit(), 1
        whole = [row[:MAX_COLUMNS] for row in cells if len(row) == width]
        counts = (sum(map(is_value, column)) for column in zip(*whole, strict=True))
        values = [count for count in counts if count * 2 >= len(whole)]
        regularity, has_two_texts = len(whole) / len(cells) + bool(values) / 2, width - len(values) >= 2
        return _Fit(start is not None, regularity, has_two_texts, max(values, default=0), not has_stray_quotes), width

    if not any(separator in line for line in lines):
        return _Fit(), 1
    splitter = Splitter(separator, None, is_label, usually_quoted=True)
    records = [(line, cells, doubt) for line, _, cells, doubt in splitter.records(lines) if cells != [""]]
    quoted = measure([(line, cells) for line, cells, _ in records], any(doubt for *_, doubt in records))
    bare = measure(list(splitter.bare_rows(lines)), any('"' in line for line in lines))
    return bare if bare[0] > quoted[0] else quoted


def _usual_width(rows: Sequence[Cells]) -> int:
    """The commonest number of cells. Rows with one filled cell may be titles, and count only if all are such."""
    widths = [len(cells) for cells in rows if _filled(cells) > 1] or [len(cells) for cells in rows if cells]
    return Counter(widths).most_common(1)[0][0] if widths else 0


def _named_header(rows: Sequence[Row], options: ReadOptions) -> int | None:
    """The position of a row that is plainly a header, by names that are usual or were asked for."""
    asked = _asked_keys(options)
    widest_above = 0
    for index, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
        if isinstance(cells, Fault):
            continue
        names = [name for name in map(as_string, cells[:MAX_COLUMNS]) if name]
        certain = sum(name_key(name) in asked or is_half_of_pair(name) or is_faq_name(name) for name in names)
        known = sum(name_key(name) in asked or (is_known_name(name) and not is_value(name)) for name in names)
        has_number = any(as_number(name) is not None for name in names)
        # Words such as "question" can be data too, so below a full row only unmistakable names make a header.
        is_in_place = len(names) > widest_above and not has_number
        if is_in_place and (known >= 2 or has_named_pair(names)):
            return index
        if certain >= 2 and (is_in_place or not _has_data(rows[:index], cells)):
            return index
        widest_above = max(widest_above, len(names))
    return None


def lone_header(rows: Sequence[Row]) -> int | None:
    """The position of one column's name below a title: `# ` comments, or one row and then a blank one.

    A list of texts may hold the word "question" too, so the name alone is not enough.
    """
    head = rows[:_MOST_TITLE_ROWS]
    texts = [as_string(cells[0]) for cells in sound(head) if len(cells) == 1]
    if len(texts) < len(head):
        return None
    comments = next((index for index, text in enumerate(texts) if not text.startswith("# ")), 0)
    index = comments or 1
    if index + 1 >= len(texts) or not could_be_name(texts[index]):
        return None
    above, line, below = (number for number, _ in head[index - 1 : index + 2])
    is_title = (comments or above + 1 < line == below - 1) and not texts[0].endswith(("?", "？"))
    return index if is_title and is_single_text_name(texts[index]) else None


def _asked_keys(options: ReadOptions) -> set[str]:
    """The columns that the flags give by name. A position is left out, as it would match a cell of data."""
    asked = [*(options.text_columns or ()), options.label_column, options.answer_column]
    return {name_key(name) for name in asked if name and name != NONE and not name.isdigit()}


def _has_data(rows: Sequence[Row], header: Cells) -> bool:
    """Whether a row is as full as the header, and has a label or an id where the header has no text."""
    texts = {position for position, name in enumerate(header[:MAX_COLUMNS]) if is_half_of_pair(as_string(name))}
    return any(
        is_value(cell) and position not in texts
        for cells in sound(rows)
        if _filled(cells) >= _filled(header)
        for position, cell in enumerate(cells[:MAX_COLUMNS])
    )


def _with_header(table: Table, options: ReadOptions) -> Table:
    """Give columns to a table of non-blank rows that has none yet."""
    # In a sheet, a cell's place is certain however wide its row is.
    head, ragged = table.sample(), table.format == "xlsx"
    if not head:
        raise table.error(None, "the file is empty", "Export it again")
    start = _named_header(head, options)
    if start is None and ragged:
        start = lone_header(head)
    has_header = start is not None
    if start is None:
        start = _first_full_row(head)
        first = head[start][1]
        has_header = not isinstance(first, Fault) and _differs_from_data(first, sound(head[start + 1 :]), options)
    header = _names_in(sound(head[start : start + 1])[0]) if has_header else []
    below = start + has_header
    is_ruled = has_header and any(map(_is_rule, sound(head[below : below + 1])))
    body = sound(head[below + is_ruled :])
    usual = max(map(len, body), default=0) if ragged else _usual_width(body)
    width = max(len(header), usual) if ragged or not header else len(header)
    if width > MAX_COLUMNS:
        cause = f"{width:,} columns are more than the limit of {MAX_COLUMNS:,}"
        raise table.error(head[start][0], cause, "Put each pair on a row of its own")
    table.columns = unique_names(header + [""] * (width - len(header)))
    table.rows = _fitted(islice(table.rows, below + is_ruled, None), header, width, usual, ragged)
    table.has_header, table.header_line = has_header, head[start][0] if has_header else None
    if is_ruled:
        table.notes.append("dashes under the header")
    if start:
        # With no header below it, a title may be a row that has lost its other cells, so the note shows it.
        titles = [] if has_header else [shown(cell) for cells in sound(head[:start]) for cell in cells if cell]
        place = at_lines([line for line, _ in head[:start]], table.unit)
        table.notes.append(" ".join(["title", *titles[:1], "on", place]))
    return table


def _filled(cells: Cells) -> int:
    return sum(as_string(cell) != "" for cell in cells[:MAX_COLUMNS])


def _is_rule(cells: Cells) -> bool:
    """Whether a row is the line that Markdown and database shells draw under a header."""
    return all(_RULE.fullmatch(text) for text in map(as_string, cells) if text)


def _first_full_row(rows: Sequence[Row]) -> int:
    """The first row below any title: a row of one cell, in a file whose rows mostly have more."""
    is_lone = [not isinstance(cells, Fault) and _filled(cells) == 1 for _, cells in rows]
    if sum(is_lone) > len(rows) / 2 or all(is_lone[:_MOST_TITLE_ROWS]):
        return 0
    return is_lone.index(False)


def _differs_from_data(first: Cells, below: Sequence[Cells], options: ReadOptions) -> bool:
    """Whether a first row without the usual names is a header all the same."""
    names = [as_string(cell) for cell in first[:MAX_COLUMNS]]
    asked = _asked_keys(options)
    if any(name_key(name) in asked for name in names):
        return True
    # pandas numbers the columns of a frame that has no names, and of its index it writes an empty name.
    if len(names) > 1 and names[names[0] == "" :] == [str(n) for n in range(len(names) - (names[0] == ""))]:
        return True
    label_words = set(map(spelling, options.label_order or ()))
    heads_values = []
    for position, name in enumerate(names):
        values = [spelling(cells[position]) for cells in below if position < len(cells)]
        values = [value for value in values if value not in UNLABELLED]
        if sum(value in label_words or is_value(value) for value in values) * 2 > len(values):
            spelled = spelling(name)
            # "match" can head a column of yes and no, but not one of "match" and "no match".
            is_name = is_label_name(name) and spelled not in label_words and not any(map(description, values))
            if not is_name and (spelled in label_words or is_value(name)):
                return False
            # A lone mark, such as "?", is a label left open, but "#" heads row numbers.
            if spelled not in UNLABELLED and (name_key(name) or name == "#"):
                heads_values.append(name)
    if any(map(is_faq_name, names)) or any(is_known_name(name) or asks_for_label(name) for name in heads_values):
        return True
    texts = [name for name in names if name and name not in heads_values]
    # Otherwise a slip in the first row's label would make that row the header.
    if not all(map(could_be_name, texts)):
        return False
    if heads_values or any(map(is_known_name, texts)):
        return not any(map(is_value, texts))
    one_word_each = all(" " not in name and name.isascii() for name in texts)
    return bool(texts) and (
        all(map(_IDENTIFIER.fullmatch, texts)) or (one_word_each and bool(numbered_sets(names, any_stem=True)))
    )


def _names_in(cells: Cells) -> list[str]:
    """A row as a header. In files joined end to end, a later header still has its byte-order mark."""
    return [as_string(cell).removeprefix("\ufeff") for cell in cells]


def _fitted(rows: Iterator[Row], header: list[str], width: int, usual: int, ragged: bool) -> Iterator[Row]:
    named_width = max((position for position, name in enumerate(header, 1) if name), default=width)
    last_name = header[-1:]
    # Where the header ends with variants of a question, a row may have any number of them.
    fixed = max(
        (position for position, name in enumerate(header, 1) if name and role_of(name) != "variants"), default=0
    )
    has_variants = 0 < fixed < named_width
    for line, cells in rows:
        if isinstance(cells, Fault):
            yield line, cells
        elif header and cells[-1:] == last_name and _names_in(cells) == header:
            yield line, Fault("the row repeats the header", "Delete it")
        elif len(cells) == width:
            yield line, cells
        elif len(cells) < width and (
            ragged or len(cells) == usual >= named_width or (has_variants and len(cells) >= fixed)
        ):
            yield line, [*cells, *[""] * (width - len(cells))]
        # A separator inside a text also gives an extra cell, and an empty one if the last column is empty.
        elif (
            len(cells) > width
            and not any(map(as_string, cells[width:]))
            and (len(cells) == usual or is_value(cells[width - 1]))
        ):
            yield line, cells[:width]
        elif len(cells) > width and has_variants and isinstance(cells, QuotedCells):
            yield line, [*cells[: width - 1], cells[width - 1 :]]
        else:
            reference = "the header has" if header else "the other rows have"
            fix = "Give it every column" if len(cells) < width else "Put quotes around a text that holds the separator"
            fix += ", and name a column for each variant" if has_variants and len(cells) > width else ""
            cause = f"the row has {counted(len(cells), 'cell')}, but {reference} {width}"
            yield line, Fault(cause, "Give each column a name" if ragged else fix)
