"""Loads a checkpoint or a stock classifier with torch, and runs batches on it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSequenceClassification, PreTrainedModel

import matchwise.modeling  # noqa: F401 (registers our models with the Auto classes)
from matchwise._modeling.errors import reporting_load_errors
from matchwise._modeling.pretrained import load_tokenizer, quiet_loading, token_limit, whole_weights
from matchwise.errors import MatchwiseError
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.lean import with_lean_encoder
from matchwise.models.runtime import Batch, torch_device

_DTYPES = ("float32", "float16", "bfloat16")


def open_checkpoint(folder: Path, device: Any, dtype: Any, max_length: int | None) -> CrossEncoder:
    device = torch_device(device)
    dtype = str(dtype or ("float16" if device.startswith("cuda") else "float32")).removeprefix("torch.")
    if dtype not in _DTYPES:
        raise MatchwiseError(f"dtype is {dtype!r}. Choose from {', '.join(_DTYPES)}.")
    with reporting_load_errors(folder), quiet_loading(), whole_weights():
        model, report = AutoModelForSequenceClassification.from_pretrained(
            folder, output_loading_info=True, dtype=dtype, trust_remote_code=False
        )
    if missing := sorted(report["missing_keys"]):
        raise MatchwiseError(
            f"{folder} is not a trained classifier: it lacks {missing[0]}, so its scores would be random. "
            "Train it first, with `matchwise train dcmatch`."
        )
    try:
        model = model.to(device)
    except RuntimeError as error:
        raise MatchwiseError(f"Cannot put the model on the device {device}: {error}. Try device='cpu'.") from error
    tokenizer, backend = load_tokenizer(folder, trust_remote_code=False), TorchBackend(model, _with_lean_encoder(model))
    return CrossEncoder(backend, tokenizer, model.config, max_length or token_limit(model, tokenizer))


def torch_cross_encoder(model: PreTrainedModel, tokenizer: Any) -> CrossEncoder:
    """For a model that the user holds, and may still change."""
    return CrossEncoder(TorchBackend(model), tokenizer, model.config, token_limit(model, tokenizer))


class TorchBackend:
    """`lean_model` shares the weights of `model`, and scores the batches that have no padding on the left."""

    takes_padding = True

    def __init__(self, model: Any, lean_model: Any = None) -> None:
        self.model, self.lean_model, self.device = model.eval(), lean_model or model, str(model.device)

    @torch.inference_mode()
    def run(self, batch: Batch) -> NDArray[np.float32]:
        model = self.lean_model if batch["attention_mask"][:, 0].all() else self.model
        tensors = {name: torch.from_numpy(values).to(self.model.device) for name, values in batch.items()}
        return model(**tensors).logits.float().cpu().numpy()


def _with_lean_encoder(model: Any) -> Any:
    """A stock classifier on a faster pass, which matchwise's own models choose for themselves."""
    is_stock = model.base_model is not model and type(model).__module__.startswith("transformers.")
    return with_lean_encoder(model, model.base_model_prefix, all_states=False) if is_stock else model
