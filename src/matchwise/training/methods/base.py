"""The seam between the training run, which all methods share, and one method's model and collator."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from matchwise.data_collators.base import PairCollator
from matchwise.modeling.modeling_base import MatchingModel
from matchwise.training.corpus.corpus import Corpus
from matchwise.training.source import ModelSource


@dataclass
class Method(ABC):
    """A subclass's dataclass fields are the method's own flags, and its `name` is its models' `model_type`."""

    name: ClassVar[str]

    @abstractmethod
    def load(self, source: ModelSource) -> tuple[MatchingModel, Any]:
        """The model to train, and its tokenizer."""

    @abstractmethod
    def collator(self, config: Any, tokenizer: Any, source: ModelSource, corpus: Corpus, length: int) -> PairCollator:
        """The collator of a run, as the flags ask for it. It cuts pairs to `length` tokens."""

    @abstractmethod
    def default_collator(
        self, config: Any, tokenizer: Any, texts: list[str], columns: Collection[str], length: int
    ) -> PairCollator:
        """For a `MatchingTrainer` that was given none. `texts` are a sample of its data, if it has any."""

    @abstractmethod
    def analysis(self, collator: Any) -> tuple[str, dict[str, int]]:
        """What a resumed run compares: a digest of the collator's settings, and its built-in rules' versions."""

    def record(self, config: Any, collator: Any, columns: Collection[str]) -> None:  # noqa: B027
        """Note in the config how the model's inputs are made from training rows with these columns."""

    def save(self, collator: Any, folder: Path) -> None:  # noqa: B027
        """Write beside a checkpoint whatever is needed to make its inputs again, other than the tokenizer."""

    def extra_columns(self) -> tuple[str, ...]:
        """The columns that the method reads from the pair files, beside the texts and the label."""
        return ()

    def lexicon_name(self, source: ModelSource) -> str | None:
        """The lexicon that the run puts into the model, for the card."""
        return None

    def with_what_is_installed(self, language: str) -> Self:
        """For `train auto`, which goes on without an optional resource that no flag asked for."""
        return self

    def changed_flags(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]

    def _given(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}
