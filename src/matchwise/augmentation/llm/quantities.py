"""Finds the numbers in a text by value, so that 1,000, one thousand and 一千 are the same."""

import re
import unicodedata
from decimal import Decimal

_ENGLISH_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_ENGLISH_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ENGLISH_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_VALUES = {
    **{word: Decimal(value) for value, word in enumerate(_ENGLISH_UNITS.split())},
    **{word: Decimal(10 * value) for value, word in enumerate(_ENGLISH_TENS.split(), 2)},
    **{word: Decimal(value) for value, word in enumerate(_ENGLISH_ORDINALS.split(), 1)},
    **{character: Decimal(value) for value, character in enumerate("零一二三四五六七八九")},
    **dict.fromkeys(["twice", "两", "兩"], Decimal(2)),
    **dict.fromkeys(["half", "半"], Decimal("0.5")),
}
_SCALES = {
    "十": 10,
    **dict.fromkeys(["hundred", "百"], 100),
    **dict.fromkeys(["thousand", "千"], 1000),
    **dict.fromkeys(["万", "萬"], 10**4),
    **dict.fromkeys(["亿", "億"], 10**8),
    "million": 10**6,
    "billion": 10**9,
}
_WORDS = "|".join(rf"(?<![a-z]){word}(?![a-z])" if word.isascii() else word for word in [*_VALUES, *_SCALES])
_PART = re.compile(rf"(?:(?<![a-z\d])-)?(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|{_WORDS}")
_DIGITS_IN_SPEECH = frozenset("一二三四五六七八九")
_NOT_NUMBERS = re.compile("十分(?!钟|鐘)|万一|千万(?=[别不要])|零钱|零食|百度|百分之|一一")
# Alone, these mostly serve as an article or a pronoun: "how does one", 一下, 一个.
_ARTICLES = (["one"], ["一"])


def find_numbers(text: str) -> list[Decimal]:
    """The numbers in order."""
    text = _NOT_NUMBERS.sub("_", unicodedata.normalize("NFKC", text).casefold())
    numbers: list[list[str]] = []
    end = 0
    for part in _PART.finditer(text):
        if numbers and text[end : part.start()] in ("", " ", "-") and _continues(numbers[-1][-1], part[0]):
            numbers[-1].append(part[0])
        else:
            numbers.append([part[0]])
        end = part.end()
    return [_value(parts) for parts in numbers if parts not in _ARTICLES]


def _continues(previous: str, part: str) -> bool:
    if part in _SCALES:
        return True
    if part not in _VALUES:
        return False
    return previous in _SCALES or previous == "零" or (previous in _ENGLISH_TENS.split() and _VALUES[part] < 10)


def _value(parts: list[str]) -> Decimal:
    """A scale multiplies all the smaller terms before it: 三百二十万 is (300 + 20) × 10,000."""
    terms: list[tuple[int, Decimal]] = []
    if len(parts) > 2 and parts[-2] in _SCALES and parts[-1] in _DIGITS_IN_SPEECH:
        # Speech leaves the last scale out: 一千五 is 1,500.
        return _value(parts[:-1]) + _VALUES[parts[-1]] * _SCALES[parts[-2]] / 10
    for part in parts:
        if scale := _SCALES.get(part):
            smaller = [value for size, value in terms if size < scale]
            terms = [*terms[: len(terms) - len(smaller)], (scale, (sum(smaller) or Decimal(1)) * scale)]
        else:
            terms.append((1, _VALUES[part] if part in _VALUES else Decimal(part.replace(",", ""))))
    return sum((value for _, value in terms), Decimal(0))
