"""Read Parquet, a batch at a time."""

from collections.abc import Iterator
from typing import IO, Any

from matchwise.errors import MatchwiseError
from matchwise.files.rows import Row, Table, unique_names
from matchwise.files.sources import leading_bytes, refuse_oversize

_BATCH_ROWS = 1024
_FIX_FOR_SIZE = "Split it, or save it as CSV or JSON Lines"


def is_parquet(stream: IO[bytes]) -> bool:
    return leading_bytes(stream, 5) == b"PAR1\x15"


def read_parquet(stream: IO[bytes], name: str) -> Table:
    import pyarrow
    import pyarrow.parquet

    damage = (pyarrow.ArrowException, OSError, ValueError)
    try:
        file = pyarrow.parquet.ParquetFile(stream)
    except damage as error:
        raise _damaged(name, error) from error
    unpacked = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    refuse_oversize(name, unpacked, _FIX_FOR_SIZE)

    def rows() -> Iterator[Row]:
        number, decoded = 1, 0
        try:
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                # The declared size counts a repeated value once.
                decoded += batch.nbytes
                refuse_oversize(name, decoded, _FIX_FOR_SIZE)
                columns = [list(map(_decoded, column.to_pylist())) for column in batch.columns]
                yield from enumerate(zip(*columns, strict=True), number)
                number += batch.num_rows
        except damage as error:
            raise _damaged(name, error) from error

    return Table(name, "parquet", unique_names(file.schema_arrow.names), rows())


def _decoded(cell: Any) -> object:
    """Hive and Impala store strings as plain bytes."""
    if not isinstance(cell, bytes):
        return cell
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell


def _damaged(name: str, error: Exception) -> MatchwiseError:
    return MatchwiseError(f"{name}: the Parquet file is damaged or cut short ({error}). Copy or export it again.")
