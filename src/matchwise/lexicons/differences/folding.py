"""Normalizes a text before it is cut into words, and remembers where each character came from.

`fold` unifies the characters, `rephrase` unifies set phrases, and `fix_typos` adopts the other text's spelling.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from matchwise._modeling.segmenters import jieba_tokenizer
from matchwise.lexicons.dictionaries import read_rules
from matchwise.lexicons.differences.english import are_reversals, is_only_a_name, lemma, tag_of
from matchwise.lexicons.differences.vocabulary import Vocabulary
from matchwise.lexicons.quantities import find_quantities
from matchwise.text.chinese import simplified
from matchwise.text.languages import HAN

Edit = tuple[int, int, str]

_SIGNS = str.maketrans("’‘`´ʼ‐‑‒–—−。、", "'''''------.,", "™®©")
# Accents, the selectors that choose an emoji's look, and skin tones.
_ORNAMENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f\U0001f3fb-\U0001f3ff]")
# A few signs stand for a whole phrase, which would lift the limit on what is read.
_LONGEST_FOLD = 4

_LATIN_WORD = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]{2,30}(?![A-Za-z0-9])")
# Texts that differ in more words than this are not one text and its misspelling.
_MOST_UNSHARED_WORDS = 30
_TWO_TYPOS_FROM = 8
# Many speakers do not tell zh from z, or -ng from -n.
_BLURRED = re.compile("(?<=[zcs])h|(?<=[ie]n)g")
# Of two words that sound alike, the rarer is a typo if the other is this many times as frequent.
_MUCH_RARER = 4
_RARE = 100


@dataclass(frozen=True, slots=True)
class Folded:
    """A normalized text, which keeps its capitals. `spans` has each character's offsets in the user's string."""

    text: str
    spans: list[tuple[int, int]]

    @property
    def is_chinese(self) -> bool:
        return not self.text.isascii() and bool(HAN.search(self.text))

    def edited(self, edits: Iterable[Edit]) -> "Folded":
        """Applies edits, given in order. Each new character gets the span of all that its edit replaced."""
        text, spans, done = "", [], 0
        for start, end, new in edits:
            text += self.text[done:start] + new
            spans += self.spans[done:start] + [(self.spans[start][0], self.spans[end - 1][1])] * len(new)
            done = end
        return Folded(text + self.text[done:], spans + self.spans[done:]) if done else self


def fold(text: str, parts: Iterable[range], other: str) -> Folded:
    """Joins these parts of the text, and unifies width, accents, apostrophes and traditional characters.

    `other` is the pair's other text.
    """
    places = [place for part in parts for place in part]
    pieces = [_fold_character(text[place]) for place in places]
    spans = [(place, place + 1) for place, piece in zip(places, pieces, strict=True) for _ in piece]
    folded = Folded(simplified("".join(pieces), other), spans)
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
    plain = unicodedata.normalize("NFC", bare).translate(_SIGNS).replace("ß", "ss")
    return plain if len(plain) <= _LONGEST_FOLD else character


@cache
def _phrasings(language: str) -> list[tuple[re.Pattern[str], str, str]]:
    phrasings = []
    for line in read_rules("phrasings", language):
        rule, _, unless = line.partition(" unless ")
        pattern, _, plain = rule.partition(" =>")
        phrasings.append((re.compile(pattern, re.IGNORECASE), plain.strip().replace("_", " "), unless))
    return phrasings


def fix_typos(folded: Folded, other: Folded, vocabulary: Vocabulary) -> Folded:
    folded = folded.edited(_latin_typos(folded.text, other.text, vocabulary))
    return folded.edited(_homophone_typos(folded.text, other.text, vocabulary)) if folded.is_chinese else folded


def within_edits(word: str, other: str, most: int) -> bool:
    """Whether the edit distance is at most `most`. Swapping two neighbouring letters counts as one edit."""
    if word == other or most == 0 or abs(len(word) - len(other)) > most:
        return word == other
    same = next((place for place, (a, b) in enumerate(zip(word, other, strict=False)) if a != b), None)
    if same is None:
        return True
    word, other = word[same:], other[same:]
    rests = [(word[1:], other), (word, other[1:]), (word[1:], other[1:])]
    if word[:2] == other[1::-1]:
        rests.append((word[2:], other[2:]))
    return any(within_edits(*rest, most - 1) for rest in rests)


def _latin_typos(text: str, other: str, vocabulary: Vocabulary) -> Iterator[Edit]:
    """Replaces a word that no dictionary has with a word, one or two edits away, that only the other text has."""
    words, others = ({word.lower(): word for word in _LATIN_WORD.findall(side)} for side in (text, other))
    candidates = [word for word in others if word not in words]
    if len(candidates) > _MOST_UNSHARED_WORDS:
        return
    for match in _LATIN_WORD.finditer(text):
        word = match[0].lower()
        if word in others or _is_known(word, vocabulary) or (match[0].isupper() and len(word) < 6):
            continue
        for right in candidates:
            longest = max(len(word), len(right))
            is_long_enough = longest > 4 or (longest > 2 and _is_known(right, vocabulary) and not HAN.search(text))
            is_prefixed = word[2:] == right or right[2:] == word or are_reversals(word, right)
            if is_long_enough and not is_prefixed and within_edits(word, right, 1 + (longest >= _TWO_TYPOS_FROM)):
                yield *match.span(), others[right]
                break


def _is_known(word: str, vocabulary: Vocabulary) -> bool:
    return bool(tag_of(word) or tag_of(lemma(word))) or is_only_a_name(word) or vocabulary.has(lemma(word))


def _homophone_typos(text: str, other: str, vocabulary: Vocabulary) -> Iterator[Edit]:
    """Replaces Chinese characters with the other text's that sound the same, where only those make a usual word."""
    rights: dict[tuple[str, ...], str] = {}
    for size in (2, 3):
        for word in (other[start : start + size] for start in range(len(other) - size + 1)):
            if word not in text and (_frequency(word) or (vocabulary.has(word) and not word.isascii())):
                rights[tuple(map(_pinyin, word))] = word
    start = 0
    while rights and start < len(text):
        for word in (text[start : start + 3], text[start : start + 2]):
            right = rights.get(tuple(map(_pinyin, word)))
            if right and word not in other and _is_typo(word, right, vocabulary):
                yield from ((place, place + 1, character) for place, character in enumerate(right, start))
                start += len(word) - 1
                break
        start += 1


def _is_typo(word: str, right: str, vocabulary: Vocabulary) -> bool:
    changed = [(a, b) for a, b in zip(word, right, strict=True) if a != b]
    if any(vocabulary.contrast(*pair) for pair in [(word, right), *changed]):
        return False
    if all(find_quantities(character) for character in changed[0]):
        return False
    frequency = _frequency(word)
    if len(changed) == len(word) and len(set(word)) > 1 and frequency > _RARE:
        return False
    if vocabulary.has(word) != vocabulary.has(right):
        return vocabulary.has(right)
    return not vocabulary.has(word) and frequency * _MUCH_RARER <= _frequency(right)


@lru_cache(maxsize=2**14)
def _pinyin(character: str) -> str:
    # Imported late: its tables take a moment to load, and English does without them.
    from pypinyin import lazy_pinyin

    return _BLURRED.sub("", lazy_pinyin(character)[0]) if HAN.match(character) else f"={character}"


def _frequency(word: str) -> int:
    return jieba_tokenizer().FREQ.get(word, 0)
