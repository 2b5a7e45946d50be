"""Read JSON Lines and JSON documents. Rows are objects, or arrays of cells.

`json` parses every value. A streaming parser such as ijson gives no row's line, and cannot go on past a bad one.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.tables.formats.sources import TextFile
from matchwise.tables.messages import quoted_list, shown
from matchwise.tables.table import MAX_COLUMNS, Fault, Row, Table, unique_names

MAX_JSON_DEPTH = 64

_HEAD_CHARACTERS = 1 << 16
_START = r"""\s*(\{\s*(["'}]|$)|\[\s*([\[{"]|\](\s*$|[ \t]*[\r\n]\s*\[)|-?[\d.]+\s*,\s*[\d"]|$))"""
_COMMENT = r"\s*(```|//|# |/\*)"
# JSON below a comment must be refused as JSON, not split at its commas. `["urgent"] how do I pay` is a text.
_JSON = re.compile(rf"""(({_COMMENT}[^\r\n]*+[\r\n])++(?=\s*[^\r\n]*[][{{}},"][ \t]*([\r\n]|$)))?{_START}""")
_OBJECT_LINE = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}[\s,]*')
_LIST_OF_ROWS = re.compile(r"\[\s*[\[{]")
_NEXT_VALUE = re.compile(r"[^\s,:]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_DEEP = Fault(f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels", "Flatten it")

_Item = tuple[int, Any]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Fault(f"the key {shown(repeated)} occurs twice in one object", "Keep one")
    return record


# Tabs typed straight into a string are against the standard, but leave no doubt about the text.
_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
_QUICK_DECODER = json.JSONDecoder(strict=False)


def is_json(file: TextFile) -> bool:
    head = file.read(_HEAD_CHARACTERS)
    return bool(_JSON.match(head)) or any(map(_OBJECT_LINE.fullmatch, _filled_lines(head)[:3]))


def read_json(file: TextFile, is_column_name: Callable[[str], bool]) -> Table:
    """Objects give a table with their keys for columns. Arrays give one with no columns yet."""
    if _has_a_row_a_line(file):
        format, keys, items = "jsonl", _keys(file.name, _line_items(file, _QUICK_DECODER)), _line_items(file, _DECODER)
    else:
        rows = list(_document_items(file, is_column_name))
        format, keys, items = "json", _keys(file.name, rows), iter(rows)
    return Table(file.name, format, keys, map(partial(_row, keys), items), file.encoding)


def _has_a_row_a_line(file: TextFile) -> bool:
    head = file.read(_HEAD_CHARACTERS)
    lines = [line for line in _filled_lines(head) if not re.match(_COMMENT, line)]
    if len(lines) == 1 and len(head) == _HEAD_CHARACTERS and not _LIST_OF_ROWS.match(lines[0]):
        # The first line may be too long to parse. Within a document, a comma would follow its last bracket.
        pieces = (piece for piece in file.pieces(_HEAD_CHARACTERS) if piece.strip() and not re.match(_COMMENT, piece))
        breaks = (end.rstrip()[-1] + start.lstrip()[0] for end, start in pairwise(pieces) if end[-1] in "\r\n")
        return next(breaks, "") in ("}{", "][")
    if len(lines) < 2 or lines[0].endswith(("[", "{")) or lines[-1] in ("]", "}", "]}"):
        return False
    return any(_is_container(_parse(line)) for line in lines[:3]) or _parse(lines[0]) is _TOO_DEEP


def _filled_lines(text: str) -> list[str]:
    return [line.strip() for line in re.split(r"[\r\n]+", text) if line.strip()]


def _keys(name: str, items: Iterable[_Item]) -> list[str]:
    """A key may first appear on the last row, and an output file needs every column before its first row."""
    keys: dict[str, Any] = {}
    for line, item in items:
        if not keys and isinstance(item, list | str):
            break
        keys |= item if isinstance(item, dict) else {}
        if len(keys) > MAX_COLUMNS:
            raise MatchwiseError(
                f"{name}, line {line}: the objects have more keys than the limit of {MAX_COLUMNS:,}. "
                "Give each pair an object of its own, all with the same keys."
            )
    return list(keys)


def _row(keys: list[str], numbered: _Item) -> Row:
    line, item = numbered
    if isinstance(item, dict) and (keys or not item):
        return line, list(map(item.get, keys))
    if isinstance(item, Fault) or (not keys and isinstance(item, list | str)):
        return line, [item] if isinstance(item, str) else item
    return line, Fault(f"{shown(json.dumps(item, ensure_ascii=False))} is not a row like the others", "Delete it")


def _line_items(file: TextFile, decoder: json.JSONDecoder) -> Iterator[_Item]:
    for number, line in enumerate(file.lines(), 1):
        if line and not line.isspace():
            # Files joined end to end carry their byte-order marks with them.
            yield number, _parse(line.removeprefix("\ufeff"), decoder)


def _parse(line: str, decoder: json.JSONDecoder = _DECODER) -> Any:
    try:
        return _checked(decoder.decode(line), line)
    except (ValueError, RecursionError) as error:
        return _fault(error)


def _fault(error: ValueError | RecursionError) -> Fault:
    if isinstance(error, Fault | RecursionError):
        return error if isinstance(error, Fault) else _TOO_DEEP
    if not isinstance(error, json.JSONDecodeError):
        return Fault("this is not valid JSON (a number is too long)", "Correct it")
    if re.match(_COMMENT, error.doc[error.pos :]):
        return Fault("this is not valid JSON", "Delete the comment or code fence around the data")
    return Fault(f"this is not valid JSON ({error.msg}, column {error.colno})", "Correct it")


def _checked(value: Any, source: str) -> Any:
    """The value, or the fault in it. Looking at its source first spares nearly every row the walk."""
    if source.count("[") + source.count("{") > MAX_JSON_DEPTH:
        level = [value]
        for _ in range(MAX_JSON_DEPTH):
            children = (item.values() if isinstance(item, dict) else item for item in level if _is_container(item))
            level = [child for group in children for child in group]
        if any(map(_is_container, level)):
            return _TOO_DEEP
    if _ESCAPED_SURROGATE.search(source) and re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False)):
        return Fault("a \\u escape gives half a character, as when an emoji is cut in two", "Delete the escape")
    return value


def _is_container(value: Any) -> bool:
    return isinstance(value, dict | list)


def _document_items(file: TextFile, is_column_name: Callable[[str], bool]) -> Iterator[_Item]:
    """The rows of a document, or of several that are joined end to end."""
    text = file.read().replace("\r\n", "\n").replace("\r", "\n").rstrip()
    try:
        # People who edit a list leave a comma after its last row.
        documents = list(_split(re.sub(r",(?=\s*\]\Z)", "", text), 1))
        for line, source, value in documents:
            if isinstance(value, list):
                yield from _members(source, line)
            elif isinstance(value, dict) and len(documents) == 1:
                yield from _sole_object(value, source, line, is_column_name)
            else:
                yield line, _parse(source)
    except (ValueError, RecursionError) as error:
        fault = _fault(error)
        raise MatchwiseError(f"{file.name}, line {getattr(error, 'lineno', 1)}: {fault.cause}. {fault.fix}.") from None


def _split(text: str, line: int) -> Iterator[tuple[int, str, Any]]:
    """Values that follow one another, each with its line and its source. No JSON parser tells where they start."""
    start = end = 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        value, end = _QUICK_DECODER.raw_decode(text, start)
        yield line, text[start:end], value


def _members(array: str, line: int) -> Iterator[_Item]:
    return ((line, _parse(source)) for line, source, _ in _split(array[1:-1], line))


def _sole_object(value: dict[str, Any], source: str, line: int, is_name: Callable[[str], bool]) -> Iterator[_Item]:
    """The rows of `{"data": [...]}`, of an object of columns or rows, or of a file that is one row."""
    parts = list(value.values())
    is_row = sum(isinstance(item, str) and is_name(key) for key, item in value.items()) >= 2
    lists = [key for key, item in value.items() if isinstance(item, list) and item and _is_container(item[0])]
    if lists and not is_row:
        members = list(_split(source[1:-1], line))
        _without_repeats([(key, None) for _, _, key in members[::2]])
        if len(lists) > 1:
            raise Fault(f"the object holds several lists of rows ({quoted_list(lists)})", "Save each as its own file")
        line, array, _ = members[2 * list(value).index(lists[0]) + 1]
        keys = unique_names(list(map(str, value["columns"]))) if isinstance(value.get("columns"), list) else []
        for number, row in _members(array, line):
            is_named = keys and isinstance(row, list) and len(row) == len(keys)
            yield number, dict(zip(keys, row, strict=True)) if is_named else row
    elif isinstance(checked := _parse(source), Fault) or len(parts) < 2 or not all(map(_is_container, parts)):
        # `{"data": []}` has no rows, and is not a row itself.
        yield from [] if parts == [[]] else [(line, checked)]
    elif _is_keyed_by_row(value, is_name):
        yield from ((line, {"index": key, **row}) for key, row in value.items())
    else:
        columns = [part if isinstance(part, dict) else dict(enumerate(part)) for part in parts]
        if any(column.keys() != columns[0].keys() for column in columns):
            raise Fault("the object's columns differ in length", "Give each column every row")
        for index in columns[0]:
            yield line, {key: column[index] for key, column in zip(value, columns, strict=True)}


def _is_keyed_by_row(value: dict[str, Any], is_name: Callable[[str], bool]) -> bool:
    """Tell `{"7": {"text_a": ...}}` from `{"text_a": {"7": ...}}`: columns have names, and rows have numbers."""
    inner = next(iter(value.values()))
    if not all(isinstance(item, dict) for item in value.values()) or all(map(str.isdigit, inner)):
        return False
    return all(map(str.isdigit, value)) or sum(map(is_name, inner)) >= 2
