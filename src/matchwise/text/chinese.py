"""Turns traditional Chinese characters into simplified ones, with OpenCC."""

import re
from functools import cache
from typing import Any

from matchwise.text.languages import HAN_RANGE

# Only these reach OpenCC, which would cut a text off at a NUL.
_RUN = re.compile(f"[{HAN_RANGE}]+")
_WORD_LENGTHS = (4, 3, 2)
# Bounds the work, which grows with the product of the two lengths.
_LONGEST_COMPARED = 2000


def simplified(text: str, other: str = "") -> str:
    """Each character keeps its place, so that spans hold before and after.

    A word of Taiwan's becomes the mainland's, as 軟體 does 软件, only where the `other` text of a pair has that word,
    since many of them mean two things.
    """
    return text if text.isascii() else _RUN.sub(lambda run: _simplified_run(run[0], other), text)


def _simplified_run(run: str, other: str) -> str:
    # Taiwan's variants include characters that simplified text also uses, such as 著.
    if _converter("t2s").convert(run) == run or len(converted := _converter("tw2s").convert(run)) != len(run):
        return run
    for size in _WORD_LENGTHS if other and max(len(run), len(other)) <= _LONGEST_COMPARED else ():
        for start in range(len(run) - size + 1):
            theirs = _converter("tw2sp").convert(run[start : start + size])
            if len(theirs) == size and theirs in other and converted[start : start + size] not in other:
                converted = converted[:start] + theirs + converted[start + size :]
    return converted


@cache
def _converter(name: str) -> Any:
    # Imported here, since English does without it.
    from opencc import OpenCC

    return OpenCC(name)
