"""Scores pairs of texts with a trained model."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm.auto import tqdm
from transformers import AutoModelForSequenceClassification, PreTrainedModel, PreTrainedTokenizerBase

from matchwise.data.spellings import spelling, two_class_id
from matchwise.data_collators.base import count_tokens
from matchwise.errors import MatchwiseError
from matchwise.modeling.configuration_base import label_names
from matchwise.modeling.encoders import load_tokenizer, quiet_loading, reporting_load_errors, token_limit

logger = logging.getLogger(__name__)

Order = Literal["canonical", "given"]
Pair = tuple[str, str]

_TOKENS_A_BATCH = 2048
_SURROGATE = re.compile("[\ud800-\udfff]")


class Matcher:
    """Says how well two texts match. Build one with `from_pretrained`."""

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, order: Order = "canonical"
    ) -> None:
        if order not in ("canonical", "given"):
            raise MatchwiseError(f"order is {order!r}. Choose 'canonical' or 'given'.")
        names = label_names(model.config)
        self._model = model.eval()
        self._classes = max(2, len(names))
        self._tokenizer = tokenizer
        self._reorders = order == "canonical" and not getattr(model.config, "directed", len(names) > 2)
        self._max_length = token_limit(model, tokenizer)
        # A stock classifier's labels are often in alphabetical order, with "duplicate" before "not_duplicate".
        meanings = [two_class_id(spelling(name)) for name in names]
        self._is_reversed = meanings == [1, 0] and not hasattr(model.config, "matchwise_format")
        if self._is_reversed:
            logger.warning("The model's first label is the match, so its labels are reversed: here 1 is the match.")

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: str | os.PathLike[str],
        *,
        order: Order = "canonical",
        calibrated: bool = True,
        device: str | torch.device | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Load a matchwise model, or a stock classifier whose last label is the best match.

        Args:
            name_or_path: A folder, or a model id on the Hub.
            order: `"canonical"` puts each pair in a fixed order, unless the model is directed, so that swapping its
                texts changes nothing. `"given"` scores it as it comes, like the model's `forward`.
            calibrated: Apply the checkpoint's calibration, where it has one. Training fits none yet, so pass `False`
                only where a program must go on getting raw probabilities from later checkpoints.
            device: By default the GPU where there is one, else the CPU.
            revision: The branch, tag or commit on the Hub. `token` and `cache_dir` are transformers', too.
        """
        hub_options: dict[str, Any] = {
            "revision": revision or "main",
            "token": token,
            "cache_dir": cache_dir,
            "trust_remote_code": False,
        }
        with reporting_load_errors(name_or_path), quiet_loading():
            model, report = AutoModelForSequenceClassification.from_pretrained(
                name_or_path, output_loading_info=True, **hub_options
            )
        if missing := sorted(report["missing_keys"]):
            raise MatchwiseError(
                f"{os.fspath(name_or_path)!r} is not a trained classifier: it lacks {missing[0]}, so its scores would "
                "be random. Train it first, with `matchwise train dcmatch`."
            )
        device = device or torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            model.to(device)
        except (AssertionError, RuntimeError) as error:
            raise MatchwiseError(f"Cannot use the device {device}: {error}. Try device='cpu'.") from error
        return cls(model, load_tokenizer(name_or_path, **hub_options), order=order)

    def score(self, pairs: Iterable[Pair | Mapping[str, Any]]) -> NDArray[np.float32]:
        """Each pair's probability of the last label, the best match.

        A pair is two strings, or a row with `text_a` and `text_b`, as `read_pairs` gives.
        """
        return self._probabilities(pairs)[:, -1]

    def _probabilities(self, pairs: Iterable[Pair | Mapping[str, Any]]) -> NDArray[np.float32]:
        """(pairs, classes)."""
        ordered = [canonical_order(*pair) if self._reorders else pair for pair in _checked(pairs)]
        # Sorted, so that a pair's batch, and with it the last digit of its score, does not depend on the input's order.
        distinct = sorted(set(ordered))
        lengths = count_tokens(self._tokenizer, [a for a, _ in distinct], [b for _, b in distinct])
        length_of = dict(zip(distinct, lengths, strict=True))
        if truncated := sum(length_of[pair] > self._max_length for pair in ordered):
            logger.warning(
                "%d of %d pairs are longer than %d tokens, and were truncated.",
                truncated,
                len(ordered),
                self._max_length,
            )

        distinct.sort(key=length_of.__getitem__, reverse=True)
        probabilities = np.empty((len(distinct), self._classes), dtype=np.float32)
        with tqdm(total=len(distinct), desc="Scoring", unit="pair", delay=2, disable=None) as progress:
            start = 0
            while start < len(distinct):
                size = max(1, _TOKENS_A_BATCH // min(length_of[distinct[start]], self._max_length))
                batch = distinct[start : start + size]
                probabilities[start : start + size] = self._run(batch)
                progress.update(len(batch))
                start += size
        row_of = {pair: row for row, pair in enumerate(distinct)}
        return probabilities[[row_of[pair] for pair in ordered]]

    @torch.inference_mode()
    def _run(self, pairs: list[Pair]) -> NDArray[np.float32]:
        inputs = self._tokenizer(
            [a for a, _ in pairs],
            [b for _, b in pairs],
            padding=True,
            truncation=True,
            max_length=self._max_length,
            return_tensors="pt",
        )
        logits = self._model(**inputs.to(self._model.device)).logits.float()
        if not logits.isfinite().all():
            raise MatchwiseError("The model's scores are not numbers. Train it again, with a lower learning rate.")
        if self._is_reversed:
            logits = logits.flip(-1)
        if logits.shape[-1] == 1:
            # A cross-encoder with one output gives the log-odds of a match.
            logits = torch.cat([torch.zeros_like(logits), logits], dim=-1)
        return logits.softmax(dim=-1).cpu().numpy()


def canonical_order(text_a: str, text_b: str) -> Pair:
    return (text_a, text_b) if text_a <= text_b else (text_b, text_a)


def prediction_columns(probabilities: NDArray[np.float32]) -> dict[str, list[Any]]:
    """The fields that `matchwise predict` and a run's test predictions add to each row."""
    return {
        "score": probabilities[:, -1].astype(float).round(6).tolist(),
        "prediction": probabilities.argmax(axis=1).tolist(),
    }


def _checked(pairs: Iterable[Any]) -> list[Pair]:
    if isinstance(pairs, str | Mapping) or not isinstance(pairs, Iterable):
        raise MatchwiseError(f"Got a {type(pairs).__name__} where pairs belong. Pass a list: [(text_a, text_b), ...].")
    checked = []
    for position, pair in enumerate(pairs):
        texts = (pair.get("text_a"), pair.get("text_b")) if isinstance(pair, Mapping) else pair
        if not isinstance(texts, tuple | list | np.ndarray) or len(texts) != 2:
            raise MatchwiseError(f"Pair {position} is {pair!r:.80}, not two texts. Pass [(text_a, text_b), ...].")
        for side, text in zip(("first", "second"), texts, strict=True):
            if not isinstance(text, str) or not text.strip() or _SURROGATE.search(text):
                raise MatchwiseError(
                    f"The {side} text of pair {position} is {text!r:.80}. Give a string of valid Unicode, not empty."
                )
        checked.append((str(texts[0]), str(texts[1])))
    return checked
