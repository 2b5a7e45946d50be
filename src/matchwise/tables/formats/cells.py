"""Single cells: as text, as numbers, and guarded against being run as a spreadsheet formula."""

import math
import re

from matchwise.text.cleaning import normalized

# A comma before exactly three digits may group thousands, so it is no decimal comma unless a zero leads.
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|0,\d+|\.\d+)(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII)
_LONGEST_NUMBER = 40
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
    text = normalized("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def guard(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run. A plain negative number is left as one."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text
