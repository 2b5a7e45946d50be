"""Reverses the meaning of an FAQ's phrasings by adding or removing a negation.

The rules of the near misses negate statements and questions, and those here negate requests. The guard uses neither.
"""

import re
from collections.abc import Iterable, Iterator
from random import Random

from matchwise.augmentation.near_misses.rewrites import read_rewrites, rewrite
from matchwise.augmentation.near_misses.sentences import EditableText
from matchwise.text.languages import script_of

_VERBS = "set|tell|give|show|find|cancel|change|send|add|remove|play|book|order|make|turn|call|check|put|update|delete"
_NEGATOR = re.compile(r"(?i)n['’]?t\b|\b(?:not|no|never|cannot|without)\b|[不没别]")
_REQUESTS = (
    (rf"(?i)^((?:please )?)((?:{_VERBS})\b)", (r"\1do not \2", r"\1don't \2", r"\1never \2")),
    (r"(?i)^i (want|need|wish)\b", (r"i do not \1", r"i don't \1", r"i no longer \1")),
    (r"(?i)^i(?: would|'d) like\b", ("i would not like", "i wouldn't like")),
    (r"(?i)^(how (?:do|can) i) ", (r"\1 not ",)),
    ("我(想|要|需要)", (r"我不\1",)),
    ("(?:麻烦你?|请你?)?(帮我|给我)", (r"不要\1", r"别\1", r"不用\1")),
)


def negated(phrasings: Iterable[str], seed: int) -> Iterator[str]:
    """One form of each phrasing that a rule fits."""
    rules = {language: read_rewrites(language)["negation"] for language in ("en", "zh")}
    for text in phrasings:
        random, language = Random(f"{seed} {text}"), "zh" if script_of(text) == "zh" else "en"
        forms = [edit.text for edit in rewrite(rules[language], EditableText(text, language), random)]
        if not _NEGATOR.search(text):
            forms += [re.sub(pattern, new, text, count=1) for pattern, news in _REQUESTS for new in news]
        if forms := sorted(set(forms) - {text}):
            yield random.choice(forms)
