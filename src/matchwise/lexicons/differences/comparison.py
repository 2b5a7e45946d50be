"""Compares two texts, step by step.

Both texts are normalized and cut into words. Words that say the same are aligned, and the rule of each kind then
explains some of those that are left. Of long texts, only an excerpt is read, so that the work is bounded.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple, get_args

from matchwise.lexicons.differences.alignment import (
    Alignment,
    Mismatch,
    pair_like_words,
    pair_same_words,
    pair_synonyms,
)
from matchwise.lexicons.differences.contrasts import find_contrasts
from matchwise.lexicons.differences.folding import Folded, fix_typos, fold, rephrase
from matchwise.lexicons.differences.negation import find_negations, without_negated_opposites
from matchwise.lexicons.differences.numbers import find_numbers, pair_equal_amounts
from matchwise.lexicons.differences.questions import find_questions, pair_questions
from matchwise.lexicons.differences.results import Comparison, Difference, Kind
from matchwise.lexicons.differences.roles import find_roles
from matchwise.lexicons.differences.swaps import find_swaps
from matchwise.lexicons.differences.versions import find_versions
from matchwise.lexicons.differences.vocabulary import load_vocabulary
from matchwise.lexicons.differences.words import Token, read_words
from matchwise.lexicons.spans import TextSpan, shared_ends
from matchwise.text.languages import lacks_rules

MOST_CHARACTERS = 1000
_CONTEXT = 40
_SENTENCE = re.compile(r".{1,200}?(?:[.!?]\s+|[。！？\n]|\Z)|.{1,200}\s|.{1,200}", re.DOTALL)
_NOT_A_WORD = re.compile(r"[\s.!?。！？]+")


class Excerpt(NamedTuple):
    """The offsets of the characters to read, and of the differing sentences that lie past the limit."""

    read: list[range]
    rest: list[range]


def find_differences(text_a: str, text_b: str) -> list[Difference]:
    """What differs between two texts, the most telling first."""
    return compare(text_a, text_b).differences


def compare(text_a: str, text_b: str) -> Comparison:
    """Both the differences and the overlap of two texts."""
    if text_a == text_b:
        return Comparison([], 1.0)
    # The rules settle ties by order, so they always see a pair the same way round.
    if text_a > text_b:
        mirrored = compare(text_b, text_a)
        differences = [Difference(found.kind, found.span_b, found.span_a) for found in mirrored.differences]
        return Comparison(differences, mirrored.overlap)
    excerpt_a, excerpt_b = _choose_excerpts(text_a, text_b)
    alignment = _align(fold(text_a, excerpt_a.read, text_b), fold(text_b, excerpt_b.read, text_a))
    differences = [Difference(kind, _span(text_a, a), _span(text_b, b)) for kind, a, b in _findings(alignment)]
    if excerpt_a.rest or excerpt_b.rest:
        kind: Kind = "subject" if excerpt_a.rest and excerpt_b.rest else "detail"
        differences.append(Difference(kind, _rest(text_a, excerpt_a.rest), _rest(text_b, excerpt_b.rest)))
    if lacks_rules(text_a) or lacks_rules(text_b):
        return Comparison(list(filter(_is_of_digits, differences)), SequenceMatcher(None, text_a, text_b).quick_ratio())
    differences.sort(key=lambda difference: get_args(Kind).index(difference.kind))
    # What was not read is the same in both texts, but for the rest past the limit.
    read = sum(map(len, excerpt_a.read + excerpt_b.read))
    rest = sum(map(len, excerpt_a.rest + excerpt_b.rest))
    return Comparison(differences, 1 - (read * (1 - alignment.overlap()) + rest) / (len(text_a) + len(text_b)))


def _is_of_digits(difference: Difference) -> bool:
    """Whether two numbers in digits differ, which is the one rule that holds in every language."""
    spans = difference.span_a, difference.span_b
    return difference.kind == "number" and all(span and span.text[0].isdigit() for span in spans)


def _align(first: Folded, second: Folded) -> Alignment:
    first, second = rephrase(first, second), rephrase(second, first)
    vocabulary = load_vocabulary(first.is_chinese or second.is_chinese)
    first = fix_typos(first, second, vocabulary)
    second = fix_typos(second, first, vocabulary)
    return Alignment(read_words(first, vocabulary), read_words(second, vocabulary), vocabulary)


def _findings(alignment: Alignment) -> list[Mismatch]:
    """Each step sees only the words that those before it left free, so the surer ones come first."""
    pair_same_words(alignment)
    versions = list(find_versions(alignment))
    phrases = [list(alignment.phrases(words)) for words in alignment.texts]
    pair_equal_amounts(alignment)
    pair_synonyms(alignment, phrases)
    contrasts = find_contrasts(alignment, phrases)
    pair_like_words(alignment)
    pair_questions(alignment)
    findings = list(without_negated_opposites(alignment, contrasts))
    findings += [*versions, *find_numbers(alignment)]
    findings += find_negations(alignment)
    findings = find_roles(alignment, findings)
    return [*findings, *find_questions(alignment), *find_swaps(alignment)]


def _span(text: str, words: Sequence[Token]) -> TextSpan | None:
    if not words:
        return None
    start, end = min(word.start for word in words), max(word.end for word in words)
    return TextSpan(start, end, text[start:end])


def _rest(text: str, rest: list[range]) -> TextSpan | None:
    return TextSpan(rest[0].start, rest[-1].stop, text[rest[0].start : rest[-1].stop]) if rest else None


def _choose_excerpts(text_a: str, text_b: str) -> tuple[Excerpt, Excerpt]:
    """Short texts are read whole. Of long ones, only the sentences that the other text lacks are read."""
    if max(len(text_a), len(text_b)) <= MOST_CHARACTERS:
        return Excerpt([range(len(text_a))], []), Excerpt([range(len(text_b))], [])
    opening, ending = shared_ends(text_a, text_b)
    start, spare = max(opening - _CONTEXT, 0), max(ending - _CONTEXT, 0)
    first, second = (_sentences(text, start, len(text) - spare) for text in (text_a, text_b))
    return _excerpt(first, set(second.values())), _excerpt(second, set(first.values()))


def _sentences(text: str, start: int, end: int) -> dict[range, str]:
    sentences = _SENTENCE.finditer(text, start, end)
    return {range(*sentence.span()): _NOT_A_WORD.sub(" ", sentence[0]).strip().casefold() for sentence in sentences}


def _excerpt(sentences: dict[range, str], shared: set[str]) -> Excerpt:
    excerpt, length = Excerpt([], []), 0
    for places, sentence in sentences.items():
        if sentence not in shared:
            length += len(places)
            (excerpt.read if length <= MOST_CHARACTERS else excerpt.rest).append(places)
    return excerpt
