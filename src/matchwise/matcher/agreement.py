"""Checks an export against the model that it was made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from matchwise.matcher.signals.classifier import as_classes
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.probabilities import softmax
from matchwise.progress import unwatched
from matchwise.results import Pair

_EXACT = 1e-3
_INT8_MEAN, _INT8_LARGEST = 0.03, 0.3
# Some encoders have no limit on their length.
_LONGEST, _CHARACTERS_A_TOKEN = 512, 5
_SMALL_BATCHES = (1, 1, 2, 5)


@dataclass(frozen=True)
class Agreement:
    """Differences are between two models' own probabilities, before calibration, or else between two scores."""

    count: int
    same_prediction: float
    mean_difference: float
    largest_difference: float
    inputs: str = "pairs"
    outputs: str = "probabilities"

    @classmethod
    def measure(cls, source: CrossEncoder, export: CrossEncoder, pairs: Sequence[Pair]) -> Self:
        """On the pairs, on a very short one and on a very long one, in batches of several sizes."""
        longest = [longest_text([pair[side] for pair in pairs], source.max_length) for side in (0, 1)]
        all_pairs = [(pairs[0][0][0], "?"), (longest[0], longest[1]), *pairs]
        found = in_unlike_batches(partial(_probabilities, export), all_pairs)
        return cls.between(_probabilities(source, all_pairs), found)

    @classmethod
    def between(cls, expected: NDArray[np.float64], found: NDArray[np.float64]) -> Self:
        """Both are probabilities, of shape (pairs, classes)."""
        differences = np.abs(expected - found).max(axis=1)
        same = expected.argmax(axis=1) == found.argmax(axis=1)
        return cls(len(expected), float(same.mean()), float(differences.mean()), float(differences.max()))

    def holds(self, *, int8: bool, is_a_part: bool = False) -> bool:
        """Rounding may move one pair far in a model that `is_a_part` of a matcher, whose own score is checked."""
        if int8:
            return self.mean_difference <= _INT8_MEAN and (is_a_part or self.largest_difference <= _INT8_LARGEST)
        return self.largest_difference <= _EXACT

    def __str__(self) -> str:
        return (
            f"on {self.count} {self.inputs}, {self.same_prediction:.1%} of predictions are the same, and "
            f"{self.outputs} differ by {self.mean_difference:.2g} on average and {self.largest_difference:.2g} at most"
        )


def longest_text(texts: Sequence[str], tokens: int) -> str:
    """Two of it fill about that many tokens."""
    characters = _CHARACTERS_A_TOKEN * min(tokens, _LONGEST) // 2
    return " ".join(islice(cycle(texts), characters))[:characters]


def in_unlike_batches(run: Callable[[Sequence[Any]], Any], items: Sequence[Any]) -> Any:
    ends = np.cumsum(_SMALL_BATCHES).tolist()
    parts = [items[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]
    return np.concatenate([run(part) for part in parts if part])


def _probabilities(model: CrossEncoder, pairs: Sequence[Pair]) -> Any:
    return softmax(as_classes(model.run(pairs, unwatched)[0]), axis=1)
