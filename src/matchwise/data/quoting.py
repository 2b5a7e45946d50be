"""Split delimited lines into cells, whether their quotes enclose cells or are part of the texts.

Spreadsheets quote as RFC 4180 says. Many corpora quote nothing, and a text may open a quote that it never closes; a
reader that expects the RFC then swallows the rows up to the next quote. So a quoted reading is believed only where it
gives a whole row and hides none.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from matchwise.data.limits import MAX_TEXT_CHARACTERS
from matchwise.data.rows import Fault, Row
from matchwise.data.spellings import UNLABELLED, is_value, spelling

_LINE_END = "\r\n"
_MOST_CELLS_THAT_SPAN_LINES = 20


@dataclass(frozen=True)
class _Record:
    line: int
    raw: str
    cells: list[str] | Fault
    # Whether the quotes were as the RFC has them.
    is_regular: bool = True


class Splitter:
    """Splits lines at a separator, or at none. `width` is the number of cells in a whole row, where that is known."""

    def __init__(
        self, separator: str | None, width: int | None = None, *, quotes_are_usual: bool | None = None
    ) -> None:
        # No decoded file holds a lone surrogate, so a line is never split at one.
        self.separator, self.width = separator or "\ud800", width
        # It settles what the lines leave open. Texts seldom hold tabs, so TSV is often written with no quoting.
        self._quotes_are_usual = separator != "\t" if quotes_are_usual is None else quotes_are_usual
        # In a file that quotes its cells, the lines whose quotes had to be taken as text.
        self.irregular_lines: list[int] = []
        escaped = re.escape(self.separator)
        self._quoted_cell = re.compile(rf' *"((?:[^"]++|"")*+)" *(?={escaped}|$)')
        self._blank = re.compile(rf"[\s{escaped}]*")

    def rows(self, lines: Iterable[str], *, quoted: bool, first_line: int = 1) -> Iterator[Row]:
        """The rows that are not blank, each with the number of its first line."""
        if not quoted:
            for number, line in enumerate(lines, first_line):
                if not self._blank.fullmatch(line):
                    yield number, self._split_bare(line)
            return
        for record in self._records(lines, first_line):
            if not record.is_regular:
                self.irregular_lines.append(record.line)
            if isinstance(record.cells, Fault) or any(map(str.strip, record.cells)):
                yield record.line, record.cells

    def is_quoted(self, lines: Iterable[str]) -> bool | None:
        """Whether the file's writer quoted cells, by the evidence of all its lines; None if it has no quotes."""
        rows = with_quotes = stray = doubled = enclosing = like_excel = 0
        for record in self._records(lines, 1):
            if isinstance(record.cells, Fault) or not any(map(str.strip, record.cells)):
                with_quotes += '"' in record.raw
                continue
            rows += 1
            if '"' not in record.raw:
                continue
            with_quotes += 1
            bare = self._split_bare(record.raw)
            if len(record.cells) == self.width and (
                len(bare) != self.width or "\n" in "".join(bare).replace("\r", "\n")
            ):
                return True
            if not record.is_regular or len(bare) != len(record.cells):
                stray += 1
                continue
            enclosed = [cell for cell, typed in zip(record.cells, bare, strict=True) if typed.lstrip(" ")[:1] == '"']
            if sum('"' in cell for cell in record.cells) > sum('"' in cell for cell in enclosed):
                stray += 1
                continue
            enclosing += 1
            doubled += any('"' in cell for cell in enclosed)
            like_excel += all("," in cell for cell in enclosed)
        if not with_quotes:
            return None
        if stray or doubled:
            return doubled >= stray or (self._quotes_are_usual and enclosing > stray)
        # All that is left is "a text" in quotes that it does not need. TSV writers add those to every row or, as
        # Excel does, around commas.
        return self._quotes_are_usual or enclosing >= max(rows - 1, 2) or like_excel == enclosing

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
            alone = None if cells and len(taken) == 1 and self.width in (None, len(cells)) else self._split_alone(line)
            is_whole_alone = alone is not None and self.width in (None, len(alone))
            if cells and not (is_whole_alone and self._is_doubtful(cells, taken)):
                yield _Record(number, "".join(taken), cells)
                number += len(taken)
                continue
            put_back.extendleft(reversed(taken[1:]))
            if alone is not None and is_whole_alone:
                yield _Record(number, line, alone, is_regular=False)
            else:
                cause = f"a quote is not closed, or not within the limit of {MAX_TEXT_CHARACTERS:,} characters"
                yield _Record(number, line, Fault(cause, 'Close it, and double any quote inside a quoted text ("")'))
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

    def _is_doubtful(self, cells: list[str], lines: list[str]) -> bool:
        """Whether a record that keeps to the RFC is more likely the work of stray quotes."""
        if self.width is None:
            return False
        rows = [self._split_alone(line) for line in lines if not self._blank.fullmatch(line)]
        value_columns = [position for position, cell in enumerate(cells) if is_value(cell)]
        if len(cells) != self.width:
            return len(cells) < self.width or len(lines) > 1
        if any(len(row) != self.width for row in rows):
            return False
        if not value_columns:
            return not self._quotes_are_usual
        return any(
            all(is_value(row[position]) or spelling(row[position]) in UNLABELLED - {""} for row in rows)
            for position in value_columns
        )
