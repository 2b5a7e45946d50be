"""Pairs from stock sentences with two slots. Few real texts have roles to swap, and a model needs hundreds to learn it.

The frames are data, in `en/frames.txt` and `zh/frames.txt`. A line is one of:

    {} = WORD, WORD, ...       what fills `{a}` and `{b}` in the frames below
    WORDING | WORDING | ...    a frame whose slots have roles, in wordings that mean the same
    = WORDING | ...            a frame whose slots are equals
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from matchwise.augmentation.near_misses.word_lists import read_data

# Most non-matches keep their wording, so that the order is all that differs.
_CHANCE_OF_ANOTHER_WORDING = 0.25


class Frame(NamedTuple):
    wordings: list[str]
    fillers: list[str]
    has_roles: bool


def read_frames(language: str) -> list[Frame]:
    frames, fillers = [], []
    for line in filter(None, read_data(language, "frames")):
        if line.startswith("{} = "):
            fillers = line.removeprefix("{} = ").split(", ")
        else:
            frames.append(Frame(line.removeprefix("= ").split(" | "), fillers, not line.startswith("= ")))
    return frames


def framed_pairs(language: str, random: Random, *, is_match: bool) -> Iterator[tuple[str, str]]:
    """Without end. A non-match has its roles swapped, and a match has another order that keeps them."""
    frames = [
        frame
        for frame in read_frames(language)
        if (len(frame.wordings) > 1 or not frame.has_roles if is_match else frame.has_roles)
    ]
    while True:
        for wordings, fillers, has_roles in random.sample(frames, len(frames)):
            a, b = random.sample(fillers, 2)
            first, *others = random.sample(wordings, len(wordings))
            if is_match and has_roles:
                yield _filled(first, a, b), _filled(others[0], a, b)
            else:
                second = others[0] if others and random.random() < _CHANCE_OF_ANOTHER_WORDING else first
                yield _filled(first, a, b), _filled(second, b, a)


def _filled(wording: str, a: str, b: str) -> str:
    text = wording.format(a=a, b=b)
    return text[0].upper() + text[1:] if text.split()[0].islower() else text
