"""Opens a checkpoint or a stock classifier with torch."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from matchwise.errors import MatchwiseError
from matchwise.modeling.encoders import token_limit
from matchwise.modeling.errors import reporting_load_errors
from matchwise.modeling.pretrained import load_tokenizer, quiet_loading, whole_weights
from matchwise.models.backends import TorchBackend
from matchwise.models.cross_encoder import CrossEncoder

_DTYPES = ("float32", "float16", "bfloat16")


def open_checkpoint(folder: Path, name: str, device: Any, dtype: Any, max_length: int | None) -> CrossEncoder:
    model = _load_model(folder, name, device, dtype)
    return torch_cross_encoder(model, load_tokenizer(folder, trust_remote_code=False), max_length, is_frozen=True)


def torch_cross_encoder(
    model: PreTrainedModel, tokenizer: Any, max_length: int | None = None, *, is_frozen: bool = False
) -> CrossEncoder:
    backend = TorchBackend(model, is_frozen=is_frozen)
    return CrossEncoder(backend, tokenizer, model.config, max_length or token_limit(model, tokenizer))


def _load_model(folder: Path, name: str, device: Any, dtype: Any) -> PreTrainedModel:
    device = device or torch.accelerator.current_accelerator(check_available=True) or "cpu"
    dtype = str(dtype or ("float16" if str(device).startswith("cuda") else "float32")).removeprefix("torch.")
    if dtype not in _DTYPES:
        raise MatchwiseError(f"dtype is {dtype!r}. Choose from {', '.join(_DTYPES)}.")
    with reporting_load_errors(folder), quiet_loading(), whole_weights():
        model, report = AutoModelForSequenceClassification.from_pretrained(
            folder, output_loading_info=True, dtype=dtype, trust_remote_code=False
        )
    if missing := sorted(report["missing_keys"]):
        raise MatchwiseError(
            f"{name!r} is not a trained classifier: it lacks {missing[0]}, so its scores would be random. "
            "Train it first, with `matchwise train dcmatch`."
        )
    try:
        return model.to(device)
    except (AssertionError, RuntimeError) as error:
        raise MatchwiseError(f"Cannot use the device {device}: {error}. Try device='cpu'.") from error
