"""What `Matcher` returns. The fields are public; rows count from 0."""

from dataclasses import dataclass
from typing import Literal

from matchwise.inference.calibration.decisions import Decision

Reason = Literal["subject", "intent", "both"]


@dataclass(frozen=True, slots=True)
class Prediction:
    """`score` is the probability of the best match, and `prediction` the id of the likeliest label."""

    score: float
    prediction: int
    decision: Decision
    truncated: bool


@dataclass(frozen=True, slots=True)
class SearchResult:
    """`entry` and `entry_row` are `None` where the decision is `no_match`. `nearest_row` is what was scored."""

    query: str
    query_row: int
    rank: int
    entry: str | None
    entry_row: int | None
    score: float
    decision: Decision
    nearest_row: int | None
    truncated: bool


@dataclass(frozen=True, slots=True)
class GroupMember:
    """`group` is the row of the representative, and `score` the text's score against it: 1 for the same text."""

    text: str
    group: int
    score: float
    truncated: bool


@dataclass(frozen=True, slots=True)
class TextSpan:
    """`text` is the user's string from `start` to `end`."""

    start: int
    end: int
    text: str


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
