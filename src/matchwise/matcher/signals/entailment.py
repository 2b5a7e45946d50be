"""Whether each text follows from the other, or contradicts it, by a natural language inference (NLI) model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matchwise.errors import MatchwiseError
from matchwise.matcher.signals.base import Reading
from matchwise.models.cross_encoder import CrossEncoder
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
        first = self.read_first_way(pairs, lambda done: advance(done / 2))
        return self.add_second_way(first, pairs, lambda done: advance(done / 2))

    def read_first_way(self, pairs: Sequence[Pair], advance: Advance) -> Reading:
        """Whether the longer text follows from the shorter, which is the harder of the two tests."""
        asked = list(map(_shorter_first, pairs))
        logits, truncated, unread = self.model.run(asked, advance)
        features = {f"first_{meaning}": _log_odds(logits, number) for meaning, number in self.classes.items()}
        as_given = [
            lost if lost is None or pair == own else replace(lost, spans=(lost.spans[1], lost.spans[0]))
            for lost, pair, own in zip(unread, pairs, asked, strict=True)
        ]
        return Reading(features, None, truncated, as_given)

    def add_second_way(self, first: Reading, pairs: Sequence[Pair], advance: Advance) -> Reading:
        logits = self.model.run([(b, a) for a, b in map(_shorter_first, pairs)], advance).logits
        features = dict(first.features)
        for meaning, number in self.classes.items():
            both_ways = np.stack([features[f"first_{meaning}"], _log_odds(logits, number)])
            features |= {f"lower_{meaning}": both_ways.min(axis=0), f"higher_{meaning}": both_ways.max(axis=0)}
        return replace(first, features=features)


def _shorter_first(pair: Pair) -> Pair:
    a, b = sorted(pair, key=lambda text: (len(text), text))
    return a, b


def _log_odds(logits: NDArray[np.float64], number: int) -> NDArray[np.float64]:
    return logits[..., number] - logsumexp(np.delete(logits, number, axis=-1), axis=-1)
