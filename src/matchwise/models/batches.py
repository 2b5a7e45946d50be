"""From a tokenizer's outputs to the arrays that a model takes."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Batch = Mapping[str, NDArray[np.int64]]

# On a CPU, larger batches fall out of its caches.
TOKENS_A_BATCH = 1024
_AS_LONG_AS_THE_TOKENS = ("input_ids", "token_type_ids", "attention_mask", "sentence_ids")


class Backend(Protocol):
    """One that does not take `padding` gets batches of one length."""

    device: str
    takes_padding: bool

    def run(self, batch: Batch) -> NDArray[np.float32]:
        """A row for each sequence: a classifier's logits, or an embedder's vector."""


def batch_size(backend: Backend, lengths: NDArray[np.int64], tokens: int) -> int:
    """How many of the waiting sequences go next. Their `lengths` fall."""
    fitting = lengths[: max(1, tokens // max(1, lengths[0]))]
    return len(fitting) if backend.takes_padding else int((fitting == fitting[0]).sum())


def padded(tokenizer: Any, encoded: Mapping[str, Any], rows: Sequence[int]) -> Batch:
    """The tokenizer's own `pad` takes as long as a quantized model does."""
    fillers = {"input_ids": tokenizer.pad_token_id, "token_type_ids": tokenizer.pad_token_type_id}
    batch = {}
    for name, column in encoded.items():
        values = [column[row] for row in rows]
        longest = max(map(len, values))
        on_left = tokenizer.padding_side == "left" and name in _AS_LONG_AS_THE_TOKENS
        batch[name] = np.full((len(rows), longest, *np.shape(values[0][0])), fillers.get(name) or 0, dtype=np.int64)
        for target, value in zip(batch[name], values, strict=True):
            start = longest - len(value) if on_left else 0
            target[start : start + len(value)] = value
    return batch
