"""Finds where two texts differ in a part that a model never read: past its limit, or outside its vocabulary."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise._modeling.text_bounds import bounded
from matchwise._modeling.words import Span
from matchwise.models.embedders import Embedder
from matchwise.results import Pair
from matchwise.text.cleaning import sameness_key

_TEXTS_A_BLOCK = 1024


class Extent(IntEnum):
    SOME_DIFFERENCES = 1
    EVERY_DIFFERENCE = 2
    A_WHOLE_TEXT = 3


@dataclass(frozen=True)
class Unread:
    """`spans` are those of each text of the pair, as the signal got it."""

    extent: Extent
    spans: tuple[Sequence[Span], Sequence[Span]] = ((), ())


def gaps_in(text: str, encoding: Any, unknown_id: int | None, side: int = 0) -> list[Span]:
    """The parts of a text that no known token covers. `encoding` is a fast tokenizer's, of a pair or of one text."""
    tokens = zip(encoding.ids, encoding.offsets, encoding.sequence_ids, strict=True)
    read = [span for token, span, sequence in tokens if sequence == side and token != unknown_id]
    gaps, done = [], 0
    for start, end in [*read, (len(text), len(text))]:
        if start > done and _says_something(part := text[done:start]):
            gaps.append((start - len(part.lstrip()), done + len(part.rstrip())))
        done = max(done, end)
    return gaps


def unread_between(pair: Pair, gaps_a: Sequence[Span], gaps_b: Sequence[Span]) -> Unread | None:
    """None where nothing was lost, or the same was lost of both."""
    if not gaps_a and not gaps_b:
        return None
    (read_a, lost_a), (read_b, lost_b) = _parted(pair[0], gaps_a), _parted(pair[1], gaps_b)
    if (lost_a and not _says_something(read_a)) or (lost_b and not _says_something(read_b)):
        return None if lost_a == lost_b and read_a == read_b else Unread(Extent.A_WHOLE_TEXT, (gaps_a, gaps_b))
    if lost_a == lost_b:
        return None
    return Unread(Extent.EVERY_DIFFERENCE if read_a == read_b else Extent.SOME_DIFFERENCES, (gaps_a, gaps_b))


def unread_by_embedder(
    embedder: Embedder, pairs: Sequence[Pair]
) -> tuple[NDArray[np.bool_] | None, list[Unread | None] | None]:
    """Which pairs it truncates, and what it does not read of each. Neither is known of an object of the user's."""
    tokenizer, limit = embedder.tokenizer, embedder.max_length or 0
    if tokenizer is None or not tokenizer.is_fast:
        return None, None
    texts, gaps, is_long = list({text for pair in pairs for text in pair}), {}, {}
    for start in range(0, len(texts), _TEXTS_A_BLOCK):
        block = texts[start : start + _TEXTS_A_BLOCK]
        with embedder.lock:
            encodings = tokenizer(bounded(tokenizer, block, limit), truncation=True, max_length=limit).encodings
        for text, tokens in zip(block, encodings, strict=True):
            gaps[text], is_long[text] = gaps_in(text, tokens, tokenizer.unk_token_id), bool(tokens.overflowing)
    truncated = np.array([is_long[a] or is_long[b] for a, b in pairs])
    return truncated, [unread_between((a, b), gaps[a], gaps[b]) for a, b in pairs]


def _parted(text: str, gaps: Sequence[Span]) -> tuple[str, str]:
    """What was read and what was not, each as a key to compare."""
    bounds = [0, *(bound for gap in gaps for bound in gap), len(text)]
    parts = [text[bounds[at] : bounds[at + 1]] for at in range(len(bounds) - 1)]
    return sameness_key(" ".join(parts[::2])), sameness_key(" ".join(parts[1::2]))


def _says_something(text: str) -> bool:
    """Tokenizers drop spaces and accents, and many lack some punctuation, with no harm."""
    return any(unicodedata.category(character)[0] not in "ZPM" and not character.isspace() for character in text)
