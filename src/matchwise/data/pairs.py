"""Read files of text pairs. Every command reads through here."""

import logging
import uuid
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from matchwise.data.columns import PairColumns, choose_pair_columns
from matchwise.data.labels import LabelColumn, LabelScheme
from matchwise.data.options import NO_OPTIONS, ReadOptions
from matchwise.errors import MatchwiseError
from matchwise.files.cells import as_text
from matchwise.files.messages import at_lines, counted, quoted_list, shown
from matchwise.files.rows import BadRows, Cells, Fault, Table
from matchwise.files.sources import STANDARD_INPUT
from matchwise.files.tables import open_table

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

_CHUNK_ROWS = 20_000


@dataclass(frozen=True)
class Reading:
    """How a file was read."""

    format: str
    encoding: str | None
    separator: str | None
    has_header: bool
    text_columns: tuple[str, str]
    label_column: str | None
    # What the numbers in `lines` count: "line", or "row" in a sheet or a Parquet file.
    unit: str
    summary: str
    skipped: Sequence[tuple[int, str]]


@dataclass(frozen=True)
class PairFile:
    """The pairs of one file, in order. `cells` holds the input as it came, one sequence for each of `columns`."""

    name: str
    text_a: list[str] = field(repr=False)
    text_b: list[str] = field(repr=False)
    labels: list[int | None] = field(repr=False)
    scheme: LabelScheme | None
    lines: Sequence[int] = field(repr=False)
    columns: list[str]
    cells: Sequence[Sequence[object]] = field(repr=False)
    reading: Reading | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.text_a)

    @property
    def unit(self) -> str:
        """What `lines` counts: lines, or the rows of a sheet."""
        return self.reading.unit if self.reading else "line"

    def rows(self) -> Iterator[Cells]:
        """Each kept input row's cells, in the order of `columns`."""
        return zip(*self.cells, strict=True)

    def triples(self) -> list[tuple[str, str, int]]:
        """The labelled pairs."""
        return [(a, b, y) for a, b, y in zip(self.text_a, self.text_b, self.labels, strict=True) if y is not None]

    def select(self, indices: Iterable[int]) -> "PairFile":
        """The pairs at these positions, with their lines and other columns."""
        kept = list(indices)
        return replace(
            self,
            text_a=[self.text_a[index] for index in kept],
            text_b=[self.text_b[index] for index in kept],
            labels=[self.labels[index] for index in kept],
            lines=array("q", (self.lines[index] for index in kept)),
            cells=[[column[index] for index in kept] for column in self.cells],
        )

    def labelled(self, other_fix: str = "") -> "PairFile":
        """Without the unlabelled rows, which the reader has reported."""
        if None not in self.labels:
            return self
        if not (kept := [row for row, label in enumerate(self.labels) if label is not None]):
            raise MatchwiseError(
                f"{self.name} has no labelled pair. Name its label column with --label_column{other_fix}."
            )
        return self.select(kept)

    def to_dataset(self) -> "Dataset":
        import pyarrow
        from datasets import Dataset

        def strings(texts: list[str]) -> pyarrow.ChunkedArray:
            # Given strings, Arrow makes Python keep a UTF-8 copy inside each one, for as long as it lives.
            chunks = (texts[start : start + _CHUNK_ROWS] for start in range(0, len(texts), _CHUNK_ROWS))
            arrays = [pyarrow.array(list(map(str.encode, chunk)), pyarrow.string()) for chunk in chunks]
            return pyarrow.chunked_array(arrays, pyarrow.string())

        labels = pyarrow.array(self.labels, pyarrow.int64())
        table = pyarrow.table({"text_a": strings(self.text_a), "text_b": strings(self.text_b), "label": labels})
        # Left to itself, `datasets` pickles the whole table to hash it. In memory there is no cache to find again.
        return Dataset(table, fingerprint=uuid.uuid4().hex[:16])


