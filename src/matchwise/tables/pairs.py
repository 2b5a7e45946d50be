"""Read files of text pairs. Every command reads through here."""

import logging
import pickle
import uuid
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from matchwise.errors import MatchwiseError
from matchwise.storage.disk import scratch_file
from matchwise.tables import names
from matchwise.tables.cells import as_list, as_number, as_string, as_text
from matchwise.tables.columns import Column, ColumnChooser, text_rows
from matchwise.tables.formats.sources import STANDARD_INPUT
from matchwise.tables.labels import LabelColumn, LabelScheme
from matchwise.tables.messages import at_lines, counted, quoted_list, shown
from matchwise.tables.options import NO_OPTIONS, ReadOptions
from matchwise.tables.output import output_columns
from matchwise.tables.reader import open_table
from matchwise.tables.table import BadRows, Cells, Fault, Row, Table
from matchwise.text.cleaning import clean

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

PAIR_COLUMNS = ("text_a", "text_b", "label")
# The columns that `matchwise augment` adds to a file, and the stage of the rows that it was given.
ADDED_COLUMNS, ORIGINAL_STAGE = ("source_row", "stage"), 0
ROWS_A_CHUNK = 16_384

# A pair's line, its two texts, and all the cells of its row.
PairRow = tuple[int, str, str, Cells]


@dataclass
class Origin:
    """How a file was read, as `matchwise check` reports it."""

    table: Table
    bad_rows: BadRows
    text_columns: list[str]
    label_column: str | None
    summary: str


class PairReader:
    """Reads a table as pairs. With `labels` false, for prediction, a label column is only carried along."""

    def __init__(self, table: Table, options: ReadOptions, *, labels: bool, label_may_lack: bool = False) -> None:
        if unfolded := _unfold_triplets(table, options, labels=labels):
            table, options = unfolded, replace(options, text_columns=PAIR_COLUMNS[:2], label_column=PAIR_COLUMNS[2])
        self._texts, label = ColumnChooser(table).pair_and_label(options, labels=labels, label_may_lack=label_may_lack)
        text_names, label_name = [column.name for column in self._texts], label.name if label and labels else None
        # With these names, an output file reads back as the same pairs.
        roles = dict(zip([*text_names, label and label.name], PAIR_COLUMNS, strict=True))
        self.columns = [name if table.has_header else roles.get(name, name) for name in table.columns]
        summary = f"{table.describe()}; texts {' and '.join(map(shown, text_names))}"
        if labels:
            summary += f"; label {shown(label.name)}" if label else "; no label column"
        if others := [name for name in table.columns if name not in (*text_names, label_name)]:
            summary += f"; also {quoted_list(others, 6)}"
        self.origin = Origin(table, BadRows(table, options.skip_bad_rows), text_names, label_name, summary)

    def pairs(self) -> Iterator[PairRow]:
        """The one pass over the table, which holds one row in memory at a time."""
        line = None
        for line, (text_a, text_b), cells in text_rows(self.origin.table, self._texts, self.origin.bad_rows):
            yield line, text_a, text_b, cells
        if line is None:
            raise self.origin.bad_rows.nothing_left("pairs")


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
    origin: Origin = field(repr=False)

    def __len__(self) -> int:
        return len(self.text_a)

    @property
    def unit(self) -> str:
        """What `lines` counts: lines, or the rows of a sheet."""
        return self.origin.table.unit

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
            chunks = (texts[start : start + ROWS_A_CHUNK] for start in range(0, len(texts), ROWS_A_CHUNK))
            arrays = [pyarrow.array(list(map(str.encode, chunk)), pyarrow.string()) for chunk in chunks]
            return pyarrow.chunked_array(arrays, pyarrow.string())

        labels = pyarrow.array(self.labels, pyarrow.int64())
        table = pyarrow.table({"text_a": strings(self.text_a), "text_b": strings(self.text_b), "label": labels})
        # Left to itself, `datasets` pickles the whole table to hash it. In memory there is no cache to find again.
        return Dataset(table, fingerprint=uuid.uuid4().hex[:16])


def is_augmented(pairs: PairFile) -> bool:
    return all(name in pairs.columns for name in ADDED_COLUMNS)


def generated_rows(pairs: PairFile) -> set[int]:
    """The positions of the rows that `matchwise augment` added."""
    stages = pairs.cells[pairs.columns.index("stage")] if is_augmented(pairs) else ()
    return {row for row, stage in enumerate(stages) if as_number(as_string(stage)) not in (None, ORIGINAL_STAGE)}


