"""Finds numbers that differ. A number that only one text gives is left to be reported as a detail."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import combinations

from matchwise.lexicons.dictionaries import read_rules, word_class
from matchwise.lexicons.differences.alignment import MOST_TRIED, Alignment, Mismatch
from matchwise.lexicons.differences.vocabulary import members, phrase_key
from matchwise.lexicons.differences.words import Token

_HALF_A_DAY = 12
_LONGEST_AMOUNT = 20
_SAME_SUBJECT = 0.4


def pair_equal_amounts(alignment: Alignment) -> None:
    """Pairs amounts that are equal in other units: half an hour is 30 minutes, and 3 pm is 15:00."""
    first, second = (_countables(alignment, words)[:MOST_TRIED] for words in alignment.texts)
    amounts = {amount: words for number in second for amount, words in _amounts(alignment.b, number)}
    for number in first:
        for amount, words in _amounts(alignment.a, number):
            if amount in amounts and alignment.is_free(number):
                alignment.pair(words, amounts[amount])


def find_numbers(alignment: Alignment) -> Iterator[Mismatch]:
    first, second = alignment.candidates(["number"])
    for number in first:
        if others := alignment.free(second, ["number"]):
            other = max(others, key=lambda other: alignment.shared_sides([number], [other]))
            if alignment.shared_sides([number], [other]) or alignment.overlap() >= _SAME_SUBJECT:
                yield alignment.found("number", _with_code(alignment.a, number), _with_code(alignment.b, other))
    for words, others in alignment.both_ways:
        ones = [word for word in _countables(alignment, others) if word.sort != "number"]
        for number in alignment.free(words, ["number"])[:MOST_TRIED]:
            counted = alignment.neighbour(number, 1)
            for one in filter(alignment.is_free, ones[:MOST_TRIED]):
                also_counted = alignment.neighbour(one, 1)
                if alignment.shared_sides([number], [one]) == 2 or (
                    one.key == "1" and counted and also_counted and counted.key == also_counted.key
                ):
                    yield from _against_one(alignment, [number], one)
                    break
    yield from _against_a_fused_one(alignment)
    yield from _exchanged_counts(alignment)


def _against_one(alignment: Alignment, number: list[Token], one: Token) -> Iterator[Mismatch]:
    if number[0].key == "1":
        alignment.pair(number, [one])
    else:
        yield alignment.found("number", number, [one])


def _against_a_fused_one(alignment: Alignment) -> Iterator[Mismatch]:
    """一张 is one word and mostly an article, but it counts where the other text has 两张."""
    for words, others in alignment.both_ways:
        said = {word.text for word in words}
        ones = [word for word in others if word.text[0] == "一" and word.text[1:] and word.text not in said]
        for number in alignment.free(words[:-1], ["number"])[:MOST_TRIED]:
            measure = words[number.index + 1]
            for one in ones[:MOST_TRIED]:
                if one.text[1] == measure.text[0] and alignment.shared_sides([number, measure], [one]):
                    ones.remove(one)
                    yield from _against_one(alignment, [number, measure], one)
                    break


def _exchanged_counts(alignment: Alignment) -> Iterator[Mismatch]:
    """Finds the same numbers on each other's things: "two cats and three dogs", "three cats and two dogs"."""
    numbers = [word for word in alignment.a if word.sort == "number" and word in alignment.partners][:MOST_TRIED]
    counted = {
        number: [getattr(alignment.neighbour(some, 1), "key", None) for some in (number, alignment.partners[number])]
        for number in numbers
    }
    for number, other in combinations(numbers, 2):
        things = counted[number]
        if number.key != other.key and all(things) and things[0] != things[1] and counted[other] == things[::-1]:
            yield Mismatch("number", [number, other], [alignment.partners[number], alignment.partners[other]])
            return


def _countables(alignment: Alignment, words: list[Token]) -> list[Token]:
    """The free numbers, and the free words that may mean 1, such as "a"."""
    free = filter(alignment.is_free, words)
    return [word for word in free if word.sort == "number" or word.key == "1" or word.text in word_class("one")]


def _with_code(words: list[Token], number: Token) -> list[Token]:
    """The number, with any letters that are written directly before it, as in X200."""
    before = words[number.index - 1]
    is_code = before.end == number.start and before.text.isascii() and before.text.isalpha()
    return [before, number] if is_code else [number]


def _amounts(words: list[Token], number: Token) -> Iterator[tuple[tuple[str, Fraction], list[Token]]]:
    if len(number.key) > _LONGEST_AMOUNT:
        return
    value = Fraction(1 if number.text in word_class("one") else number.key)
    if number.sort == "number":
        yield ("count", value), [number]
    near = words[max(number.index - 1, 0) : number.index + 3]
    if afternoon := [word for word in near if word.text in word_class("afternoon")]:
        yield ("count", value + _HALF_A_DAY), [number, *afternoon]
    for unit in words[number.index + 1 : number.index + 3]:
        for dimension, size in _units().get(unit.key.removeprefix("个"), ()):
            yield (dimension, value * size), [number, unit]


@cache
def _units() -> dict[str, list[tuple[str, int]]]:
    units: dict[str, list[tuple[str, int]]] = {}
    for dimension, _, listed in (line.partition(": ") for line in read_rules("units")):
        for names, _, size in (unit.partition("=") for unit in members(listed)):
            for name in names.split("/"):
                units.setdefault(phrase_key(name), []).append((dimension, int(size)))
    return units
