"""Mends a slip in one text by the other's spelling, before either is cut into words."""

import re
from collections.abc import Iterator
from functools import lru_cache

from matchwise.lexicons.dictionaries import chinese_frequency
from matchwise.lexicons.differences.english import are_reversals, is_only_a_name, lemma, tag_of
from matchwise.lexicons.differences.folding import Edit, Folded
from matchwise.lexicons.differences.vocabulary import Vocabulary
from matchwise.lexicons.quantities import find_quantities
from matchwise.text.languages import HAN

_LATIN_WORD = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]{2,30}(?![A-Za-z0-9])")
# Texts with more words of their own than this are not one text and its misspelling.
_MOST_OWN_WORDS = 30
_TWO_SLIPS_FROM = 8
# Many speakers do not tell zh from z, or -ng from -n.
_BLURRED = re.compile("(?<=[zcs])h|(?<=[ie]n)g")
# Of two words that sound alike, the rarer is a slip if the other is this many times as frequent.
_MUCH_RARER = 4
_RARE = 100


def mend(folded: Folded, other: Folded, vocabulary: Vocabulary) -> Folded:
    folded = folded.edited(_mistyped(folded.text, other.text, vocabulary))
    return folded.edited(_misheard(folded.text, other.text, vocabulary)) if folded.is_chinese else folded


def slips_between(word: str, other: str, most: int) -> bool:
    """Whether `most` edits make one word of the other. To swap two neighbours is one edit."""
    if word == other or most == 0 or abs(len(word) - len(other)) > most:
        return word == other
    same = next((place for place, (a, b) in enumerate(zip(word, other, strict=False)) if a != b), None)
    if same is None:
        return True
    word, other = word[same:], other[same:]
    rests = [(word[1:], other), (word, other[1:]), (word[1:], other[1:])]
    if word[:2] == other[1::-1]:
        rests.append((word[2:], other[2:]))
    return any(slips_between(*rest, most - 1) for rest in rests)


def _mistyped(text: str, other: str, vocabulary: Vocabulary) -> Iterator[Edit]:
    """A word that no dictionary has, and that is a slip or two from one which only the other text has."""
    words, others = ({word.lower(): word for word in _LATIN_WORD.findall(side)} for side in (text, other))
    candidates = [word for word in others if word not in words]
    if len(candidates) > _MOST_OWN_WORDS:
        return
    for match in _LATIN_WORD.finditer(text):
        word = match[0].lower()
        if word in others or _is_known(word, vocabulary) or (match[0].isupper() and len(word) < 6):
            continue
        for right in candidates:
            longest = max(len(word), len(right))
            is_long_enough = longest > 4 or (longest > 2 and _is_known(right, vocabulary) and not HAN.search(text))
            is_prefixed = word[2:] == right or right[2:] == word or are_reversals(word, right)
            if is_long_enough and not is_prefixed and slips_between(word, right, 1 + (longest >= _TWO_SLIPS_FROM)):
                yield *match.span(), others[right]
                break


def _is_known(word: str, vocabulary: Vocabulary) -> bool:
    return bool(tag_of(word) or tag_of(lemma(word))) or is_only_a_name(word) or vocabulary.has(lemma(word))


def _misheard(text: str, other: str, vocabulary: Vocabulary) -> Iterator[Edit]:
    """A character that sounds like the other text's in the same place, where only that one makes a usual word."""
    rights: dict[tuple[str, ...], str] = {}
    for size in (2, 3):
        for word in (other[start : start + size] for start in range(len(other) - size + 1)):
            if word not in text and (chinese_frequency(word) or (vocabulary.has(word) and not word.isascii())):
                rights[tuple(map(_sound, word))] = word
    start = 0
    while rights and start < len(text):
        for word in (text[start : start + 3], text[start : start + 2]):
            right = rights.get(tuple(map(_sound, word)))
            if right and word not in other and _is_slip(word, right, vocabulary):
                yield from ((place, place + 1, character) for place, character in enumerate(right, start))
                start += len(word) - 1
                break
        start += 1


def _is_slip(word: str, right: str, vocabulary: Vocabulary) -> bool:
    changed = [(a, b) for a, b in zip(word, right, strict=True) if a != b]
    if any(vocabulary.contrast(*pair) for pair in [(word, right), *changed]):
        return False
    if all(find_quantities(character) for character in changed[0]):
        return False
    frequency = chinese_frequency(word)
    if len(changed) == len(word) and len(set(word)) > 1 and frequency > _RARE:
        return False
    if vocabulary.has(word) != vocabulary.has(right):
        return vocabulary.has(right)
    return not vocabulary.has(word) and frequency * _MUCH_RARER <= chinese_frequency(right)


@lru_cache(maxsize=2**14)
def _sound(character: str) -> str:
    # Imported late: its tables take a moment to load, and English does without them.
    from pypinyin import lazy_pinyin

    return _BLURRED.sub("", lazy_pinyin(character)[0]) if HAN.match(character) else f"={character}"
