"""Opens a checkpoint, a stock classifier or an export. None of them gets to run code of its own."""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, PreTrainedModel
from transformers.utils import cached_file

from matchwise.errors import MatchwiseError
from matchwise.inference.export.manifest import MANIFEST_FILE, Manifest
from matchwise.inference.export.runtimes import OnnxBackend, OpenVINOBackend
from matchwise.inference.signals.backends import TorchBackend
from matchwise.inference.signals.classifier import Order, Scorer
from matchwise.modeling.encoders import token_limit
from matchwise.modeling.pretrained import load_tokenizer, quiet_loading, reporting_load_errors, whole_weights

_DTYPES = ("float32", "float16", "bfloat16")


@dataclass(frozen=True)
class ModelFiles:
    """A folder or a repository on the Hub."""

    name: str
    hub_options: dict[str, Any]

    def find(self, file_name: str) -> str | None:
        with reporting_load_errors(self.name):
            return cached_file(self.name, file_name, _raise_exceptions_for_missing_entries=False, **self.hub_options)

    def require(self, file_name: str) -> str:
        if (path := self.find(file_name)) is None:
            raise MatchwiseError(f"The export {self.name!r} lacks {file_name}. Copy the whole folder, or export again.")
        return path


def load_scorer(files: ModelFiles, order: Order, device: Any, dtype: Any) -> Scorer:
    return load_export(files, order, device, dtype) or torch_scorer(*load_torch(files, device, dtype), order)


def load_torch(files: ModelFiles, device: Any, dtype: Any) -> tuple[PreTrainedModel, Any]:
    options = files.hub_options | {"trust_remote_code": False}
    return _load_model(files.name, options, device, dtype), load_tokenizer(files.name, **options)


def load_export(files: ModelFiles, order: Order, device: Any, dtype: Any) -> Scorer | None:
    """`None` where the files are no ONNX or OpenVINO export."""
    if (path := files.find(MANIFEST_FILE)) is None:
        return None
    manifest, options = Manifest.load(path), files.hub_options | {"trust_remote_code": False}
    with reporting_load_errors(files.name):
        config = AutoConfig.from_pretrained(files.name, **options)
    if str(device or "cpu") != "cpu" or dtype is not None:
        raise MatchwiseError(f"{files.name!r} is an export for a CPU, as it was made. Leave out device and dtype.")
    graph, *_ = map(files.require, manifest.files)
    backend = OnnxBackend(graph) if manifest.runtime == "onnx" else OpenVINOBackend(graph)
    return Scorer(backend, load_tokenizer(files.name, **options), config, manifest.max_length, order)


def torch_scorer(model: PreTrainedModel, tokenizer: Any, order: Order) -> Scorer:
    return Scorer(TorchBackend(model), tokenizer, model.config, token_limit(model, tokenizer), order)


def _load_model(name: str, options: dict[str, Any], device: Any, dtype: Any) -> PreTrainedModel:
    device = device or torch.accelerator.current_accelerator(check_available=True) or "cpu"
    dtype = str(dtype or ("float16" if str(device).startswith("cuda") else "float32")).removeprefix("torch.")
    if dtype not in _DTYPES:
        raise MatchwiseError(f"dtype is {dtype!r}. Choose from {', '.join(_DTYPES)}.")
    with reporting_load_errors(name), quiet_loading(), whole_weights():
        model, report = AutoModelForSequenceClassification.from_pretrained(
            name, output_loading_info=True, dtype=dtype, **options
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
