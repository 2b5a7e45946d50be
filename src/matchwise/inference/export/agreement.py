"""Checks an export against the model that it was made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from matchwise.inference.signals.classifier import as_classes
from matchwise.inference.signals.cross_encoder import CrossEncoder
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
    """Differences are between two models' own probabilities, before calibration, or two ready matchers' scores."""

    pairs: int
    same_prediction: float
    mean_difference: float
    largest_difference: float

    @classmethod
    def measure(cls, source: CrossEncoder, export: CrossEncoder, pairs: Sequence[Pair]) -> Self:
        """On the pairs, on a very short one and on a very long one, in batches of several sizes."""
        characters = _CHARACTERS_A_TOKEN * min(source.max_length, _LONGEST) // 2
        longest = [" ".join(pair[side] for pair in islice(cycle(pairs), characters))[:characters] for side in (0, 1)]
        all_pairs = [(pairs[0][0][0], "?"), (longest[0], longest[1]), *pairs]
        ends = np.cumsum(_SMALL_BATCHES).tolist()
        parts = [all_pairs[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]
        expected = _probabilities(source, all_pairs)
        found = np.concatenate([_probabilities(export, part) for part in parts if part])
        return cls.between(expected, found)

    @classmethod
    def between(cls, expected: NDArray[np.float64], found: NDArray[np.float64]) -> Self:
        """Both are probabilities, of shape (pairs, classes)."""
        differences = np.abs(expected - found).max(axis=1)
        same = expected.argmax(axis=1) == found.argmax(axis=1)
        return cls(len(expected), float(same.mean()), float(differences.mean()), float(differences.max()))

    def holds(self, *, int8: bool) -> bool:
        if int8:
            return self.mean_difference <= _INT8_MEAN and self.largest_difference <= _INT8_LARGEST
        return self.largest_difference <= _EXACT

    def __str__(self) -> str:
        return (
            f"on {self.pairs} pairs, {self.same_prediction:.1%} of predictions are the same, and probabilities differ "
            f"by {self.mean_difference:.2g} on average and {self.largest_difference:.2g} at most"
        )


def _probabilities(model: CrossEncoder, pairs: Sequence[Pair]) -> Any:
    return softmax(as_classes(model.run(pairs, unwatched)[0]), axis=1)
