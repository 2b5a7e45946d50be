"""Split delimited lines into cells, whether their quotes enclose cells or are part of the texts.

Spreadsheets quote as RFC 4180 says. Many corpora quote nothing, and a text may open a quote that it never closes; a
reader that expects the RFC then swallows the rows up to the next quote. So a quoted reading is believed only where it
gives a whole row and hides none.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from matchwise.data.spellings import UNLABELLED, is_value, spelling
from matchwise.files.limits import MAX_TEXT_CHARACTERS
from matchwise.files.rows import Fault, Row

_LINE_END = "\r\n"
_MOST_CELLS_THAT_SPAN_LINES = 20
_UNCLOSED = Fault(
    f"a quote is not closed, or not within the limit of {MAX_TEXT_CHARACTERS:,} characters",
    'Close it, and double any quote inside a quoted text ("")',
)
_UNDECIDED = Fault(
    "a quote here and one on a later line could enclose one text of several lines, or belong to separate rows",
    "Save the file as JSON Lines or xlsx",
)


class Quoting(Enum):
    """What a file's quotes are, by the evidence of all its lines."""

    ABSENT = auto()
    TEXT = auto()
    ENCLOSING = auto()
    # The only quotes are of the kind `TWO_READINGS`.
    UNDECIDED = auto()


class _Kind(Enum):
    REGULAR = auto()
    # Its quotes break the RFC, or would hide labelled rows.
    STRAY = auto()
    # One record by the RFC, yet each of its lines is a whole row too, and no label tells which is meant.
    TWO_READINGS = auto()


class _Record(NamedTuple):
    line: int
    raw: str
    cells: list[str] | Fault
    kind: _Kind = _Kind.REGULAR


