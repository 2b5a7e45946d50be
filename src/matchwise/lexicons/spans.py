"""A part of a user's text, and the ends that two texts share."""

from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix


@dataclass(frozen=True, slots=True)
class TextSpan:
    """`text` is the user's string from `start` to `end`."""

    start: int
    end: int
    text: str


def shared_ends(text: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """The lengths of the opening and of the ending that two texts or lists of words share, which do not overlap."""
    opening = len(commonprefix([text, other]))  # noqa: RUF071
    return opening, len(commonprefix([text[opening:][::-1], other[opening:][::-1]]))  # noqa: RUF071
