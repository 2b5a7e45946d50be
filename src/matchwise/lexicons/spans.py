"""A span of a user's text, and the prefix and suffix that two texts share."""

from dataclasses import dataclass
from os.path import commonprefix
from typing import Any


@dataclass(frozen=True, slots=True)
class TextSpan:
    """`text` is the user's string from `start` to `end`."""

    start: int
    end: int
    text: str


def shared_ends(text: Any, other: Any) -> tuple[int, int]:
    """The lengths of the common prefix and suffix of two strings or lists of words. The two never overlap."""
    prefix = len(commonprefix([text, other]))  # noqa: RUF071
    return prefix, len(commonprefix([text[prefix:][::-1], other[prefix:][::-1]]))  # noqa: RUF071
