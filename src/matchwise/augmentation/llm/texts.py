"""What prompts and filters need to know of a single text."""

import math
import re

from matchwise.text.cleaning import normalized
from matchwise.text.languages import HAN

# What would close our delimiter, or start one of a chat template's control tokens.
_MARKUP = re.compile(r"<(?=\s*/?\s*text\b|\||/?s>|(?:start|end)_of_turn)", re.IGNORECASE)
_SPARE_TOKENS = 16


def delimited(text: str) -> str:
    """A user's text as a prompt holds it: between tags that it cannot close."""
    return f"<text>{without_markup(text)}</text>"


def without_markup(text: str) -> str:
    return _MARKUP.sub("＜", text)


def wording(text: str) -> str:
    """One form for texts that differ only in case, spacing and punctuation."""
    return "".join(filter(str.isalnum, normalized("NFKC", text).casefold()))


def tokens_to_restate(text: str) -> int:
    """A generous limit for one rewrite of `text`, under any tokenizer."""
    han = len(HAN.findall(text))
    return 2 * han + math.ceil((len(text) - han) / 3) + _SPARE_TOKENS
