"""Measures how far two texts of much the same words have them in another order.

Embedders and entailment models both miss most of that: "a similar nature and a universal hierarchy" seems to them the
same as "a universal nature and a similar hierarchy".
"""

import math
import re
from difflib import Match, SequenceMatcher
from itertools import combinations
from typing import NamedTuple

from matchwise._modeling.segmenters import jieba_tokenizer
from matchwise.text.languages import HAN

# The work grows with the cube of the length.
_MOST_CHARACTERS, _MOST_WORDS = 600, 80
_WORD = re.compile(r"\w+|[,;，；、]")
_NO_PIVOTS = frozenset({",", ";", "，", "；", "、", "the", "a", "的", "了"})
_STOP_WORD_LIST = """, ; ， ； 、 a an the of in on at to for by with from as is are was were be been and or it its his
her their s that which who 的 了 是 在 和 与 或 及 有 吗 呢 啊"""
_STOP_WORDS = frozenset(_STOP_WORD_LIST.split())
_JOINING = frozenset({"and", "or", "和", "与", "或", "及", "跟", "还是", "或者", "、"})
_MOST_BETWEEN_JOINED = 2


class Reordering(NamedTuple):
    """Both measures are 0 for texts in the same order, and are scaled by the share of words that the texts share.

    Attributes:
        swapped: Up to 1, where two phrases trade places around words that stay between them.
        moved: Grows with the number of phrases that pass one another in any way.
    """

    swapped: float
    moved: float


def reordering(text_a: str, text_b: str) -> Reordering:
    a, b = sorted(map(_words, (text_a, text_b)))
    content_a, content_b = set(a) - _STOP_WORDS, set(b) - _STOP_WORDS
    if len(shared := content_a & content_b) < 2:
        return Reordering(0, 0)
    phrases = [phrase for phrase in _shared_phrases(a, b) if shared.intersection(a[phrase.a : phrase.a + phrase.size])]
    passing = [(first, last) for first, last in combinations(sorted(phrases), 2) if first.b > last.b]
    passing = [(first, last) for first, last in passing if not _are_joined(a, b, first, last)]
    is_swapped = any(
        set(a[first.a + first.size : last.a]).intersection(b[last.b + last.size : first.b]) - _NO_PIVOTS
        for first, last in passing
    )
    jaccard = len(shared) / len(content_a | content_b)
    return Reordering(is_swapped * jaccard, math.log1p(len(passing)) * jaccard)


def _words(text: str) -> list[str]:
    text = text[:_MOST_CHARACTERS].lower()
    return _WORD.findall(" ".join(jieba_tokenizer().cut(text)) if HAN.search(text) else text)[:_MOST_WORDS]


def _shared_phrases(a: list[str], b: list[str]) -> list[Match]:
    """The runs of words that both texts have, in any place, the longest first. Each word is used once."""
    free_a, free_b, phrases = list(a), list(b), []
    while (found := SequenceMatcher(None, free_a, free_b, autojunk=False).find_longest_match()).size:
        phrases.append(found)
        free_a[found.a : found.a + found.size] = ["<a>"] * found.size
        free_b[found.b : found.b + found.size] = ["<b>"] * found.size
    return phrases


def _are_joined(a: list[str], b: list[str], first: Match, last: Match) -> bool:
    """Whether the phrases are joined like "tea and coffee". The joining word may have been matched with either."""
    gaps = a[first.a + first.size - 1 : last.a + 1], b[last.b + last.size - 1 : first.b + 1]
    return all(len(gap) <= _MOST_BETWEEN_JOINED + 2 and _JOINING.intersection(gap) for gap in gaps)
