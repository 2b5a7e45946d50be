"""Read CSV, TSV and their kin: find the separator, then the quoting, then the header."""

import logging
import re
from collections.abc import Iterator
from itertools import islice

from matchwise.data.headers import grid_table
from matchwise.data.options import ReadOptions
from matchwise.errors import MatchwiseError
from matchwise.files.cells import unguard
from matchwise.files.decoding import TextFile
from matchwise.files.limits import SAMPLE_ROWS
from matchwise.files.messages import at_lines, counted
from matchwise.files.quoting import Quoting, Splitter
from matchwise.files.rows import Fault, Row, Table
from matchwise.files.separators import SEPARATORS, rank_separators, rival_of_best

logger = logging.getLogger(__name__)

EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLE_CHARACTERS = 1_000_000
_FORMATS = {"\t": "tsv", ",": "csv"}


class TwoSeparatorsError(MatchwiseError):
    """Two separators fit a file equally well."""


def read_delimited(file: TextFile, options: ReadOptions) -> Table:
    head = _leading_lines(file)
    declared = EXCEL_SEPARATOR_LINE.fullmatch(head[0]) if head else None
    skipped = 1 if declared else 0
    ranked = rank_separators([declared[1]] if declared else SEPARATORS, head[skipped:], options)
    _, separator, width = ranked[0]
    if rival := rival_of_best(ranked):
        raise TwoSeparatorsError(
            f"{file.name}, line 1: the cells could be separated by {separator!r} or by {rival!r}. "
            "Add a header such as text_a,text_b with the right one, or a first line such as sep=;"
        )
    rows, notes = _rows(file, Splitter(separator, width), skipped)
    table = grid_table(file.name, _FORMATS.get(separator, "delimited"), rows, options)
    table.encoding, table.separator = file.encoding, separator
    if separator not in _FORMATS:
        table.notes.insert(0, f"separator {separator!r}")
    table.notes += notes
    return table


def read_one_column(file: TextFile, header: str | None, skipped: int = 0) -> Table:
    """Take each line whole. A header marks the file as a CSV of one column, where a quoted text may span lines."""
    rows, notes = _rows(file, Splitter(None, 1, quotes_are_usual=header is not None), skipped)
    header_line = next(rows)[0] if header is not None else None
    columns = [header or "column_1"]
    return Table(file.name, "text", columns, rows, header is not None, header_line, file.encoding, notes=notes)


def _leading_lines(file: TextFile) -> list[str]:
    lines, characters = [], 0
    for line in islice(file.lines(), SAMPLE_ROWS):
        lines.append(line)
        characters += len(line)
        if characters > _SAMPLE_CHARACTERS:
            break
    return lines


def _rows(file: TextFile, splitter: Splitter, skipped: int) -> tuple[Iterator[Row], list[str]]:
    quoting = splitter.find_quoting(islice(file.lines(), skipped, None)) if file.contains('"') else Quoting.ABSENT
    rows = _with_doubts_reported(
        splitter.rows(islice(file.lines(), skipped, None), quoting, 1 + skipped), splitter, file
    )
    # Our own CSV and TSV files start with a byte-order mark, so only there is an apostrophe taken for a guard.
    if file.encoding == "utf-8-sig":
        rows = _unguarded(rows, file.name)
    return rows, ["quotes kept as text"] if quoting is Quoting.TEXT else []


def _with_doubts_reported(rows: Iterator[Row], splitter: Splitter, file: TextFile) -> Iterator[Row]:
    yield from rows
    if splitter.stray_lines:
        lines = at_lines(splitter.stray_lines)
        logger.warning("%s, %s: a quote encloses no cell, unlike the others, and is kept as text", file.name, lines)
    if splitter.joined_lines:
        lines = at_lines(splitter.joined_lines)
        logger.warning("%s, %s: a quoted text spans lines that could also be rows of their own", file.name, lines)


def _unguarded(rows: Iterator[Row], name: str) -> Iterator[Row]:
    changed = 0
    for line, cells in rows:
        if not isinstance(cells, Fault) and "'" in "".join(map(str, cells)):
            plain = [unguard(str(cell)) for cell in cells]
            changed += plain != cells
            cells = plain
        yield line, cells
    if changed:
        logger.info("%s: took off the apostrophe that guards =, +, - or @ in %s", name, counted(changed, "row"))
