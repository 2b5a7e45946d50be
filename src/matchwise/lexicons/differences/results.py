"""What a comparison gives, and its description in plain sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from matchwise.lexicons.spans import TextSpan

# The most telling first. No rule gives `unread`, which is for the parts that a model could not read.
Kind = Literal["negation", "number", "opposite", "roles", "name", "question", "subject", "detail", "unread"]

_MOST_SENTENCES = 4
_LONGEST_QUOTE = 40
# The sentences for a difference that has a span in both texts, and for one that has a span in one text only.
_OF_BOTH: dict[Kind, str] = {
    "negation": 'The texts negate different things: "{}" and "{}".',
    "number": "The numbers differ: {} and {}.",
    "opposite": '"{}" and "{}" are opposites.',
    "roles": 'The roles are swapped: "{}" and "{}".',
    "name": 'The names differ: "{}" and "{}".',
    "question": 'The texts ask different things: "{}" and "{}".',
    "subject": 'The texts are about different things: "{}" and "{}".',
    "detail": 'The first text adds "{}", and the second "{}".',
    "unread": 'The model could not read "{}" in the first text, or "{}" in the second.',
}
_OF_ONE: dict[Kind, str] = {
    "negation": 'The {which} text says "{quote}".',
    "unread": 'The model could not read "{quote}" in the {which} text.',
}


@dataclass(frozen=True, slots=True)
class Difference:
    """A span has `start`, `end` and `text`. It is None where only the other text has something to show."""

    kind: Kind
    span_a: TextSpan | None
    span_b: TextSpan | None


@dataclass(frozen=True, slots=True)
class Comparison:
    """`overlap` is the share of their content words that the two texts have in common, from 0 to 1."""

    differences: list[Difference]
    overlap: float


def describe(differences: Sequence[Difference]) -> str:
    """A sentence for each of the first few differences, and an empty string where there are none."""
    sentences = list(dict.fromkeys(map(_sentence, differences)))
    if len(sentences) > _MOST_SENTENCES + 1:
        sentences[_MOST_SENTENCES:] = [f"There are {len(sentences) - _MOST_SENTENCES} more differences."]
    return " ".join(sentences)


def _sentence(difference: Difference) -> str:
    quotes = [_quote(span) for span in (difference.span_a, difference.span_b) if span]
    if len(quotes) == 2:
        return _OF_BOTH[difference.kind].format(*quotes)
    sentence = _OF_ONE.get(difference.kind, 'Only the {which} text says "{quote}".')
    return sentence.format(which="first" if difference.span_a else "second", quote="".join(quotes))


def _quote(span: TextSpan) -> str:
    text = " ".join(span.text.split())
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1].rstrip() + "…"
