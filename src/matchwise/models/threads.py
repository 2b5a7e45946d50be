"""How many threads a computation may take."""

import os
import sys


def thread_count() -> int:
    """As many as torch has, where it is loaded. Otherwise `OMP_NUM_THREADS`, or 0, which leaves it to the library."""
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(given) if given.isdecimal() else 0
