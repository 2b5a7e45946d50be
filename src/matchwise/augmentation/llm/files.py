"""The file that `matchwise augment` writes: the input's rows and columns, then the new pairs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from matchwise.augmentation.llm.filters import Rewrite
from matchwise.tables.augmented import ADDED_COLUMNS, ORIGINAL_STAGE
from matchwise.tables.formats.cells import as_number, as_string
from matchwise.tables.formats.output import output_columns, write_table
from matchwise.tables.names import is_label_name
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import PairFile


def write_augmented(path: str | Path, pairs: PairFile, new_pairs: Sequence[Rewrite], options: ReadOptions) -> None:
    """Write a file that trains under the `options` that `pairs` was read with."""
    text_a, text_b, label = _positions(pairs)
    columns, added = list(pairs.columns), list(ADDED_COLUMNS)
    if label is None:
        label = len(columns)
        added.insert(0, "label")
    elif options.label_column is None and not is_label_name(columns[label]):
        # It was known only by its values, which would no longer single it out beside our two columns of numbers.
        columns[label] = "label"
    columns = output_columns(columns, added)
    width = len(columns) - len(ADDED_COLUMNS)
    match = _match_cell(pairs, label, options)

    def rows() -> Iterator[list[object]]:
        for row, cells in enumerate(pairs.rows()):
            yield [*cells, *[None] * (width - len(cells)), row, ORIGINAL_STAGE]
        for new in new_pairs:
            # The other columns stay empty: an id or keywords would be wrong here, and `source_row` leads to them.
            filled = {text_a: new.source, text_b: new.text, label: match}
            yield [*map(filled.get, range(width)), new.source_row, new.stage]

    write_table(path, columns, rows())


def _positions(pairs: PairFile) -> tuple[int, int, int | None]:
    """Of the two texts and the label, among the columns."""
    reading = pairs.reading
    assert reading is not None, "the pairs were read from a file"
    text_a, text_b = map(reading.table.columns.index, reading.text_columns)
    return text_a, text_b, reading.table.columns.index(reading.label_column) if reading.label_column else None


def _match_cell(pairs: PairFile, label_position: int, options: ReadOptions) -> object:
    """The last label as the input mostly spells it, or the highest of graded scores."""
    cells = []
    if pairs.scheme is not None:
        last = len(pairs.scheme.names) - 1
        cells = [cell for cell, label in zip(pairs.cells[label_position], pairs.labels, strict=True) if label == last]
    if options.label_threshold is not None:
        return max(cells, key=lambda cell: as_number(as_string(cell)) or 0, default=options.label_threshold)
    if cells:
        return Counter(cells).most_common(1)[0][0]
    # A word, because a 1 would turn the -1 of unlabelled rows into a class.
    return options.label_order[-1] if options.label_order else "match"
