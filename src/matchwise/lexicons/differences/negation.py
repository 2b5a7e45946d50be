"""Finds what one text negates and the other affirms."""

from collections.abc import Iterator, Sequence
from itertools import product

from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences.alignment import Alignment, Mismatch
from matchwise.lexicons.differences.results import Kind
from matchwise.lexicons.differences.words import CONTENT, MEANINGFUL, Token

_REACH = 4
_LOOK_ALIKE = 0.75


def without_negated_opposites(alignment: Alignment, contrasts: list[Mismatch]) -> Iterator[Mismatch]:
    """Drops a state and its negated opposite, like "cheap" and "not expensive". But "sell" is not "do not buy"."""
    for contrast in contrasts:
        negators = [_negator_of(alignment, words) for words in (contrast.words_a, contrast.words_b)]
        is_state = any(_is_state(alignment, word) for word in [*contrast.words_a, *contrast.words_b])
        if contrast.kind == "opposite" and is_state and negators.count(None) == 1:
            alignment.explain(filter(None, negators))
            alignment.pair(contrast.words_a, contrast.words_b)
        else:
            yield contrast


def find_negations(alignment: Alignment) -> Iterator[Mismatch]:
    first, second = alignment.candidates(["negator"])
    scopes = {negator: _scope(alignment, negator) for negator in first + second}
    for negator, other in product(first, second):
        is_same = any(_are_same_mention(alignment, *words) for words in product(scopes[negator], scopes[other]))
        if is_same and alignment.is_free(negator) and alignment.is_free(other):
            alignment.pair([negator], [other])
    first, second = (alignment.free(negators, ["negator"]) for negators in (first, second))
    for negator, other in zip(first, second, strict=False):
        if _is_affirmed_apart(alignment, negator, other) and _is_affirmed_apart(alignment, other, negator):
            yield alignment.found("negation", *([some, *scopes[some][:1]] for some in (negator, other)))
        else:
            alignment.pair([negator], [other])
    for negators, others in ((first, alignment.b), (second, alignment.a)):
        for negator in alignment.free(negators, ["negator"]):
            scope = scopes[negator]
            if negative := [word for word in others if _is_negative(word) and alignment.is_free(word)][:1]:
                # "Does not work" is "broken".
                alignment.pair([negator, *alignment.free(scope[:1])], negative)
            elif _is_the_only_change(alignment, negator) or (
                _is_affirmed(alignment, scope) and not _only_adds(alignment, negator, others)
            ):
                yield alignment.found("negation", [negator])
    if not (first or second):
        yield from _implied(alignment)


def _implied(alignment: Alignment) -> Iterator[Mismatch]:
    """Finds a word such as "stop" or 禁止 that negates what follows, where the other text says only what follows."""
    for words, others in alignment.both_ways:
        if alignment.free(others, MEANINGFUL) or len(alignment.free(words)) > 1 or any(map(_is_negative, others)):
            continue
        for word in filter(alignment.is_free, words):
            kind: Kind = "opposite" if word.text in word_class("undoing") else "negation"
            if kind == "opposite" or word.key in word_class("denying"):
                scope = [some for some in _scope(alignment, word) if some.index > word.index]
                if scope and scope[0] in alignment.partners and (kind == "negation" or scope[0].sort == "verb"):
                    yield alignment.found(kind, [word])
                    return


def _is_the_only_change(alignment: Alignment, negator: Token) -> bool:
    words, others = alignment.changed_parts()
    return all(word is negator or word.sort == "function" for word in words + others)


def _only_adds(alignment: Alignment, negator: Token, others: list[Token]) -> bool:
    """Whether the other text has nothing in the place of what is negated: "without the box" is a detail."""
    scope = _scope(alignment, negator)
    negated = scope[:1] if negator.text in word_class("lacking") else scope
    is_unshared = bool(alignment.free(negated)) and all(map(alignment.is_free, negated))
    return is_unshared and not alignment.free(others, MEANINGFUL)


def _are_same_mention(alignment: Alignment, word: Token, other: Token) -> bool:
    """Whether two negated words are the same. They are not where a word comes twice, each with another subject."""
    twin = alignment.partners.get(word, other)
    if twin is not other and twin.key == other.key and other in alignment.partners:
        subject, other_subject = (alignment.neighbour(some, -1) for some in (word, other))
        if subject and other_subject and not alignment.are_partners(subject, other_subject):
            return False
    return alignment.are_partners(word, other)


def _is_state(alignment: Alignment, word: Token) -> bool:
    before = alignment.text_of(word)[max(word.index - 2, 0) : word.index]
    follows_be = any(some.text in word_class("be") for some in before) and not word.text.endswith("ing")
    return (
        word.sort == "adjective"
        or follows_be
        or _is_negative(word)
        or word.key in word_class("state")
        or (word.text.startswith("un") and word.text.endswith(("ed", "id")))
    )


def _is_negative(word: Token) -> bool:
    return word.key in word_class("negative") or word.text in word_class("negative")


def _negator_of(alignment: Alignment, words: Sequence[Token]) -> Token | None:
    before = alignment.text_of(words[0])[max(words[0].index - _REACH, 0) : words[0].index]
    for word in reversed(before):
        if word.clause != words[0].clause or (word.sort in MEANINGFUL and not alignment.is_free(word)):
            break
        if alignment.is_free(word) and (word.sort == "negator" or word.text in word_class("lessening")):
            return word
    return None


def _scope(alignment: Alignment, negator: Token) -> list[Token]:
    """The words that a negator is about: those after it in its clause, or else the one before, as in 登录不了."""
    near = alignment.text_of(negator)[max(negator.index - _REACH, 0) : negator.index + 1 + _REACH]
    clause = [word for word in near if word.clause == negator.clause and word.sort in MEANINGFUL]
    return [word for word in clause if word.index > negator.index][:2] or clause[-1:]


def _is_affirmed(alignment: Alignment, scope: list[Token]) -> bool:
    """Whether the other text says what is negated. If it does not speak of it, this text only says more."""
    is_said = bool(scope) and scope[0] in alignment.partners
    return alignment.overlap() >= (0.4 if is_said else _LOOK_ALIKE) and (is_said or not _is_aside(alignment, scope))


def _is_aside(alignment: Alignment, scope: list[Token]) -> bool:
    if not scope:
        return False
    clause = [word for word in alignment.text_of(scope[0]) if word.clause == scope[0].clause and word.sort in CONTENT]
    return bool(clause) and not any(word in alignment.partners for word in clause)


def _is_affirmed_apart(alignment: Alignment, negator: Token, other: Token) -> bool:
    """Whether the other text says what `negator` negates, in another clause than its own negator's."""
    said = next((alignment.partners.get(word) for word in _scope(alignment, negator)), None)
    if said is None or alignment.overlap() < _LOOK_ALIKE:
        return False
    start, end = sorted((said.index, other.index))
    between = alignment.text_of(other)[start:end]
    return said.clause != other.clause or any(word.text in word_class("contrasting") for word in between)
