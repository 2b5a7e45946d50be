"""What every signal is, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from matchwise.models.unread import Unread
from matchwise.progress import Advance
from matchwise.results import Pair

# The names under which an engine holds its signals, and a calibration weighs them.
MODEL, COSINE, ENTAILMENT, DIFFERENCES = "model", "cosine", "entailment", "differences"


@dataclass(frozen=True)
class Reading:
    """Every array has a row for each pair.

    Attributes:
        features: The numbers that a calibration weighs, by name. Stored calibrations hold these names.
        log_probabilities: Of each class, from a signal that knows the labels.
        unread: From a signal that may not read all of a text.
    """

    features: Mapping[str, NDArray[Any]]
    log_probabilities: NDArray[np.float64] | None = None
    truncated: NDArray[np.bool_] | None = None
    unread: Sequence[Unread | None] | None = None

    def features_at(self, rows: NDArray[Any]) -> "Reading":
        return Reading({name: values[rows] for name, values in self.features.items()})


Readings = Mapping[str, Reading]


class Signal(Protocol):
    def read(self, pairs: Sequence[Pair], advance: Advance) -> Reading:
        """There is at least one pair. A slow signal tells `advance` of its progress, in pairs."""
