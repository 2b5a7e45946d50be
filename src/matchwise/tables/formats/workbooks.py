"""Read and write xlsx workbooks, through openpyxl."""

import datetime
import io
import math
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from typing import IO, Any

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.tables.cells import Link, SheetError, SheetNumber, as_string
from matchwise.tables.formats.sources import refuse_oversize
from matchwise.tables.messages import shown
from matchwise.tables.table import Row, Table

_MOST_ROWS = 1_048_576
_LONGEST_CELL = 32_767
# Excel keeps 15 digits of a number, which would change a long id.
_LARGEST_EXACT_INTEGER = 10**15 - 1
# XML cannot hold these, so the format spells them _xHHHH_, and likewise an underscore that starts such a spelling.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f]|005[Ff]|[Ff]{3}[EeFf])_")
_LINK_OR_MERGE = re.compile(b"hyperlink |HYPERLINK|mergeCell ")
_LINK_FORMULA = re.compile(r'HYPERLINK\("([^"#][^"]*)"\s*,')
# How Excel shows these dates and times depends on the computer's region, so they are read in a form that is clear
# everywhere. openpyxl's copy of format 44, for accounting, lacks its semicolons.
_BUILT_IN_FORMATS = {
    **dict.fromkeys([14, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58], "yyyy-mm-dd"),
    **dict.fromkeys([32, 33, 34, 35, 55, 56], "h:mm"),
    22: "yyyy-mm-dd h:mm",
    44: '"$"#,##0.00;("$"#,##0.00)',
}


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
        links, merges = _links_and_merges(sheet)
        merged: dict[int, tuple[int, object]] = {}
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > _MOST_ROWS:
                raise ValueError(f"it has more than the {_MOST_ROWS:,} rows of a sheet")
            cells = [_value(cell, links) for cell in row]
            merged = {position: (last, cell) for position, (last, cell) in merged.items() if last >= number}
            # A merged cell stands beside each row that it spans, but makes no row of its own.
            for position, (_, cell) in merged.items() if any(map(as_string, cells)) else ():
                cells += [None] * (position + 1 - len(cells))
                cells[position] = cell
            merged |= {position: (last, cells[position]) for position, last in merges[number] if position < len(cells)}
            while cells and not as_string(cells[-1]):
                cells.pop()
            if cells:
                yield number, cells
    except Exception as error:
        raise _damaged(name, error) from error


def _links_and_merges(sheet: Any) -> tuple[dict[str, str], dict[int, list[tuple[int, int]]]]:
    """The address of each linked cell, and for each row the position and last row of the merged cells that it starts.

    openpyxl gives these only when it holds the whole sheet in memory, since the file lists them after the rows.
    """
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.utils import range_boundaries
    from openpyxl.xml.constants import REL_NS
    from openpyxl.xml.functions import iterparse

    archive, path = sheet.parent._archive, sheet._worksheet_path
    links, merges = dict[str, str](), defaultdict[int, list[tuple[int, int]]](list)
    with archive.open(path) as source:
        # Most sheets have neither, and looking for the words is far quicker than parsing.
        chunks = pairwise(chain([b""], iter(partial(source.read, 1 << 20), b"")))
        if not any(_LINK_OR_MERGE.search(before[-16:] + chunk) for before, chunk in chunks):
            return links, merges
        relations = get_dependents(archive, get_rels_path(path)) if get_rels_path(path) in archive.namelist() else []
        addresses = {relation.id: relation.target for relation in relations}
        source.seek(0)
        for _, element in iterparse(source):
            tag, place = element.tag.rpartition("}")[2], element.get("ref", "")
            if tag == "c" and (formula := _LINK_FORMULA.match(element.findtext("{*}f") or "")):
                links[element.get("r")] = formula[1]
            elif tag == "hyperlink" and (address := addresses.get(element.get(f"{{{REL_NS}}}id"))):
                links[place.partition(":")[0]] = "#".join(filter(None, [address, element.get("location")]))
            elif tag == "mergeCell":
                column, first, _, last = range_boundaries(place)
                merges[first].append((column - 1, last))
            elif tag == "row":
                element.clear()
    return links, merges


def _value(cell: Any, links: dict[str, str]) -> object:
    value = cell.value
    if value is None:
        return None
    if not isinstance(value, str):
        number_format = _BUILT_IN_FORMATS.get(cell.style_array.numFmtId, cell.number_format)
        return value if type(value) is int and number_format == "General" else SheetNumber(value, number_format)
    if cell.data_type == "e":
        return SheetError(value)
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if links and cell.coordinate in links and text.strip():
        text = Link(text)
        text.address = links[cell.coordinate]
    return text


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
