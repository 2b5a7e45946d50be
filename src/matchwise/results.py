"""What `Matcher` returns. The fields are public; rows count from 0."""

from dataclasses import dataclass
from typing import Literal

Pair = tuple[str, str]
Decision = Literal["match", "review", "no_match"]


@dataclass(frozen=True, slots=True)
class Prediction:
    """`score` is the probability of the best match, and `prediction` the id of the likeliest label.

    `truncated` says that the pair was longer than the model's limit. `unread` says that the texts differ in a part that
    the model did not read. The decision is then never `match`.
    """

    score: float
    prediction: int
    decision: Decision
    truncated: bool
    unread: bool = False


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
    unread: bool = False


@dataclass(frozen=True, slots=True)
class GroupMember:
    """`group` is the row of the representative, and `score` the text's score against it: 1 for the same text."""

    text: str
    group: int
    score: float
    truncated: bool
    representative: str = ""
    group_size: int = 1
