"""Finds the column that names each row of a list of texts."""

from matchwise.errors import MatchwiseError
from matchwise.tables.formats.messages import quoted_list, shown
from matchwise.tables.names import is_id_name
from matchwise.tables.texts import TextList


def row_ids(texts: TextList, wanted: str | None) -> list[object] | None:
    """The cells of the `wanted` column, or else of the first that is named like an id and has one for each row."""
    if wanted is None:
        named = (name for name in texts.columns if name != texts.text_column and is_id_name(name))
        return next((_cells(texts, name) for name in named if _fault(texts, name) is None), None)
    if wanted not in texts.columns:
        columns = quoted_list(texts.columns)
        raise MatchwiseError(f"{texts.name}: --id_column names {shown(wanted)}. The columns are {columns}. Give one.")
    if fault := _fault(texts, wanted):
        raise MatchwiseError(f"{texts.name}, {fault}. Give each row an id of its own, or name another --id_column.")
    return _cells(texts, wanted)


def _cells(texts: TextList, name: str) -> list[object]:
    position = texts.columns.index(name)
    return [cells[position] for cells in texts.cells]


def _fault(texts: TextList, name: str) -> str | None:
    first_lines: dict[str, int] = {}
    for line, cell in zip(texts.lines, _cells(texts, name), strict=True):
        if cell is None or not (key := str(cell).strip()):
            return f"line {line}: column {shown(name)} is empty"
        if key in first_lines:
            return f"line {line}: the id {shown(key)} is also on line {first_lines[key]}"
        first_lines[key] = line
    return None
