"""Notices texts in a language that a model does not know."""

import re
from collections import Counter
from collections.abc import Sequence

from matchwise.lexicons.dictionaries import dictionary_tags
from matchwise.text.languages import script_of

_SAMPLE_SIZE = 200
_CHARACTERS_A_TEXT = 300
# A few texts that are only a foreign name are no sign of a wrong model.
_SHARE_TO_NOTICE = 0.25
# Names and codes are in no dictionary, so only words in small letters count.
_PLAIN_WORD = re.compile(r"\b[a-zß-ɏ]{3,}\b")
_WORDS_TO_TELL = 3


def foreign_language(texts: Sequence[str], own: str) -> str | None:
    """A language's code or `"other"`, where a good share of the texts are in that language and not in `own`."""
    # An odd step meets both texts of the pairs.
    sample = texts[:: len(texts) // _SAMPLE_SIZE | 1]
    found = Counter(_language(text[:_CHARACTERS_A_TEXT]) for text in sample)
    if own == "ja" and found["ja"]:
        # Among Japanese texts, those with no kana are Japanese too.
        del found["zh"]
    foreign = [name for name, count in found.most_common() if name != own and count >= _SHARE_TO_NOTICE * len(sample)]
    return next(filter(None, foreign), None)


def _language(text: str) -> str | None:
    if (script := script_of(text)) != "en" or len(words := set(_PLAIN_WORD.findall(text))) < _WORDS_TO_TELL:
        return script
    english = dictionary_tags("en")
    tags = [english.get(word) or english.get(word.capitalize(), "FW") for word in words]
    # A name in small letters is of no language.
    plain = [tag for tag in tags if tag != "NNP"]
    return "other" if len(plain) >= _WORDS_TO_TELL and plain.count("FW") > len(plain) / 2 else "en"
