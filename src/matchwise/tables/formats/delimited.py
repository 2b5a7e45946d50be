"""Split delimited lines into cells, whether their quotes enclose cells or are part of the texts.

Spreadsheets quote as RFC 4180 says. Many corpora quote nothing, and a text may open a quote that it never closes; a
reader that expects the RFC then swallows the rows up to the next quote. So a quoted reading is believed only where it
gives a whole row and hides none. Dialect sniffers judge by the shape of a sample, and get this wrong in silence.
"""

import csv
import logging
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Literal

from matchwise.tables.cells import unguard
from matchwise.tables.formats.sources import TextFile
from matchwise.tables.messages import at_lines, counted
from matchwise.tables.table import MAX_TEXT_CHARACTERS, Fault, QuotedCells, Row, Table

logger = logging.getLogger(__name__)

_FORMATS = {"\t": "tsv", ",": "csv", None: "text"}
_MOST_CELLS_THAT_SPAN_LINES = 20
_UNCLOSED = Fault(
    f"a quote is not closed, or not within the limit of {MAX_TEXT_CHARACTERS:,} characters",
    'Close it, and double any quote inside a quoted text ("")',
)
_UNDECIDED = Fault(
    "a quote here and one on a later line could enclose one text of several lines, or belong to separate rows",
    "Save the file as JSON Lines or xlsx",
)
_WARNINGS = {
    "stray": "a quote encloses no cell, unlike the others, and is kept as text",
    "two readings": "a quoted text spans lines that could also be rows of their own",
}

# A stray quote breaks the RFC, or would hide labelled rows. A record has two readings where it is one by the RFC, yet
# each of its lines is a whole row too, and no label tells which is meant.
_Doubt = Literal["stray", "two readings"] | None


