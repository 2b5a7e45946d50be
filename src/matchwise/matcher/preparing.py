"""How a user's pair becomes the one that the signals read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from matchwise.lexicons.spans import shared_ends
from matchwise.results import Pair
from matchwise.text.cleaning import clean, origins

# In words, or in Chinese characters. A longer shared part drowns what differs, or pushes it past a model's limit.
_LONG = 32
_CONTEXT = 12
_WORD = re.compile(r"[㐀-鿿]|[^\s㐀-鿿]+")
_SENTENCE_END = re.compile(r"[.!?:](?= )|[。！？：]")


@dataclass(frozen=True)
class Preparation:
    """
    Attributes:
        trims: Whether a long opening or ending that both texts share is left out.
        margins: How many characters are left out at the start and at the end of each text. `for_pair` sets them.
    """

    cleans: bool
    keeps_order: bool
    trims: bool = False
    margins: tuple[int, int] = (0, 0)

    def for_pair(self, pair: Iterable[str]) -> Self:
        """One whose `text` and `origins` hold for the texts of this pair."""
        if not self.trims:
            return self
        a, b = map(self.text, pair)
        opening = _spare_opening(a, b)
        return replace(self, trims=False, margins=(opening, _spare_ending(a[opening:], b[opening:])))

    def text(self, text: str) -> str:
        whole = clean(text) if self.cleans else text
        return whole[self.margins[0] : len(whole) - self.margins[1]]

    def pair(self, pair: Pair) -> Pair:
        is_long = min(map(len, pair)) > _LONG
        a, b = map((self.for_pair(pair) if is_long else self).text, pair)
        return (a, b) if self.keeps_order else canonical_order(a, b)

    def origins(self, text: str) -> Sequence[int]:
        """For each character that is read, its position in the user's text."""
        whole = origins(text) if self.cleans else range(len(text))
        return whole[self.margins[0] : len(whole) - self.margins[1]]


def canonical_order(text_a: str, text_b: str) -> Pair:
    return (text_a, text_b) if text_a <= text_b else (text_b, text_a)


def _spare_opening(a: str, b: str) -> int:
    """Up to the sentence in which the texts part, or to a few words before the place."""
    shared = a[: shared_ends(a[:-1], b[:-1])[0]]
    starts = [word.start() for word in _WORD.finditer(shared)] if len(shared) > _LONG else []
    if len(starts) <= _LONG:
        return 0
    start = max((end.end() for end in _SENTENCE_END.finditer(shared, starts[-_CONTEXT])), default=starts[-_CONTEXT])
    return start + (shared[start : start + 1] == " ")


def _spare_ending(a: str, b: str) -> int:
    """From the end of the sentence in which the texts meet again, or from a few words after the place."""
    shared = a[len(a) - shared_ends(a[:0:-1], b[:0:-1])[0] :]
    ends = [word.end() for word in _WORD.finditer(shared)] if len(shared) > _LONG else []
    if len(ends) <= _LONG:
        return 0
    if all(_SENTENCE_END.match(text, len(text) - len(shared) - 1) for text in (a, b)):
        return len(shared)
    end = _SENTENCE_END.search(shared, 0, ends[_CONTEXT])
    return len(shared) - (end.end() if end else ends[_CONTEXT - 1])
