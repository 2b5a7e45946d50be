"""Finds versions of a product whose numbers are equal: the Orbit 6 and the Orbit 6s, or 3.1 and 3.10."""

from collections.abc import Iterator

from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences.alignment import Alignment, Mismatch
from matchwise.lexicons.differences.words import THINGS, Token, joined

_OF_A_NUMBER = "0123456789.,"


def find_versions(alignment: Alignment) -> Iterator[Mismatch]:
    """Looks at each number in digits that both texts put after a thing."""
    for number in alignment.a[1:]:
        other = alignment.partners.get(number)
        if other and other.key == number.key and _follows_a_thing(alignment, number, other):
            first, second = (_with_suffix(alignment.text_of(each), each) for each in (number, other))
            is_spelled_out = _abbreviates(alignment, first, second) or _abbreviates(alignment, second, first)
            if (_suffix(first) != _suffix(second) and not is_spelled_out) or _are_other_releases(alignment, number):
                yield alignment.found("number", first, second)


def _follows_a_thing(alignment: Alignment, *numbers: Token) -> bool:
    if not all(number.sort == "number" and number.index and number.text[0].isdigit() for number in numbers):
        return False
    before = (alignment.text_of(number)[number.index - 1] for number in numbers)
    return all(word.sort in THINGS and word.text.isalpha() for word in before)


def _with_suffix(words: list[Token], number: Token) -> list[Token]:
    """The number, the letters or the plus that are written directly after it, and any words such as Pro."""
    found = [number]
    for word in words[number.index + 1 :]:
        is_attached = word.start == number.end and word.text.isascii() and (word.text.isalpha() or word.text == "+")
        if not (is_attached or word.text in word_class("tier")):
            break
        found.append(word)
    return found


def _suffix(words: list[Token]) -> str:
    """Empty for a unit or an ordinal's ending, which the other text may leave out or spell another way."""
    suffix = joined(words).lstrip(_OF_A_NUMBER).replace("+", "plus")
    return "" if suffix in word_class("after a number") else suffix


def _abbreviates(alignment: Alignment, short: list[Token], other: list[Token]) -> bool:
    """Whether the suffix begins the word that only the other text has there, as in "30s" and "30 seconds"."""
    following = alignment.text_of(other[0])[other[-1].index + 1 :][:1]
    is_unshared = all(alignment.is_free(word) or alignment.partners.get(word) in short for word in following)
    return bool(_suffix(short)) and is_unshared and (_suffix(other) + joined(following)).startswith(_suffix(short))


def _are_other_releases(alignment: Alignment, number: Token) -> bool:
    """3.1 and 3.10 are one amount, but two releases."""
    before = alignment.a[number.index - 1]
    minors = {each.text.partition(".")[2].lstrip("0") for each in (number, alignment.partners[number])}
    return len(minors) > 1 and (before.sort == "name" or before.text in word_class("version"))
