"""What every format is read into: a table of numbered rows, some of which may be faults."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from matchwise.errors import MatchwiseError
from matchwise.tables.messages import counted, listed

logger = logging.getLogger(__name__)

# The limits on input are all far above real use. docs/file-formats.md states them.
MAX_TEXT_CHARACTERS = 100_000
MAX_COLUMNS = 2_000
# How many leading rows decide the separator, the header and the columns. Every later row is held to that choice.
SAMPLE_ROWS = 500


@dataclass
class Fault(ValueError):
    """Why one row cannot be used. It stands where the row's cells would, so that reading can go on."""

    cause: str
    fix: str
    flags: Sequence[str] = ()


class TableError(MatchwiseError):
    """Keeps the place and the cause apart from the advice, for a caller whose users have no flags to pass."""

    def __init__(self, problem: str, fix: str, flags: Sequence[str] = ()) -> None:
        super().__init__(problem, fix, flags)
        self.problem, self.fix, self.flags = problem, fix, flags

    def __str__(self) -> str:
        return f"{self.problem}. {', or pass '.join([self.fix, *self.flags])}."


Cells = Sequence[object]
Row = tuple[int, Cells | Fault]


class QuotedCells(list[str]):
    """A row whose cells were all in quotes, so that no separator inside a text can have made an extra cell."""


@dataclass
class Table:
    """A file's columns and one pass over its rows. Once it has columns, each sound row has one cell for each."""

    name: str
    format: str
    columns: list[str]
    rows: Iterator[Row]
    encoding: str | None = None
    separator: str | None = None
    has_header: bool = True
    header_line: int | None = None
    # Whatever else was decided about the file, for the log.
    notes: list[str] = field(default_factory=list)

    @property
    def unit(self) -> str:
        """What a row's number counts."""
        return "row" if self.encoding is None else "line"

    def sample(self) -> list[Row]:
        """The leading rows, which `rows` still yields afterwards."""
        head = list(islice(self.rows, SAMPLE_ROWS))
        self.rows = chain(head, self.rows)
        return head

    def load(self) -> list[Row]:
        """All the rows, which `rows` still yields afterwards."""
        rows = list(self.rows)
        self.rows = iter(rows)
        return rows

    def describe(self) -> str:
        header = [] if self.has_header or self.format == "text" else ["no header"]
        return ", ".join([self.format, *filter(None, [self.encoding]), *header, *self.notes])

    def error(self, line: int | None, cause: str, fix: str, flags: Sequence[str] = ()) -> TableError:
        return TableError(f"{self.name}{f', {self.unit} {line}' if line else ''}: {cause}", fix, flags)


def sound(rows: Sequence[Row]) -> list[Cells]:
    """The cells of the rows that are no faults."""
    return [cells for _, cells in rows if not isinstance(cells, Fault)]


def unique_names(names: Sequence[str]) -> list[str]:
    """Name the unnamed columns by position, and number the repeats."""
    unique: dict[str, None] = {}
    taken = set(names)
    for position, name in enumerate(names, 1):
        stem = candidate = name or f"column_{position}"
        copy = 1
        while candidate in unique or (candidate != name and candidate in taken):
            copy += 1
            candidate = f"{stem} ({copy})"
        unique[candidate] = None
    return list(unique)


class BadRows:
    """Stops at the first bad row or, with `--skip_bad_rows`, keeps them all to list at the end."""

    def __init__(self, table: Table, skip: bool) -> None:
        self._table, self._skip = table, skip
        self.skipped: list[tuple[int, str]] = []

    def add(self, line: int, fault: Fault) -> None:
        if not self._skip:
            raise self._table.error(line, fault.cause, fault.fix, [*fault.flags, "--skip_bad_rows"])
        self.skipped.append((line, fault.cause))

    def report(self) -> None:
        if not self.skipped:
            return
        self.skipped.sort()
        lines_by_cause: dict[str, list[int]] = {}
        for line, cause in self.skipped:
            lines_by_cause.setdefault(cause, []).append(line)
        causes = [f"\n  {self._table.unit} {listed(lines, 100)}: {cause}" for cause, lines in lines_by_cause.items()]
        more = "\n  and more, which `matchwise check --json` lists" if len(causes) > 100 else ""
        total = counted(len(self.skipped), "bad row")
        logger.warning("%s: skipped %s:%s%s", self._table.name, total, "".join(causes[:100]), more)

    def nothing_left(self, noun: str) -> MatchwiseError:
        """The error for a file that gave no row at all."""
        if not self.skipped:
            return self._table.error(None, f"the file has no {noun} below its header", "Export it again")
        line, cause = min(self.skipped)
        first = f"The first is {self._table.unit} {line}: {cause}"
        return self._table.error(None, f"every row is bad, so no {noun} are left", first)
