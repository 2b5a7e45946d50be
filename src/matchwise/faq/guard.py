"""Holds back an answer where the query looks like one of the entry's phrasings, but says something else.

An entry is broader than a paraphrase, so a query that looks like none of them is not checked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from matchwise.errors import MatchwiseError
from matchwise.faq.characters import words
from matchwise.faq.negations import is_reversal, likeness
from matchwise.lexicons.differences import Difference, compare
from matchwise.lexicons.differences.results import Comparison
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.models.embedders import resolved
from matchwise.tables.faq.entries import Entry

RULES, NONE = "rules", "none"

_PHRASINGS_COMPARED = 3
_LOOK_ALIKE = 0.75
_REVERSALS = ("negation", "opposite", "roles")
_PARTICULARS = ("number", "name")


@dataclass(frozen=True)
class Proposal:
    """`phrasings` are the entry's, the nearest first."""

    query: str
    entry: Entry
    phrasings: Sequence[str]


@dataclass(frozen=True)
class Guard:
    name: str
    matcher: Engine | None = None

    @classmethod
    def load(cls, name: str, device: Any = None) -> Self:
        if name in (RULES, NONE):
            return cls(name)
        try:
            # A folder by its full path, since the FAQ records it and is opened from anywhere.
            return cls(str(resolved(name)), load_engine(name, device=device))
        except MatchwiseError as error:
            raise MatchwiseError(f"{error} It is the FAQ's guard. The guard {RULES!r} needs no model.") from error

    def objections(self, proposals: Sequence[Proposal]) -> list[str | None]:
        """For each, the kind of difference that speaks against it, or `"matcher"`, or None."""
        found: list[str | None] = [None] * len(proposals)
        look_alikes = {}
        for position, proposal in enumerate(proposals if self.name != NONE else ()):
            if (phrasing := _look_alike(proposal)) is not None:
                text, differences = phrasing
                found[position] = _telling_kind(differences, proposal.entry)
                if found[position] is None:
                    look_alikes[position] = (proposal.query, text)
        if self.matcher is not None and look_alikes:
            verdicts = self.matcher.judge(list(look_alikes.values())).predictions()
            for position, verdict in zip(look_alikes, verdicts, strict=True):
                found[position] = "matcher" if verdict.decision == "no_match" else None
        return found


def _look_alike(proposal: Proposal) -> tuple[str, list[Difference]] | None:
    """The phrasing that the query looks most like, if any, with the differences that count."""
    query, entry = proposal.query, proposal.entry
    compared = {text: compare(query, text) for text in proposal.phrasings[:_PHRASINGS_COMPARED]}
    if not (compared := {text: own for text, own in compared.items() if _looks_alike(own)}):
        return None
    agrees = {text: _telling_kind(compared[text].differences, entry) is None for text in compared}
    # Of two that look as much alike, the one that agrees with the query speaks for the entry.
    likest = max(compared, key=lambda text: (compared[text].overlap, agrees[text], likeness(query, text)))
    is_reversed = is_reversal(query, likest, entry.questions)
    return likest, [one for one in compared[likest].differences if is_reversed or one.kind != "negation"]


def _looks_alike(comparison: Comparison) -> bool:
    """In a short question, the one word that was changed is half of the content."""
    kinds = {one.kind for one in comparison.differences}
    return comparison.overlap >= _LOOK_ALIKE or (bool(kinds) and kinds <= {"opposite", *_PARTICULARS})


def _telling_kind(differences: Sequence[Difference], entry: Entry) -> str | None:
    telling = (one.kind for one in differences if one.kind in _REVERSALS or _is_the_entrys_own(one, entry))
    return next(telling, None)


def _is_the_entrys_own(difference: Difference, entry: Entry) -> bool:
    """Whether the query has another number or name than all phrasings have. One that varies is only an example."""
    if difference.kind not in _PARTICULARS or difference.span_a is None or difference.span_b is None:
        return False
    own = "".join(words(difference.span_b.text))
    return all(own in "".join(words(question)) for question in entry.questions)