def read_pair_table(
    table: Table, options: ReadOptions, scheme: LabelScheme | None, *, labels: bool = True, label_may_lack: bool = False
) -> PairFile:
    """Read an open table, and say what was chosen, skipped and left unlabelled."""
    reader = PairReader(table, options, labels=labels, label_may_lack=label_may_lack)
    origin, table = reader.origin, reader.origin.table
    # One flat list, cut into columns afterwards: a list for each row would take as much memory as its texts.
    lines, flat = array("q"), list[Any]()
    for line, text_a, text_b, row in reader.pairs():
        lines.append(line)
        flat += (text_a, text_b, *row)
    width = 2 + len(table.columns)
    texts_a, texts_b, *cells = (flat[position::width] for position in range(width))
    del flat
    pairs = PairFile(table.name, texts_a, texts_b, [None] * len(lines), None, lines, reader.columns, cells, origin)
    if name := origin.label_column:
        column = LabelColumn(table, name, cells[table.columns.index(name)], lines)
        pairs = _with_labels(pairs, origin.bad_rows, *column.parse(options, scheme))
    classes = f"; classes {' < '.join(pairs.scheme.names)}" if pairs.scheme else ""
    logger.info("%s: %s (%s%s)", pairs.name, counted(len(pairs), "pair"), origin.summary, classes)
    origin.bad_rows.report()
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


@dataclass(frozen=True)
class SpooledPairs:
    """The pairs of a file of any size, which wait in a temporary file."""

    columns: list[str]
    count: int
    _file: IO[bytes]

    def chunks(self) -> Iterator[list[PairRow]]:
        self._file.seek(0)
        for _ in range(0, self.count, ROWS_A_CHUNK):
            # The file has no name, and holds only what this process wrote.
            yield pickle.load(self._file)


@contextmanager
def spool_pairs(path: str | Path, options: ReadOptions) -> Iterator[SpooledPairs]:
    """Read a file to its end first, so that a bad row is found before any row is scored."""
    count = 0

    def pickled(rows: Iterator[PairRow]) -> Iterator[bytes]:
        nonlocal count
        while chunk := list(islice(rows, ROWS_A_CHUNK)):
            count += len(chunk)
            yield pickle.dumps(chunk)

    with open_table(path, options) as table:
        reader = PairReader(table, options, labels=False)
        logger.info("%s: %s", table.name, reader.origin.summary)
        file = scratch_file(pickled(reader.pairs()))
    with file:
        reader.origin.bad_rows.report()
        yield SpooledPairs(reader.columns, count, file)


def _unfold_triplets(table: Table, options: ReadOptions, *, labels: bool) -> Table | None:
    """Pair each row's query with its positives and its negatives. None if the rows are no triplets."""
    chooser = ColumnChooser(table)
    if options.text_columns is not None or not (found := chooser.triplet()):
        return None
    # Beside a label, or to be scored, `anchor` and `positive` are one pair, and each row gives one result.
    has_label = any(c.key in names.LABEL_TIERS[0] or c.name == options.label_column for c in chooser.columns)
    named = chooser.named_pair()
    if (has_label or not labels) and named and not any(column.holds_lists for column in named):
        return None
    query, partners = found
    others = [column for column in chooser.columns if column is not query and column not in partners]
    carried = output_columns([column.name for column in others], PAIR_COLUMNS)[: len(others)]
    note = f"pairs of {shown(query.name)} with each text of {quoted_list(column.name for column in partners)}"

    def pairs_of(cells: Cells) -> list[Cells]:
        text, rest = as_text(cells[query.position], query.name), [cells[column.position] for column in others]
        pairs: list[Cells] = [
            [text, as_text(item, column.name), label, *rest]
            for column, label in partners.items()
            for item in _items(cells[column.position], column)
        ]
        if not pairs:
            raise Fault(f"there is no text to pair with {shown(query.name)}", "Add one or delete the row")
        return pairs

    def rows() -> Iterator[Row]:
        for line, cells in table.rows:
            try:
                yield from [(line, cells)] if isinstance(cells, Fault) else [(line, pair) for pair in pairs_of(cells)]
            except Fault as fault:
                yield line, fault

    return replace(table, columns=[*PAIR_COLUMNS, *carried], rows=rows(), notes=[*table.notes, note])


def _items(cell: object, column: Column) -> list[object]:
    items = as_list(cell, column.name)
    return [cell] if items is None and as_string(cell) else items or []
