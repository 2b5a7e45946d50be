"""What `Matcher.explain` returns, and the part of it that every matcher gives. The fields are public."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from matchwise._modeling.words import Span
from matchwise.lexicons.differences import Difference, describe, find_differences
from matchwise.lexicons.spans import TextSpan
from matchwise.matcher.inputs import Preparation
from matchwise.models.unread import Unread
from matchwise.results import Decision, Pair
from matchwise.text.cleaning import sameness_key
from matchwise.text.languages import LANGUAGE_NAMES, lacks_rules

Reason = Literal["subject", "intent", "both"]
Extractor = Callable[[str], Sequence[Span]]

# Other kinds are also found where a paraphrase has words that the rules do not know to be synonyms.
_TELLING_KINDS = ("negation", "number", "opposite", "roles", "name")
_WITH_NOTHING_TO_NAME: dict[Decision, str] = {
    "match": "The texts say the same in other words.",
    "review": "The score leaves it open, and no single difference stands out.",
    "no_match": "The score is low, though no single difference stands out.",
}


@dataclass(frozen=True, slots=True)
class WeightedSense:
    sememes: list[str]
    weight: float


@dataclass(frozen=True, slots=True)
class LatticeWord(TextSpan):
    """Its senses are in falling order of weight, and the weights add up to 1."""

    senses: list[WeightedSense]


@dataclass(frozen=True)
class Explanation:
    """A prediction with its evidence. What a model cannot give is `None`, and where that is all, `note` says why.

    Every model gives the `differences` and their `summary`, and `unknown_language` if it lacks a text's language.
    DC-Match gives the keywords and each view's probability. For a non-match, its `reason` names the views that are
    under 0.5: `subject`, `intent` or `both`. DASA gives the negators, and the words with the attention that each sense
    got. `search_score` and `search_decision` are there if `search` has thresholds of its own.
    """

    text_a: str
    text_b: str
    score: float
    prediction: int
    decision: Decision
    truncated: bool
    note: str | None = None
    # DC-Match
    keywords_a: list[TextSpan] | None = None
    keywords_b: list[TextSpan] | None = None
    keyword_probability: float | None = None
    intent_probability: float | None = None
    reason: Reason | None = None
    # DASA
    words_a: list[LatticeWord] | None = None
    words_b: list[LatticeWord] | None = None
    negators_a: list[TextSpan] | None = None
    negators_b: list[TextSpan] | None = None
    # Every model
    unread: bool = False
    differences: list[Difference] = field(default_factory=list)
    summary: str = ""
    # Only if `search` has a separate calibration.
    search_score: float | None = None
    search_decision: Decision | None = None
    # A text is in a language that the matcher lacks, so the decision is `review`.
    unknown_language: bool = False


class Evidence:
    """What a model can show of its workings. This base class shows nothing, and `note` says why."""

    def __init__(self, note: str | None = None) -> None:
        self.note = note

    def add_to(self, plain: Explanation, preparation: Preparation, extractor: Extractor | None) -> Explanation:
        return replace(plain, note=self.note)

    def divergences(self, pairs: Sequence[Pair]) -> NDArray[np.float32] | None:
        """For a model with several views of a pair, how far they disagree. The pairs are prepared."""
        return None


def in_users_text(preparation: Preparation, text: str, spans: Iterable[Span]) -> list[TextSpan]:
    """`spans` are in the text as it was read."""
    positions = preparation.origins(text)
    bounds = [(positions[start], positions[end - 1] + 1) for start, end in spans]
    return [TextSpan(start, end, text[start:end]) for start, end in bounds]


def with_differences(
    plain: Explanation, preparation: Preparation, unread: Unread | None, foreign: str | None
) -> Explanation:
    """Adds the differences and the summary. `foreign` is a language of the pair that the matcher lacks."""
    if sameness_key(plain.text_a) == sameness_key(plain.text_b):
        return replace(plain, summary="The texts are the same, but for case, spacing or punctuation.")
    if foreign:
        name = LANGUAGE_NAMES.get(foreign, "another language")
        summary = f"A text looks like {name}, which this matcher does not know, so a person should judge the pair."
        return replace(plain, summary=summary, unknown_language=True)
    differences = find_differences(plain.text_a, plain.text_b)
    if unread:
        lost = _unread_parts(plain, preparation, unread)
        # They stand first, since they limit the decision whatever else is found.
        places = {(part.span_a, part.span_b) for part in lost}
        differences = lost + [found for found in differences if (found.span_a, found.span_b) not in places]
    summary = _summary(plain.decision, differences)
    if lacks_rules(plain.text_a) or lacks_rules(plain.text_b):
        summary += " In this language, only differences in digits are looked for."
    return replace(plain, differences=differences, summary=summary)


def _unread_parts(plain: Explanation, preparation: Preparation, unread: Unread) -> list[Difference]:
    pair = plain.text_a, plain.text_b
    is_swapped = preparation.pair(pair)[0] != preparation.text(plain.text_a)
    sides = zip(pair, unread.spans[:: -1 if is_swapped else 1], strict=True)
    a, b = (in_users_text(preparation, text, spans) for text, spans in sides)
    shared = {span.text for span in a} & {span.text for span in b}
    unshared = zip_longest(*([span for span in spans if span.text not in shared] for spans in (a, b)))
    return [Difference("unread", *spans) for spans in list(unshared) or zip_longest(a, b)]


def _summary(decision: Decision, differences: list[Difference]) -> str:
    """It never gives as a reason what the decision went against."""
    if decision != "match":
        return describe(differences) or _WITH_NOTHING_TO_NAME[decision]
    telling = describe([difference for difference in differences if difference.kind in _TELLING_KINDS])
    return (
        f"The texts score as a match in spite of a difference. {telling}" if telling else _WITH_NOTHING_TO_NAME["match"]
    )
