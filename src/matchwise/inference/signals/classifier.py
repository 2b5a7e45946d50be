"""From pairs of texts to a model's own probabilities, in as little work as possible."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import log_softmax
from transformers import PreTrainedConfig

from matchwise.data.cleaning import clean
from matchwise.data.spellings import spelling, two_class_id
from matchwise.data_collators.base import count_tokens
from matchwise.errors import MatchwiseError
from matchwise.inference.inputs import Pair
from matchwise.inference.signals.backends import Backend, Batch, TorchBackend
from matchwise.locks import Lock
from matchwise.modeling.configuration_base import label_names
from matchwise.progress import Advance

logger = logging.getLogger(__name__)

Order = Literal["canonical", "given", "average"]

# On a CPU, larger batches fall out of its caches.
_TOKENS_A_BATCH = 1024
_TOKENS_A_BATCH_ON_A_GPU = 16_384
# Pairs are tokenized and sorted by length this many at a time, which bounds the memory that their tokens take.
_PAIRS_A_WINDOW = 4096
_NO_MATCH_IN_NLI = ("contradiction", "neutral")
_AS_LONG_AS_THE_TOKENS = ("input_ids", "token_type_ids", "attention_mask", "sentence_ids")


@dataclass(frozen=True)
class RawScores:
    log_probabilities: NDArray[np.float64]  # (pairs, classes)
    truncated: NDArray[np.bool_]


class Scorer:
    """Threads may share one: they take turns, batch by batch, since each batch uses every core."""

    def __init__(
        self, backend: Backend, tokenizer: Any, config: PreTrainedConfig, max_length: int, order: Order
    ) -> None:
        if order not in get_args(Order):
            raise MatchwiseError(f"order is {order!r}. Choose 'canonical', 'average' or 'given'.")
        self.backend, self.tokenizer, self.config, self.max_length = backend, tokenizer, config, max_length
        names = label_names(config)
        is_directed = getattr(config, "directed", len(names) > 2)
        if is_directed and order == "average":
            raise MatchwiseError("The model is directed, so its two orders cannot be averaged. Leave the order out.")
        self.order = "given" if is_directed else order
        self.cleans_texts = order != "given"
        # Other libraries have a field of this name too.
        self.language = language if (language := getattr(config, "language", None)) in ("en", "zh") else None
        self.lock = Lock()
        # A config that says whether it is directed comes from matchwise, and has its labels in order.
        is_stock = not hasattr(config, "directed")
        # A stock classifier's labels are often in alphabetical order, with "duplicate" before "not_duplicate".
        self._is_reversed = is_stock and [two_class_id(spelling(name)) for name in names] == [1, 0]
        if self._is_reversed:
            logger.warning("The model's first label is the match, so its labels are reversed: here 1 is the match.")
        self.labels = ("no_match", "match") if len(names) == 1 else names[::-1] if self._is_reversed else names
        if len(names) > 2 and is_stock and (two_class_id(last := spelling(names[-1])) == 0 or last in _NO_MATCH_IN_NLI):
            logger.warning("The score is that of the last label, %s, which does not look like a match.", names[-1])
        on_a_gpu = isinstance(backend, TorchBackend) and backend.model.device.type != "cpu"
        self._tokens_a_batch = _TOKENS_A_BATCH_ON_A_GPU if on_a_gpu else _TOKENS_A_BATCH

    def score(self, pairs: Sequence[Pair], advance: Advance | None = None) -> RawScores:
        """`advance` is told of progress, in pairs."""
        ordered = [self.as_read(pair) for pair in pairs]
        if self.order == "average":
            ordered += [(b, a) for a, b in ordered]
        # Sorted, so that a pair's batch, and with it the last digit of its score, does not depend on the input's order.
        distinct = sorted(set(ordered), key=lambda pair: (len(pair[0]) + len(pair[1]), pair))
        logits = np.empty((len(distinct), len(self.labels)))
        truncated = np.zeros(len(distinct), dtype=bool)
        for start in range(0, len(distinct), _PAIRS_A_WINDOW):
            window = distinct[start : start + _PAIRS_A_WINDOW]
            encoded = self.tokenize(window)
            truncated[start : start + len(window)] = self._truncated(window, encoded["input_ids"])
            for rows, found in self._run_batches(encoded):
                logits[start + rows] = found
                if advance is not None:
                    advance(len(rows) * len(pairs) / len(distinct))

        row_of = {pair: row for row, pair in enumerate(distinct)}
        sources = [row_of[pair] for pair in ordered]
        log_probabilities = (log_softmax(logits, axis=1) if distinct else logits)[sources]
        if self.order == "average":
            log_probabilities = np.logaddexp(*np.split(log_probabilities, 2)) - np.log(2)
        return RawScores(log_probabilities, truncated[sources[: len(pairs)]])

    def read_as_in_training(self) -> None:
        """Clean texts even in the given order. A calibration is fitted and applied on cleaned texts only."""
        self.cleans_texts = True

    def text_as_read(self, text: str) -> str:
        return clean(text) if self.cleans_texts else text

    def as_read(self, pair: Pair) -> Pair:
        """The texts as the model gets them."""
        a, b = map(self.text_as_read, pair)
        return (a, b) if self.order == "given" else canonical_order(a, b)

    def tokenize(self, pairs: Sequence[Pair]) -> Mapping[str, Any]:
        first, second = map(list, zip(*pairs, strict=True))
        with self.lock:
            return self.tokenizer(
                first, second, truncation=True, max_length=self.max_length, return_attention_mask=True
            )

    def padded(self, encoded: Mapping[str, Any], rows: Sequence[int]) -> Batch:
        """The tokenizer's own `pad` takes as long as a quantized model does."""
        fillers = {"input_ids": self.tokenizer.pad_token_id, "token_type_ids": self.tokenizer.pad_token_type_id}
        batch = {}
        for name, column in encoded.items():
            values = [column[row] for row in rows]
            longest = max(map(len, values))
            on_left = self.tokenizer.padding_side == "left" and name in _AS_LONG_AS_THE_TOKENS
            batch[name] = np.full((len(rows), longest, *np.shape(values[0][0])), fillers.get(name) or 0, dtype=np.int64)
            for target, value in zip(batch[name], values, strict=True):
                start = longest - len(value) if on_left else 0
                target[start : start + len(value)] = value
        return batch

    def warn_of_truncation(self, truncated: int, pairs: int) -> None:
        if truncated:
            message = "%d of %d pairs are longer than %d tokens, and were truncated."
            logger.warning(message, truncated, pairs, self.max_length)

    def _truncated(self, pairs: Sequence[Pair], input_ids: Sequence[Sequence[int]]) -> NDArray[np.bool_]:
        truncated = np.array([len(ids) >= self.max_length for ids in input_ids])
        full = [pair for pair, is_full in zip(pairs, truncated, strict=True) if is_full]
        with self.lock:
            lengths = count_tokens(self.tokenizer, [a for a, _ in full], [b for _, b in full])
        truncated[truncated.nonzero()] = np.array(lengths) > self.max_length
        return truncated

    def _run_batches(self, encoded: Mapping[str, Any]) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float32]]]:
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        waiting = np.argsort(-lengths, kind="stable")
        while len(waiting):
            rows = waiting[: max(1, self._tokens_a_batch // lengths[waiting[0]])]
            try:
                with self.lock:
                    logits = self.backend.logits(self.padded(encoded, rows.tolist()))
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
                if len(rows) == 1:
                    raise MatchwiseError("The device has no memory for one pair. Free some, or use the CPU.") from error
                self._tokens_a_batch = len(rows) // 2 * int(lengths[rows[0]])
                logger.warning(
                    "The device ran out of memory. Going on with batches of %d tokens.", self._tokens_a_batch
                )
                continue
            waiting = waiting[len(rows) :]
            yield rows, self._by_label(logits)

    def _by_label(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        if not np.isfinite(logits).all():
            raise MatchwiseError(
                "The model's scores are not numbers. On a GPU, try dtype='float32'; otherwise train it again, with a "
                "lower learning rate."
            )
        if logits.shape[1] == 1:
            # A cross-encoder with one output gives the log-odds of a match.
            return np.hstack([np.zeros_like(logits), logits])
        return logits[:, ::-1] if self._is_reversed else logits


def canonical_order(text_a: str, text_b: str) -> Pair:
    return (text_a, text_b) if text_a <= text_b else (text_b, text_a)


def _is_out_of_memory(error: Exception) -> bool:
    # MPS and the CPU raise a plain RuntimeError.
    signs = ("out of memory", "can't allocate memory", "failed to allocate")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(sign in str(error).lower() for sign in signs)
