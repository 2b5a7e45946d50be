"""The flags that only `train auto` has."""

import math
from dataclasses import dataclass

from matchwise.errors import MatchwiseError
from matchwise.training.flags import flag


@dataclass
class AutoFlags:
    embedder: str | None = flag(None, "The sentence-transformers model to tune. By default the ready matcher's.")
    entailment: str | None = flag(None, "An NLI model in the place of the ready matcher's, or none.")
    embedder_epochs: int = flag(2, "How often the embedder sees each pair. With 0 it is not tuned.")
    embedder_learning_rate: float = flag(1e-4, "The embedder's rate. --learning_rate is the cross-encoder's.")

    def __post_init__(self) -> None:
        for name in ("embedder_epochs", "embedder_learning_rate"):
            if not 0 <= getattr(self, name) < math.inf:
                raise MatchwiseError(f"--{name} is {getattr(self, name)}. Give a finite value, 0 or more.")
