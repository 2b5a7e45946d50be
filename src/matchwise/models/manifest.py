"""The file that marks a folder as an ONNX or OpenVINO export, and names the graph's files."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from matchwise.errors import MatchwiseError
from matchwise.modeling.errors import require_files
from matchwise.storage.formats import SIGNS_OF_DAMAGE, read_fields

MANIFEST_FILE = "matchwise_export.json"
ONNX_FILE = "model.onnx"
ONNX_WEIGHTS_FILE = "model.onnx.data"
OPENVINO_FILES = ("openvino_model.xml", "openvino_model.bin")
_FORMAT = 2


@dataclass(frozen=True)
class Manifest:
    """
    Attributes:
        files: The graph's, the one to open first.
        takes_padding: False where rounding to int8 would magnify the little that padding moves a sum.
        width: That of an embedder's vectors. A classifier has none, and no prompt or fingerprint.
        prompt: What is put before each text.
        fingerprint: Names its vectors in the cache of embeddings.
    """

    runtime: str
    int8: bool
    files: list[str]
    max_length: int
    takes_padding: bool = True
    width: int | None = None
    prompt: str = ""
    fingerprint: str | None = None

    def save(self, folder: Path) -> None:
        content = json.dumps({"format": _FORMAT} | asdict(self), indent=2)
        (folder / MANIFEST_FILE).write_text(content + "\n", encoding="utf-8")

    @classmethod
    def of(cls, folder: Path, *, is_embedder: bool = False) -> Self:
        require_files(folder, MANIFEST_FILE)
        path = folder / MANIFEST_FILE
        try:
            manifest = cls(**read_fields(path, _FORMAT))
            is_local = manifest.files and all(Path(name).name == name for name in manifest.files)
            if manifest.runtime not in ("onnx", "openvino") or not is_local:
                raise ValueError("it needs a known runtime, and the names of files beside it")
        except SIGNS_OF_DAMAGE as error:
            raise MatchwiseError(f"{path} is damaged ({type(error).__name__}: {error}). Export again.") from error
        if is_embedder != (manifest.width is not None):
            found, wanted = ("a matcher", "an embedder") if is_embedder else ("an embedder", "a matcher")
            raise MatchwiseError(f"{folder} is the export of {found}. Give {wanted}.")
        return manifest


def is_export(folder: Path) -> bool:
    """A graph with no weights beside it is an export's too, whose manifest has been lost."""
    has_graph = (folder / ONNX_FILE).exists() or (folder / OPENVINO_FILES[0]).exists()
    has_weights = any(folder.glob("*model*.safetensors")) or any(folder.glob("pytorch_model*.bin"))
    return os.path.lexists(folder / MANIFEST_FILE) or (has_graph and not has_weights)
