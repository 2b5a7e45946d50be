"""Takes out of a text what a reader would not see, so that it cannot change a score."""

import re

# Control and format characters, variation selectors, fillers and tags. White space is dealt with apart.
_INVISIBLE = (
    r"\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_GAP = re.compile(rf"[\s{_INVISIBLE}]+")
_SPACE = re.compile(r"\s")
# Chinese characters and their punctuation, beside which a space separates nothing.
_UNSPACED = re.compile("[\u3001-\u303f\u3400-\u9fff\uf900-\ufaff\uff01-\uff0f\uff1a-\uff1f\U00020000-\U000323af]")
_PLAIN = re.compile(r"[!-~]+(?: [!-~]+)*")


def clean(text: str) -> str:
    """The text with no invisible character, and with single spaces only where they part two words."""
    return text if _PLAIN.fullmatch(text) else _GAP.sub(_replacement, text)


def wording(text: str) -> str:
    """One form for texts that differ only in case, spacing or their closing mark, and so must never be told apart."""
    return "".join(clean(text).casefold().split()).rstrip("?？.。!！") or text


def origins(text: str) -> list[int]:
    """For each character of `clean(text)`, its position in `text`."""
    positions: list[int] = []
    start = 0
    for gap in _GAP.finditer(text):
        positions += range(start, gap.start() + len(_replacement(gap)))
        start = gap.end()
    return [*positions, *range(start, len(text))]


def _replacement(gap: re.Match[str]) -> str:
    text, (start, end) = gap.string, gap.span()
    if start == 0 or end == len(text) or not _SPACE.search(gap[0]):
        return ""
    return "" if _UNSPACED.match(text[start - 1]) or _UNSPACED.match(text[end]) else " "
