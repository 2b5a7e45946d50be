"""Reads a pair file of any size to its end, into a temporary file, so that a bad row is found before any is scored."""

import logging
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from matchwise.storage.disk import scratch_file
from matchwise.tables.formats.rows import Cells
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import Reading
from matchwise.tables.tables import open_table

logger = logging.getLogger(__name__)

ROWS_A_CHUNK = 16_384

_Chunk = list[tuple[int, str, str, Cells]]


@dataclass(frozen=True)
class SpooledPairs:
    columns: list[str]
    count: int
    _file: IO[bytes]

    def chunks(self) -> Iterator[_Chunk]:
        """Lists of (line, text_a, text_b, all the row's cells)."""
        self._file.seek(0)
        for _ in range(0, self.count, ROWS_A_CHUNK):
            # The file has no name, and holds only what this process wrote.
            yield pickle.load(self._file)


@contextmanager
def spool_pairs(path: str | Path, options: ReadOptions) -> Iterator[SpooledPairs]:
    count = 0

    def pickled(reading: Reading) -> Iterator[bytes]:
        nonlocal count
        rows = reading.pairs()
        while chunk := list(islice(rows, ROWS_A_CHUNK)):
            count += len(chunk)
            yield pickle.dumps(chunk)

    with open_table(path, options) as table:
        reading = Reading(table, options, labels=False)
        logger.info("%s: %s", table.name, reading.summary)
        file = scratch_file(pickled(reading))
    with file:
        reading.bad_rows.report()
        yield SpooledPairs(reading.columns, count, file)
