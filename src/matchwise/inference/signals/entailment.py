"""Whether each text follows from the other, or contradicts it, by a natural language inference (NLI) model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matchwise.errors import MatchwiseError
from matchwise.inference.signals.base import Reading
from matchwise.inference.signals.cross_encoder import CrossEncoder
from matchwise.probabilities import logsumexp
from matchwise.progress import Advance
from matchwise.results import Pair

_SPELLINGS = {"entailment": ("entail", "蕴含", "蕴涵"), "contradiction": ("contra", "矛盾")}


@dataclass(frozen=True)
class Entailment:
    """`classes` has the model's id for entailment, and for contradiction where it knows that."""

    model: CrossEncoder
    classes: dict[str, int]

    @classmethod
    def of(cls, model: CrossEncoder, name: str) -> Self:
        labels = [label.lower() for label in model.labels]
        classes = {
            meaning: number
            for meaning, spellings in _SPELLINGS.items()
            for number, label in enumerate(labels)
            if label.startswith(spellings)
        }
        if "entailment" not in classes or len(labels) < 2:
            raise MatchwiseError(
                f"The labels of {name!r} are {', '.join(labels)}, and none is entailment. Name an NLI model, or put "
                "its labels' names under id2label in its config.json."
            )
        return cls(model, classes)

    def read(self, pairs: Sequence[Pair], advance: Advance) -> Reading:
        logits, truncated, unread = self.model.run_both_ways(pairs, advance)
        features: dict[str, NDArray[np.float64]] = {}
        for meaning, number in self.classes.items():
            both_ways = _log_odds(logits, number)
            features |= {f"lower_{meaning}": both_ways.min(axis=0), f"higher_{meaning}": both_ways.max(axis=0)}
        return Reading(features, None, truncated, unread)


def _log_odds(logits: NDArray[np.float64], number: int) -> NDArray[np.float64]:
    return logits[..., number] - logsumexp(np.delete(logits, number, axis=-1), axis=-1)
