"""Take apart a cell that holds several phrasings."""

import ast
import json
import re
from contextlib import suppress
from statistics import fmean

from matchwise.tables.columns import Column, as_text
from matchwise.tables.faq.options import NONE
from matchwise.tables.faq.roles import role_of
from matchwise.tables.formats.cells import SheetError, as_string
from matchwise.tables.spellings import UNLABELLED, spelling
from matchwise.text.cleaning import clean

# In order of preference: the less usual in a question, the more it means.
_JOINERS = ("##", "||", "|", "\n", "；", ";")
_BULLET = re.compile(r"^\s*[-*•]\s+")
_LIST = re.compile(r"""\[\s*(["'].*["']\s*)?\]""", re.DOTALL)


def joiner_of(column: Column, split_on: str | None) -> str | None:
    """A column that is named for variants needs to show a joiner once. One of questions needs it in many cells."""
    if split_on is not None:
        return None if split_on == NONE else split_on.replace("\\n", "\n")
    cells = [value for value in column.values if not _LIST.fullmatch(value)]
    if column.has_nested_cells or not cells:
        return None
    # `Similar question 2` holds one.
    is_list = role_of(column.name) == "variants" and not column.key[-1:].isdigit()
    for joiner in _JOINERS:
        share = fmean(joiner in (value if is_list else value.strip(joiner)) for value in cells)
        if share and (is_list or joiner in ("##", "||") or (share >= 0.5 and joiner in ("|", "\n"))):
            return joiner
        # Whole questions on both sides leave no doubt.
        if share >= 0.2 and any(_are_questions(value.split(joiner)) for value in cells):
            return joiner
    return None


def phrasings_in(cell: object, column: Column, joiner: str | None) -> list[str]:
    """None for an empty cell. Raises `Fault` for what is no text."""
    if isinstance(cell, str) and not isinstance(cell, SheetError):
        cell = _as_list(cell.strip())
    if isinstance(cell, str) and joiner and joiner in cell:
        cell = [_BULLET.sub("", part) for part in cell.split(joiner)]
    parts = cell if isinstance(cell, list) else [cell]
    return [as_text(part, column.name) for part in parts if not is_blank(part)]


def is_blank(cell: object) -> bool:
    """Empty, or what programs write for a missing value. "None" may be an answer, or the name of an intent."""
    text = as_string(cell)
    return not clean(text) or (spelling(text) in UNLABELLED - {"none"} and not isinstance(cell, SheetError))


def _are_questions(parts: list[str]) -> bool:
    return len(parts) > 1 and all(part.rstrip().endswith(("?", "？")) for part in parts)


def _as_list(text: str) -> object:
    """JSON, as `faq list` writes a list into one cell, or Python, as pandas does."""
    if _LIST.fullmatch(text):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError):
                return list(parse(text))
    return text
