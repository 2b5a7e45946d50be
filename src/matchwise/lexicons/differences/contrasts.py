"""Finds words that stand against each other: opposites, and two of a listed kind, such as two cities or two units."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import get_args

from matchwise.data.language import HAN
from matchwise.lexicons.differences import chinese
from matchwise.lexicons.differences.alignment import MOST_TRIED, Alignment, Finding, Phrase
from matchwise.lexicons.differences.english import lemma
from matchwise.lexicons.differences.own_lists import word_class
from matchwise.lexicons.differences.results import Kind
from matchwise.lexicons.differences.words import CONTENT, Word
from matchwise.lexicons.quantities import find_quantities
from matchwise.lexicons.spans import shared_ends

_OPPOSED_OPENINGS = [
    *((opening, "") for opening in ("un", "non", "dis", "de", "in", "im", "il", "ir", "mis", "anti", "ab")),
    *(("in", "out"), ("in", "ex"), ("im", "ex"), ("in", "de"), ("en", "de"), ("en", "dis"), ("up", "down")),
    *(
        ("over", "under"),
        ("out", "under"),
        ("pre", "post"),
        ("on", "off"),
        ("max", "min"),
        ("micro", "macro"),
        ("hyper", "hypo"),
    ),
]
_OPENINGS = tuple(opening for opening, _ in _OPPOSED_OPENINGS)
_SHORTEST_STEM = 3


def find_contrasts(alignment: Alignment, phrases: Sequence[list[Phrase]]) -> list[Finding]:
    """Where a word could stand against several, the one in the same place wins, and then the longest phrase."""
    candidates = [*_listed(alignment, phrases), *_built_alike(alignment), *_in_the_only_change(alignment)]
    candidates.sort(key=lambda one: (-alignment.shared_sides(one.words_a, one.words_b), get_args(Kind).index(one.kind)))
    return [
        alignment.found(*candidate)
        for candidate in candidates
        if _are_open(alignment, candidate.words_a) and _are_open(alignment, candidate.words_b)
    ]


def _are_open(alignment: Alignment, words: Sequence[Word]) -> bool:
    return any(map(alignment.is_free, words)) and all(
        alignment.is_free(word) or word in alignment.partners for word in words
    )


def _listed(alignment: Alignment, phrases: Sequence[list[Phrase]]) -> Iterator[Finding]:
    vocabulary = alignment.vocabulary
    first, second = (
        [phrase for phrase in side if vocabulary.has(phrase.key) and any(map(alignment.is_free, phrase.words))]
        for side in phrases
    )
    for phrase, other in product(first[:MOST_TRIED], second[:MOST_TRIED]):
        if (kind := vocabulary.contrast(phrase.key, other.key)) and _stand_against(alignment, kind, phrase, other):
            yield Finding(kind, phrase.words, other.words)


def _stand_against(alignment: Alignment, kind: Kind, phrase: Phrase, other: Phrase) -> bool:
    sorts = [{word.sort for word in side.words if alignment.is_free(word)} for side in (phrase, other)]
    # Numbers and negators have rules of their own, which know that 有用 and 没用 differ by a negation.
    if (
        "number" in sorts[0] & sorts[1]
        or {"negator"} in sorts
        or any({"negator", "number"} & side and kind == "number" for side in sorts)
    ):
        return False
    shared_sides = alignment.shared_sides(phrase.words, other.words)
    if len(phrase.words) == len(other.words) == 1 and not (sorts[0] | sorts[1]) & CONTENT:
        return shared_sides == 2
    return shared_sides > 0 or kind in ("name", "subject") or alignment.overlap() >= 0.5


def _built_alike(alignment: Alignment) -> Iterator[Finding]:
    """Words that are in no list together, but whose parts say that they contrast: "overpaid" and "underpaid"."""
    first, second = (alignment.free(words, CONTENT | {"light"})[:MOST_TRIED] for words in (alignment.a, alignment.b))
    for word, other in product(first, second):
        if _is_reversal(word.text, other.text) or _is_reversal(other.text, word.text):
            yield Finding("opposite", [word], [other])
        elif HAN.match(word.text) and (kind := _chinese_contrast(alignment, [word], [other])):
            yield Finding(kind, [word], [other])


def _in_the_only_change(alignment: Alignment) -> Iterator[Finding]:
    """Where two texts differ in one place alone, looser evidence will do."""
    first, second = ([word.text for word in words] for words in (alignment.a, alignment.b))
    opening, ending = shared_ends(first, second)
    words, others = (side[opening : len(side) - ending] for side in (alignment.a, alignment.b))
    if not (words and others):
        return
    if HAN.match(words[0].text) and (kind := _chinese_contrast(alignment, words, others)):
        yield Finding(kind, words, others)
    elif len(words) == len(others) == 1:
        keys = [words[0].key, others[0].key]
        if any(alignment.vocabulary.opposes_a_synonym(*pair) for pair in (keys, keys[::-1])):
            yield Finding("opposite", words, others)


def _chinese_contrast(alignment: Alignment, words: list[Word], others: list[Word]) -> Kind | None:
    """By the characters in which the words differ, however they were cut: 升 and 降 of 升血糖 and 降血糖."""
    texts = ["".join(word.text for word in side) for side in (words, others)]
    cores = chinese.cores(*texts)
    sorts = {word.sort for word in words + others}
    if list(cores) == texts or not all(cores) or sorts & {"number", "negator", "question"}:
        return None
    # 湖南 and 湖北 are two names. But jieba also has 上坡 and 下坡 as names.
    if sorts == {"name"} and (cores[0] in "东西南北" or any(map(alignment.vocabulary.is_name, texts))):
        return None
    if all(len(core) == 1 and find_quantities(core) for core in cores):
        return "number"
    return alignment.vocabulary.contrast(*cores)


def _is_reversal(word: str, other: str) -> bool:
    if word[-4:] == "less" and lemma(other).removesuffix("ful") == word[:-4]:
        return True
    return (
        word.startswith(_OPENINGS)
        and lemma(word) not in word_class("unprefixed")
        and any(
            word.startswith(opening)
            and other.startswith(opposed)
            and len(word) - len(opening) >= _SHORTEST_STEM
            and lemma(word[len(opening) :]) == lemma(other[len(opposed) :])
            for opening, opposed in _OPPOSED_OPENINGS
        )
    )
