"""What a comparison gives."""

from dataclasses import dataclass
from typing import Literal

from matchwise.lexicons.spans import TextSpan

# The most telling first. No rule gives `unread`, which is for the parts that a model could not read.
Kind = Literal["negation", "number", "opposite", "roles", "name", "question", "subject", "detail", "unread"]


@dataclass(frozen=True, slots=True)
class Difference:
    """A span is None where only the other text has something to show."""

    kind: Kind
    span_a: TextSpan | None
    span_b: TextSpan | None


@dataclass(frozen=True, slots=True)
class Comparison:
    """`overlap` is the share of their content words that the two texts have in common, from 0 to 1."""

    differences: list[Difference]
    overlap: float
