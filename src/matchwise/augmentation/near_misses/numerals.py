"""Edits to numbers in digits: another value, or the same one in words."""

import re
from collections.abc import Iterator
from random import Random

from matchwise.augmentation.near_misses.sentences import Edit, Sentence
from matchwise.lexicons.quantities import CHINESE_DIGITS, ENGLISH_TENS, ENGLISH_UNITS

# A long run of digits is an id, and one that touches a letter or another number may be part of a name.
_NUMBER = re.compile(r"(?<![A-Za-z0-9.,:/])([1-9][0-9]{0,5})(st|nd|rd|th)?(?![0-9]|[.:/][0-9])")
_YEARS = range(1900, 2100)
_CHINESE_DIGITS = ["", *CHINESE_DIGITS[1:]]
_IN_WORDS = {
    "en": dict(enumerate(ENGLISH_UNITS[2:16], 2)) | dict(zip(range(20, 100, 10), ENGLISH_TENS, strict=True)),
    "zh": {value: f"{_CHINESE_DIGITS[value // 10]}十{_CHINESE_DIGITS[value % 10]}" for value in range(20, 100)}
    | {value: f"十{_CHINESE_DIGITS[value - 10]}" for value in range(10, 20)}
    | dict(enumerate("一两三四五六七八九", 1))
    | {100: "一百", 500: "五百", 1000: "一千", 5000: "五千", 10000: "一万"},
}
# A count stands before its unit. "一个" is mostly an article, and 十分 is "very".
_COUNT = {
    "en": re.compile(r"(?<= )(?<!hundred )(?<!ty )(?:[0-9]+|[a-z]+)(?= (?!plus)(?:[a-z]{3,}s|year|month|day|hour)\b)"),
    "zh": re.compile(
        r"(?<![A-Za-z0-9.,~～\-第零一二两三四五六七八九十百千万周期])(?!一[个次块张位本部首]|1[个位])"
        r"(?:[0-9]+|[一二两三四五六七八九十百千万]+)(?=[个天岁次周斤元块张位本部首米寸倍]|小时|分钟|公[斤里]|年(?!级))"
    ),
}


def change_number(sentence: Sentence, random: Random) -> Iterator[Edit]:
    for number in _NUMBER.finditer(sentence.text):
        value = _another(int(number[1]), random)
        new = _ordinal(value) if number[2] else str(value)
        if sentence.text.count(number[1]) == 1 and str(value) not in sentence.text:
            yield Edit(sentence.replaced(*number.span(), new), number[0])


def respell_number(sentence: Sentence, random: Random) -> Iterator[Edit]:
    """Writes a count in words if it is in digits, and the other way round."""
    in_words = {str(value): word for value, word in _IN_WORDS[sentence.language].items()}
    other_spelling = in_words | {word: digits for digits, word in in_words.items()}
    for count in _COUNT[sentence.language].finditer(sentence.text):
        if count[0] in other_spelling:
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
