"""Cuts very long texts down before a tokenizer sees them.

A fast tokenizer that truncates a pair also encodes every overflowing part of one text with every one of the other. That
takes time and memory as the product of their lengths: many gigabytes for two texts of 100,000 characters.
"""

from collections.abc import Iterable, Sequence
from typing import Any

# Counting tokens does not bound a text whose one token is endless, and jieba's time is the square of a run's length.
ANALYSED_CHARACTERS = 10_000
# A word that is cut short may tokenize otherwise: WordPiece gives up on a whole word of over 100 characters.
_UNSETTLED_CHARACTERS = 128
_COUNTING_CHUNK = 512
_COUNTED_EXACTLY = 4096


def bounded(tokenizer: Any, texts: Iterable[str], max_length: int) -> list[str]:
    """A prefix of each text, which has the text's own first `max_length` tokens, and more where the text has more.

    Offsets into a prefix hold in its text. A tokenizer that truncates on the left needs the ends, and gets whole texts.
    """
    if not tokenizer.is_fast or tokenizer.truncation_side != "right":
        return list(texts)
    # Twice as many, so that taggers and segmenters see what follows the tokens that are read.
    tokens = 2 * max_length
    return [text if len(text) <= tokens else _opening(tokenizer, text, tokens) for text in texts]


def to_analyse(tokenizer: Any, texts: Iterable[str], max_length: int) -> list[str]:
    """The prefix of each text that a tagger or a segmenter is to read."""
    return [text[:ANALYSED_CHARACTERS] for text in bounded(tokenizer, texts, max_length)]


def count_tokens(tokenizer: Any, text_a: Sequence[str], text_b: Sequence[str]) -> list[int]:
    """Each pair's length before truncation, special tokens included. Past 8,192 tokens a text's is an estimate."""
    texts = list(dict.fromkeys([*text_a, *text_b]))
    lengths: dict[str, int] = {}
    for start in range(0, len(texts), _COUNTING_CHUNK):
        chunk = texts[start : start + _COUNTING_CHUNK]
        openings = bounded(tokenizer, chunk, _COUNTED_EXACTLY)
        input_ids = tokenizer(openings, add_special_tokens=False, truncation=False, verbose=False)["input_ids"]
        for text, opening, ids in zip(chunk, openings, input_ids, strict=True):
            lengths[text] = len(ids) * len(text) // len(opening) if opening else len(ids)
    special = tokenizer.num_special_tokens_to_add(pair=True)
    return [lengths[a] + lengths[b] + special for a, b in zip(text_a, text_b, strict=True)]


def _opening(tokenizer: Any, text: str, tokens: int) -> str:
    """Up to the end of the token after the first `tokens`. A token may be any number of characters long."""
    size = 8 * tokens + _UNSETTLED_CHARACTERS
    while True:
        encoded = tokenizer(
            text[:size], add_special_tokens=False, truncation=False, return_offsets_mapping=True, verbose=False
        )
        offsets = encoded["offset_mapping"]
        end = offsets[tokens][1] if len(offsets) > tokens else len(text)
        if size >= len(text) or end + _UNSETTLED_CHARACTERS <= size:
            return text[:end]
        size *= 8
