"""Unicode normalization in time that grows with a text's length, and not with its square."""

import re
import unicodedata
from typing import Literal

# Python sorts a run of combining marks by insertion, which takes ten seconds for 100,000 of them. No language has a run
# of this length. Marks are no word characters, apart from the two half-width ones of Japanese.
_LONG_RUN = re.compile(r"([\W\uff9e\uff9f]{256})")


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text))
