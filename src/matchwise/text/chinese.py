"""Turns traditional Chinese characters into simplified ones, with OpenCC."""

import re
from functools import cache
from typing import Any

from matchwise.text.languages import HAN_RANGE

# Only these reach OpenCC, which would cut a text off at a NUL.
_RUN = re.compile(f"[{HAN_RANGE}]+")


def simplified(text: str) -> str:
    """Each character keeps its place, so that spans hold for both texts."""
    return text if text.isascii() else _RUN.sub(_simplified_run, text)


def mainland_word(word: str) -> str:
    """What the mainland says for a word in traditional characters: 软件 for Taiwan's 軟體."""
    return _converter("tw2sp").convert(word) if _RUN.fullmatch(word) else word


def _simplified_run(run: re.Match[str]) -> str:
    # Taiwan's variants include characters that simplified text also uses, such as 著.
    if _converter("t2s").convert(run[0]) == run[0]:
        return run[0]
    converted = _converter("tw2s").convert(run[0])
    return converted if len(converted) == len(run[0]) else run[0]


@cache
def _converter(name: str) -> Any:
    # Imported here, since English does without it.
    from opencc import OpenCC

    return OpenCC(name)
