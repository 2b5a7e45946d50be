"""Tells the rows that `matchwise augment` added to a file from the user's own."""

from matchwise.tables.formats.cells import as_number, as_string
from matchwise.tables.pairs import PairFile

ADDED_COLUMNS = ("source_row", "stage")
ORIGINAL_STAGE = 0


def is_augmented(pairs: PairFile) -> bool:
    return all(name in pairs.columns for name in ADDED_COLUMNS)


def generated_rows(pairs: PairFile) -> set[int]:
    stages = pairs.cells[pairs.columns.index("stage")] if is_augmented(pairs) else ()
    return {row for row, stage in enumerate(stages) if as_number(as_string(stage)) not in (None, ORIGINAL_STAGE)}
