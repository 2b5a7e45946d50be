"""The words that ask, and what each asks for."""

import re
from collections.abc import Iterator
from functools import cache

from matchwise.lexicons.differences.own_lists import members, read_own
from matchwise.lexicons.differences.vocabulary import phrase_key


def find_question_forms(text: str) -> Iterator[tuple[int, int, str]]:
    """Each form's place in a text in lower case, and what it may ask for, with spaces between: "duration length"."""
    for language in ("en",) if text.isascii() else ("en", "zh"):
        pattern, asked = _forms(language)
        for form in pattern.finditer(text):
            if wanted := asked[(form.lastindex or 1) - 1]:
                yield *form.span(), wanted


def named_by(key: str) -> frozenset[str]:
    """What a word such as "price" or 原因 asks for, when a question asks what it is."""
    return _cues().get(key, frozenset())


@cache
def _forms(language: str) -> tuple[re.Pattern[str], list[str]]:
    rules = [line.partition("= ") for line in read_own(language, "questions") if "= " in line]
    forms = "|".join(f"({form})" for _, _, form in rules)
    return re.compile(rf"\b(?:{forms})\b" if language == "en" else forms), [asked.strip() for asked, _, _ in rules]


@cache
def _cues() -> dict[str, frozenset[str]]:
    cues: dict[str, frozenset[str]] = {}
    lines = (line for language in ("en", "zh") for line in read_own(language, "questions") if "= " not in line)
    for asked, _, listed in (line.partition(": ") for line in lines):
        for key in map(phrase_key, members(listed)):
            cues[key] = cues.get(key, frozenset()) | set(asked.split())
    return cues
