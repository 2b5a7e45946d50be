"""The file that marks a folder as an ONNX or OpenVINO export, and names the graph's files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from matchwise.errors import MatchwiseError
from matchwise.inference.formats import SIGNS_OF_DAMAGE, read_fields

MANIFEST_FILE = "matchwise_export.json"
ONNX_FILE = "model.onnx"
# A large model keeps its weights apart, since ONNX's own format ends at 2 GB.
ONNX_WEIGHTS_FILE = "model.onnx.data"
OPENVINO_FILES = ("openvino_model.xml", "openvino_model.bin")
_FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    """`files` are the graph's, the one to open first."""

    runtime: str
    int8: bool
    files: list[str]
    max_length: int

    def save(self, folder: Path) -> None:
        content = json.dumps({"format": _FORMAT} | asdict(self), indent=2)
        (folder / MANIFEST_FILE).write_text(content + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str) -> Self:
        try:
            manifest = cls(**read_fields(path, _FORMAT))
            is_local = manifest.files and all(Path(name).name == name for name in manifest.files)
            if manifest.runtime not in ("onnx", "openvino") or not is_local:
                raise ValueError("it needs a known runtime, and the names of files beside it")
        except SIGNS_OF_DAMAGE as error:
            raise MatchwiseError(f"{path} is damaged ({type(error).__name__}: {error}). Export again.") from error
        return manifest
