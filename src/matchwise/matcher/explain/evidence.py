"""What a model can show of its own workings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from matchwise.lexicons.spans import TextSpan
from matchwise.matcher.explain.explanation import Explanation
from matchwise.matcher.preparing import Preparation
from matchwise.modeling.words import Span
from matchwise.results import Pair

Extractor = Callable[[str], Sequence[Span]]


class Evidence:
    """This one has none, and `note` says why. A subclass reads one kind of model."""

    def __init__(self, note: str | None = None) -> None:
        self.note = note

    def add_to(self, plain: Explanation, preparation: Preparation, extractor: Extractor | None) -> Explanation:
        return replace(plain, note=self.note)

    def divergences(self, pairs: Sequence[Pair]) -> NDArray[np.float32] | None:
        """For a model with several views of a pair, how far they disagree. The pairs are prepared."""
        return None


def in_users_text(preparation: Preparation, text: str, spans: Iterable[Span]) -> list[TextSpan]:
    """`spans` are in the text as it was read."""
    positions = preparation.origins(text)
    bounds = [(positions[start], positions[end - 1] + 1) for start, end in spans]
    return [TextSpan(start, end, text[start:end]) for start, end in bounds]
