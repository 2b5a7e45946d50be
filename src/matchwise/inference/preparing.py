"""How a user's pair becomes the one that the signals read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from matchwise.data.cleaning import clean, origins
from matchwise.results import Pair


@dataclass(frozen=True)
class Preparation:
    cleans: bool
    keeps_order: bool

    def text(self, text: str) -> str:
        return clean(text) if self.cleans else text

    def pair(self, pair: Iterable[str]) -> Pair:
        a, b = map(self.text, pair)
        return (a, b) if self.keeps_order else canonical_order(a, b)

    def origins(self, text: str) -> Sequence[int]:
        """For each character that is read, its position in the user's text."""
        return origins(text) if self.cleans else range(len(text))


def canonical_order(text_a: str, text_b: str) -> Pair:
    return (text_a, text_b) if text_a <= text_b else (text_b, text_a)
