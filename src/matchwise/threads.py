"""How many threads this process computes on, and a lock for what threads share."""

import os
import sys
import threading
from typing import Any

# The libraries read these when they load.
_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS")
# An idle OpenMP thread spins for milliseconds. Beside other work, that takes the core from the one that it waits for.
_SHORT_WAITS = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "1"}


def use_threads(count: int | None) -> None:
    """With no count, the environment's, or else one for each core that the process may use, by its quota too."""
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, wait in _SHORT_WAITS.items():
            os.environ.setdefault(name, wait)
    if count is None:
        if any(map(os.environ.get, _COUNTS)):
            return
        from joblib import cpu_count

        count = cpu_count(only_physical_cores=True)
    from threadpoolctl import threadpool_limits

    os.environ.update(dict.fromkeys((*_COUNTS, "RAYON_NUM_THREADS"), str(count)))
    # For the libraries that have loaded already.
    threadpool_limits(count)


def thread_count() -> int:
    """As many as torch has, where it is loaded. Otherwise `OMP_NUM_THREADS`, or 0, which leaves it to the library."""
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(given) if given.isdecimal() else 0


class Lock:
    """A re-entrant lock that lets its owner be copied, or sent to another process. The copy gets a new lock."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def __reduce__(self) -> Any:
        return type(self), ()
