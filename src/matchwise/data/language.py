"""Tells Chinese data from English data."""

import re
from collections.abc import Sequence

from matchwise.errors import MatchwiseError

LANGUAGE_NAMES = {"en": "English", "zh": "Chinese"}

_SAMPLE_SIZE = 5000
HAN = re.compile("[㐀-鿿]")
_KANA = re.compile("[぀-ヿ]")
_LATIN_WORD = re.compile("[A-Za-zÀ-ɏ]+")
_OTHER_WORD = re.compile(r"[^\W\d_A-Za-zÀ-ɏ㐀-鿿]+")


def detect_language(texts: Sequence[str]) -> str:
    """The language of most of the texts, by their script: `"zh"`, or `"en"` for anything in Latin letters."""
    votes = [script_of(text) for text in texts[:: max(1, len(texts) // _SAMPLE_SIZE)]]
    language = max(("en", "zh", "other"), key=votes.count)
    if language == "other":
        raise MatchwiseError(
            "Most of the texts are neither English nor Chinese. To train on them anyway, give --language en or zh, an "
            "encoder that knows their language, and keywords of your own with --keyword_terms."
        )
    return language


def language_of(text: str) -> str | None:
    """`"zh"` for any text with a Chinese character, since names in it are often Latin. None for other scripts."""
    if script_of(text) == "other":
        return None
    return "zh" if HAN.search(text) else "en"


def is_in_the_other_language(text: str, language: str) -> bool:
    return script_of(text) in LANGUAGE_NAMES.keys() - {language}


def script_of(text: str) -> str | None:
    if _KANA.search(text):
        return "other"
    # Chinese questions often hold a Latin product name, so characters are weighed against words, not letters.
    counts = {"zh": HAN, "en": _LATIN_WORD, "other": _OTHER_WORD}
    found = {script: len(pattern.findall(text)) for script, pattern in counts.items()}
    return max(found, key=found.__getitem__) if any(found.values()) else None
