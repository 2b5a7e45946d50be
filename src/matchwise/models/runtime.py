"""What torch and the graph runtimes share: the device, and the batches that a model takes."""

import shutil
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from matchwise.errors import MatchwiseError
from matchwise.storage.migrations import RETIRED_CODE_FILES

Batch = Mapping[str, NDArray[np.int64]]

# On a CPU, larger batches fall out of its caches.
TOKENS_A_BATCH = 1024
_AS_LONG_AS_THE_TOKENS = ("input_ids", "token_type_ids", "attention_mask", "sentence_ids")
_MODELING: Any = find_spec("matchwise._modeling")
# The code that loads a model without matchwise.
CODE_FILES = (*(path.name for path in Path(_MODELING.origin).parent.glob("[!_]*.py")), *RETIRED_CODE_FILES)
_FILES_OF_A_MODEL = (
    *("config.json", "adapter_config.json", "matchwise_export.json", "lexicon.json", "keyword_extractor.json"),
    *("*model*.safetensors*", "*model*.bin*", "model.onnx*", "openvino_model.xml", "README.md"),
    *("*token*.json", "vocab.*", "merges.txt", "*.model", *CODE_FILES),
)


class Backend(Protocol):
    """Runs batches. Unless it `takes_padding`, all the sequences of a batch have the same length."""

    device: str
    takes_padding: bool

    def run(self, batch: Batch) -> NDArray[np.float32]:
        """A row for each sequence: a classifier's logits, or an embedder's vector."""


class LoadedEncoder:
    """An embedder's model that came from a folder, so that we know what it reads, unlike a user's object."""

    folder: Path
    tokenizer: Any
    max_length: int | None


def torch_device(device: Any) -> str:
    """The name of a device that can be used. For None it is the accelerator, or else the CPU."""
    import torch

    if device is None:
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        torch.zeros(1, device=device).item()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise MatchwiseError(f"Cannot use the device {device}: {cause:.300}. Try device='cpu'.") from error
    return str(torch.device(device))


def copy_files(source: Path, folder: Path) -> None:
    """Copies a model as new files, since those in a cache or an installed package may be links, or read-only."""
    for path in filter(Path.is_file, source.rglob("*")):
        (copy := folder / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def copy_model(source: Path, folder: Path) -> None:
    """Copies a cross-encoder's own files. Its folder may also hold its user's, such as predictions."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in {path for pattern in _FILES_OF_A_MODEL for path in source.glob(pattern) if path.is_file()}:
        shutil.copyfile(path, folder / path.name)


def batch_size(backend: Backend, lengths: NDArray[np.int64], tokens: int) -> int:
    """How many of the waiting sequences go in the next batch. `lengths` is sorted, the longest first."""
    fitting = lengths[: max(1, tokens // max(1, lengths[0]))]
    return len(fitting) if backend.takes_padding else int((fitting == fitting[0]).sum())


def padded(tokenizer: Any, encoded: Mapping[str, Any], rows: Sequence[int]) -> Batch:
    """Pads those rows to one length. The tokenizer's `pad` would take as long as a quantized model does."""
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
