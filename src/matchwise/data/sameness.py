"""Tells texts that are the same but for case, width, spacing or closing punctuation."""

import re
import unicodedata

from matchwise.data.cleaning import clean
from matchwise.files.normalizing import normalized

# Not NFKC, under which 10² would equal 102.
_NARROWER = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFFEF)}
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Spaces count only where they part two words or two numbers, so "1 5" is not "15".
_TOKEN = re.compile(rf"\d+|[^\W\d{_UNSPACED}]+|\S")
_CLOSING = " .?!,;~…。、"


def narrowed(text: str) -> str:
    """With full-width letters, digits and marks in their usual form."""
    return text.translate(_NARROWER)


def sameness_key(text: str) -> str:
    """Equal for two texts that need no model to be called a match."""
    folded = normalized("NFC", narrowed(clean(text))).lower()
    return " ".join(_TOKEN.findall(folded.rstrip(_CLOSING) or folded))
