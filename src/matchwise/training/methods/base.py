"""The seam between the training run, which all methods share, and one method's model and collator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from transformers import PreTrainedConfig

from matchwise.data_collators.base import PairCollator
from matchwise.modeling.modeling_base import MatchingModel
from matchwise.training.corpus import Corpus
from matchwise.training.source import ModelSource


@dataclass
class Method(ABC):
    """A subclass's dataclass fields are the method's own flags."""

    name: ClassVar[str]

    @abstractmethod
    def build(self, source: ModelSource, corpus: Corpus) -> tuple[MatchingModel, PairCollator]:
        """The model to train, and the collator that batches for it. The run sets the collator's `max_length`."""

    def extra_columns(self) -> tuple[str, ...]:
        """The columns that the method reads from the pair files, beside the texts and the label."""
        return ()

    def resume(self, model: MatchingModel, stored: PreTrainedConfig) -> None:  # noqa: B027  (optional)
        """Take over what a checkpoint had by default, where the default has since changed."""

    def lexicon_name(self, source: ModelSource) -> str | None:
        """The lexicon that the run puts into the model, for the card."""
        return None
