"""Open any supported file as a table. Usual names and labels tell which separator and which sheet are meant."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from matchwise.errors import MatchwiseError
from matchwise.tables.cells import is_label, is_value
from matchwise.tables.formats.delimited import Splitter
from matchwise.tables.formats.json_rows import is_json, read_json
from matchwise.tables.formats.parquet import is_parquet, read_parquet
from matchwise.tables.formats.sources import TextFile, is_zip, open_source, open_text, source_name
from matchwise.tables.formats.workbooks import read_sheets
from matchwise.tables.headers import named_header, usual_width, with_header
from matchwise.tables.messages import quoted_list, shown
from matchwise.tables.names import is_known_name
from matchwise.tables.options import ReadOptions
from matchwise.tables.table import MAX_COLUMNS, SAMPLE_ROWS, Row, Table, sound

logger = logging.getLogger(__name__)

# In order of preference: the less usual a character is in a text, the more it means when every line has it.
SEPARATORS = ("\t", "\x01", ";", "|", ",")
EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLE_CHARACTERS = 1_000_000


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
    return with_header(splitter.table(file, skipped), options)


@contextmanager
def open_table(
    path: str | Path, options: ReadOptions, read_plain: Callable[[TextFile, ReadOptions], Table] = read_delimited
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
            yield table if table.columns else with_header(table, options)
        else:
            yield read_plain(file, options)


def _choose_sheet(sheets: dict[str, Table], options: ReadOptions) -> Table:
    """The first with a usual header and rows below it, which a template lacks, or else the first."""
    headed = [title for title, sheet in sheets.items() if named_header(sheet.sample()[:-1], options) is not None]
    title = next(iter(headed or sheets))
    sheet = sheets.pop(title)
    if sheets:
        message = "%s: only sheet %s is read. To read %s, save each as a file"
        logger.warning(message, sheet.name, shown(title), quoted_list(sheets))
    return with_header(sheet, options)


def _fit(separator: str, lines: Sequence[str], options: ReadOptions) -> tuple[_Fit, int]:
    """The better of the readings with and without quoting, and its number of columns."""

    def measure(rows: list[Row], has_stray_quotes: bool) -> tuple[_Fit, int]:
        start = named_header(rows, options)
        cells = sound(rows[start or 0 :])
        width = usual_width(cells) if start is None else len(cells[0])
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
