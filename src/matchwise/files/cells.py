"""Single cells: as text, as numbers, and guarded against being run as a spreadsheet formula."""

import math
import re
import unicodedata

from matchwise.data.cleaning import clean
from matchwise.files.limits import MAX_TEXT_CHARACTERS
from matchwise.files.messages import shown
from matchwise.files.rows import Fault

# A comma before exactly three digits may group thousands, so it is no decimal comma unless a zero leads.
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|0,\d+|\.\d+)(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII)
_LONGEST_NUMBER = 40
_COMBINING_ACCENT = re.compile("[\u0300-\u036f]")
# Apostrophes in front are guarded too, so that `unguard` undoes `guard` for every text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)


class SheetError(str):
    """What Excel shows in place of a cell's value, such as #NAME?, as opposed to a text that reads the same."""


def as_string(cell: object) -> str:
    """A cell of any format as a trimmed string; a missing value is empty."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(cell)


def as_number(text: str) -> float | None:
    """The value of `1`, `1.0`, `1,0`, `1e0` or a full-width `１`, and None for anything else."""
    if len(text) > _LONGEST_NUMBER:
        return None
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def as_text(cell: object, column: str) -> str | Fault:
    """A cell as the text to match: as typed, but trimmed and with its accents composed."""
    if type(cell) is str:
        text = cell.strip()
    elif isinstance(cell, SheetError):
        return Fault(f"column {shown(column)} holds the Excel error {cell}", "Type the text there again")
    elif isinstance(cell, list | dict | bytes):
        return Fault(f"column {shown(column)} holds {shown(cell)}, which is not a text", "Put one text there")
    else:
        text = as_string(cell)
    if not text or (not text[0].isalnum() and not clean(text)):
        return Fault(f"the text in column {shown(column)} is empty", "Fill it in or delete the row")
    if len(text) > MAX_TEXT_CHARACTERS:
        return Fault(
            f"the text in column {shown(column)} has {len(text):,} characters, "
            f"past the limit of {MAX_TEXT_CHARACTERS:,}",
            "Shorten it",
        )
    return unicodedata.normalize("NFC", text) if _COMBINING_ACCENT.search(text) else text


def guard(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run. A plain negative number is left as one."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text
