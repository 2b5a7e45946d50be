"""What the commands that take `--ray` have in common."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from matchwise.errors import MatchwiseError

if TYPE_CHECKING:
    from matchwise.serving.cluster import Cluster


def cluster_at(address: str | None, device: str | None) -> AbstractContextManager["Cluster | None"]:
    if address is None:
        return nullcontext()
    if device not in (None, "cpu", "cuda"):
        raise MatchwiseError(f"--device is {device!r}. With --ray, give cpu, or cuda for a GPU for each worker.")
    from matchwise.serving.cluster import connect

    return connect(address, uses_gpus=device == "cuda")
