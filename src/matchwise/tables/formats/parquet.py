"""Read Parquet, a batch at a time."""

from collections.abc import Iterator
from itertools import accumulate, product
from typing import IO, Any

from matchwise.errors import MatchwiseError
from matchwise.tables.formats.sources import leading_bytes, refuse_oversize
from matchwise.tables.table import Row, Table, unique_names

_BATCH_ROWS, _BATCH_BYTES = 1024, 1 << 24
_BYTES_MEASURED_AT_ONCE = 1 << 28
_BYTES_OF_AN_INDEX = 4


def is_parquet(stream: IO[bytes]) -> bool:
    return leading_bytes(stream, 5) == b"PAR1\x15"


def read_parquet(stream: IO[bytes], name: str) -> Table:
    import pyarrow
    import pyarrow.parquet

    damage = (pyarrow.ArrowException, OSError, ValueError)
    try:
        file = pyarrow.parquet.ParquetFile(stream)
        for size in accumulate(_sizes(stream, file), initial=0):
            refuse_oversize(name, size, "Split it, or save it as CSV or JSON Lines")
    except damage as error:
        raise _damaged(name, error) from error
    # A batch is held more than twice over on its way into Python.
    batch_rows = max(1, min(_BATCH_ROWS, file.metadata.num_rows * _BATCH_BYTES // max(size, 1)))

    def rows() -> Iterator[Row]:
        number = 1
        try:
            for batch in file.iter_batches(batch_rows, use_threads=False):
                columns = [list(map(_decoded, column.to_pylist())) for column in batch.columns]
                yield from enumerate(zip(*columns, strict=True), number)
                number += batch.num_rows
        except damage as error:
            raise _damaged(name, error) from error

    return Table(name, "parquet", unique_names(file.schema_arrow.names), rows())


def _sizes(stream: IO[bytes], file: Any) -> Iterator[int]:
    """Parts of the unpacked size, each before the memory that it stands for is taken.

    The declared size counts a repeated string once, so the strings are measured without being copied out.
    """
    from pyarrow.parquet import ParquetFile

    for group, index in product(range(file.num_row_groups), range(file.metadata.num_columns)):
        chunk = file.metadata.row_group(group).column(index)
        declared, encodings = chunk.total_uncompressed_size, " ".join(chunk.encodings)
        least = max(declared, chunk.num_values * (file.schema.column(index).length or _BYTES_OF_AN_INDEX))
        yield least
        if chunk.physical_type != "BYTE_ARRAY" or not ("DICTIONARY" in encodings or "DELTA_BYTE_ARRAY" in encodings):
            continue
        yield -declared
        if "DELTA" in encodings:
            # Arrow cannot keep these as a dictionary, but no string is longer than its whole column.
            rows = max(1, _BYTES_MEASURED_AT_ONCE // (declared + 1))
            yield from (batch.nbytes for batch in file.reader.iter_batches(rows, [group], [index]))
        else:
            reader = ParquetFile(stream, metadata=file.metadata, read_dictionary=[index]).reader
            yield from map(_bytes_of_strings, reader.read_row_group(group, [index]).column(0).chunks)


def _bytes_of_strings(array: Any) -> int:
    from pyarrow import compute, types

    if types.is_struct(array.type):
        return _bytes_of_strings(array.field(0))
    if types.is_nested(array.type):
        return _bytes_of_strings(array.values)
    if not types.is_dictionary(array.type):
        return array.nbytes
    return compute.sum(compute.binary_length(array.dictionary).take(array.indices), min_count=0).as_py()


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
