"""`Method`: what the training run, which all methods share, asks of one method."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar

from matchwise._modeling.modeling_base import MatchingModel
from matchwise.data_collators.base import PairCollator
from matchwise.training.corpus.corpus import Corpus
from matchwise.training.model_source import ModelSource


@dataclass
class Method(ABC):
    """A subclass's dataclass fields are the method's flags, and its `name` is its models' `model_type`."""

    name: ClassVar[str]

    @abstractmethod
    def load(self, source: ModelSource) -> tuple[MatchingModel, Any]:
        """The model to train, and its tokenizer."""

    @abstractmethod
    def collator(self, config: Any, tokenizer: Any, source: ModelSource, corpus: Corpus) -> PairCollator:
        """The collator that the flags ask for. It truncates pairs to the tokenizer's `model_max_length`."""

    @abstractmethod
    def default_collator(
        self, config: Any, tokenizer: Any, texts: list[str], columns: Collection[str], max_length: int
    ) -> PairCollator:
        """The collator of a `MatchingTrainer` that was given none. `texts` are a sample of its data, if it has any."""

    @abstractmethod
    def fingerprint(self, collator: Any) -> tuple[str, dict[str, int]]:
        """What a resumed run compares: a digest of the collator's settings, and its built-in rules' versions."""

    def update_config(self, config: Any, collator: Any, columns: Collection[str]) -> None:  # noqa: B027
        """Note in the config how the model's inputs are made from training rows with these columns."""

    def save_collator(self, collator: Any, folder: Path) -> None:  # noqa: B027
        """Write beside a checkpoint whatever is needed to make its inputs again, other than the tokenizer."""

    def extra_columns(self) -> tuple[str, ...]:
        """The columns that the method reads from the pair files, beside the texts and the label."""
        return ()

    def lexicon_name(self, source: ModelSource) -> str | None:
        """The lexicon that the run puts into the model, for the card."""
        return None

    def given(self, *names: str) -> dict[str, Any]:
        """The flags that the user gave, among these names or else among all."""
        values = {name: getattr(self, name) for name in names or [field.name for field in fields(self)]}
        return {name: value for name, value in values.items() if value is not None}
