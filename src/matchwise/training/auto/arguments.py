"""The flags that only `train auto` has."""

from dataclasses import dataclass

from matchwise.training.arguments import check_range, flag


@dataclass
class AutoArguments:
    embedder: str | None = flag(None, "The sentence-transformers model to tune. By default the ready matcher's.")
    entailment: str | None = flag(None, "An NLI model in the place of the ready matcher's, or none.")
    embedder_epochs: int = flag(2, "How often the embedder sees each pair. With 0 it is not tuned.")
    embedder_learning_rate: float = flag(1e-4, "The embedder's rate. --learning_rate is the cross-encoder's.")

    def __post_init__(self) -> None:
        check_range(vars(self), "embedder_epochs", "embedder_learning_rate")
