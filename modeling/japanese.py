"""Japanese morphemes, by SudachiPy. Its three split modes, from short words to long, are three paths of a lattice."""

import importlib
from functools import cache, lru_cache
from typing import Any, NamedTuple

from .errors import MatchwiseError
from .words import Span

SPLIT_MODES = {"sudachi-a": "A", "sudachi-b": "B", "sudachi-c": "C"}
# Sudachi refuses 64 kB, and its normalization can make one character 33 bytes.
_CHARACTERS_AT_ONCE = 1500
# Particles, auxiliaries and signs.
_GRAMMAR = ("助詞", "助動詞", "補助記号")


class Morpheme(NamedTuple):
    """`tags` is the part of speech, from coarse to fine. `standard` is `base` in its usual spelling."""

    start: int
    end: int
    base: str
    standard: str
    tags: tuple[str, ...]


@lru_cache(maxsize=64)
def morphemes(text: str, mode: str) -> tuple[Morpheme, ...]:
    # One for each call, since threads cannot share it.
    tokenizer, text = dictionary().tokenizer(mode=mode), text.encode(errors="replace").decode()
    return tuple(
        Morpheme(at + one.begin(), at + one.end(), one.dictionary_form(), one.normalized_form(), one.part_of_speech())
        for at in range(0, len(text), _CHARACTERS_AT_ONCE)
        for one in tokenizer.tokenize(text[at : at + _CHARACTERS_AT_ONCE])
        if one.surface().strip()
    )


def dictionary_forms(text: str) -> dict[Span, tuple[str, ...]]:
    """What to look each word up as. A particle has no form, or it would get the senses of a noun like it."""
    return {
        (word.start, word.end): () if word.tags[0] in _GRAMMAR else (word.base, word.standard)
        for mode in SPLIT_MODES.values()
        for word in morphemes(text, mode)
    }


@cache
def dictionary() -> Any:
    # Not an import statement, which transformers would demand of everyone who loads the checkpoint.
    try:
        return importlib.import_module("sudachipy").Dictionary(dict="core")
    except ImportError as error:
        raise MatchwiseError(
            'Japanese needs SudachiPy and its dictionary. Run pip install ".[ja]" in the matchwise folder, or pip '
            "install sudachipy sudachidict-core."
        ) from error
