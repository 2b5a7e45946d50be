"""Opens a checkpoint, a stock classifier or an export. None of them gets to run code of its own."""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, PreTrainedModel
from transformers.utils import cached_file

from matchwise.errors import MatchwiseError
from matchwise.inference.signals.backends import TorchBackend
from matchwise.inference.signals.cross_encoder import CrossEncoder
from matchwise.inference.signals.manifest import MANIFEST_FILE, Manifest
from matchwise.inference.signals.runtimes import OnnxBackend, OpenVINOBackend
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


def open_cross_encoder(files: ModelFiles, device: Any, dtype: Any, max_length: int | None = None) -> CrossEncoder:
    """`max_length` is for a torch model. An export keeps its own."""
    options = files.hub_options | {"trust_remote_code": False}
    if (path := files.find(MANIFEST_FILE)) is None:
        model = _load_model(files.name, options, device, dtype)
        return torch_cross_encoder(model, load_tokenizer(files.name, **options), max_length)
    manifest = Manifest.load(path)
    with reporting_load_errors(files.name):
        config = AutoConfig.from_pretrained(files.name, **options)
    if str(device or "cpu") != "cpu" or dtype is not None:
        raise MatchwiseError(f"{files.name!r} is an export for a CPU, as it was made. Leave out device and dtype.")
    graph, *_ = map(files.require, manifest.files)
    backend = OnnxBackend(graph) if manifest.runtime == "onnx" else OpenVINOBackend(graph)
    return CrossEncoder(backend, load_tokenizer(files.name, **options), config, manifest.max_length)


def torch_cross_encoder(model: PreTrainedModel, tokenizer: Any, max_length: int | None = None) -> CrossEncoder:
    return CrossEncoder(TorchBackend(model), tokenizer, model.config, max_length or token_limit(model, tokenizer))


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
