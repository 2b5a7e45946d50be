"""A part of a user's text, and the ends that two texts share."""

from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any


@dataclass(frozen=True, slots=True)
class TextSpan:
    """`text` is the user's string from `start` to `end`."""

    start: int
    end: int
    text: str


def shared_ends(text: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """The lengths of the opening and of the ending that two texts or lists of words share, which do not overlap."""
    opening = _shared_opening(text, other)
    return opening, _shared_opening(text[opening:][::-1], other[opening:][::-1])


def _shared_opening(*sequences: Any) -> int:
    return len(commonprefix(sequences))  # noqa: RUF071
