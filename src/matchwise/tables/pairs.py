"""Read files of text pairs. Every command reads through here."""

import logging
import uuid
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matchwise.errors import MatchwiseError
from matchwise.tables.columns import choose_pair_columns, text_rows
from matchwise.tables.formats.messages import at_lines, counted, quoted_list, shown
from matchwise.tables.formats.rows import BadRows, Cells, Fault, Table
from matchwise.tables.formats.sources import STANDARD_INPUT
from matchwise.tables.labels import LabelColumn, LabelScheme
from matchwise.tables.options import NO_OPTIONS, ReadOptions
from matchwise.tables.tables import open_table
from matchwise.tables.triplets import PAIR_COLUMNS, unfold
from matchwise.text.cleaning import clean

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

_CHUNK_ROWS = 20_000


@dataclass
class Origin:
    """How a file was read, as `matchwise check` reports it."""

    table: Table
    bad_rows: BadRows
    text_columns: list[str]
    label_column: str | None
    summary: str


class Reading(Origin):
    """How a table is read as pairs. With `labels` false, for prediction, a label column is only carried along."""

    def __init__(self, table: Table, options: ReadOptions, *, labels: bool, label_may_lack: bool = False) -> None:
        if unfolded := unfold(table, options, labels=labels):
            table, options = unfolded, replace(options, text_columns=PAIR_COLUMNS[:2], label_column=PAIR_COLUMNS[2])
        self.table, self.bad_rows = table, BadRows(table, options.skip_bad_rows)
        self._texts, label = choose_pair_columns(table, options, labels=labels, label_may_lack=label_may_lack)
        self.text_columns = [column.name for column in self._texts]
        self.label_column = label.name if label and labels else None
        # With these names, an output file reads back as the same pairs.
        roles = dict(zip([*self.text_columns, label and label.name], PAIR_COLUMNS, strict=True))
        self.columns = [name if table.has_header else roles.get(name, name) for name in table.columns]
        self.summary = f"{table.describe()}; texts {' and '.join(map(shown, self.text_columns))}"
        if labels:
            self.summary += f"; label {shown(label.name)}" if label else "; no label column"
        if others := [name for name in table.columns if name not in (*self.text_columns, self.label_column)]:
            self.summary += f"; also {quoted_list(others, 6)}"

    def pairs(self) -> Iterator[tuple[int, str, str, Cells]]:
        """The one pass, in flat memory: each pair's line, its texts, and all its row's cells."""
        line = None
        for line, (text_a, text_b), cells in text_rows(self.table, self._texts, self.bad_rows):
            yield line, text_a, text_b, cells
        if line is None:
            raise self.bad_rows.nothing_left("pairs")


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
    reading: Origin | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.text_a)

    @property
    def unit(self) -> str:
        """What `lines` counts: lines, or the rows of a sheet."""
        return self.reading.table.unit if self.reading else "line"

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

    def cleaned(self) -> "PairFile":
        """With the texts as a model gets them."""
        return replace(self, text_a=list(map(clean, self.text_a)), text_b=list(map(clean, self.text_b)))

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


def read_pair_table(
    table: Table, options: ReadOptions, scheme: LabelScheme | None, *, labels: bool = True, label_may_lack: bool = False
) -> PairFile:
    """Read an open table, and say what was chosen, skipped and left unlabelled."""
    reading = Reading(table, options, labels=labels, label_may_lack=label_may_lack)
    table = reading.table
    # One flat list, cut into columns afterwards: a list for each row would take as much memory as its texts.
    lines, flat = array("q"), list[Any]()
    for line, text_a, text_b, row in reading.pairs():
        lines.append(line)
        flat += (text_a, text_b, *row)
    width = 2 + len(table.columns)
    texts_a, texts_b, *cells = (flat[position::width] for position in range(width))
    del flat
    pairs = PairFile(table.name, texts_a, texts_b, [None] * len(lines), None, lines, reading.columns, cells, reading)
    if name := reading.label_column:
        column = LabelColumn(table, name, cells[table.columns.index(name)], lines)
        pairs = _with_labels(pairs, reading.bad_rows, *column.parse(options, scheme))
    classes = f"; classes {' < '.join(pairs.scheme.names)}" if pairs.scheme else ""
    logger.info("%s: %s (%s%s)", pairs.name, counted(len(pairs), "pair"), reading.summary, classes)
    reading.bad_rows.report()
    if name and (blank := [line for line, label in zip(pairs.lines, pairs.labels, strict=True) if label is None]):
        unlabelled = counted(len(blank), "unlabelled row")
        logger.warning("%s: %s (empty, NA or -1), on %s", pairs.name, unlabelled, at_lines(blank, table.unit))
    return pairs


def _with_labels(
    pairs: PairFile, bad_rows: BadRows, parsed: list[int | Fault | None], scheme: LabelScheme | None
) -> PairFile:
    for line, label in zip(pairs.lines, parsed, strict=True):
        if isinstance(label, Fault):
            bad_rows.add(line, label)
    if not (labels := [label for label in parsed if not isinstance(label, Fault)]):
        raise bad_rows.nothing_left("pairs")
    if len(labels) < len(pairs):
        pairs = pairs.select(row for row, label in enumerate(parsed) if not isinstance(label, Fault))
    return replace(pairs, labels=labels, scheme=scheme if labels.count(None) < len(labels) else None)


def read_pair_files(
    paths: Sequence[str | Path | Table],
    options: ReadOptions = NO_OPTIONS,
    scheme: LabelScheme | None = None,
    *,
    labels: bool = True,
) -> list[PairFile]:
    """Read files under one label scheme: the given one, or else that of the first file with labels."""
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
    encoding: str | None = None,
) -> "Dataset":
    """Read a file of text pairs: CSV, TSV, JSON, JSON Lines, Parquet or xlsx, packed or not.

    Args:
        path: The file, or `-` for standard input. Its content decides the format.
        text_columns: The two text columns, by name or by position from 1. Found if left out.
        label_column: The label column, likewise.
        label_order: Every label, from no match to best match. Needed only for words with no usual order.
        label_threshold: For graded scores, the lowest that is a match.
        skip_bad_rows: Go on past rows that cannot be read, and log them.
        encoding: The encoding of a text file, such as `"gb18030"`. Found if left out.

    Returns:
        A dataset of `text_a`, `text_b` and `label`. Label ids rise with the degree of match from 0, which is no
        match, and are None for unlabelled pairs.

    Raises:
        MatchwiseError: The file is broken or ambiguous. The message gives the line, the cause and the fix.
    """
    options = ReadOptions(text_columns, label_column, label_order, label_threshold, skip_bad_rows, encoding)
    return read_pair_files([path], options)[0].to_dataset()
