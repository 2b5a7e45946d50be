"""Read CSV, TSV and their kin: find the separator, then the quoting, then the header."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from matchwise.data.cells import unguard
from matchwise.data.decoding import TextFile
from matchwise.data.headers import grid_table, named_header, usual_width
from matchwise.data.limits import SAMPLE_ROWS
from matchwise.data.messages import at_lines, counted
from matchwise.data.options import ReadOptions
from matchwise.data.quoting import Splitter
from matchwise.data.rows import Fault, Row, Table, sound
from matchwise.data.spellings import is_value

logger = logging.getLogger(__name__)

# In order of preference: the less usual a character is in a text, the more it means when every line has it.
_SEPARATORS = ("\t", "\x01", ";", "|", ",")
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLE_CHARACTERS = 1_000_000
_FORMATS = {"\t": "tsv", ",": "csv"}


def read_delimited(file: TextFile, options: ReadOptions) -> Table:
    head = _leading_lines(file)
    declared = _EXCEL_SEPARATOR_LINE.fullmatch(head[0]) if head else None
    skipped = 1 if declared else 0
    separators = [declared[1]] if declared else _SEPARATORS
    candidates = [_judge(separator, head[skipped:], options) for separator in separators]
    splitter = max(candidates, key=lambda candidate: candidate[0])[1]

    rows, notes = _rows(file, splitter, skipped)
    table = grid_table(file.name, _FORMATS.get(splitter.separator, "delimited"), rows, options)
    table.encoding, table.separator = file.encoding, splitter.separator
    if splitter.separator not in _FORMATS:
        table.notes.insert(0, f"separator {splitter.separator!r}")
    table.notes += notes
    return table


def read_one_column(file: TextFile, header: str | None) -> Table:
    """Take each line whole. A header marks the file as a CSV of one column, where a quoted text may span lines."""
    rows, notes = _rows(file, Splitter(None, 1, quotes_are_usual=header is not None), 0)
    header_line = next(rows)[0] if header is not None else None
    columns = [header or "column_1"]
    return Table(file.name, "text", columns, rows, header is not None, header_line, file.encoding, notes=notes)


def _rows(file: TextFile, splitter: Splitter, skipped: int) -> tuple[Iterator[Row], list[str]]:
    quoted = splitter.is_quoted(islice(file.lines(), skipped, None)) if file.contains('"') else None
    rows = splitter.rows(islice(file.lines(), skipped, None), quoted=bool(quoted), first_line=1 + skipped)
    if quoted:
        rows = _with_stray_quotes_reported(rows, splitter, file.name)
    # Our own CSV and TSV files start with a byte-order mark, so only there is an apostrophe taken for a guard.
    if file.encoding == "utf-8-sig":
        rows = _unguarded(rows, file.name)
    return rows, ["quotes kept as text"] if quoted is False else []


def _leading_lines(file: TextFile) -> list[str]:
    lines, characters = [], 0
    for line in islice(file.lines(), SAMPLE_ROWS):
        lines.append(line)
        characters += len(line)
        if characters > _SAMPLE_CHARACTERS:
            break
    return lines


def _judge(separator: str, lines: Sequence[str], options: ReadOptions) -> tuple[tuple[float, ...], Splitter]:
    """How well a separator makes a table of the leading lines: higher is better."""
    if not any(separator in line for line in lines):
        return (False, 0, False), Splitter(separator, 1)
    readings = []
    for quoted in (True, False):
        rows = list(Splitter(separator).rows(lines, quoted=quoted))
        start = named_header(rows, options)
        cells = sound(rows[start or 0 :])
        width = usual_width(cells) if start is None else len(cells[0])
        whole = [row for row in cells if len(row) == width]
        evenness = len(whole) / len(cells) if width > 1 else 0
        has_values = any(sum(map(is_value, column)) * 2 >= len(whole) for column in zip(*whole, strict=True))
        # A stray quote that swallows rows leaves the rest even, so the reading with more whole rows gives the width.
        readings.append(((start is not None, evenness, len(whole)), has_values and width > 1, width))
    (is_named, evenness, _), has_values, width = max(readings, key=lambda reading: reading[0])
    return (is_named, evenness + has_values / 2, has_values), Splitter(separator, width)


def _with_stray_quotes_reported(rows: Iterator[Row], splitter: Splitter, name: str) -> Iterator[Row]:
    yield from rows
    if splitter.irregular_lines:
        lines = at_lines(splitter.irregular_lines)
        logger.warning(
            "%s: the file quotes its cells, but on %s a quote encloses none and is kept as text", name, lines
        )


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
