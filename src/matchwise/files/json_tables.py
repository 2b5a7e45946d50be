"""Read JSON Lines and JSON documents. Rows are objects, or arrays of cells."""

import json
import re
from collections.abc import Iterator
from typing import Any

from matchwise.data.headers import grid_table, unique_names
from matchwise.data.names import is_known_name
from matchwise.data.options import ReadOptions
from matchwise.errors import MatchwiseError
from matchwise.files.decoding import TextFile
from matchwise.files.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from matchwise.files.messages import quoted_list, shown
from matchwise.files.rows import Fault, Row, Table

_HEAD_CHARACTERS = 1 << 16
_START = re.compile(r"""\s*(\{\s*(["'}]|$)|\[\s*([\[{"]|\](\s*$|[ \t]*[\r\n]\s*\[)|-?[\d.]+\s*,\s*[\d"]|$))""")
_OBJECT_LINE = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}[\s,]*')
_FENCE_OR_COMMENTS = re.compile(r"(\s*(```|//|# |/\*)[^\r\n]*+[\r\n])++")
_SPACE = re.compile(r"\s*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_DEEP = Fault(f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels", "Flatten it")

_Item = tuple[int, Any]


class _RepeatedKeyError(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise _RepeatedKeyError(next(key for key, kept in zip(keys, [*record, None], strict=False) if key != kept))
    return record


# Tabs typed straight into a string are against the standard, but leave no doubt about the text.
_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)
_QUICK_DECODER = json.JSONDecoder(strict=False)


def is_json(file: TextFile) -> bool:
    head = file.read(_HEAD_CHARACTERS)
    lines = [line for line in head.splitlines()[:10] if line.strip()]
    # JSON below a stray first line must be refused as JSON, not split at its commas.
    return bool(_START.match(head) or _stray_line(head)) or any(map(_OBJECT_LINE.fullmatch, lines[:3]))


def _stray_line(head: str) -> int | None:
    """The line of a code fence or a comment that stands above JSON."""
    stray = _FENCE_OR_COMMENTS.match(head)
    if stray is None or not head[stray.end() :].strip() or not _START.match(head, stray.end()):
        return None
    if not head[stray.end() :].strip().splitlines()[0].rstrip().endswith(tuple('[]{},"')):
        return None  # A text such as `["urgent"] how do I pay`.
    return next(number for number, line in enumerate(head.splitlines(), 1) if line.strip())


def read_json(file: TextFile, options: ReadOptions) -> Table:
    has_a_row_a_line = _has_a_row_a_line(file)
    line = _stray_line(file.read(_HEAD_CHARACTERS))
    # In JSON Lines, it is a bad row like any other.
    if line and not (has_a_row_a_line and options.skip_bad_rows):
        raise MatchwiseError(
            f"{file.name}, line {line}: this is not valid JSON. Delete the comment or code fence around the data."
        )
    if has_a_row_a_line:
        table = _table(file.name, "jsonl", _lines_with_new_keys(file), _line_items(file), options)
    else:
        text = file.read().replace("\r\n", "\n").replace("\r", "\n")
        survey, items = _Document(file.name, text).items(), _Document(file.name, text).items()
        table = _table(file.name, "json", survey, items, options)
    table.encoding = file.encoding
    return table


def _has_a_row_a_line(file: TextFile) -> bool:
    lines = [line for line in re.split(r"[\r\n]+", file.read(_HEAD_CHARACTERS).strip()) if line.strip()]
    if len(lines) < 2 or lines[0].rstrip().endswith(("[", "{")) or lines[-1].strip() in ("]", "}", "]}"):
        return False
    return any(_is_container(_parse_line(line)) for line in lines[:3]) or _parse_line(lines[0]) is _TOO_DEEP


def _line_items(file: TextFile) -> Iterator[_Item]:
    for number, line in enumerate(file.lines(), 1):
        if line and not line.isspace():
            # Files joined end to end carry their byte-order marks with them.
            yield number, _parse_line(line.removeprefix("\ufeff"))


def _lines_with_new_keys(file: TextFile) -> Iterator[_Item]:
    """The rows that could add a column. The rest need only a quick parse, as they are checked when they are read."""
    seen: set[str] = set()
    for number, line in enumerate(file.lines(), 1):
        try:
            value = _QUICK_DECODER.raw_decode(line)[0]
        except (ValueError, RecursionError):
            value = None
        if not (isinstance(value, dict) and seen.issuperset(value)):
            item = _parse_line(line.removeprefix("\ufeff"))
            seen.update(item if isinstance(item, dict) else ())
            yield number, item


def _parse_line(line: str) -> Any:
    try:
        return _checked(_DECODER.decode(line), line)
    except (ValueError, RecursionError) as error:
        return _fault(error)


def _fault(error: ValueError | RecursionError) -> Fault:
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    if isinstance(error, _RepeatedKeyError):
        return Fault(f"the key {shown(error)} occurs twice in one object", "Keep one")
    detail = f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else "a number is too long"
    return Fault(f"this is not valid JSON ({detail})", "Correct it")


def _checked(value: Any, source: str) -> Any:
    """The value, or the fault in it. Looking at its source first spares nearly every row the walk."""
    if source.count("[") + source.count("{") > MAX_JSON_DEPTH:
        level = [value]
        for _ in range(MAX_JSON_DEPTH):
            children = (item.values() if isinstance(item, dict) else item for item in level)
            level = [child for group in children for child in group if _is_container(child)]
        if level:
            return _TOO_DEEP
    if "\\" in source and _ESCAPED_SURROGATE.search(source):
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            return Fault("a \\u escape gives half a character, as when an emoji is cut in two", "Delete the escape")
    return value


