"""Looks words up in a text, by longest match."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

Span = tuple[int, int]

HAN_RANGE = "\u3400-\u9fff"
# A word matches whole units: "pin" is not found in "shipping", while Chinese needs no spaces.
# Accents stored as separate characters stay with their letters.
_UNIT = re.compile(rf"(?:[^\W_{HAN_RANGE}]|[\u0300-\u036f])+|[^\s_]")


def unit_spans(text: str) -> list[Span]:
    """Each Chinese character, each run of other letters and digits, and each sign."""
    return [unit.span() for unit in _UNIT.finditer(text)]


def word_key(word: str) -> str:
    """The form in which words are compared. It ignores case, width and spacing, and takes `_` for a space."""
    return " ".join(map(_fold, _UNIT.findall(word)))


def overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def places(spans: Iterable[Span]) -> set[int]:
    """The positions that the spans cover. To compare span with span takes the square of a text's length."""
    return {place for span in spans for place in range(*span)}


class WordFinder:
    """Finds the words whose `word_key` is among `keys`."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys
        # For each unit, the most units in a word that starts with it, and in one that ends with it.
        self._most_units: tuple[dict[str, int], dict[str, int]] = ({}, {})
        for units in (key.split(" ") for key in keys):
            for most, unit in zip(self._most_units, (units[0], units[-1]), strict=True):
                most[unit] = max(most.get(unit, 0), len(units))

    def find(self, text: str) -> list[Span]:
        """The known words in `text`, from left to right, the longest at each place."""
        return [span for span, is_known in self.cut(text) if is_known]

    def cut(self, text: str, *, backward: bool = False) -> list[tuple[Span, bool]]:
        """Cut `text` into the longest known words, and single units elsewhere. The flag says which are known."""
        spans = unit_spans(text)
        units = [_fold(text[start:end]) for start, end in spans]
        pieces = []
        left, right = 0, len(units)
        while left < right:
            size = self._longest(units, left, right, backward)
            first = right - (size or 1) if backward else left
            last = first + (size or 1)
            pieces.append(((spans[first][0], spans[last - 1][1]), size > 0))
            left, right = (left, first) if backward else (last, right)
        return sorted(pieces)

    def _longest(self, units: Sequence[str], left: int, right: int, backward: bool) -> int:
        # A few signs fold to a space and an accent, so a unit is not always one part of a key.
        edge = units[right - 1].rpartition(" ")[2] if backward else units[left].partition(" ")[0]
        for size in range(min(right - left, self._most_units[backward].get(edge, 0)), 0, -1):
            if " ".join(units[right - size : right] if backward else units[left : left + size]) in self._keys:
                return size
        return 0


@lru_cache(maxsize=2**16)
def _fold(unit: str) -> str:
    return unicodedata.normalize("NFKC", unit).casefold()
