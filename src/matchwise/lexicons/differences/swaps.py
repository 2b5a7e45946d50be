"""Explains the content words that are left: one thing in the place of another, or something that only one text says."""

from collections.abc import Iterator
from itertools import permutations

from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences import chinese, english
from matchwise.lexicons.differences.alignment import MOST_TRIED, Alignment, Mismatch
from matchwise.lexicons.differences.questions import asks_another_thing
from matchwise.lexicons.differences.results import Kind
from matchwise.lexicons.differences.vocabulary import named_by
from matchwise.lexicons.differences.words import CONTENT, THINGS, Token, joined
from matchwise.text.languages import HAN

# Below this overlap, the texts are about different things wherever their words stand.
_UNRELATED = 0.5


def find_swaps(alignment: Alignment) -> Iterator[Mismatch]:
    first, second = _runs(alignment, alignment.a, alignment.b), _runs(alignment, alignment.b, alignment.a)
    overlap = alignment.overlap()
    candidates = [
        (alignment.shared_sides(run, other), run, other) for run in first[:MOST_TRIED] for other in second[:MOST_TRIED]
    ]
    is_only_change = len(first) == len(second) == 1
    for shared_sides, run, other in sorted(candidates, key=lambda candidate: -candidate[0]):
        if alignment.is_free(run[0]) and alignment.is_free(other[0]):
            kind = _kind(alignment, run, other, shared_sides + is_only_change, overlap)
            if kind and (_may_translate(alignment, run, other) or _may_translate(alignment, other, run)):
                alignment.explain(run, other)
                continue
            if kind == "subject" and is_only_change and overlap > 0 and asks_another_thing(alignment, run, other):
                kind = "question"
            if kind:
                yield alignment.found(kind, run, other)
    yield from _in_slight_words(alignment)
    for run in first + second:
        if alignment.is_free(run[0]):
            yield alignment.found("detail", run)


def _may_translate(alignment: Alignment, run: list[Token], other: list[Token]) -> bool:
    """Whether common English words stand for Chinese ones, as in 我想cancel订单. Only a model can compare the two."""
    # The dictionary has a few common words in capitals only.
    tags = [english.tag_of(word.key) or english.tag_of(word.key.upper()) for word in run]
    is_named = any(alignment.vocabulary.is_name(word.key) for word in run)
    is_english = not is_named and all(tag and tag not in ("NNP", "NNPS", "CD") for tag in tags)
    return is_english and all(HAN.match(word.text) and word.sort not in ("name", "number") for word in other)


def _in_slight_words(alignment: Alignment) -> Iterator[Mismatch]:
    """A word that says little by itself counts where it is the only change: "cases" for "chargers", an added "all"."""
    for words, others in permutations(alignment.changed_parts()):
        if len(words) != 1 or len(others) > 1:
            continue
        if others and alignment.partners.get(words[0]) is others[0] and chinese.narrows(words[0].text, others[0].text):
            yield alignment.found("detail", words)
        elif not all(map(alignment.is_free, words + others)):
            continue
        elif not others and words[0].text in word_class("limiting"):
            yield alignment.found("detail", words)
        elif others and words[0].sort == "light" and _is_noun(words[0]) and others[0].sort in THINGS:
            is_asked = asks_another_thing(alignment, words, others)
            yield alignment.found("question" if is_asked else "subject", words, others)


def _is_noun(word: Token) -> bool:
    return english.tag_of(word.text).startswith("NN") or chinese.tag_of(word.text) == "n"


def _kind(alignment: Alignment, run: list[Token], other: list[Token], closeness: int, overlap: float) -> Kind | None:
    sorts = [{word.sort for word in words} for words in (run, other)]
    named = [{wanted for word in words for wanted in named_by(word.key)} for words in (run, other)]
    if len(run) == len(other) == 1 and named[0] & named[1] - {"attribute"}:
        alignment.pair(run, other)
        return None
    are_things = all(side & THINGS for side in sorts)
    if all(side == {"name"} for side in sorts) and (closeness or overlap >= _UNRELATED):
        return "name"
    if closeness >= 2 and _are_names(alignment, run, other):
        return "name"
    return "subject" if closeness >= 2 or overlap == 0 or (are_things and (closeness or overlap < _UNRELATED)) else None


def _are_names(alignment: Alignment, run: list[Token], other: list[Token]) -> bool:
    """Whether two runs in the same place are names. What replaces a listed name is one, even with no capital."""
    named = [any(word.sort == "name" for word in words) or _is_person(words) for words in (run, other)]
    if all(named) or (named[0] and _is_unknown(other)) or (named[1] and _is_unknown(run)):
        return True
    after = [alignment.text_of(words[0])[words[-1].index :][:2] for words in (run, other)]
    if all(any(word.text.endswith(tuple(word_class("named"))) for word in words) for words in after) and (
        any(named) or all(len(words) == 2 and words[1].text in word_class("named") for words in after)
    ):
        return True
    # A text's first word has a capital whether it is a name or not.
    if any(named) and all(
        words[0].index == 0 and words[0].text.isascii() and words[0].sort in THINGS for words in (run, other)
    ):
        return True
    is_listed = any(word.sort == "name" and alignment.vocabulary.is_name(word.key) for word in run + other)
    return is_listed and all(len(words) <= 2 and words[-1].sort in THINGS for words in (run, other))


def _is_unknown(words: list[Token]) -> bool:
    """Whether no dictionary has the words. jieba leaves unknown Chinese in single characters."""
    return words[0].sort == "unknown" or sum(len(word.text) == 1 for word in words) > 1


def _is_person(words: list[Token]) -> bool:
    return all(len(word.text) == 1 for word in words) and chinese.may_be_person(joined(words))


def _runs(alignment: Alignment, words: list[Token], others: list[Token]) -> list[list[Token]]:
    """The free content words, in runs of neighbours. A word that the other text also has, less often, is skipped."""
    said = {word.key for word in others}
    runs: list[list[Token]] = []
    for word in alignment.free(words, CONTENT | {"negator"}):
        if word.key in said and word.sort != "number":
            continue
        last = runs[-1][-1] if runs else None
        between = words[last.index + 1 : word.index] if last else []
        is_apart = any(some.sort in CONTENT or some in alignment.partners for some in between)
        if last and last.clause == word.clause and not is_apart:
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs
