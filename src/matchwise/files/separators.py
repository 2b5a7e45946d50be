"""Find which character separates a file's cells."""

from collections.abc import Sequence
from typing import NamedTuple

from matchwise.data.headers import named_header, usual_width
from matchwise.data.options import ReadOptions
from matchwise.data.spellings import is_value
from matchwise.files.limits import MAX_COLUMNS
from matchwise.files.quoting import Quoting, Splitter
from matchwise.files.rows import sound

# In order of preference: the less usual a character is in a text, the more it means when every line has it.
SEPARATORS = ("\t", "\x01", ";", "|", ",")


class Fit(NamedTuple):
    """How well one reading makes a table of the leading lines. A greater one is better, field by field."""

    has_named_header: bool = False
    # The share of whole rows, with a bonus for a column of labels or ids.
    regularity: float = 0
    has_two_texts: bool = False
    rows_with_values: int = 0
    has_no_stray_quotes: bool = False


class Candidate(NamedTuple):
    fit: Fit
    separator: str
    width: int


def rank_separators(separators: Sequence[str], lines: Sequence[str], options: ReadOptions) -> list[Candidate]:
    """The best first; among equals, in the order given."""
    candidates = [
        max((_try(separator, quoting, lines, options) for quoting in (Quoting.ENCLOSING, Quoting.TEXT)), key=_fit)
        for separator in separators
    ]
    return sorted(candidates, key=_fit, reverse=True)


def rival_of_best(ranked: Sequence[Candidate]) -> str | None:
    """Another separator that makes as good a table of pairs. A comma is no rival to a tab: texts are full of them."""
    best, *others = ranked
    rivals = [other.separator for other in others if other.fit == best.fit and best.fit.has_two_texts]
    return next((rival for rival in rivals if (best.separator, rival) != ("\t", ",")), None)


def _fit(candidate: Candidate) -> Fit:
    return candidate.fit


def _try(separator: str, quoting: Quoting, lines: Sequence[str], options: ReadOptions) -> Candidate:
    if not any(separator in line for line in lines):
        return Candidate(Fit(), separator, 1)
    splitter = Splitter(separator)
    rows = list(splitter.rows(lines, quoting))
    start = named_header(rows, options)
    cells = sound(rows[start or 0 :])
    width = usual_width(cells) if start is None else len(cells[0])
    if width < 2:
        return Candidate(Fit(), separator, 1)
    whole = [row[:MAX_COLUMNS] for row in cells if len(row) == width]
    values = [sum(map(is_value, column)) for column in zip(*whole, strict=True)]
    value_columns = [count for count in values if count * 2 >= len(whole)]
    has_stray_quotes = bool(splitter.stray_lines) if quoting is Quoting.ENCLOSING else any('"' in x for x in lines)
    fit = Fit(
        has_named_header=start is not None,
        regularity=len(whole) / len(cells) + bool(value_columns) / 2,
        has_two_texts=width - len(value_columns) >= 2,
        rows_with_values=max(value_columns, default=0),
        has_no_stray_quotes=not has_stray_quotes,
    )
    return Candidate(fit, separator, width)
