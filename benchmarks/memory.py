"""Runs a piece of work in a new process, for its own time and peak memory."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Workers fork from a server that has the libraries loaded, so that each does not pay for the imports.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["matchwise.training.run", "sentence_transformers"])


@dataclass(frozen=True)
class Cost:
    """`seconds` is processor time, without the imports. `gigabytes` is the peak resident size."""

    seconds: float
    gigabytes: float
    result: Any


def measured(work: Callable[..., Any], *arguments: Any) -> Cost:
    with _CONTEXT.Pool(1) as pool:
        return pool.apply(_measure, (work, *arguments))


def _measure(work: Callable[..., Any], *arguments: Any) -> Cost:
    start = time.process_time()
    result = work(*arguments)
    return Cost(time.process_time() - start, peak_bytes() / 1e9, result)


def peak_bytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():
        # On Linux `ru_maxrss` starts from the peak of the parent process.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
