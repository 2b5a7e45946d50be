"""What the collators share: rows of text in, a padded batch out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import torch
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from matchwise._modeling.pretrained import require_offsets, token_limit
from matchwise._modeling.text_bounds import bounded
from matchwise.errors import MatchwiseError

DEFAULT_MAX_LENGTH = 128
TOKEN_INPUTS = ("input_ids", "token_type_ids", "attention_mask")

Row = Mapping[str, Any]
Columns = Mapping[str, Sequence[Any]]


class PairCollator(ABC):
    """Batches rows with `text_a`, `text_b` and an optional `label`, or rows that `encode` has already tokenized."""

    # MatchingTrainer keeps these columns, which Trainer would drop because `forward` does not name them.
    text_columns: ClassVar[tuple[str, ...]] = ("text_a", "text_b")

    def __init__(self, tokenizer: PreTrainedTokenizerBase, *, max_length: int = DEFAULT_MAX_LENGTH) -> None:
        require_offsets(tokenizer)
        self.tokenizer = tokenizer
        self.max_length = max_length

    def __call__(self, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
        if "text_a" in rows[0] and "text_b" in rows[0]:
            encoded = self.encode({name: [row[name] for row in rows] for name in self.text_columns if name in rows[0]})
        elif "input_ids" in rows[0]:
            encoded = {name: [row[name] for row in rows] for name in rows[0]}
        else:
            raise MatchwiseError(
                f"{type(self).__name__} needs the columns text_a and text_b, but got {sorted(rows[0])}. The stock "
                "Trainer drops them: use MatchingTrainer, or dataset.map(collator.encode, batched=True) first."
            )
        return self._pad(encoded) | _labels(rows)

    def encode(self, pairs: Columns) -> dict[str, list[Any]]:
        """The model's inputs, unpadded, for columns of pairs. It suits `Dataset.map(..., batched=True)`."""
        return dict(self._tokenize(pairs))

    @abstractmethod
    def prepare(self, texts: Iterable[str]) -> None:
        """Analyse and remember these texts now. A loader's worker processes forget what they learn every epoch."""

    @abstractmethod
    def _pad(self, encoded: Columns) -> dict[str, torch.Tensor]:
        """Pad the model's inputs among `encoded` into tensors, and leave its other columns out."""

    def _tokenize(self, pairs: Columns) -> BatchEncoding:
        text_a, text_b = (bounded(self.tokenizer, pairs[side], self.max_length) for side in ("text_a", "text_b"))
        return self.tokenizer(text_a, text_b, truncation=True, max_length=self.max_length)


def default_max_length(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """A trained model keeps the limit that its tokenizer was saved with."""
    limit = token_limit(model, tokenizer)
    return limit if model.config.name_or_path else min(limit, DEFAULT_MAX_LENGTH)


def swap_sides(row: Row) -> dict[str, Any]:
    """The row with its two texts exchanged, and with them every other couple of `_a` and `_b` columns."""
    swapped = dict(row)
    for name in row:
        if name.endswith("_a") and (twin := f"{name[:-2]}_b") in row:
            swapped[name], swapped[twin] = row[twin], row[name]
    return swapped


def _labels(rows: Sequence[Row]) -> dict[str, torch.Tensor]:
    labels = [row.get("label", row.get("labels")) for row in rows]
    unlabelled = sum(label is None for label in labels)
    if unlabelled == len(rows):
        return {}
    if unlabelled:
        raise MatchwiseError(
            f"{unlabelled} of the {len(rows)} pairs in a batch have no label. Keep the labelled ones with "
            "dataset.filter(lambda row: row['label'] is not None), or drop the label column to predict."
        )
    return {"labels": torch.tensor(labels)}
