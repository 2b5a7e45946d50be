"""Finds WordNet's files. It stands apart from their readers so that near misses need not import torch."""

from contextlib import suppress
from typing import Any

from matchwise.errors import MatchwiseError


def find_wordnet(user: str, alternative: str = "do without it") -> Any:
    import nltk

    for place in ("corpora/wordnet", "corpora/wordnet.zip/wordnet/"):
        with suppress(LookupError):
            return nltk.data.find(place)
    raise MatchwiseError(
        f"{user} needs WordNet, which is not installed. Run `python -m nltk.downloader wordnet`, set NLTK_DATA to a "
        f"folder that holds it, or {alternative}."
    )
