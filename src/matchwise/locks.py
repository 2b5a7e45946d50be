"""A lock that does not keep its owner from being copied, or sent to another process."""

import threading
from typing import Any


class Lock:
    """Re-entrant. A copy is a new lock."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def __reduce__(self) -> Any:
        return type(self), ()
