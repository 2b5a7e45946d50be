"""Holds back an answer where the query looks like one of the entry's phrasings, but may say something else.

An entry is broader than a paraphrase, so a query that looks like none of its phrasings is checked only for its
particulars.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Self

from matchwise._modeling.negators import NEGATORS
from matchwise.errors import MatchwiseError
from matchwise.faq.ngrams import words
from matchwise.faq.particulars import other_particular
from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences import Difference, compare
from matchwise.lexicons.differences.results import Comparison
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.models.embedders import resolved
from matchwise.tables.faq.entries import Entry
from matchwise.text.languages import LANGUAGES, UNSPACED_RANGE, identify_language

RULES, NONE = "rules", "none"

_PHRASINGS_COMPARED = 3
_LOOK_ALIKE = 0.75
# Two English texts are plainly unlike if each has this many content words that the other lacks, and one has more.
_OWN_WORDS = 2
_STEM = 4
_REVERSALS = ("negation", "opposite", "roles")
_PARTICULARS = ("number", "name")
_WORD_FOR_WORD = 0.8
_TOKEN = re.compile(rf"[{UNSPACED_RANGE}]|[^\s{UNSPACED_RANGE}]+")
# A wish that something shall not happen, unlike a report that it did not.
_ENGLISH_REFUSAL = re.compile(
    r"(?i)(?:^|[,.;!] ?|\bplease )(?:do not|don['’]?t|never)\b(?! (?:you|we|they|i|know|understand|see|have)\b)"
    r"|(?:n['’]t|\b(?:dont|not|no longer|no|never)) (?:\w+ )?(?:want|need|wish|like)\b"
)
_CHINESE_REFUSAL = re.compile("[别別甭勿]|请勿|切勿|不[要想用需必]")
# With no rules, no word is known to be a content word. So look-alikes share this much of their words' characters.
_LOOK_ALIKE_WITHOUT_RULES = 0.7
_OTHER_NEGATORS = re.compile(
    r"(?i)\b(?:nichts?|kein\w*|nie|niemals|ohne|pas|jamais|aucune?|sans|non?|not|nunca|sin|não|sem|senza|niet|geen|nooit"
    r"|zonder|inte|ikke|değil|δεν|μην?|не|нет|без|tidak|jangan|không|đừng)\b|n['’]t\b|ない|ません|않|지 마"
)


@dataclass(frozen=True)
class Proposal:
    """An entry that would answer a query. `phrasings` are the entry's, the nearest first."""

    query: str
    entry: Entry
    phrasings: Sequence[str]


@dataclass(frozen=True)
class Guard:
    name: str
    matcher: Engine | None = None

    @classmethod
    def load(cls, name: str, device: str | None = None) -> Self:
        if name in (RULES, NONE):
            return cls(name)
        try:
            # A folder gets its full path, since the FAQ records it and is opened from anywhere.
            return cls(str(resolved(name)), load_engine(name, device=device))
        except MatchwiseError as error:
            raise MatchwiseError(f"{error} It is the FAQ's guard. The guard {RULES!r} needs no model.") from error

    def objections(self, proposals: Sequence[Proposal]) -> list[str | None]:
        """For each proposal, the kind of difference that speaks against it, `"unchecked"`, `"matcher"` or None."""
        found: list[str | None] = [None] * len(proposals)
        look_alikes = {}
        for position, proposal in enumerate(proposals if self.name != NONE else ()):
            has_rules = _has_rules(proposal)
            if kind := other_particular(proposal.query, proposal.entry, has_rules=has_rules):
                found[position] = kind
                continue
            check = _check_by_rules if has_rules else _check_without_rules
            phrasing, found[position] = check(proposal)
            if phrasing is not None and found[position] in (None, "unchecked"):
                look_alikes[position] = (proposal.query, phrasing)
        if self.matcher is not None and look_alikes:
            verdicts = self.matcher.judge(list(look_alikes.values())).predictions()
            for position, verdict in zip(look_alikes, verdicts, strict=True):
                if verdict.decision != "review":
                    found[position] = "matcher" if verdict.decision == "no_match" else None
        return found


def _has_rules(proposal: Proposal) -> bool:
    """A short query may not show its language, so that of the phrasings counts too."""
    languages = map(identify_language, (proposal.query, " ".join(proposal.phrasings[:_PHRASINGS_COMPARED])))
    return all(code is None or (code in LANGUAGES and LANGUAGES[code].has_rules) for code in languages)


