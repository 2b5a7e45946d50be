"""Write results as CSV, TSV, JSON Lines or xlsx: whole or not at all, and safe to open in Excel."""

import codecs
import csv
import datetime
import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.storage.atomic import atomic_file, check_writable
from matchwise.storage.disk import STANDARD_OUTPUT, writing_to
from matchwise.tables.cells import SheetNumber, guard
from matchwise.tables.formats.sources import STANDARD_INPUT
from matchwise.tables.formats.workbooks import import_openpyxl, write_workbook
from matchwise.text.cleaning import inert

_EXTENSIONS = (".csv", ".tsv", ".jsonl", ".xlsx")

_Rows = Iterable[Sequence[object]]


def refuse_to_overwrite(output: str | Path | None, *inputs: str | Path | None) -> None:
    """Refuse an output that is one of the command's inputs, under any name or link."""
    for path in inputs:
        # A file that is not there cannot be lost, and its reader will say that it is missing.
        with suppress(OSError, ValueError):
            if output and path and os.path.samestat(_stat(path), Path(output).expanduser().stat()):
                raise MatchwiseError(f"{output}: this file is also an input, and would be lost. Write to another path.")


def _stat(path: str | Path) -> os.stat_result:
    return os.fstat(0) if str(path) == STANDARD_INPUT else Path(path).expanduser().stat()


def check_output_path(path: str | Path | None, *inputs: str | Path | None) -> None:
    """Refuse a path that `write_table` could not write, or that is one of `inputs`, before any work is done."""
    if path is None:
        return
    refuse_to_overwrite(path, *inputs)
    check_writable(path)
    if _extension(path) not in _EXTENSIONS:
        raise MatchwiseError(f"{path}: the extension names the format, so use one of {', '.join(_EXTENSIONS)}.")
    if _extension(path) == ".xlsx":
        import_openpyxl(str(path))


def write_table(path: str | Path | None, columns: Sequence[str], rows: _Rows) -> None:
    """Write the format that the extension names or, with no path, plain TSV to standard output."""
    if path is None:
        _write_standard_output(chain([columns], rows))
        return
    check_output_path(path)
    extension = _extension(path)
    with atomic_file(path) as stream:
        if extension == ".xlsx":
            write_workbook(stream, str(path), ([_flat(cell) for cell in row] for row in chain([columns], rows)))
        elif extension == ".jsonl":
            for row in rows:
                record = dict(zip(columns, map(_plain, row), strict=True))
                stream.write(f"{_as_json(record)}\n".encode())
        else:
            # Without the byte-order mark, Excel takes UTF-8 for the local code page and garbles Chinese.
            stream.write(codecs.BOM_UTF8)
            writer = csv.writer(codecs.getwriter("utf-8")(stream), delimiter="," if extension == ".csv" else "\t")
            writer.writerows([_guarded(cell) for cell in row] for row in chain([columns], rows))


def output_columns(input_columns: Sequence[str], result_columns: Iterable[str]) -> list[str]:
    """The input's columns and then the results'. An input name that collides gains the prefix `input_`."""
    results = list(result_columns)
    taken = {*input_columns, *results}
    renamed = []
    for name in input_columns:
        if name in results:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        renamed.append(name)
    return [*renamed, *results]


def _extension(path: str | Path) -> str:
    return Path(path).suffix.lower()


class _LineFeeds:
    """Ends rows with LF. Asking `csv` for that would stop it from quoting a text with a lone CR in it."""

    def __init__(self) -> None:
        # A pipe or a file gets the texts as they are.
        self._as_shown = inert if sys.stdout.isatty() else str

    def write(self, row: str) -> None:
        line = self._as_shown(row.removesuffix("\r\n")) + "\n"
        # Bytes, because the locale's encoding may have no Chinese. A notebook's output has no buffer.
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(line.encode())
        else:
            sys.stdout.write(line)


def _write_standard_output(rows: _Rows) -> None:
    with writing_to(STANDARD_OUTPUT):
        sys.stdout.flush()
        csv.writer(_LineFeeds(), delimiter="\t").writerows([_flat(cell) for cell in row] for row in rows)
        sys.stdout.flush()


def _plain(cell: Any) -> Any:
    """A cell in Python's own types. NaN, which JSON and Excel lack, is a missing value."""
    if type(cell) is str:
        return cell
    if isinstance(cell, SheetNumber):
        return _plain(cell.value)
    if hasattr(cell, "tolist"):
        # By way of its digits, so that a float32 of 0.1 is not written as 0.10000000149011612.
        is_numpy_float = getattr(cell.dtype, "kind", None) == "f" and cell.ndim == 0
        cell = float(str(cell)) if is_numpy_float else cell.tolist()
    if isinstance(cell, float) and not math.isfinite(cell):
        return None if math.isnan(cell) else str(cell)
    if isinstance(cell, dict):
        return {key: _plain(value) for key, value in cell.items()}
    return [_plain(item) for item in cell] if isinstance(cell, list | tuple) else cell


def _flat(cell: object) -> object:
    cell = _plain(cell)
    return _as_json(cell) if isinstance(cell, list | dict) else cell


def _guarded(cell: object) -> object:
    cell = _flat(cell)
    return guard(cell) if isinstance(cell, str) else cell


def _as_json(value: object) -> str:
    def as_string(item: object) -> str:
        return item.isoformat() if isinstance(item, datetime.date | datetime.time) else str(item)

    return json.dumps(value, ensure_ascii=False, default=as_string)
