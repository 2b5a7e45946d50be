"""From pairs of texts to a model's logits, in as little work as possible."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from matchwise._modeling.errors import reporting_load_errors, require_files
from matchwise._modeling.text_bounds import bounded, count_tokens
from matchwise.errors import MatchwiseError
from matchwise.models.graphs import Graph, Manifest, is_export, open_graph, open_tokenizer, require_the_cpu
from matchwise.models.runtime import TOKENS_A_BATCH, Backend, batch_size, copy_model, padded
from matchwise.models.unread import Extent, Unread, gaps_in, unread_between
from matchwise.progress import Advance
from matchwise.results import Pair
from matchwise.text.languages import LANGUAGES
from matchwise.threads import Lock

logger = logging.getLogger(__name__)

_TOKENS_A_BATCH_ON_A_GPU = 16_384
# Pairs are tokenized and sorted by length this many at a time, which bounds the memory that their tokens take.
_PAIRS_A_WINDOW = 4096


class Outputs(NamedTuple):
    logits: NDArray[np.float64]
    truncated: NDArray[np.bool_]
    unread: list[Unread | None]


class CrossEncoder:
    """Threads may share one: they take turns, batch by batch, since each batch uses every core."""

    def __init__(self, backend: Backend, tokenizer: Any, config: Any, max_length: int) -> None:
        self.backend, self.tokenizer, self.config, self.max_length = backend, tokenizer, config, max_length
        self.labels = tuple(name for _, name in sorted(config.id2label.items()))
        # Other libraries have a field of this name too.
        self.language = language if (language := getattr(config, "language", None)) in list(LANGUAGES) else None
        self.lock = Lock()
        self._tokens_a_batch = TOKENS_A_BATCH if backend.device == "cpu" else _TOKENS_A_BATCH_ON_A_GPU

    def run(self, pairs: Sequence[Pair], advance: Advance) -> Outputs:
        # Sorted, so that a pair's batch, and with it the last digit of its score, does not depend on the input's order.
        distinct = sorted(set(pairs), key=lambda pair: (len(pair[0]) + len(pair[1]), pair))
        logits = np.empty((len(distinct), len(self.labels)))
        truncated = np.zeros(len(distinct), dtype=bool)
        unread: list[Unread | None] = []
        for start in range(0, len(distinct), _PAIRS_A_WINDOW):
            window = distinct[start : start + _PAIRS_A_WINDOW]
            encoded = self.tokenize(window)
            truncated[start : start + len(window)] = self._truncated(window, encoded["input_ids"])
            unread += self._unread(window, encoded, truncated[start:])
            for rows, found in self._run_batches(encoded):
                logits[start + rows] = found
                advance(len(rows) * len(pairs) / len(distinct))
        row_of = {pair: row for row, pair in enumerate(distinct)}
        sources = [row_of[pair] for pair in pairs]
        return Outputs(logits[sources], truncated[sources], [unread[row] for row in sources])

    def tokenize(self, pairs: Sequence[Pair]) -> Any:
        with self.lock:
            first, second = (bounded(self.tokenizer, texts, self.max_length) for texts in zip(*pairs, strict=True))
            return self.tokenizer(
                first, second, truncation=True, max_length=self.max_length, return_attention_mask=True
            )

    def save(self, folder: Path) -> None:
        if isinstance(self.backend, Graph):
            return copy_model(Path(self.config.name_or_path), folder)
        # Imported here, since an export runs without torch.
        from matchwise.models.torch_classifier import save_checkpoint

        with self.lock:
            return save_checkpoint(cast(Any, self.backend).model, self.tokenizer, folder)

    def _truncated(self, pairs: Sequence[Pair], input_ids: Sequence[Sequence[int]]) -> NDArray[np.bool_]:
        truncated = np.array([len(ids) >= self.max_length for ids in input_ids])
        full = [pair for pair, is_full in zip(pairs, truncated, strict=True) if is_full]
        with self.lock:
            lengths = count_tokens(self.tokenizer, [a for a, _ in full], [b for _, b in full])
        truncated[truncated.nonzero()] = np.array(lengths) > self.max_length
        return truncated

    def _unread(self, pairs: Sequence[Pair], encoded: Any, truncated: NDArray[np.bool_]) -> Iterator[Unread | None]:
        unknown = self.tokenizer.unk_token_id
        for row, (a, b) in enumerate(pairs):
            lost_tokens = truncated[row] or unknown in encoded["input_ids"][row]
            if not self.tokenizer.is_fast:
                # With no offsets, what was lost cannot be compared.
                yield Unread(Extent.SOME_DIFFERENCES) if lost_tokens else None
            # A tokenizer may also drop a character without a trace, such as an emoji that is newer than it is.
            elif lost_tokens or not (a.isascii() and b.isascii()):
                tokens = encoded.encodings[row]
                yield unread_between((a, b), gaps_in(a, tokens, unknown, 0), gaps_in(b, tokens, unknown, 1))
            else:
                yield None

    def _run_batches(self, encoded: Mapping[str, Any]) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float32]]]:
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        waiting = np.argsort(-lengths, kind="stable")
        # Lowered for these pairs alone: what took the device's memory may have given it back by the next call.
        tokens_a_batch = self._tokens_a_batch
        while len(waiting):
            rows = waiting[: batch_size(self.backend, lengths[waiting], tokens_a_batch)]
            try:
                with self.lock:
                    logits = self.backend.run(padded(self.tokenizer, encoded, rows.tolist()))
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
                if len(rows) == 1:
                    raise MatchwiseError("The device has no memory for one pair. Free some, or use the CPU.") from error
                tokens_a_batch = len(rows) // 2 * int(lengths[rows[0]])
                logger.warning("The device ran out of memory. Going on with batches of %d tokens.", tokens_a_batch)
                continue
            waiting = waiting[len(rows) :]
            if not np.isfinite(logits).all():
                raise MatchwiseError(
                    "The model's scores are not numbers. On a GPU, try dtype='float32'; otherwise train it again, with "
                    "a lower learning rate."
                )
            yield rows, logits


def open_cross_encoder(
    folder: Path, device: Any, dtype: Any = None, max_length: int | None = None, **hub_options: Any
) -> CrossEncoder:
    """Opens a checkpoint, a stock classifier or an export, and runs no code of theirs. An export keeps its length."""
    if not is_export(folder):
        # Imported here, since an export runs without torch.
        from matchwise.models.torch_classifier import open_checkpoint

        return open_checkpoint(folder, device, dtype, max_length, **hub_options)
    manifest = Manifest.of(folder)
    require_the_cpu(str(folder), device, dtype)
    require_files(folder, "config.json")
    with reporting_load_errors(folder):
        fields = json.loads((folder / "config.json").read_bytes())
        # transformers does not save its default labels.
        names = {int(id): name for id, name in fields.get("id2label", {0: "LABEL_0", 1: "LABEL_1"}).items()}
    config = SimpleNamespace(**fields | {"id2label": names, "name_or_path": str(folder)})
    return CrossEncoder(open_graph(folder, manifest), open_tokenizer(folder), config, manifest.max_length)


def _is_out_of_memory(error: Exception) -> bool:
    # MPS and the CPU raise a plain RuntimeError, and CUDA a subclass of it.
    signs = ("out of memory", "can't allocate memory", "failed to allocate")
    return type(error).__name__.endswith("MemoryError") or any(sign in str(error).lower() for sign in signs)
