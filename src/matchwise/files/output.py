"""Write results as CSV, TSV, JSON Lines or xlsx: whole or not at all, and safe to open in Excel."""

import codecs
import csv
import datetime
import json
import math
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from matchwise.errors import MatchwiseError
from matchwise.files.cells import guard
from matchwise.files.disk import STANDARD_OUTPUT, writing_to
from matchwise.files.terminal import inert
from matchwise.files.workbooks import import_openpyxl, write_workbook

_EXTENSIONS = (".csv", ".tsv", ".jsonl", ".xlsx")

_Rows = Iterable[Sequence[object]]


def check_output_path(path: str | Path | None) -> None:
    """Refuse a path that `write_table` could not write, before any work is spent on its rows."""
    if path is None:
        return
    check_writable(path)
    if _extension(path) not in _EXTENSIONS:
        raise MatchwiseError(f"{path}: the extension names the format, so use one of {', '.join(_EXTENSIONS)}.")
    if _extension(path) == ".xlsx":
        import_openpyxl(str(path))


def check_writable(path: str | Path) -> None:
    target = _target(path)
    with _reporting_failure(path):
        if target.is_dir():
            raise MatchwiseError(f"{path}: this is a folder. Name a file in it, such as results.csv.")
        if not target.parent.is_dir():
            raise MatchwiseError(f"{path}: the folder {target.parent} does not exist. Make it first.")
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise MatchwiseError(f"{path}: this is read-only, or not a plain file. Choose another path.")
        tempfile.TemporaryFile(dir=target.parent).close()


def write_table(path: str | Path | None, columns: Sequence[str], rows: _Rows) -> None:
    """Write the format that the extension names or, with no path, plain TSV to standard output."""
    if path is None:
        _write_standard_output(chain([columns], rows))
        return
    check_output_path(path)
    extension = _extension(path)
    with _atomic(path) as stream:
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


def write_text(path: str | Path, text: str) -> None:
    """Write a file of any other kind, whole or not at all."""
    with _atomic(path) as stream:
        stream.write(text.encode(errors="replace"))


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MatchwiseError(f"{folder} exists and is not an empty folder. Choose another, or remove it.")


@contextmanager
def draft_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which gets its name only once all is well. What is put beside it is removed."""
    target = Path(os.path.realpath(folder))
    try:
        check_new_folder(folder)
        # Beside the target, so that the last step is a rename. Missing parents are made only once all is well.
        existing = next(parent for parent in target.parents if parent.exists())
        with writing_to(folder), tempfile.TemporaryDirectory(prefix=".matchwise-", dir=existing) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            # Again, to see the disk while the draft still fills it.
            with writing_to(folder):
                yield draft
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.exists():
                # Windows renames onto no folder, not even an empty one.
                target.rmdir()
            draft.replace(target)
    except OSError as error:
        raise MatchwiseError(f"Cannot write {folder}: {error.strerror or error}. Choose another place.") from error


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


def _target(path: str | Path) -> Path:
    # Replacing a symbolic link would leave the file that it points to as it was.
    return Path(os.path.realpath(Path(path).expanduser()))


def _extension(path: str | Path) -> str:
    return Path(path).suffix.lower()


@contextmanager
def _reporting_failure(path: str | Path) -> Iterator[None]:
    try:
        with writing_to(path):
            yield
    except OSError as error:
        raise MatchwiseError(
            f"{path}: cannot be written ({error.strerror or error}). Close it if it is open, or choose another place."
        ) from error


@contextmanager
def _atomic(path: str | Path) -> Iterator[IO[bytes]]:
    target = _target(path)
    partial = target.with_name(f".matchwise-{uuid.uuid4().hex}.partial")
    try:
        with _reporting_failure(path):
            with partial.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, partial)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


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
