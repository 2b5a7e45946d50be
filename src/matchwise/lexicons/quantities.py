"""Finds the numbers in a text by value, so that 1,000, one thousand and 一千 are the same."""

import re
from decimal import Decimal
from typing import NamedTuple

from matchwise.text.cleaning import normalized

ENGLISH_UNITS = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
]  # fmt: skip
ENGLISH_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ENGLISH_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth "
    "sixteenth seventeenth eighteenth nineteenth twentieth"
)
CHINESE_DIGITS = "零一二三四五六七八九"
_IN_DIGITS = str.maketrans(f"{CHINESE_DIGITS}〇", "01234567890", ",")
_VALUES = {
    **{word: Decimal(value) for value, word in enumerate(ENGLISH_UNITS)},
    **{word: Decimal(10 * value) for value, word in enumerate(ENGLISH_TENS, 2)},
    **{word: Decimal(value) for value, word in enumerate(_ENGLISH_ORDINALS.split(), 1)},
    **{character: Decimal(value) for value, character in enumerate(CHINESE_DIGITS)},
    **dict.fromkeys(["twice", "两", "兩", "俩"], Decimal(2)),
    **dict.fromkeys(["half", "半"], Decimal("0.5")),
}
_SCALES = {
    "十": 10,
    **dict.fromkeys(["hundred", "百"], 100),
    **dict.fromkeys(["thousand", "千"], 1000),
    **dict.fromkeys(["万", "萬"], 10**4),
    **dict.fromkeys(["亿", "億"], 10**8),
    "dozen": 12,
    "lakh": 10**5,
    "crore": 10**7,
    "million": 10**6,
    "billion": 10**9,
}
_ENGLISH_WORDS = "|".join(word for word in _VALUES | _SCALES if word.isascii())
_CHINESE_WORDS = "".join(word for word in _VALUES | _SCALES if not word.isascii())
_PART = re.compile(
    r"(?:(?<![a-z\d])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
    # Years and codes are read out digit by digit: 二零一六.
    rf"|[{CHINESE_DIGITS}〇]{{3,}}(?![十百千万])|[{_CHINESE_WORDS}]|(?<![a-z])(?:{_ENGLISH_WORDS})(?![a-z])"
)
_DIGITS_IN_SPEECH = frozenset("一二三四五六七八九")
_NOT_NUMBERS = re.compile("十分(?!钟|鐘)|万一|千万(?=[别不要])|零钱|零食|百度|百分之|一一")


class Quantity(NamedTuple):
    start: int
    end: int
    value: Decimal
    # Alone, "one" and 一 mostly serve as a pronoun or an article: "how does one", 一下, 一个.
    may_be_article: bool


def number_values(text: str) -> list[Decimal]:
    """The values of a text's numbers, in order. A bare "one" is left out."""
    quantities = find_quantities(normalized("NFKC", text).casefold())
    return [quantity.value for quantity in quantities if not quantity.may_be_article]


def find_quantities(text: str) -> list[Quantity]:
    """The numbers of a lower-case text, with their offsets."""
    text = _NOT_NUMBERS.sub(lambda word: "_" * len(word[0]), text)
    numbers: list[list[re.Match[str]]] = []
    for part in _PART.finditer(text):
        if numbers and _continues(numbers[-1][-1][0], text[numbers[-1][-1].end() : part.start()], part[0]):
            numbers[-1].append(part)
        else:
            numbers.append([part])
    spelled = ((parts[0].start(), parts[-1].end(), [part[0] for part in parts]) for parts in numbers)
    return [Quantity(start, end, _value(parts), parts in (["one"], ["一"])) for start, end, parts in spelled]


def _continues(previous: str, gap: str, part: str) -> bool:
    if gap == " and ":
        return previous in ("hundred", "thousand") and part in _VALUES
    if gap not in ("", " ", "-"):
        return False
    if part in _SCALES:
        return True
    if part not in _VALUES:
        return False
    return previous in _SCALES or previous == "零" or (previous in ENGLISH_TENS and _VALUES[part] < 10)


def _value(parts: list[str]) -> Decimal:
    """A scale multiplies all the smaller terms before it: 三百二十万 is (300 + 20) × 10,000."""
    if len(parts) == 1 and parts[0] not in _SCALES:
        # No arithmetic, which would round a long id.
        return _plain_value(parts[0])
    terms: list[tuple[int, Decimal]] = []
    if len(parts) > 2 and parts[-2] in _SCALES and parts[-1] in _DIGITS_IN_SPEECH:
        # Speech leaves the last scale out: 一千五 is 1,500.
        return _value(parts[:-1]) + _VALUES[parts[-1]] * _SCALES[parts[-2]] / 10
    for part in parts:
        if scale := _SCALES.get(part):
            smaller = [value for size, value in terms if size < scale]
            terms = [*terms[: len(terms) - len(smaller)], (scale, (sum(smaller) or Decimal(1)) * scale)]
        else:
            terms.append((1, _plain_value(part)))
    return sum((value for _, value in terms), Decimal(0))


def _plain_value(part: str) -> Decimal:
    return _VALUES[part] if part in _VALUES else Decimal(part.translate(_IN_DIGITS))