def _check_by_rules(proposal: Proposal) -> tuple[str | None, str | None]:
    """The phrasing that the query looks most like, and the kind of difference that speaks against it, or None."""
    query, entry = proposal.query, proposal.entry
    nearest = proposal.phrasings[:_PHRASINGS_COMPARED]
    compared = {text: compare(query, text) for text in nearest if _may_look_alike(query, text)}
    if not (compared := {text: comparison for text, comparison in compared.items() if _looks_alike(comparison)}):
        return None, None
    agrees = {text: _telling_kind(compared[text].differences, entry) is None for text in compared}
    # Of two that look as much alike, the one that agrees with the query speaks for the entry.
    likest = max(compared, key=lambda text: (compared[text].overlap, agrees[text], _likeness(query, text)))
    is_reversed = _is_reversal(query, likest, entry.questions)
    differences = [found for found in compared[likest].differences if is_reversed or found.kind != "negation"]
    return likest, _telling_kind(differences, entry)


def _check_without_rules(proposal: Proposal) -> tuple[str | None, str | None]:
    """As `_check_by_rules`, for a language of which at most the negators are known.

    Any word of a look-alike could be a negation or an opposite, so it passes only if the entry has all of its words.
    """
    query, phrasings = tokens_of(proposal.query), {text: tokens_of(text) for text in proposal.phrasings}
    is_negated = bool(_OTHER_NEGATORS.search(proposal.query))
    agreeing = [text for text in phrasings if bool(_OTHER_NEGATORS.search(text)) == is_negated]
    likest = max(phrasings, key=lambda text: (_shared_characters(query, phrasings[text]), text in agreeing))
    is_alike = _shared_characters(query, phrasings[likest]) >= _LOOK_ALIKE_WITHOUT_RULES
    if (is_negated and not agreeing) or (is_alike and likest not in agreeing):
        return likest, "negation"
    if not is_alike or query == phrasings[likest]:
        return None, None
    has_new_word = not set(query) <= {token for tokens in phrasings.values() for token in tokens}
    is_reordered = sorted(query) == sorted(phrasings[likest])
    return likest, "unchecked" if has_new_word or is_reordered else None


def _shared_characters(tokens: Sequence[str], others: Sequence[str]) -> float:
    """The Dice coefficient of two texts' words, each weighted by its length."""
    shared, first, second = (sum(map(len, part)) for part in (set(tokens) & set(others), set(tokens), set(others)))
    return 2 * shared / max(first + second, 1)


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(" ".join(words(text)))


def _may_look_alike(query: str, phrasing: str) -> bool:
    """The rules take longer than the embedder does, so they are spared the pairs that are plainly unlike."""
    if not (query + phrasing).isascii() or bool(NEGATORS.find(query)) != bool(NEGATORS.find(phrasing)):
        return True
    first, second = (
        {word[:_STEM] for word in words(text) if word not in word_class("function")} for text in (query, phrasing)
    )
    fewer, more = sorted([len(first - second), len(second - first)])
    return fewer < _OWN_WORDS or more <= _OWN_WORDS or len(first & second) > more


def _looks_alike(comparison: Comparison) -> bool:
    """In a short question, the one word that was changed is half of the content."""
    kinds = {found.kind for found in comparison.differences}
    return comparison.overlap >= _LOOK_ALIKE or (bool(kinds) and kinds <= {"opposite", *_PARTICULARS})


def _telling_kind(differences: Sequence[Difference], entry: Entry) -> str | None:
    telling = (found.kind for found in differences if found.kind in _REVERSALS or _changes_a_constant(found, entry))
    return next(telling, None)


def _changes_a_constant(difference: Difference, entry: Entry) -> bool:
    """Whether the query has another number or name than all phrasings have. One that varies is only an example."""
    if difference.kind not in _PARTICULARS or difference.span_a is None or difference.span_b is None:
        return False
    value = "".join(words(difference.span_b.text))
    return all(value in "".join(words(question)) for question in entry.questions)


def _is_reversal(query: str, phrasing: str, phrasings: Sequence[str]) -> bool:
    """Whether a negation reverses the phrasing, or is another way to ask for the entry that has these `phrasings`.

    "How do I activate my card?" and "It won't let me activate my card" need one answer. FAQs are full of such pairs.
    """
    is_negated = bool(NEGATORS.find(query))
    return (
        all(bool(NEGATORS.find(text)) != is_negated for text in phrasings)
        or _is_refusal(query) != _is_refusal(phrasing)
        or _likeness(query, phrasing) >= _WORD_FOR_WORD
    )


def _likeness(text: str, other: str) -> float:
    """How much of their wording they share, in the same order and negators aside."""
    return SequenceMatcher(None, _without_negators(text), _without_negators(other)).ratio()


def _is_refusal(text: str) -> bool:
    """Chinese is read from each negator on, since 别 and 不要 are no refusals in 特别 and 要不要."""
    is_chinese_refusal = any(_CHINESE_REFUSAL.match(text, start) for start, _ in NEGATORS.find(text))
    return is_chinese_refusal or bool(_ENGLISH_REFUSAL.search(text))


def _without_negators(text: str) -> list[str]:
    for start, end in reversed(NEGATORS.find(text)):
        text = f"{text[:start]} {text[end:]}"
    return tokens_of(text)