class Splitter:
    """Splits lines at a separator, or at none. `width` is the number of cells in a whole row, where that is known."""

    def __init__(
        self, separator: str | None, width: int | None = None, *, quotes_are_usual: bool | None = None
    ) -> None:
        # No decoded file holds a lone surrogate, so a line is never split at one.
        self.separator, self.width = separator or "\ud800", width
        # It settles what the lines leave open. Texts seldom hold tabs, so TSV is often written with no quoting.
        self._quotes_are_usual = separator != "\t" if quotes_are_usual is None else quotes_are_usual
        # What `rows` took on trust: quotes kept as text in a file that quotes, and lines joined with no evidence.
        self.stray_lines: list[int] = []
        self.joined_lines: list[int] = []
        escaped = re.escape(self.separator)
        self._quoted_cell = re.compile(rf' *"((?:[^"]++|"")*+)" *(?={escaped}|$)')
        self._blank = re.compile(rf"[\s{escaped}]*")

    def rows(self, lines: Iterable[str], quoting: Quoting, first_line: int = 1) -> Iterator[Row]:
        """The rows that are not blank, each with the number of its first line."""
        if quoting in (Quoting.ABSENT, Quoting.TEXT):
            for number, line in enumerate(lines, first_line):
                if not self._blank.fullmatch(line):
                    bare = self._split_bare(line)
                    is_cut_short = len(bare) < (self.width or 0) and bare[-1].startswith('"') and line.count('"') == 1
                    yield number, _UNCLOSED if is_cut_short else bare
            return
        for number, _, cells, kind in self._records(lines, first_line):
            if kind is _Kind.STRAY:
                self.stray_lines.append(number)
            elif kind is _Kind.TWO_READINGS and quoting is Quoting.UNDECIDED:
                if self._quotes_are_usual:
                    self.joined_lines.append(number)
                else:
                    cells = _UNDECIDED
            if isinstance(cells, Fault) or any(map(str.strip, cells)):
                yield number, cells

    def find_quoting(self, lines: Iterable[str]) -> Quoting:
        signs: Counter[str] = Counter()
        for record in self._records(lines, 1):
            sign = self._sign(record)
            if sign == "needed":
                return Quoting.ENCLOSING
            signs[sign] += 1
        enclosing = signs["doubled"] + signs["like a spreadsheet"] + signs["needless"]
        if signs["stray"]:
            believed = enclosing if self._quotes_are_usual else signs["doubled"]
            return Quoting.ENCLOSING if believed > signs["stray"] else Quoting.TEXT
        if not enclosing:
            return Quoting.UNDECIDED if signs["two readings"] else Quoting.ABSENT
        # "A text" in quotes that it does not need is a quotation, unless the writer does that on every row.
        if signs["needless"] and not (self._quotes_are_usual or signs["doubled"]):
            return Quoting.ENCLOSING if signs["no quotes"] <= 1 < enclosing else Quoting.TEXT
        return Quoting.ENCLOSING

    def _sign(self, record: _Record) -> str:
        """What one record says about its file's quoting."""
        if '"' not in record.raw:
            return "blank" if self._blank.fullmatch(record.raw) else "no quotes"
        if isinstance(record.cells, Fault):
            return "stray"
        if record.kind is _Kind.TWO_READINGS:
            return "two readings" if record.raw.count('"') == 2 else "doubled"
        bare = self._split_bare(record.raw)
        spans_lines = any(end in cell for cell in bare for end in _LINE_END)
        if len(record.cells) == self.width and (len(bare) != self.width or spans_lines):
            return "needed"
        if record.kind is _Kind.STRAY:
            return "stray"
        if len(bare) != len(record.cells):
            return "like a spreadsheet"
        enclosed: list[str] = []
        plain: list[str] = []
        for cell, typed in zip(record.cells, bare, strict=True):
            (enclosed if typed.lstrip(" ").startswith('"') else plain).append(cell)
        if any('"' in cell for cell in plain):
            return "stray"
        if any('"' in cell for cell in enclosed):
            return "doubled"
        # Excel quotes a comma even between tabs, and R quotes every text.
        is_every_text = len(enclosed) > 1 and all(not cell or is_value(cell) for cell in plain)
        return "like a spreadsheet" if is_every_text or all("," in cell for cell in enclosed) else "needless"

    def _split_bare(self, line: str) -> list[str]:
        return line.rstrip(_LINE_END).split(self.separator)

    def _records(self, lines: Iterable[str], number: int) -> Iterator[_Record]:
        source = iter(lines)
        put_back: deque[str] = deque()
        while (line := put_back.popleft() if put_back else next(source, None)) is not None:
            if '"' not in line:
                yield _Record(number, line, self._split_bare(line))
                number += 1
                continue
            taken = [line]
            cells = self._read_regular(taken, put_back, source)
            kind = self._kind(cells, taken) if cells else _Kind.STRAY
            if cells and kind is not _Kind.STRAY:
                yield _Record(number, "".join(taken), cells, kind)
                number += len(taken)
                continue
            put_back.extendleft(reversed(taken[1:]))
            alone = self._split_alone(line)
            is_whole = self.width in (None, len(alone))
            yield _Record(number, line, alone, _Kind.STRAY) if is_whole else _Record(number, line, _UNCLOSED)
            number += 1

    def _read_regular(self, taken: list[str], put_back: deque[str], source: Iterator[str]) -> list[str] | None:
        """Read one record by the RFC, adding the lines that it needs to `taken`. None if it breaks the RFC."""

        def feed() -> Iterator[str]:
            yield taken[0]
            # `csv` bounds a cell's length but not a row's, and stray quotes could chain every line into one row.
            cells_left = self.width or _MOST_CELLS_THAT_SPAN_LINES
            while cells_left and (line := put_back.popleft() if put_back else next(source, None)) is not None:
                taken.append(line)
                cells_left -= '"' in line.replace('""', "")
                yield line

        try:
            return next(csv.reader(feed(), delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            return None

    def _split_alone(self, line: str) -> list[str]:
        """Split one line, taking quotes as text unless they enclose a cell, or if that alone makes a whole row."""
        line = line.rstrip(_LINE_END)
        cells, position = [], 0
        while position <= len(line):
            if match := self._quoted_cell.match(line, position):
                cells.append(match[1].replace('""', '"'))
                end = match.end()
            else:
                end = line.find(self.separator, position)
                end = len(line) if end < 0 else end
                cells.append(line[position:end])
            position = end + 1
        bare = self._split_bare(line)
        return bare if len(cells) != self.width and len(bare) == self.width else cells

    def _kind(self, cells: list[str], lines: list[str]) -> _Kind:
        """Whether a record that keeps to the RFC may be the work of stray quotes all the same."""
        # In a CSV, `"a, b",1` is a row that lacks a cell, though its commas would make a whole one.
        if self.width is None or (len(lines) == 1 and (len(cells) >= self.width or self._quotes_are_usual)):
            return _Kind.REGULAR
        rows = [self._split_alone(line) for line in lines if not self._blank.fullmatch(line)]
        if any(len(row) != self.width for row in rows):
            return _Kind.REGULAR
        if len(cells) != self.width:
            return _Kind.STRAY
        if self.width == 1:
            return _Kind.REGULAR if self._quotes_are_usual else _Kind.STRAY
        value_columns = [position for position, cell in enumerate(cells) if is_value(cell)]
        if not value_columns:
            return _Kind.TWO_READINGS
        hides_rows = any(all(_is_label(row[position]) for row in rows) for position in value_columns)
        return _Kind.STRAY if hides_rows else _Kind.REGULAR


def _is_label(cell: str) -> bool:
    return is_value(cell) or spelling(cell) in UNLABELLED - {""}
