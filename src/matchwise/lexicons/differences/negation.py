"""Finds what one text negates and the other affirms."""

from collections.abc import Iterator, Sequence
from itertools import product

from matchwise.lexicons.differences.alignment import MOST_TRIED, Alignment, Finding
from matchwise.lexicons.differences.own_lists import word_class
from matchwise.lexicons.differences.words import CONTENT, Word

_REACH = 4
_MEANINGFUL = CONTENT | {"light"}
_LOOK_ALIKE = 0.75


def without_negated_opposites(alignment: Alignment, contrasts: list[Finding]) -> Iterator[Finding]:
    """A state agrees with its negated opposite: "cheap" with "not expensive". But "sell" is not "do not buy"."""
    for contrast in contrasts:
        negators = [_negator_of(alignment, words) for words in (contrast.words_a, contrast.words_b)]
        is_state = any(map(_is_state, [*contrast.words_a, *contrast.words_b]))
        if contrast.kind == "opposite" and is_state and negators.count(None) == 1:
            alignment.explain(filter(None, negators))
            alignment.pair(contrast.words_a, contrast.words_b)
        else:
            yield contrast


def find_negations(alignment: Alignment) -> Iterator[Finding]:
    first, second = (_negators(alignment, words) for words in (alignment.a, alignment.b))
    scopes = {negator: _scope(alignment, negator) for negator in first + second}
    for negator, other in product(first, second):
        is_same = any(_are_one(alignment, *words) for words in product(scopes[negator], scopes[other]))
        if is_same and alignment.is_free(negator) and alignment.is_free(other):
            alignment.pair([negator], [other])
    first, second = (alignment.free(negators, ["negator"]) for negators in (first, second))
    for negator, other in zip(first, second, strict=False):
        if _is_affirmed_apart(alignment, negator, other) and _is_affirmed_apart(alignment, other, negator):
            yield alignment.found("negation", *([some, *scopes[some][:1]] for some in (negator, other)))
        else:
            alignment.pair([negator], [other])
    for words, others in alignment.both_ways():
        for negator in alignment.free(first if words is alignment.a else second, ["negator"]):
            scope = scopes[negator]
            if negative := [word for word in others if _is_negative(word) and alignment.is_free(word)][:1]:
                # "Does not work" is "broken".
                alignment.pair([negator, *alignment.free(scope[:1])], negative)
            elif _is_affirmed(alignment, scope):
                yield alignment.found("negation", [negator])


def _are_one(alignment: Alignment, word: Word, other: Word) -> bool:
    """Not where both texts have a word twice, and each negates another of the two."""
    twin = alignment.partners.get(word, other)
    if twin is not other and twin.key == other.key and other in alignment.partners:
        subject, other_subject = (alignment.neighbour(some, -1) for some in (word, other))
        if subject and other_subject and not alignment.are_partners(subject, other_subject):
            return False
    return alignment.are_partners(word, other)


def _is_state(word: Word) -> bool:
    return (
        word.sort == "adjective"
        or _is_negative(word)
        or (word.text.startswith("un") and word.text.endswith(("ed", "id")))
    )


def _is_negative(word: Word) -> bool:
    return word.key in word_class("negative") or word.text in word_class("negative")


def _negators(alignment: Alignment, words: list[Word]) -> list[Word]:
    return alignment.free(words, ["negator"])[:MOST_TRIED]


def _negator_of(alignment: Alignment, words: Sequence[Word]) -> Word | None:
    before = alignment.text_of(words[0])[max(words[0].index - _REACH, 0) : words[0].index]
    return next((word for word in alignment.free(before, ["negator"]) if words[0] in _scope(alignment, word)[:1]), None)


def _scope(alignment: Alignment, negator: Word) -> list[Word]:
    """The words that a negator is about: those after it in its clause, or else the one before, as in 登录不了."""
    near = alignment.text_of(negator)[max(negator.index - _REACH, 0) : negator.index + 1 + _REACH]
    clause = [word for word in near if word.clause == negator.clause and word.sort in _MEANINGFUL]
    return [word for word in clause if word.index > negator.index][:2] or clause[-1:]


def _is_affirmed(alignment: Alignment, scope: list[Word]) -> bool:
    """Whether the other text says what is negated. If it does not speak of it, this text only says more."""
    is_said = bool(scope) and scope[0] in alignment.partners
    return alignment.overlap() >= (0.4 if is_said else _LOOK_ALIKE) and (is_said or not _is_aside(alignment, scope))


def _is_aside(alignment: Alignment, scope: list[Word]) -> bool:
    if not scope:
        return False
    clause = [word for word in alignment.text_of(scope[0]) if word.clause == scope[0].clause and word.sort in CONTENT]
    return bool(clause) and not any(word in alignment.partners for word in clause)


def _is_affirmed_apart(alignment: Alignment, negator: Word, other: Word) -> bool:
    """Whether the other text says what `negator` negates, in another clause than its own negator's."""
    said = next((alignment.partners.get(word) for word in _scope(alignment, negator)), None)
    if said is None or alignment.overlap() < _LOOK_ALIKE:
        return False
    start, end = sorted((said.index, other.index))
    between = alignment.text_of(other)[start:end]
    return said.clause != other.clause or any(word.text in word_class("contrasting") for word in between)
