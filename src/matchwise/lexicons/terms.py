"""A list of terms, such as product names or Wikipedia titles, and where they occur in a text."""

import os
from collections.abc import Iterable

from matchwise.errors import MatchwiseError
from matchwise.modeling.lexicon_files import read_lines, unquoted
from matchwise.modeling.words import Span, WordFinder, word_key


class TermList:
    def __init__(self, terms: Iterable[str]) -> None:
        self.terms = frozenset(map(word_key, terms)) - {""}
        self._finder = WordFinder(self.terms)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "TermList":
        """One term a line. What follows a tab is ignored, so a sense lexicon serves as a term list."""
        terms = cls(unquoted(line.partition("\t")[0]) for _, line in read_lines(path, "term list"))
        if not terms.terms:
            raise MatchwiseError(f"The term list {path} is empty. Put one term on each line.")
        return terms

    def find(self, text: str) -> list[Span]:
        """The terms in `text`, from left to right, the longest at each place."""
        return [span for span, is_term in self._finder.cut(text) if is_term]
