"""Compares two texts, step by step."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import get_args

from matchwise.lexicons.differences.alignment import Alignment, Finding, pair_same_words, pair_synonyms
from matchwise.lexicons.differences.contrasts import find_contrasts
from matchwise.lexicons.differences.excerpts import Excerpt, choose_excerpts
from matchwise.lexicons.differences.folding import fold, rephrase
from matchwise.lexicons.differences.likeness import pair_like_words
from matchwise.lexicons.differences.negation import find_negations, without_negated_opposites
from matchwise.lexicons.differences.numbers import find_numbers, pair_equal_amounts
from matchwise.lexicons.differences.questions import find_questions, pair_questions
from matchwise.lexicons.differences.results import Comparison, Difference, Kind
from matchwise.lexicons.differences.roles import find_roles
from matchwise.lexicons.differences.spelling import mend
from matchwise.lexicons.differences.swaps import find_swaps
from matchwise.lexicons.differences.vocabulary import load_vocabulary
from matchwise.lexicons.differences.words import Word, read_words
from matchwise.lexicons.spans import TextSpan
from matchwise.text.languages import lacks_rules


def find_differences(text_a: str, text_b: str) -> list[Difference]:
    """What differs between two texts, the most telling first."""
    return compare(text_a, text_b).differences


def overlap(text_a: str, text_b: str) -> float:
    """The share of their content words that two texts have in common, from 0 to 1."""
    return compare(text_a, text_b).overlap


def compare(text_a: str, text_b: str) -> Comparison:
    """The differences and the overlap, for the work of one."""
    if text_a == text_b:
        return Comparison([], 1.0)
    # The rules settle ties by order, so they always see a pair the same way round.
    if text_a > text_b:
        mirrored = compare(text_b, text_a)
        return Comparison(
            [Difference(one.kind, one.span_b, one.span_a) for one in mirrored.differences], mirrored.overlap
        )
    excerpt_a, excerpt_b = choose_excerpts(text_a, text_b)
    alignment = _read(text_a, excerpt_a, text_b, excerpt_b)
    differences = [Difference(kind, _span(text_a, a), _span(text_b, b)) for kind, a, b in _findings(alignment)]
    if excerpt_a.rest or excerpt_b.rest:
        kind: Kind = "subject" if excerpt_a.rest and excerpt_b.rest else "detail"
        differences.append(Difference(kind, _rest(text_a, excerpt_a), _rest(text_b, excerpt_b)))
    if lacks_rules(text_a) or lacks_rules(text_b):
        return Comparison(list(filter(_is_of_digits, differences)), SequenceMatcher(None, text_a, text_b).quick_ratio())
    differences.sort(key=lambda difference: get_args(Kind).index(difference.kind))
    # What was not read is the same in both texts, but for the rest past the limit.
    read = sum(map(len, excerpt_a.read + excerpt_b.read))
    rest = sum(map(len, excerpt_a.rest + excerpt_b.rest))
    return Comparison(differences, 1 - (read * (1 - alignment.overlap()) + rest) / (len(text_a) + len(text_b)))


def _is_of_digits(difference: Difference) -> bool:
    """The one kind that is the same in every language."""
    spans = difference.span_a, difference.span_b
    return difference.kind == "number" and all(span and span.text[0].isdigit() for span in spans)


def _read(text_a: str, excerpt_a: Excerpt, text_b: str, excerpt_b: Excerpt) -> Alignment:
    first, second = fold(text_a, excerpt_a.read), fold(text_b, excerpt_b.read)
    first, second = rephrase(first, second), rephrase(second, first)
    vocabulary = load_vocabulary(first.is_chinese or second.is_chinese)
    first = mend(first, second, vocabulary)
    second = mend(second, first, vocabulary)
    return Alignment(read_words(first, vocabulary), read_words(second, vocabulary), vocabulary)


def _findings(alignment: Alignment) -> list[Finding]:
    """Each step sees only the words that those before it left free, so the surer ones come first."""
    pair_same_words(alignment)
    phrases = [list(alignment.phrases(words)) for words in (alignment.a, alignment.b)]
    pair_equal_amounts(alignment)
    pair_synonyms(alignment, phrases)
    contrasts = find_contrasts(alignment, phrases)
    pair_like_words(alignment)
    pair_questions(alignment)
    findings = list(without_negated_opposites(alignment, contrasts))
    findings += find_numbers(alignment)
    findings += find_negations(alignment)
    findings = find_roles(alignment, findings)
    findings += find_questions(alignment)
    findings += find_swaps(alignment)
    return findings


def _span(text: str, words: Sequence[Word]) -> TextSpan | None:
    if not words:
        return None
    start, end = min(word.start for word in words), max(word.end for word in words)
    return TextSpan(start, end, text[start:end])


def _rest(text: str, excerpt: Excerpt) -> TextSpan | None:
    if not excerpt.rest:
        return None
    start, end = excerpt.rest[0].start, excerpt.rest[-1].stop
    return TextSpan(start, end, text[start:end])
