"""What differs between two texts, as the rules find it."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from matchwise.lexicons.differences import Kind, compare
from matchwise.lexicons.word_order import reordering
from matchwise.matcher.signals.base import Reading
from matchwise.progress import Advance
from matchwise.results import Pair

_KINDS = [kind for kind in get_args(Kind) if kind != "unread"]


class Differences:
    """A kind that is found counts by the square of the share of words that the texts have in common.

    Between look-alikes, a "not" is what the pair is about. Between free rewordings it is often a turn of phrase.
    """

    def read(self, pairs: Sequence[Pair], advance: Advance) -> Reading:
        rows = []
        for pair in pairs:
            comparison = compare(*pair)
            found = {difference.kind for difference in comparison.differences}
            kinds = {kind: (kind in found) * comparison.overlap**2 for kind in _KINDS}
            rows.append({"unshared": 1 - comparison.overlap} | kinds | reordering(*pair)._asdict())
            advance(1)
        return Reading({name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]})
