"""The file that marks a folder as an ONNX or OpenVINO export."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from matchwise.errors import MatchwiseError

MANIFEST_FILE = "matchwise_export.json"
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
            content = json.loads(Path(path).read_text(encoding="utf-8-sig"))
            if (found := content.pop("format")) > _FORMAT:
                raise MatchwiseError(
                    f"{path} has format {found}, and this matchwise reads up to {_FORMAT}. Upgrade it."
                )
            manifest = cls(**content)
            is_local = manifest.files and all(Path(name).name == name for name in manifest.files)
            if manifest.runtime not in ("onnx", "openvino") or not is_local:
                raise ValueError("it needs a known runtime, and the names of files beside it")
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise MatchwiseError(f"{path} is damaged ({type(error).__name__}: {error}). Export again.") from error
        return manifest
