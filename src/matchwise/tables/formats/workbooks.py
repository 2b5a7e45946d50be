"""Read and write xlsx workbooks, through openpyxl."""

import datetime
import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.tables.formats.cells import SheetError, as_string
from matchwise.tables.formats.messages import shown
from matchwise.tables.formats.rows import Row, Table
from matchwise.tables.formats.sources import refuse_oversize

_MOST_ROWS = 1_048_576
_LONGEST_CELL = 32_767
# Excel keeps 15 digits of a number, which would change a long id.
_LARGEST_EXACT_INTEGER = 10**15 - 1
# XML cannot hold these, so the format spells them _xHHHH_, and likewise an underscore that starts such a spelling.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f]|005[Ff]|[Ff]{3}[EeFf])_")


def import_openpyxl(name: str) -> Any:
    return import_extra("openpyxl", "excel", f"{name}: an xlsx file")


def read_sheets(stream: IO[bytes], name: str) -> dict[str, Table]:
    """By title, the visible sheets that hold anything. They have no columns yet, and their rows differ in width."""
    openpyxl = import_openpyxl(name)
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        refuse_oversize(name, unpacked, "Save the sheet as CSV")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about styles and extensions, which hold no cells
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    except MatchwiseError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise _damaged(name, error) from error
    sheets = {
        sheet.title: Table(name, "xlsx", [], _sheet_rows(sheet, name), notes=[f"sheet {shown(sheet.title)}"])
        for sheet in workbook.worksheets
        if sheet.sheet_state == "visible" and any(_sheet_rows(sheet, name))
    }
    if not sheets:
        raise MatchwiseError(f"{name}: every visible sheet is empty. Export it again.")
    return sheets


def _sheet_rows(sheet: Any, name: str) -> Iterator[Row]:
    # Some writers declare a wrong size, and openpyxl would stop there.
    sheet.reset_dimensions()
    try:
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > _MOST_ROWS:
                raise ValueError(f"it has more than the {_MOST_ROWS:,} rows of a sheet")
            cells = list(map(_value, row))
            while cells and not as_string(cells[-1]):
                cells.pop()
            if cells:
                yield number, cells
    except Exception as error:
        raise _damaged(name, error) from error


def _value(cell: Any) -> object:
    if not isinstance(cell.value, str):
        return cell.value
    if cell.data_type == "e":
        return SheetError(cell.value)
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), cell.value)


def _damaged(name: str, error: Exception) -> MatchwiseError:
    return MatchwiseError(f"{name}: this is not a sound xlsx workbook ({error}). Save it again as xlsx or CSV.")


def write_workbook(stream: IO[bytes], name: str, rows: Iterable[Sequence[object]]) -> None:
    """Write rows of plain values to one sheet. Every string is stored as text, so none is run as a formula."""
    openpyxl = import_openpyxl(name)
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("results")
    sheet.freeze_panes = "A2"

    def cell(value: object, number: int) -> object:
        if _is_native(value):
            return value
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
        if len(text) > _LONGEST_CELL:
            raise MatchwiseError(
                f"{name}, row {number}: a text is longer than the {_LONGEST_CELL:,} characters of an Excel cell. "
                "Write .csv or .jsonl instead."
            )
        written = openpyxl.cell.WriteOnlyCell(sheet, text)
        written.data_type = "s"
        # Without the prefix, Excel turns the text into a formula once someone edits the cell.
        if text.startswith(("=", "+", "-", "@")):
            written.quotePrefix = True
        return written

    try:
        for number, row in enumerate(rows, 1):
            if number > _MOST_ROWS:
                raise MatchwiseError(f"{name}: a sheet holds {_MOST_ROWS:,} rows at most. Write .csv or .jsonl.")
            sheet.append([cell(value, number) for value in row])
    except BaseException:
        # After a write has failed, closing fails too, with an error that hides the cause.
        with suppress(Exception):
            sheet.close()
        raise
    # openpyxl would leave its archive open on a stream that failed, to fail again when it is collected.
    workbook.save(packed := io.BytesIO())
    stream.write(packed.getbuffer())


def _is_native(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) <= _LARGEST_EXACT_INTEGER
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, datetime.date | datetime.time):
        return getattr(value, "tzinfo", None) is None
    return value is None
