"""How many words two texts share. Labellers differ in how they take an added word, a changed one, or a short text."""

import math
import re
from collections.abc import Sequence, Set
from itertools import pairwise

import numpy as np

from matchwise.inference.signals.base import Reading
from matchwise.progress import Advance
from matchwise.results import Pair

# Each Han character counts as a word. Stored calibrations were fitted on this split.
_WORD = re.compile(r"[^\W\u3400-\u9fff]+|\w")
# So that a text far longer than those of the fit cannot outweigh the other signals.
_HIGHEST_COUNT = 30


class Overlap:
    def read(self, pairs: Sequence[Pair], advance: Advance) -> Reading:
        rows = [_features(*(_WORD.findall(text.lower()) for text in pair)) for pair in pairs]
        advance(len(pairs))
        return Reading({name: np.array([row[name] for row in rows]) for name in rows[0]})


def _features(first: list[str], second: list[str]) -> dict[str, float]:
    a, b = set(first), set(second)
    fewer, more = sorted([len(a - b), len(b - a)])
    counts = {"shared": len(a & b), "fewer_own": fewer, "more_own": more}
    shares = {"word_share": _jaccard(a, b), "bigram_share": _jaccard(set(pairwise(first)), set(pairwise(second)))}
    return {name: math.log1p(min(count, _HIGHEST_COUNT)) for name, count in counts.items()} | shares


def _jaccard(first: Set[object], second: Set[object]) -> float:
    return len(first & second) / max(1, len(first | second))
