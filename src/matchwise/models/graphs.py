"""Runs exports with ONNX Runtime and OpenVINO, with their usage statistics off."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.modeling.errors import require_files
from matchwise.models.batches import Backend, Batch
from matchwise.models.manifest import Manifest
from matchwise.models.threads import thread_count

_TELEMETRY = "openvino_telemetry"


def import_onnxruntime(module: str = "onnxruntime") -> Any:
    # Its native library reads this when it starts, which may be after the import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return import_extra(module, "onnx", "ONNX")


def import_openvino(module: str = "openvino") -> Any:
    # OpenVINO and NNCF report home on import, unless this package is missing.
    before = sys.modules.get(_TELEMETRY)
    sys.modules[_TELEMETRY] = None  # type: ignore[assignment]
    try:
        return import_extra(module, "openvino", "OpenVINO")
    finally:
        del sys.modules[_TELEMETRY]
        if before is not None:
            sys.modules[_TELEMETRY] = before


def open_graph(folder: Path, manifest: Manifest) -> Backend:
    require_files(folder, *manifest.files)
    kind = OnnxBackend if manifest.runtime == "onnx" else OpenVINOBackend
    return kind(str(folder / manifest.files[0]), manifest.takes_padding)


def require_the_cpu(name: str, device: Any, dtype: Any = None) -> None:
    if str(device or "cpu") != "cpu" or dtype is not None:
        raise MatchwiseError(f"{name!r} is an export for a CPU, as it was made. Leave out device and dtype.")


class Graph:
    device = "cpu"

    def __init__(self, path: str, takes_padding: bool) -> None:
        self._path, self.takes_padding = str(Path(path).absolute()), takes_padding

    def __reduce__(self) -> Any:
        return type(self), (self._path, self.takes_padding)


class OnnxBackend(Graph):
    def __init__(self, path: str, takes_padding: bool) -> None:
        super().__init__(path, takes_padding)
        runtime = import_onnxruntime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        # Idle threads would spin while the tokenizer needs their cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no narrower class.
            raise _unreadable(path, error) from error
        self._inputs = [argument.name for argument in self._session.get_inputs()]

    def run(self, batch: Batch) -> NDArray[np.float32]:
        return self._session.run(None, {name: batch[name] for name in self._inputs})[0]


class OpenVINOBackend(Graph):
    def __init__(self, path: str, takes_padding: bool) -> None:
        super().__init__(path, takes_padding)
        core = import_openvino().Core()
        # Left to itself it takes bf16 where the CPU has it, and its scores would depend on the machine.
        settings = {"INFERENCE_NUM_THREADS": thread_count(), "INFERENCE_PRECISION_HINT": "f32"}
        weights = Path(path).with_suffix(".bin")
        try:
            model = core.compile_model(core.read_model(path, weights), "CPU", settings)
        except RuntimeError as error:
            raise _unreadable(f"{path} with {weights.name}", error) from error
        self._inputs = [argument.any_name for argument in model.inputs]
        self._request = model.create_infer_request()

    def run(self, batch: Batch) -> NDArray[np.float32]:
        return self._request.infer({name: batch[name] for name in self._inputs})[0]


def _unreadable(path: str, error: Exception) -> MatchwiseError:
    return MatchwiseError(f"Cannot open {path}: {' '.join(str(error).split())[-200:]} Copy it whole, or export again.")
