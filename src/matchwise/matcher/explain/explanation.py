"""What `Matcher.explain` returns. The fields are public."""

from dataclasses import dataclass, field
from typing import Literal

from matchwise.lexicons.differences import Difference
from matchwise.lexicons.spans import TextSpan
from matchwise.results import Decision

Reason = Literal["subject", "intent", "both"]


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
    """A prediction with its evidence. What a model cannot give is `None`, and where that is all, `note` says why."""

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
    # Only where `search` has a rule of its own, which also weighs an embedder's cosine.
    search_score: float | None = None
    search_decision: Decision | None = None
