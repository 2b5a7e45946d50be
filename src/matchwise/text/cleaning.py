"""Takes out of a text what a reader would not see, and gives the one key by which texts count as equal."""

import re
import unicodedata
from typing import Literal

from matchwise.text.languages import HAN_RANGE, UNSPACED_RANGE

# Control and format characters, variation selectors, fillers and tags. White space is dealt with apart.
_INVISIBLE = (
    r"\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_GAP = re.compile(rf"[\s{_INVISIBLE}]+")
_SPACE = re.compile(r"\s")
# Chinese characters, the rare ones too, and their punctuation. A space beside one separates nothing.
_CHINESE = re.compile(f"[{HAN_RANGE}\u3001-\u303f\uf900-\ufaff\uff01-\uff0f\uff1a-\uff1f\U00020000-\U000323af]")
_PLAIN = re.compile(r"[!-~]+(?: [!-~]+)*")
# Python sorts a run of combining marks by insertion, which takes ten seconds for 100,000 of them. No language has a run
# of this length. Marks are no word characters, apart from the two half-width ones of Japanese.
_LONG_RUN = re.compile(r"([\W\uff9e\uff9f]{256})")
# Not NFKC, under which 10² would equal 102.
_NARROWER = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFFEF)}
# Spaces count only where they part two words or two numbers, so "now here" is not "nowhere", nor "1 5" "15".
_TOKEN = re.compile(rf"\d+|[^\W\d{UNSPACED_RANGE}]+|\S")
_CLOSING = " .?!,;~…。、"
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def clean(text: str) -> str:
    """The text with no invisible character, and with single spaces only where they part two words."""
    return text if _PLAIN.fullmatch(text) else _GAP.sub(_replacement, text)


def origins(text: str) -> list[int]:
    """For each character of `clean(text)`, its position in `text`."""
    positions: list[int] = []
    start = 0
    for gap in _GAP.finditer(text):
        positions += range(start, gap.start() + len(_replacement(gap)))
        start = gap.end()
    return [*positions, *range(start, len(text))]


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """`unicodedata.normalize`, in time that grows with the text's length and not with its square."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text))


def narrowed(text: str) -> str:
    """The text with full-width letters, digits and marks in their usual form."""
    return text.translate(_NARROWER)


def sameness_key(text: str) -> str:
    """Equal for texts that differ only in case, width, spare spaces or closing punctuation.

    FAQs and review queues store these keys, so a change here needs a migration of both.
    """
    folded = normalized("NFC", narrowed(clean(text))).lower()
    return " ".join(_TOKEN.findall(folded.rstrip(_CLOSING) or folded))


def inert(text: str) -> str:
    """The text for a terminal, with the control characters that could move its cursor spelled out."""
    return CONTROLS.sub(lambda found: found[0] if found[0] in "\t\n" else f"\\u{ord(found[0]):04x}", text)


def _replacement(gap: re.Match[str]) -> str:
    text, (start, end) = gap.string, gap.span()
    if start == 0 or end == len(text) or not _SPACE.search(gap[0]):
        return ""
    return "" if _CHINESE.match(text[start - 1]) or _CHINESE.match(text[end]) else " "
