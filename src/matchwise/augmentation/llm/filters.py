"""Decides which rewrites may be labelled a match."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from matchwise.augmentation.llm.texts import wording
from matchwise.lexicons.quantities import find_numbers
from matchwise.text.languages import language_of

# The filter's embedders read little more than this, so they could not vouch for the rest of a longer text.
_LONGEST_SENTENCE = 500
_QUESTION_MARKS = ("?", "？")
_STATEMENT_ENDS = (".", "。", ":", "：")

Cosines = Callable[[Sequence[tuple[str, str]]], Iterable[float]]


@dataclass(frozen=True)
class Rewrite:
    source: str
    text: str
    stage: int
    source_row: int = 0


def text_fault(text: str) -> str | None:
    """Why a text cannot be paraphrased, if it cannot."""
    if len(text) > _LONGEST_SENTENCE:
        return f"over {_LONGEST_SENTENCE} characters"
    return None if language_of(text) and any(map(str.isalpha, text)) else "neither English nor Chinese"


def form_fault(source: str, text: str) -> str | None:
    """Why `text` is no rewrite of `source` at all, if it is none."""
    if not wording(text):
        return "no words"
    if wording(text) == wording(source):
        return "echo"
    return "wrong language" if language_of(text) != language_of(source) else None


def meaning_fault(source: str, text: str) -> str | None:
    """A change of meaning of a kind that embedders barely see."""
    # Importing anything of `modeling` loads torch, which a dry run does not need.
    from matchwise.modeling.negators import NEGATORS

    # An LLM that answers a question repeats most of its words.
    if source.endswith(_QUESTION_MARKS) and text.endswith(_STATEMENT_ENDS) and set(text).isdisjoint(_QUESTION_MARKS):
        return "no longer a question"
    # By count rather than parity: two negators seldom cancel, as in "not paid and not sent".
    if len(NEGATORS.find(source)) != len(NEGATORS.find(text)):
        return "negation changed"
    # In order, since "from 5 to 10" is not "from 10 to 5".
    return "numbers changed" if find_numbers(source) != find_numbers(text) else None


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
    return frozenset((wording(first), wording(second)))
