"""A list of terms, such as product names or Wikipedia titles, and where they occur in a text."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from matchwise.errors import MatchwiseError
from matchwise.lexicons.files import read_lines
from matchwise.modeling.negators import Span

# A term matches whole units: "pin" is not found in "shipping", while Chinese needs no spaces.
_UNIT = re.compile(r"[^\W_㐀-鿿]+|[^\s_]")


class TermList:
    """Matches ignore case, character width and spacing, and an underscore counts as a space."""

    def __init__(self, terms: Iterable[str]) -> None:
        self.terms = sorted({" ".join(map(_fold, _UNIT.findall(term))) for term in terms} - {""})
        self._lookup = frozenset(self.terms)
        self._most_units = max((term.count(" ") + 1 for term in self.terms), default=0)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "TermList":
        """One term a line. What follows a tab is ignored, so a sense lexicon serves as a term list."""
        terms = cls(line.partition("\t")[0] for line in read_lines(Path(path), "term list"))
        if not terms.terms:
            raise MatchwiseError(f"The term list {path} is empty. Put one term on each line.")
        return terms

    def find(self, text: str) -> list[Span]:
        """The terms in `text`, from left to right, the longest at each place."""
        units = list(_UNIT.finditer(text))
        folded = [_fold(unit[0]) for unit in units]
        spans, start = [], 0
        while start < len(units):
            ends = range(min(len(units), start + self._most_units), start, -1)
            end = next((end for end in ends if " ".join(folded[start:end]) in self._lookup), None)
            if end is not None:
                spans.append((units[start].start(), units[end - 1].end()))
            start = end or start + 1
        return spans


def _fold(unit: str) -> str:
    return unicodedata.normalize("NFKC", unit).casefold()
