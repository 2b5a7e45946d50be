"""Edits to numbers in digits: another value, or the same one in words."""

import re
from collections.abc import Iterator
from random import Random

from matchwise.augmentation.near_misses.sentences import Edit, Sentence

# A long run of digits is an id, and one that touches a letter or another number may be part of a name.
_NUMBER = re.compile(r"(?<![A-Za-z0-9.,:/])([1-9][0-9]{0,5})(st|nd|rd|th)?(?![0-9]|[.:/][0-9])")
_YEARS = range(1900, 2100)
_DIGITS = [str(value) for value in range(2, 11)]
_IN_WORDS = {"en": re.findall(r"\w+", "two three four five six seven eight nine ten"), "zh": list("两三四五六七八九十")}
_COUNT = {
    "en": re.compile(rf"(?<= )(?:[2-9]|10|{'|'.join(_IN_WORDS['en'])})(?= [a-z]{{3,}}s\b)"),
    "zh": re.compile(
        r"(?<![\w.第](?<![一-鿿]))(?<![第零一二两三四五六七八九十百千万])"
        r"(?:10|[2-9两三四五六七八九十])(?=[个天岁次周斤元块张位]|小时|分钟|年(?!级))"
    ),
}


def change_number(sentence: Sentence, random: Random) -> Iterator[Edit]:
    for number in _NUMBER.finditer(sentence.text):
        value = _another(int(number[1]), random)
        new = _ordinal(value) if number[2] else str(value)
        if sentence.text.count(number[1]) == 1 and str(value) not in sentence.text:
            yield Edit(sentence.replaced(*number.span(), new), number[0])


def respell_number(sentence: Sentence, random: Random) -> Iterator[Edit]:
    """Writes a small count in words if it is in digits, and the other way round."""
    in_words = _IN_WORDS[sentence.language]
    other_spelling = dict(zip(_DIGITS + in_words, in_words + _DIGITS, strict=True))
    for count in _COUNT[sentence.language].finditer(sentence.text):
        yield Edit(sentence.replaced(*count.span(), other_spelling[count[0]]), count[0])


def _another(value: int, random: Random) -> int:
    """A value of the same sort: a year for a year, and a round number for a round one."""
    if value in _YEARS and value % 100:
        return value + random.choice((-10, -5, -3, -2, -1, 1, 2, 3))
    step = 10 ** (len(str(value)) - len(str(value).rstrip("0")))
    nearby = (value + steps * step for steps in (-3, -2, -1, 1, 2, 3, 4))
    # Never 1, which would need a singular noun.
    return random.choice([other for other in nearby if other > 1])


def _ordinal(value: int) -> str:
    suffix = "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
    return f"{value}{suffix}"
