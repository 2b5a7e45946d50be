"""Opens a checkpoint, a stock classifier or an export. None of them gets to run code of its own."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, PreTrainedModel

from matchwise.errors import MatchwiseError
from matchwise.inference.signals.backends import TorchBackend
from matchwise.inference.signals.cross_encoder import CrossEncoder
from matchwise.inference.signals.manifest import MANIFEST_FILE, ONNX_FILE, OPENVINO_FILES, Manifest
from matchwise.inference.signals.runtimes import OnnxBackend, OpenVINOBackend
from matchwise.model_store import fetch, how_to_supply, is_known
from matchwise.modeling.encoders import token_limit
from matchwise.modeling.pretrained import (
    TOKENIZER_FILES,
    load_tokenizer,
    quiet_loading,
    reporting_load_errors,
    require_files,
    whole_weights,
)

_DTYPES = ("float32", "float16", "bfloat16")


@dataclass(frozen=True)
class ModelFiles:
    """A folder or a repository on the Hub."""

    name: str
    hub_options: dict[str, Any]

    @cached_property
    def folder(self) -> Path:
        """All of one commit. A branch is followed, since whoever pushes a new calibration expects it to be used."""
        return fetch(self.name, optional=["calibration.json"], follow=True, **self.hub_options)

    def find(self, file_name: str) -> str | None:
        """None only for a file that is known to be absent. A link that leads nowhere is a damaged file."""
        if os.path.lexists(path := self.folder / file_name):
            return str(path)
        if Path(self.name).is_dir() or is_known(self.folder, file_name):
            return None
        raise MatchwiseError(
            f"Cannot load the model {self.name!r}: the Hub cannot be reached, and the cached copy may lack "
            f"{file_name}. {how_to_supply(self.name, self.hub_options.get('revision'))}"
        )


def open_cross_encoder(files: ModelFiles, device: Any, dtype: Any, max_length: int | None = None) -> CrossEncoder:
    """`max_length` is for a torch model. An export keeps its own."""
    folder = files.folder
    has_graph = (folder / ONNX_FILE).exists() or (folder / OPENVINO_FILES[0]).exists()
    has_weights = any(folder.glob("*model*.safetensors")) or any(folder.glob("pytorch_model*.bin"))
    if not os.path.lexists(folder / MANIFEST_FILE) and (has_weights or not has_graph):
        model = _load_model(folder, files.name, device, dtype)
        return torch_cross_encoder(model, load_tokenizer(folder, trust_remote_code=False), max_length)
    require_files(folder, MANIFEST_FILE, *TOKENIZER_FILES)
    manifest = Manifest.load(str(folder / MANIFEST_FILE))
    with reporting_load_errors(folder):
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if str(device or "cpu") != "cpu" or dtype is not None:
        raise MatchwiseError(f"{files.name!r} is an export for a CPU, as it was made. Leave out device and dtype.")
    require_files(folder, *manifest.files)
    backend = (OnnxBackend if manifest.runtime == "onnx" else OpenVINOBackend)(str(folder / manifest.files[0]))
    return CrossEncoder(backend, load_tokenizer(folder, trust_remote_code=False), config, manifest.max_length)


def torch_cross_encoder(model: PreTrainedModel, tokenizer: Any, max_length: int | None = None) -> CrossEncoder:
    return CrossEncoder(TorchBackend(model), tokenizer, model.config, max_length or token_limit(model, tokenizer))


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
