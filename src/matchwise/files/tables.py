"""Open any supported file as a table. Its content decides the format, never its name."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from matchwise.data.options import ReadOptions
from matchwise.errors import MatchwiseError
from matchwise.files.decoding import TextFile, open_text
from matchwise.files.delimited import read_delimited
from matchwise.files.json_tables import is_json, read_json
from matchwise.files.parquet import read_parquet
from matchwise.files.rows import Table
from matchwise.files.sources import is_zip, leading_bytes, open_source, source_name
from matchwise.files.workbooks import read_workbook

_SAVE_AS = "Save the table as CSV, TSV, JSON, Parquet or xlsx"
_UNREAD_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as xlsx or CSV, without a password",
    rb"%PDF-": f"a PDF document. {_SAVE_AS}",
    rb"SQLite format 3\0": f"an SQLite database. {_SAVE_AS}",
    rb"ARROW1|\xff\xff\xff\xff": f"an Arrow file. {_SAVE_AS}",
    rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)\b)": f"an HTML or XML document. {_SAVE_AS}",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
    rb"\x1f\x8b|Rar!\x1a|7z\xbc\xaf|\x28\xb5\x2f\xfd|(?s:.{257})ustar[\0 ][0 ]": (
        "a tar, rar, 7z, zstd or nested archive. Unpack it and pass the file inside"
    ),
}


@contextmanager
def open_table(
    path: str | Path,
    options: ReadOptions,
    read_plain: Callable[[TextFile, ReadOptions], Table] = read_delimited,
) -> Iterator[Table]:
    """Open a file, or standard input for `-`. Rows are read as they are asked for, until the block ends.

    `read_plain` reads a text file that is not JSON.
    """
    name = source_name(path)
    with open_source(path) as stream:
        head = leading_bytes(stream, 512)
        for signature, problem in _UNREAD_FORMATS.items():
            if re.match(signature, head):
                raise MatchwiseError(f"{name}: this is {problem}.")
        if head.startswith(b"PAR1\x15"):
            yield read_parquet(stream, name)
        elif is_zip(stream):
            yield read_workbook(stream, name, options)
        else:
            file = open_text(stream, name)
            yield read_json(file, options) if is_json(file) else read_plain(file, options)
