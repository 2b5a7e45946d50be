"""Finds words that contrast: opposites, and two things of one listed kind, such as two cities or two units."""

from collections.abc import Container, Iterator, Sequence
from functools import partial
from itertools import product
from typing import get_args

from matchwise.lexicons.differences import chinese
from matchwise.lexicons.differences.alignment import MOST_TRIED, Alignment, Mismatch, Phrase
from matchwise.lexicons.differences.english import are_reversals
from matchwise.lexicons.differences.results import Kind
from matchwise.lexicons.differences.words import CONTENT, MEANINGFUL, THINGS, Token, joined
from matchwise.lexicons.quantities import find_quantities
from matchwise.text.languages import HAN

_LONGEST_OPPOSED = 2


def find_contrasts(alignment: Alignment, phrases: Sequence[list[Phrase]]) -> list[Mismatch]:
    """Where a word contrasts with several, the one in the same place wins, and then the longest phrase."""
    candidates = [*_listed(alignment, phrases), *_built_alike(alignment), *_in_the_only_change(alignment)]
    candidates.sort(key=partial(_rank, alignment))
    candidates += _poles_apart(alignment, phrases)
    candidates += _opposed_in_part(alignment)
    return [
        alignment.found(*candidate)
        for candidate in candidates
        if _are_open(alignment, candidate.words_a) and _are_open(alignment, candidate.words_b)
    ]


def _rank(alignment: Alignment, finding: Mismatch) -> tuple[int, bool, int]:
    """A listed compound comes before its parts: a credit card is not the opposite of a debit card."""
    kind, words, others = finding
    is_compound = kind == "subject" and words[-1].key == others[-1].key
    return -alignment.shared_sides(words, others), not is_compound, get_args(Kind).index(kind)


def _are_open(alignment: Alignment, words: Sequence[Token]) -> bool:
    return any(map(alignment.is_free, words)) and all(
        alignment.is_free(word) or word in alignment.partners for word in words
    )


def _free_pairs(
    alignment: Alignment, phrases: Sequence[list[Phrase]], keys: Container[str]
) -> Iterator[tuple[Phrase, Phrase]]:
    """Each phrase of one text with each of the other, of those that are among `keys` and hold a free word."""
    first, second = (
        [phrase for phrase in side if phrase.key in keys and any(map(alignment.is_free, phrase.words))]
        for side in phrases
    )
    return product(first[:MOST_TRIED], second[:MOST_TRIED])


def _listed(alignment: Alignment, phrases: Sequence[list[Phrase]]) -> Iterator[Mismatch]:
    vocabulary = alignment.vocabulary
    for phrase, other in _free_pairs(alignment, phrases, vocabulary.meanings):
        if (kind := vocabulary.contrast(phrase.key, other.key)) and _stand_against(alignment, kind, phrase, other):
            yield Mismatch(kind, phrase.words, other.words)


def _poles_apart(alignment: Alignment, phrases: Sequence[list[Phrase]]) -> Iterator[Mismatch]:
    """Finds words that are opposites only when they stand in the same place: "open" or "cancel" an account."""
    vocabulary = alignment.vocabulary
    for phrase, other in _free_pairs(alignment, phrases, vocabulary.poles):
        if vocabulary.are_poles_apart(phrase.key, other.key) and alignment.shared_sides(phrase.words, other.words) == 2:
            yield Mismatch("opposite", phrase.words, other.words)


def _opposed_in_part(alignment: Alignment) -> Iterator[Mismatch]:
    """Finds Chinese verbs or adjectives that are the only change, and hold opposite characters: 拉近 and 疏远."""
    sides = alignment.changed_parts()
    texts = [joined(side) for side in sides]
    if not all(HAN.match(text) and len(text) <= _LONGEST_OPPOSED for text in texts):
        return
    sorts = [{word.sort for word in side} for side in sides]
    if (sorts[0] | sorts[1]) & {"name", "number", "negator", "question"} or all(side <= THINGS for side in sorts):
        return
    pairs = list(product(*chinese.cores(*texts)))
    vocabulary = alignment.vocabulary
    if not any(a == b or vocabulary.are_synonyms(a, b) for a, b in pairs) and any(
        vocabulary.contrast(a, b) == "opposite" for a, b in pairs
    ):
        yield Mismatch("opposite", *sides)


def _stand_against(alignment: Alignment, kind: Kind, phrase: Phrase, other: Phrase) -> bool:
    sorts = [{word.sort for word in side.words if alignment.is_free(word)} for side in (phrase, other)]
    # Numbers and negators have rules of their own, which know that 有用 and 没用 differ by a negation.
    if (
        "number" in sorts[0] & sorts[1]
        or _differ_by_a_negator(phrase, other)
        or {"negator"} in sorts
        or any({"negator", "number"} & side and kind == "number" for side in sorts)
    ):
        return False
    shared_sides = alignment.shared_sides(phrase.words, other.words)
    if len(phrase.words) == len(other.words) == 1 and not (sorts[0] | sorts[1]) & CONTENT:
        return shared_sides == 2
    return shared_sides > 0 or kind in ("name", "subject") or alignment.overlap() >= 0.5


def _differ_by_a_negator(phrase: Phrase, other: Phrase) -> bool:
    """Whether only a leading negator tells the phrases apart, as with 有用 and 没用."""
    negators = [side.words[0].sort == "negator" for side in (phrase, other)]
    return negators[0] != negators[1] and phrase.key[1:] == other.key[1:]


def _built_alike(alignment: Alignment) -> Iterator[Mismatch]:
    """Finds words that are in no list together, but whose parts contrast: "overpaid" and "underpaid"."""
    for word, other in product(*alignment.candidates(MEANINGFUL)):
        if are_reversals(word.text, other.text) or chinese.are_reversals(word.text, other.text):
            yield Mismatch("opposite", [word], [other])
        elif HAN.match(word.text) and (kind := _chinese_contrast(alignment, [word], [other])):
            yield Mismatch(kind, [word], [other])


def _in_the_only_change(alignment: Alignment) -> Iterator[Mismatch]:
    """Finds a contrast on looser evidence, which is enough where two texts differ in one place only."""
    words, others = alignment.changed_parts()
    if not (words and others):
        return
    if chinese.differ_by_surname(*map(joined, alignment.texts)):
        yield Mismatch("name", words, others)
    elif HAN.match(words[0].text) and (kind := _chinese_contrast(alignment, words, others)):
        yield Mismatch(kind, words, others)
    elif len(words) == len(others) == 1:
        keys = [words[0].key, others[0].key]
        if any(alignment.vocabulary.opposes_a_synonym(*pair) for pair in (keys, keys[::-1])):
            yield Mismatch("opposite", words, others)


def _chinese_contrast(alignment: Alignment, words: list[Token], others: list[Token]) -> Kind | None:
    """The contrast of the characters in which the words differ, however they were cut: 升血糖 and 降血糖."""
    texts = [joined(words), joined(others)]
    cores = chinese.cores(*texts)
    sorts = {word.sort for word in words + others}
    if list(cores) == texts or not all(cores) or sorts & {"number", "negator", "question"}:
        return None
    # 湖南 and 湖北 are two names. But jieba also has 上坡 and 下坡 as names.
    if sorts == {"name"} and (cores[0] in "东西南北" or any(map(alignment.vocabulary.is_name, texts))):
        return None
    if all(len(core) == 1 and find_quantities(core) for core in cores):
        return "number"
    is_opposite = len(cores[0]) > 1 and alignment.vocabulary.are_poles_apart(*cores)
    return "opposite" if is_opposite else alignment.vocabulary.contrast(*cores)
