"""Chooses what to read of long texts, so that the work is bounded: the parts that the other text lacks."""

import re
from typing import NamedTuple

from matchwise.lexicons.spans import shared_ends

MOST_CHARACTERS = 1000
_CONTEXT = 40
_SENTENCE = re.compile(r".{1,200}?(?:[.!?]\s+|[。！？\n]|\Z)|.{1,200}\s|.{1,200}", re.DOTALL)
_NOT_A_WORD = re.compile(r"[\s.!?。！？]+")


class Excerpt(NamedTuple):
    """The places of the characters to read, and of the sentences past the limit that the other text lacks."""

    read: list[range]
    rest: list[range]


def choose_excerpts(text_a: str, text_b: str) -> tuple[Excerpt, Excerpt]:
    if max(len(text_a), len(text_b)) <= MOST_CHARACTERS:
        return Excerpt([range(len(text_a))], []), Excerpt([range(len(text_b))], [])
    opening, ending = shared_ends(text_a, text_b)
    start, spare = max(opening - _CONTEXT, 0), max(ending - _CONTEXT, 0)
    first, second = (_sentences(text, start, len(text) - spare) for text in (text_a, text_b))
    return _excerpt(first, set(second.values())), _excerpt(second, set(first.values()))


def _sentences(text: str, start: int, end: int) -> dict[range, str]:
    sentences = _SENTENCE.finditer(text, start, end)
    return {range(*sentence.span()): _NOT_A_WORD.sub(" ", sentence[0]).strip().casefold() for sentence in sentences}


def _excerpt(sentences: dict[range, str], shared: set[str]) -> Excerpt:
    excerpt, length = Excerpt([], []), 0
    for places, sentence in sentences.items():
        if sentence not in shared:
            length += len(places)
            (excerpt.read if length <= MOST_CHARACTERS else excerpt.rest).append(places)
    return excerpt
