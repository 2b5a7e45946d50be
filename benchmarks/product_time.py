"""How much processor time goes to matrix products, by the profilers of torch and ONNX Runtime."""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

from torch.profiler import profile

from matchwise.models.graphs import import_onnxruntime

_IN_TORCH = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm", "aten::mkldnn_linear")
_IN_ONNX = ("MatMul", "Gemm")


def product_seconds(load: Callable[[], Callable[[Any], object]], parts: Sequence[Any]) -> float | None:
    """Of running what `load` gives on each part, on one thread. None where neither library made any."""
    runtime, sessions = import_onnxruntime(), []
    open_session = runtime.InferenceSession
    with TemporaryDirectory() as scratch:

        def profiled(path: str, options: Any, **settings: Any) -> Any:
            options.enable_profiling, options.profile_file_prefix = True, f"{scratch}/{len(sessions)}"
            sessions.append(open_session(path, options, **settings))
            return sessions[-1]

        with mock.patch.object(runtime, "InferenceSession", profiled):
            run = load()
        with profile() as profiler:
            processor, wall = time.process_time(), time.perf_counter()
            for part in parts:
                run(part)
            # The profilers read the wall's clock, which also runs while other work has the core.
            running = (time.process_time() - processor) / (time.perf_counter() - wall)
        events = [event for session in sessions for event in json.loads(Path(session.end_profiling()).read_bytes())]
    micros = sum(event.self_cpu_time_total for event in profiler.key_averages() if event.key in _IN_TORCH)
    micros += sum(
        event["dur"] for event in events if any(name in event.get("args", {}).get("op_name", "") for name in _IN_ONNX)
    )
    return micros / 1e6 * running or None
