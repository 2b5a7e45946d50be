"""Loads a checkpoint or a stock classifier with torch, and runs batches on it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling

import matchwise.modeling  # noqa: F401 (registers our models with the Auto classes)
from matchwise._modeling.errors import reporting_load_errors
from matchwise._modeling.pretrained import (
    follow_umask,
    load_tokenizer,
    quiet_loading,
    record_inputs,
    token_limit,
    whole_weights,
)
from matchwise._modeling.unpadded import can_run_unpadded, encode_unpadded, is_exact_unpadded
from matchwise.errors import MatchwiseError
from matchwise.lexicons.keywords import stored_extractor
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.lean import with_encoder
from matchwise.models.runtime import Batch, torch_device

_DTYPES = ("float32", "float16", "bfloat16")


def open_checkpoint(folder: Path, device: Any, dtype: Any, max_length: int | None, **hub_options: Any) -> CrossEncoder:
    device = torch_device(device)
    dtype = str(dtype or ("float16" if device.startswith("cuda") else "float32")).removeprefix("torch.")
    if dtype not in _DTYPES:
        raise MatchwiseError(f"dtype is {dtype!r}. Choose from {', '.join(_DTYPES)}.")
    model, tokenizer = load_classifier(folder, dtype, **hub_options)
    try:
        model = model.to(device)
    except RuntimeError as error:
        raise MatchwiseError(f"Cannot put the model on the device {device}: {error}. Try device='cpu'.") from error
    return torch_cross_encoder(model, tokenizer, max_length)


def load_classifier(folder: Path, dtype: str = "float32", **hub_options: Any) -> tuple[Any, Any]:
    """The model, on the CPU, and its tokenizer. `hub_options` are for the encoder under an adapter."""
    if _is_our_adapter(folder):
        # Imported here, since peft is slow to load.
        from matchwise.models.adapters import load_merged

        model, tokenizer = load_merged(folder, **hub_options)
        return model.to(getattr(torch, dtype)), tokenizer
    with reporting_load_errors(folder), quiet_loading(), whole_weights():
        model, report = AutoModelForSequenceClassification.from_pretrained(
            folder, output_loading_info=True, dtype=dtype, trust_remote_code=False
        )
    if missing := sorted(report["missing_keys"]):
        raise MatchwiseError(
            f"{folder} is not a trained classifier: it lacks {missing[0]}, so its scores would be random. "
            "Train it first, with `matchwise train dcmatch`."
        )
    return model, load_tokenizer(folder, trust_remote_code=False)


def _is_our_adapter(folder: Path) -> bool:
    """transformers itself loads an adapter over a whole classifier. That of an unfinished run names no base."""
    files = [folder / "adapter_config.json", folder / "config.json"]
    if not all(map(Path.is_file, files)):
        return False
    with reporting_load_errors(folder):
        adapter, config = (json.loads(file.read_bytes()) for file in files)
    return bool(adapter.get("base_model_name_or_path")) and "matchwise_format" in config


def save_checkpoint(model: Any, tokenizer: Any, folder: Path) -> None:
    with quiet_loading():
        model.save_pretrained(folder)
    if not (folder / "config.json").exists():
        raise MatchwiseError("The model has an adapter, and would be saved without its base. Merge the two first.")
    record_inputs(tokenizer)
    tokenizer.save_pretrained(folder)
    follow_umask(folder)
    if getattr(model.config, "keyword_data", False) and (extractor := stored_extractor(model.config)):
        extractor.save_pretrained(folder)


def torch_cross_encoder(model: PreTrainedModel, tokenizer: Any, max_length: int | None = None) -> CrossEncoder:
    return CrossEncoder(TorchBackend(model), tokenizer, model.config, max_length or token_limit(model, tokenizer))


class TorchBackend:
    takes_padding = True

    def __init__(self, model: PreTrainedModel) -> None:
        self.model, self.device = model.eval(), str(model.device)
        self._scoring_model = _reading_first_states(model)

    @torch.inference_mode()
    def run(self, batch: Batch) -> NDArray[np.float32]:
        # The faster passes take the first place for a real token's.
        model = self._scoring_model if batch["attention_mask"][:, 0].all() else self.model
        tensors = {name: torch.from_numpy(values).to(self.model.device) for name, values in batch.items()}
        return model(**tensors).logits.float().cpu().numpy()


def _reading_first_states(model: Any) -> Any:
    """A stock classifier with its encoder on a faster pass, which matchwise's own models choose for themselves."""
    encoder, name = model.base_model, model.base_model_prefix
    if encoder is model or not type(model).__module__.startswith("transformers."):
        return model
    if can_run_unpadded(encoder) and is_exact_unpadded(encoder):
        return with_encoder(model, name, _FirstStates(encoder))
    return model


class _FirstStates(nn.Module):
    """Stands in for an encoder whose classifier reads the first token alone. It skips the padding."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None, **unused: Any
    ) -> Any:
        if not can_run_unpadded(self.encoder):
            return self.encoder(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)
        views = attention_mask.bool()[None]
        states: Any = encode_unpadded(self.encoder, input_ids, token_type_ids, views, all_states=False)[0]
        pooler = getattr(self.encoder, "pooler", None)
        return BaseModelOutputWithPooling(states, None if pooler is None else pooler(states))
