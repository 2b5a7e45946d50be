"""How many threads this process computes on. The libraries read it from the environment when they load."""

import os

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
