"""What `FAQ` returns. The fields are public."""

from dataclasses import dataclass
from typing import Literal

from matchwise.results import Decision
from matchwise.tables.faq.entries import Entry


@dataclass(frozen=True, slots=True)
class Candidate:
    """`phrasing` is the entry's nearest to the query."""

    id: str
    score: float
    phrasing: str
    answer: str | None


@dataclass(frozen=True, slots=True)
class Reply:
    """`score` is how near the best entry is, and `confidence` the probability that it answers the query.

    `entry` is None at `no_match`. `reason` says what held an answer back, where that was not one of the two numbers.
    """

    query: str
    decision: Decision
    score: float
    entry: Entry | None
    candidates: list[Candidate]
    confidence: float
    reason: str | None


@dataclass(frozen=True, slots=True)
class Finding:
    """At `overlap` the two entries ask much the same. At `misplaced`, `phrasing` is nearer to the other entry."""

    kind: Literal["overlap", "misplaced"]
    entry: str
    other_entry: str
    score: float
    phrasing: str
    other_phrasing: str
