"""Tells a negation that reverses a phrasing from one that is another way to ask for the same entry.

"How do I activate my card?" and "It won't let me activate my card" need one answer, and FAQs are full of such pairs.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from matchwise.faq.characters import UNSPACED, words
from matchwise.modeling.negators import NEGATORS

_WORD_FOR_WORD = 0.8
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
# A wish that something shall not happen, unlike a report that it did not.
_ENGLISH_REFUSAL = re.compile(
    r"(?i)(?:^|[,.;!] ?|\bplease )(?:do not|don['’]?t|never)\b(?! (?:you|we|they|i|know|understand|see|have)\b)"
    r"|(?:n['’]t|\b(?:dont|not|no longer|no|never)) (?:\w+ )?(?:want|need|wish|like)\b"
)
_CHINESE_REFUSAL = re.compile("[别別甭勿]|请勿|切勿|不[要想用需必]")


def is_reversal(query: str, phrasing: str, phrasings: Sequence[str]) -> bool:
    """For a query and a phrasing that differ by a negation. `phrasings` are all of the entry's."""
    is_negated = bool(NEGATORS.find(query))
    return (
        all(bool(NEGATORS.find(text)) != is_negated for text in phrasings)
        or _is_refusal(query) != _is_refusal(phrasing)
        or likeness(query, phrasing) >= _WORD_FOR_WORD
    )


def likeness(text: str, other: str) -> float:
    """How much of their wording they share, in the same order and negators aside."""
    return SequenceMatcher(None, _without_negators(text), _without_negators(other)).ratio()


def _is_refusal(text: str) -> bool:
    """Chinese is read from each negator on, since 别 and 不要 are no refusals in 特别 and 要不要."""
    is_chinese_refusal = any(_CHINESE_REFUSAL.match(text, start) for start, _ in NEGATORS.find(text))
    return is_chinese_refusal or bool(_ENGLISH_REFUSAL.search(text))


def _without_negators(text: str) -> list[str]:
    for start, end in reversed(NEGATORS.find(text)):
        text = f"{text[:start]} {text[end:]}"
    return _TOKEN.findall(" ".join(words(text)))