class Splitter:
    """Splits lines at a separator, or at none. `width` is the number of cells in a whole row, where that is known.

    `is_value` tells a label or an id from a text. `usually_quoted` settles what the lines leave open.
    """

    def __init__(
        self, separator: str | None, width: int | None, is_value: Callable[[str], bool], *, usually_quoted: bool
    ) -> None:
        self._width, self._is_value, self._usually_quoted = width, is_value, usually_quoted
        # No decoded file holds a lone surrogate, so a line is never split at one.
        self.separator, self._delimiter = separator, separator or "\ud800"
        at = re.escape(self._delimiter)
        self._cell = re.compile(rf'{at}(?: *"((?:[^"]++|"")*+)" *(?={at}|$)|([^{at}]*))')
        self._is_all_quoted = re.compile(rf'(?:"(?:[^"]++|"")*+"{at}?)++\s*').fullmatch
        self._is_blank = re.compile(rf"[\s{at}]*").fullmatch

    def table(self, file: TextFile, skipped: int) -> Table:
        """The rows that are not blank, below the `skipped` lines. The whole file decides what its quotes are."""
        has_quotes = any('"' in line for line in file.lines())
        quotes = self._find_quoting(islice(file.lines(), skipped, None)) if has_quotes else "absent"
        lines = islice(file.lines(), skipped, None)
        is_bare = quotes in ("absent", "text")
        rows = self.bare_rows(lines, skipped + 1) if is_bare else self._quoted_rows(file.name, lines, skipped, quotes)
        # Our own CSV and TSV files start with a byte-order mark, so only there is an apostrophe taken for a guard.
        rows = _unguarded(rows, file.name) if file.encoding == "utf-8-sig" else rows
        table = Table(file.name, _FORMATS.get(self.separator, "delimited"), [], rows, file.encoding, self.separator)
        table.notes += [f"separator {self.separator!r}"] if table.format == "delimited" else []
        table.notes += ["quotes kept as text"] if quotes == "text" else []
        return table

    def bare_rows(self, lines: Iterable[str], first_line: int = 1) -> Iterator[Row]:
        for number, line in enumerate(lines, first_line):
            if not self._is_blank(line):
                cells = self._split_bare(line)
                is_cut_short = len(cells) < (self._width or 0) and cells[-1].startswith('"') and line.count('"') == 1
                yield number, _UNCLOSED if is_cut_short else cells

    def records(self, lines: Iterable[str], number: int = 1) -> Iterator[tuple[int, str, list[str] | Fault, _Doubt]]:
        """With quotes taken to enclose cells: each record's first line, text, cells and doubt."""
        source, put_back = iter(lines), deque[str]()

        def take() -> str | None:
            return put_back.popleft() if put_back else next(source, None)

        for line in iter(take, None):
            taken = [line]
            cells: list[str] | Fault | None = self._read_by_rfc(taken, take) if '"' in line else self._split_bare(line)
            doubt: _Doubt = self._doubt(cells, taken) if isinstance(cells, list) else "stray"
            if cells is None or doubt == "stray":
                put_back.extendleft(reversed(taken[1:]))
                taken, alone = [line], self._split_alone(line)
                cells = alone if self._width in (None, len(alone)) else _UNCLOSED
            if not self._is_blank(line):
                yield number, "".join(taken), cells, doubt
            number += len(taken)

    def _quoted_rows(self, name: str, lines: Iterable[str], skipped: int, quotes: str) -> Iterator[Row]:
        doubted: dict[str, list[int]] = {}
        for number, raw, cells, doubt in self.records(lines, skipped + 1):
            if doubt == "two readings" and quotes == "undecided" and not self._usually_quoted:
                cells = _UNDECIDED
            elif doubt and cells is not _UNCLOSED and (doubt == "stray" or quotes == "undecided"):
                doubted.setdefault(doubt, []).append(number)
            if not isinstance(cells, Fault) and len(cells) != self._width and self._is_all_quoted(raw):
                cells = QuotedCells(cells)
            if isinstance(cells, Fault) or any(map(str.strip, cells)):
                yield number, cells
        for kind, numbers in doubted.items():
            logger.warning("%s, %s: %s", name, at_lines(numbers), _WARNINGS[kind])

    def _find_quoting(self, lines: Iterable[str]) -> Literal["absent", "text", "enclosing", "undecided"]:
        signs: Counter[str] = Counter()
        for _, raw, cells, doubt in self.records(lines):
            sign = self._sign(raw, cells, doubt) if '"' in raw else "no quotes"
            if sign == "needed":
                return "enclosing"
            signs[sign] += 1
        enclosing = signs["doubled"] + signs["like a spreadsheet"] + signs["needless"]
        if signs["stray"]:
            return "enclosing" if (enclosing if self._usually_quoted else signs["doubled"]) > signs["stray"] else "text"
        if not enclosing:
            return "undecided" if signs["two readings"] else "absent"
        # "A text" in quotes that it does not need is a quotation, unless the writer does that on every row.
        is_quotation = signs["needless"] and not (self._usually_quoted or signs["doubled"])
        return "text" if is_quotation and not signs["no quotes"] <= 1 < enclosing else "enclosing"

    def _sign(self, raw: str, cells: list[str] | Fault, doubt: _Doubt) -> str:
        """What one record with quotes says about its file's quoting."""
        if doubt == "two readings":
            return doubt if raw.count('"') == 2 else "doubled"
        bare = self._split_bare(raw)
        spans_lines = re.search("[\r\n]", raw.rstrip("\r\n"))
        if isinstance(cells, list) and len(cells) == self._width and (len(bare) != self._width or spans_lines):
            return "needed"
        if isinstance(cells, Fault) or doubt or len(bare) != len(cells):
            return doubt or "like a spreadsheet"
        enclosed = [cell for cell, typed in zip(cells, bare, strict=True) if typed.lstrip(" ").startswith('"')]
        plain = [typed for typed in bare if typed.strip(" ") and not typed.lstrip(" ").startswith('"')]
        if '"' in "".join(cells):
            return "stray" if '"' in "".join(plain) else "doubled"
        # Excel quotes a comma even between tabs, and R quotes every text.
        is_every_text = len(enclosed) > 1 and all(map(self._is_value, plain))
        return "like a spreadsheet" if is_every_text or all("," in cell for cell in enclosed) else "needless"

    def _split_bare(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self._delimiter)

    def _split_alone(self, line: str) -> list[str]:
        """Split one line, taking quotes as text unless they enclose a cell, or if that alone makes a whole row."""
        found = self._cell.findall(self._delimiter + line.rstrip("\r\n"))
        cells, bare = [plain or enclosed.replace('""', '"') for enclosed, plain in found], self._split_bare(line)
        return bare if len(cells) != self._width == len(bare) else cells

    def _read_by_rfc(self, taken: list[str], take: Callable[[], str | None]) -> list[str] | None:
        """Read one record, adding the lines that it needs to `taken`. None if it breaks the RFC."""

        def feed() -> Iterator[str]:
            yield taken[0]
            # `csv` bounds a cell's length but not a row's, and stray quotes could chain every line into one row.
            cells_left = self._width or _MOST_CELLS_THAT_SPAN_LINES
            while cells_left and (line := take()) is not None:
                taken.append(line)
                cells_left -= '"' in line.replace('""', "")
                yield line

        try:
            return next(csv.reader(feed(), delimiter=self._delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            return None

    def _doubt(self, cells: list[str], lines: list[str]) -> _Doubt:
        """Whether a record that keeps to the RFC may be the work of stray quotes all the same."""
        # In a CSV, `"a, b",1` is a row that lacks a cell, though its commas would make a whole one.
        if self._width is None or (len(lines) == 1 and (len(cells) >= self._width or self._usually_quoted)):
            return None
        rows = [self._split_alone(line) for line in lines if not self._is_blank(line)]
        if any(len(row) != self._width for row in rows) or (self._width == 1 and self._usually_quoted):
            return None
        if len(cells) != self._width or self._width == 1:
            return "stray"
        values = [position for position, cell in enumerate(cells) if self._is_value(cell)]
        if not values:
            return "two readings"
        return "stray" if any(all(self._is_value(row[position]) for row in rows) for position in values) else None


def _unguarded(rows: Iterator[Row], name: str) -> Iterator[Row]:
    changed = 0
    for line, cells in rows:
        if not isinstance(cells, Fault) and "'" in "".join(map(str, cells)):
            plain = (QuotedCells if isinstance(cells, QuotedCells) else list)(unguard(str(cell)) for cell in cells)
            changed += plain != cells
            cells = plain
        yield line, cells
    if changed:
        logger.info("%s: took off the apostrophe that guards =, +, - or @ in %s", name, counted(changed, "row"))