class PairStream:
    """One pass over a file's pairs, in flat memory: each is (line, text_a, text_b, all the row's cells)."""

    def __init__(self, table: Table, chosen: PairColumns, skip_bad_rows: bool) -> None:
        self.name = table.name
        self.columns = list(table.columns)
        if not table.has_header:
            # With these names, an output file reads back as the same pairs.
            for role, position in vars(chosen).items():
                if position is not None:
                    self.columns[position] = role
        self._table, self._chosen = table, chosen
        self._bad_rows = BadRows(table, skip_bad_rows)

    def __iter__(self) -> Iterator[tuple[int, str, str, Cells]]:
        a, b = self._chosen.text_a, self._chosen.text_b
        name_a, name_b = self._table.columns[a], self._table.columns[b]
        is_empty = True
        for line, cells in self._table.rows:
            if isinstance(cells, Fault):
                self._bad_rows.add(line, cells)
            elif isinstance(text_a := as_text(cells[a], name_a), Fault):
                self._bad_rows.add(line, text_a)
            elif isinstance(text_b := as_text(cells[b], name_b), Fault):
                self._bad_rows.add(line, text_b)
            else:
                is_empty = False
                yield line, text_a, text_b, cells
        if is_empty:
            raise self._bad_rows.nothing_left("pairs")

    def _reading(self, labels: bool) -> Reading:
        table, chosen = self._table, self._chosen
        texts = table.columns[chosen.text_a], table.columns[chosen.text_b]
        label = table.columns[chosen.label] if labels and chosen.label is not None else None
        summary = f"{table.describe()}; texts {shown(texts[0])} and {shown(texts[1])}"
        if labels:
            summary += "; no label column" if label is None else f"; label {shown(label)}"
        if others := [name for name in table.columns if name not in (*texts, label)]:
            summary += f"; also {quoted_list(others, 6)}"
        details = table.format, table.encoding, table.separator, table.has_header
        return Reading(*details, texts, label, table.unit, summary, self._bad_rows.skipped)

    def _collect(self, options: ReadOptions, scheme: LabelScheme | None, labels: bool) -> PairFile:
        texts_a: list[str] = []
        texts_b: list[str] = []
        lines = array("q")
        # One flat list, cut into columns afterwards: a list for each row would take as much memory as its texts.
        flat: list[object] = []
        for line, text_a, text_b, row in self:
            lines.append(line)
            texts_a.append(text_a)
            texts_b.append(text_b)
            flat += row
        cells = [flat[position :: len(self.columns)] for position in range(len(self.columns))]
        del flat
        reading = self._reading(labels)
        pairs = PairFile(self.name, texts_a, texts_b, [None] * len(lines), None, lines, self.columns, cells, reading)
        if reading.label_column is None or self._chosen.label is None:
            return pairs
        column = LabelColumn(self.name, reading.unit, reading.label_column, cells[self._chosen.label], lines)
        return self._with_labels(pairs, *column.parse(options, scheme))

    def _with_labels(self, pairs: PairFile, parsed: list[int | Fault | None], scheme: LabelScheme | None) -> PairFile:
        faults = {index: label for index, label in enumerate(parsed) if isinstance(label, Fault)}
        for index, fault in faults.items():
            self._bad_rows.add(pairs.lines[index], fault)
        if len(faults) == len(pairs):
            raise self._bad_rows.nothing_left("pairs")
        if faults:
            pairs = pairs.select(index for index in range(len(pairs)) if index not in faults)
        labels = [label for label in parsed if not isinstance(label, Fault)]
        return replace(pairs, labels=labels, scheme=scheme if labels.count(None) < len(labels) else None)


@contextmanager
def stream_pairs(path: str | Path, options: ReadOptions = NO_OPTIONS) -> Iterator[PairStream]:
    """Open a file for prediction. Its labels, if it has any, are only carried along."""
    with open_table(path, options) as table:
        chosen = choose_pair_columns(table, options, labels=False, label_may_lack=True)
        stream = PairStream(table, chosen, options.skip_bad_rows)
        logger.info("%s: %s", stream.name, stream._reading(labels=False).summary)
        yield stream
        stream._bad_rows.report()


def read_pair_table(
    table: Table, options: ReadOptions, scheme: LabelScheme | None, *, labels: bool = True, label_may_lack: bool = False
) -> PairFile:
    """Read an open table, and say what was chosen, skipped and left unlabelled."""
    chosen = choose_pair_columns(table, options, labels=labels, label_may_lack=label_may_lack)
    stream = PairStream(table, chosen, options.skip_bad_rows)
    pairs = stream._collect(options, scheme, labels)
    reading = stream._reading(labels)
    classes = f"; classes {' < '.join(pairs.scheme.names)}" if pairs.scheme else ""
    logger.info("%s: %s (%s%s)", pairs.name, counted(len(pairs), "pair"), reading.summary, classes)
    stream._bad_rows.report()
    if reading.label_column is not None and None in pairs.labels:
        lines = [line for line, label in zip(pairs.lines, pairs.labels, strict=True) if label is None]
        unlabelled = counted(len(lines), "unlabelled row")
        logger.warning("%s: %s (empty, NA or -1), on %s", pairs.name, unlabelled, at_lines(lines, reading.unit))
    return pairs


def read_pair_files(
    paths: Sequence[str | Path | Table],
    options: ReadOptions = NO_OPTIONS,
    scheme: LabelScheme | None = None,
    *,
    labels: bool = True,
) -> list[PairFile]:
    """Read files under one label scheme: the given one, or else that of the first file with labels.

    With `labels=False`, for prediction, a label column is only carried along.
    """
    if sum(str(path) == STANDARD_INPUT for path in paths) > 1:
        raise MatchwiseError("Standard input (-) can be read only once. Pass the other files by their paths.")
    files: list[PairFile] = []
    for path in paths:
        with nullcontext(path) if isinstance(path, Table) else open_table(path, options) as table:
            # A test file often lacks the label column that the training file has.
            files.append(read_pair_table(table, options, scheme, labels=labels, label_may_lack=bool(files)))
        scheme = scheme or files[-1].scheme
    return files


def read_pairs(
    path: str | Path,
    *,
    text_columns: Sequence[str] | None = None,
    label_column: str | None = None,
    label_order: Sequence[str] | None = None,
    label_threshold: float | None = None,
    skip_bad_rows: bool = False,
) -> "Dataset":
    """Read a file of text pairs: CSV, TSV, JSON, JSON Lines, Parquet or xlsx, packed or not.

    Args:
        path: The file, or `-` for standard input. Its content decides the format.
        text_columns: The two text columns, by name or by position from 1. Found if left out.
        label_column: The label column, likewise.
        label_order: Every label, from no match to best match. Needed only for words with no usual order.
        label_threshold: For graded scores, the lowest that is a match.
        skip_bad_rows: Go on past rows that cannot be read, and log them.

    Returns:
        A dataset of `text_a`, `text_b` and `label`. Label ids rise with the degree of match from 0, which is no
        match, and are None for unlabelled pairs.

    Raises:
        MatchwiseError: The file is broken or ambiguous. The message gives the line, the cause and the fix.
    """
    options = ReadOptions(text_columns, label_column, label_order, label_threshold, skip_bad_rows)
    return read_pair_files([path], options)[0].to_dataset()
