"""A part of a user's text."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TextSpan:
    """`text` is the user's string from `start` to `end`."""

    start: int
    end: int
    text: str
