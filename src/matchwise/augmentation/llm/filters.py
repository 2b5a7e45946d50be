"""Decides which rewrites may be labelled a match: by their form, their negations and numbers, and their cosine."""

import csv
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from matchwise._modeling.negators import NEGATORS
from matchwise.lexicons.dictionaries import read_bundled
from matchwise.lexicons.quantities import number_values
from matchwise.models.embedders import DEFAULT_EMBEDDERS
from matchwise.text.cleaning import sameness_key
from matchwise.text.languages import LANGUAGE_NAMES, language_of

logger = logging.getLogger(__name__)

# The filter's embedders read little more than this, so they could not vouch for the rest of a longer text.
_LONGEST_SENTENCE = 500
_QUESTION_MARKS = ("?", "？")
_STATEMENT_ENDS = (".", "。", ":", "：")
FOREIGN = "neither English nor Chinese"

Cosines = Callable[[Sequence[tuple[str, str]]], Iterable[float]]

# DASA's threshold, which a default embedder's cosine must pass.
SIMILARITY_THRESHOLD = 0.8
# Of the reference pairs, the share that the language's default embedder puts above DASA's threshold.
# benchmarks/rewrite_filter.py measures it.
SHARES_KEPT = {"en": 0.308, "zh": 0.405}


@dataclass(frozen=True)
class Rewrite:
    source: str
    text: str
    stage: int
    source_row: int = 0


def letters_and_digits(text: str) -> str:
    """What is left to compare of two wordings. A rewrite that only moves a comma or a space teaches nothing."""
    return "".join(filter(str.isalnum, sameness_key(text)))


def text_fault(text: str) -> str | None:
    """Why a text cannot be paraphrased, or None if it can."""
    if len(text) > _LONGEST_SENTENCE:
        return f"over {_LONGEST_SENTENCE} characters"
    return None if language_of(text) and any(map(str.isalpha, text)) else FOREIGN


def form_fault(source: str, text: str) -> str | None:
    """Why `text` is no rewrite of `source` at all, or None if it is one."""
    if not letters_and_digits(text):
        return "no words"
    if letters_and_digits(text) == letters_and_digits(source):
        return "echo"
    return "wrong language" if language_of(text) != language_of(source) else None


def meaning_fault(source: str, text: str) -> str | None:
    """Names a change of meaning of a kind that embedders barely see, or returns None."""
    # An LLM that answers a question repeats most of its words.
    if source.endswith(_QUESTION_MARKS) and text.endswith(_STATEMENT_ENDS) and set(text).isdisjoint(_QUESTION_MARKS):
        return "no longer a question"
    # By count rather than parity: two negators seldom cancel, as in "not paid and not sent".
    if len(NEGATORS.find(source)) != len(NEGATORS.find(text)):
        return "negation changed"
    # In order, since "from 5 to 10" is not "from 10 to 5".
    return "numbers changed" if number_values(source) != number_values(text) else None


def filter_rewrites(
    rewrites: Iterable[Rewrite],
    known_pairs: Iterable[tuple[str, str]],
    cosines: Cosines,
    thresholds: Mapping[str, float],
) -> tuple[list[Rewrite], Counter[str]]:
    """The rewrites that pass, in order, and the others counted by their first fault.

    A pair among `known_pairs` is dropped, since it would repeat or contradict the label that it has there.
    `thresholds` holds the cosine to pass in each language.
    """
    taken = {_pair_key(*pair): "already in the data" for pair in known_pairs}
    dropped: Counter[str] = Counter()
    sound = []
    for rewrite in rewrites:
        pair = rewrite.source, rewrite.text
        key = _pair_key(*pair)
        if fault := form_fault(*pair) or taken.get(key) or meaning_fault(*pair):
            dropped[fault] += 1
        else:
            sound.append(rewrite)
        taken.setdefault(key, "repeat")
    scores = cosines([(rewrite.source, rewrite.text) for rewrite in sound])
    scored = zip(sound, scores, strict=True)
    kept = [rewrite for rewrite, score in scored if score > thresholds[language_of(rewrite.source) or "en"]]
    return kept, dropped + Counter({"not similar enough": len(sound) - len(kept)})


def _pair_key(first: str, second: str) -> frozenset[str]:
    return frozenset((letters_and_digits(first), letters_and_digits(second)))


def find_thresholds(embedder: str | None, cosines: Cosines, languages: Iterable[str]) -> dict[str, float]:
    """Each language's least cosine. A default embedder gets DASA's, and any other gets one that is as strict."""
    thresholds = {}
    for language in sorted(languages):
        is_default = not embedder or _is_default(embedder, language)
        threshold = thresholds[language] = SIMILARITY_THRESHOLD if is_default else equal_threshold(cosines, language)
        logger.info("A rewrite in %s is kept above a cosine of %.3g.", LANGUAGE_NAMES[language], threshold)
    return thresholds


def equal_threshold(cosines: Cosines, language: str) -> float:
    """The cosine that passes as many of the bundled reference pairs as the default embedder's threshold does."""
    return float(np.quantile(list(cosines(reference_pairs(language))), 1 - SHARES_KEPT[language]))


def reference_pairs(language: str) -> list[tuple[str, str]]:
    return [(row["text_a"], row["text_b"]) for row in csv.DictReader(read_bundled(f"samples/{language}/train.csv"))]


def _is_default(embedder: str, language: str) -> bool:
    # The Chinese default serves English too, in a mixed file. sentence-transformers also knows both by short names.
    return any(DEFAULT_EMBEDDERS[each] in (embedder, f"sentence-transformers/{embedder}") for each in (language, "zh"))