class _Document:
    """Walks the top of a JSON document by hand, because `json` does not say on which line a row starts."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text
        self._position = self._counted_to = 0
        self._line = 1

    def items(self) -> Iterator[_Item]:
        self._next_character()
        first = self._position
        while opening := self._next_character():
            start, line = self._position, self._current_line()
            if opening == "[":
                yield from self._array()
                continue
            value = self._value()
            if isinstance(value, dict) and start == first and not self._next_character():
                yield from self._sole_object(value, start, line)
            else:
                yield line, _checked(value, self._text[start : self._position])

    def _array(self) -> Iterator[_Item]:
        self._position += 1
        while self._next_character() != "]":
            start, line = self._position, self._current_line()
            yield line, _checked(self._value(), self._text[start : self._position])
            following = self._next_character()
            if following not in (",", "]"):
                raise self._error(Fault("this is not valid JSON (a ',' or the closing ']' is missing)", "Correct it"))
            self._position += following == ","
        self._position += 1

    def _sole_object(self, value: dict[str, Any], start: int, line: int) -> Iterator[_Item]:
        """The rows of `{"data": [...]}`, of an object of columns or rows, or of a file that is one row."""
        is_row = sum(isinstance(item, str) and is_known_name(key) for key, item in value.items()) >= 2
        lists = [] if is_row else [key for key, item in value.items() if _is_list_of_rows(item)]
        if len(lists) > 1:
            cause = f"the object holds several lists of rows ({quoted_list(lists)})"
            raise self._error(Fault(cause, "Save each as a file of its own"), line)
        if lists:
            self._position = start
            yield from self._rows_under(lists[0], value.get("columns"))
            return
        if list(value.values()) == [[]]:
            return  # `{"data": []}` has no rows, and is not a row itself.
        checked = _checked(value, self._text)
        if isinstance(checked, Fault) or len(value) < 2 or not all(map(_is_container, value.values())):
            yield line, checked
            return
        if _is_keyed_by_row(value):
            yield from ((line, {"index": key, **row}) for key, row in value.items())
            return
        columns = [column if isinstance(column, dict) else dict(enumerate(column)) for column in value.values()]
        if any(column.keys() != columns[0].keys() for column in columns):
            raise self._error(Fault("the object's columns differ in length", "Give each column every row"), line)
        for index in columns[0]:
            yield line, {key: column[index] for key, column in zip(value, columns, strict=True)}

    def _rows_under(self, wanted: str, names: Any) -> Iterator[_Item]:
        # The object has been parsed once, so its punctuation need only be stepped over.
        while True:
            self._position += 1
            key = self._value()
            self._next_character()
            self._position += 1
            if key == wanted:
                break
            self._value()
            self._next_character()
        self._next_character()
        keys = unique_names([str(name) for name in names]) if isinstance(names, list) else None
        for line, row in self._array():
            if keys is not None and isinstance(row, list) and len(row) == len(keys):
                row = dict(zip(keys, row, strict=True))
            yield line, row
        self._position = len(self._text)

    def _next_character(self) -> str:
        space = _SPACE.match(self._text, self._position)
        self._position = space.end() if space else self._position
        return self._text[self._position : self._position + 1]

    def _value(self) -> Any:
        self._next_character()
        try:
            value, self._position = _DECODER.raw_decode(self._text, self._position)
        except (ValueError, RecursionError) as error:
            raise self._error(_fault(error), getattr(error, "lineno", None)) from None
        return value

    def _current_line(self) -> int:
        self._line += self._text.count("\n", self._counted_to, self._position)
        self._counted_to = self._position
        return self._line

    def _error(self, fault: Fault, line: int | None = None) -> MatchwiseError:
        return MatchwiseError(f"{self._name}, line {line or self._current_line()}: {fault.cause}. {fault.fix}.")


def _is_keyed_by_row(value: dict[str, Any]) -> bool:
    """Tell `{"7": {"text_a": ...}}` from `{"text_a": {"7": ...}}`: columns have names, and rows have numbers."""
    if not all(isinstance(item, dict) for item in value.values()):
        return False
    inner = list(next(iter(value.values())))
    return not all(map(str.isdigit, inner)) and (all(map(str.isdigit, value)) or sum(map(is_known_name, inner)) >= 2)


def _is_list_of_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and _is_container(value[0])


def _is_container(value: Any) -> bool:
    return isinstance(value, dict | list)


def _table(name: str, format: str, survey: Iterator[_Item], items: Iterator[_Item], options: ReadOptions) -> Table:
    # A key may first appear on the last row, and an output file needs every column before its first row.
    keys: dict[str, Any] = {}
    for line, item in survey:
        if isinstance(item, dict):
            keys |= item
            if len(keys) > MAX_COLUMNS:
                raise MatchwiseError(
                    f"{name}, line {line}: the objects have more keys than the limit of {MAX_COLUMNS:,}. "
                    "Give each pair an object of its own, all with the same keys."
                )
        elif not keys and isinstance(item, list | str):
            break
    if keys:
        return Table(name, format, list(keys), _object_rows(items, list(keys)))
    return grid_table(name, format, _array_rows(items), options)


def _object_rows(items: Iterator[_Item], keys: list[str]) -> Iterator[Row]:
    for line, item in items:
        yield line, list(map(item.get, keys)) if isinstance(item, dict) else _not_a_row(item)


def _array_rows(items: Iterator[_Item]) -> Iterator[Row]:
    for line, item in items:
        if item == {}:  # Objects come here when none has a key.
            yield line, []
        else:
            yield line, item if isinstance(item, list) else [item] if isinstance(item, str) else _not_a_row(item)


def _not_a_row(item: Any) -> Fault:
    if isinstance(item, Fault):
        return item
    return Fault(f"{shown(json.dumps(item, ensure_ascii=False))} is not a row like the others", "Delete it")
