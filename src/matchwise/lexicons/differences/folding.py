"""Brings a text into one spelling, and remembers where each character came from."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from matchwise.lexicons.differences.own_lists import read_own
from matchwise.text.languages import HAN

Edit = tuple[int, int, str]

_SIGNS = str.maketrans("’‘`´ʼ‐‑‒–—−。、", "'''''------.,", "™®©")
# Accents, the selectors that choose an emoji's look, and skin tones.
_ORNAMENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f\U0001f3fb-\U0001f3ff]")
# A few signs stand for a whole phrase, which would lift the limit on what is read.
_LONGEST_FOLD = 4


@dataclass(frozen=True, slots=True)
class Folded:
    """`spans` has each character's start and end in the user's string. `text` keeps its capitals."""

    text: str
    spans: list[tuple[int, int]]

    @property
    def is_chinese(self) -> bool:
        return not self.text.isascii() and bool(HAN.search(self.text))

    def edited(self, edits: Iterable[Edit]) -> "Folded":
        """Edits come in order. Each new character stands for all that its edit replaced."""
        text, spans, done = "", [], 0
        for start, end, new in edits:
            text += self.text[done:start] + new
            spans += self.spans[done:start] + [(self.spans[start][0], self.spans[end - 1][1])] * len(new)
            done = end
        return Folded(text + self.text[done:], spans + self.spans[done:]) if done else self


def fold(text: str, parts: Iterable[range]) -> Folded:
    """Width, accents, curly apostrophes, traditional characters and invisible ones make no difference."""
    places = [place for part in parts for place in part]
    pieces = [_fold_character(text[place]) for place in places]
    spans = [(place, place + 1) for place, piece in zip(places, pieces, strict=True) for _ in piece]
    folded = Folded("".join(pieces), spans)
    return folded.edited((*spaces.span(), " ") for spaces in re.finditer("  +", folded.text))


def rephrase(folded: Folded, other: Folded) -> Folded:
    """Drops courtesies, and puts set phrases and contractions in their plain form."""
    for pattern, plain, unless in _phrasings("zh" if folded.is_chinese else "en"):
        if pattern.search(folded.text) and not (unless and re.search(unless, other.text, re.IGNORECASE)):
            shorter = folded.edited((*match.span(), match.expand(plain)) for match in pattern.finditer(folded.text))
            # A text that is all courtesy has nothing else to be compared by.
            folded = shorter if re.search(r"\w", shorter.text) else folded
    return folded


@lru_cache(maxsize=2**14)
def _fold_character(character: str) -> str:
    if character.isspace():
        return " "
    if unicodedata.category(character) in ("Cf", "Cc"):
        return ""
    bare = _ORNAMENTS.sub("", unicodedata.normalize("NFKD", character.translate(_SIGNS)))
    plain = unicodedata.normalize("NFC", bare).translate(_SIGNS).translate(_simplified()).replace("ß", "ss")
    return plain if len(plain) <= _LONGEST_FOLD else character


@cache
def _simplified() -> dict[int, str]:
    return {ord(pair[0]): pair[1] for line in read_own("zh", "traditional") for pair in line.split()}


@cache
def _phrasings(language: str) -> list[tuple[re.Pattern[str], str, str]]:
    phrasings = []
    for line in read_own(language, "phrasings"):
        rule, _, unless = line.partition(" unless ")
        pattern, _, plain = rule.partition(" =>")
        phrasings.append((re.compile(pattern, re.IGNORECASE), plain.strip().replace("_", " "), unless))
    return phrasings
