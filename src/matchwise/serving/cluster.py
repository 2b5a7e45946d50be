"""Runs batches of work on a Ray cluster, through Ray Data, and gives their results in order."""

import logging
import os
import pickle
import socket
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any
from unittest import mock

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.models.threads import thread_count
from matchwise.threads import use_threads

# Ray Data gets a round of batches at a time, which bounds the driver's memory. Cores idle only at a round's end.
_BATCHES_A_CORE = 16
_SECONDS_TO_CONNECT = 5
# What Ray does by itself on macOS and Windows, where it listens on loopback alone.
_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@dataclass(frozen=True)
class Cluster:
    """Each worker takes one core, and with `uses_gpus` one GPU."""

    ray: Any
    uses_gpus: bool

    def map(self, job: Hashable, method: str, items: Iterable[Any], batch_size: int) -> Iterator[Any]:
        """Workers call the job's method with lists of items, and it returns a result for each item."""
        waiting = iter(items)
        batches = iter(lambda: list(islice(waiting, batch_size)), [])
        while this_round := list(islice(batches, _BATCHES_A_CORE * self._cores())):
            yield from chain.from_iterable(self._run(job, method, this_round))

    def _cores(self) -> int:
        return max(1, int(self.ray.cluster_resources().get("CPU", 0)))

    def _run(self, job: Hashable, method: str, batches: list[list[Any]]) -> Iterator[Any]:
        # As bytes, since Arrow would change the types of what it holds.
        rows = [{"number": number, "batch": pickle.dumps(batch)} for number, batch in enumerate(batches)]
        work = self.ray.data.from_items(rows, override_num_blocks=len(rows))
        try:
            done = work.map(partial(_work_on, job, method), num_cpus=1, num_gpus=int(self.uses_gpus)).take_all()
        except self.ray.exceptions.RayError as error:
            raise MatchwiseError(
                f"A Ray worker failed: {str(error).strip().splitlines()[-1]} Every node needs this version of "
                "matchwise, with the same extras."
            ) from error
        for row in sorted(done, key=lambda row: row["number"]):
            if isinstance(results := pickle.loads(row["results"]), MatchwiseError):
                raise MatchwiseError(f"On a Ray worker: {results} Every node needs the model under the same name.")
            yield results


@contextmanager
def connect(address: str, *, uses_gpus: bool = False) -> Iterator[Cluster]:
    """`address` is a head node's `host:port`, `auto` for this machine's, or `local` to start one for the job."""
    if address not in ("local", "auto"):
        _check_reachable(address)
    with mock.patch.dict(os.environ, _ON_LOOPBACK if address == "local" else {}):
        import_extra("ray.data", "ray", "--ray")
        import ray

        cores = (thread_count() or None) if address == "local" else None
        try:
            with without_dashboard():
                ray.init(address, num_cpus=cores, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            raise MatchwiseError(f"Cannot use the Ray cluster at {address}: {' '.join(str(error).split())}") from error
        try:
            if uses_gpus and not ray.cluster_resources().get("GPU"):
                raise MatchwiseError(f"The Ray cluster at {address} has no GPU. Leave out --device.")
            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
            ray.data.DataContext.get_current().enable_progress_bars = False
            yield Cluster(ray, uses_gpus)
        finally:
            ray.shutdown()


def without_dashboard() -> Any:
    """With every setting off, Ray still starts that process, and it asks three clouds' metadata servers where it is."""
    return mock.patch("ray._private.node.Node.start_api_server")


def _check_reachable(address: str) -> None:
    """Ray itself would try for minutes."""
    host, _, port = address.rpartition(":")
    if "/" in host or not host or not port.isdecimal():
        raise MatchwiseError(f"--ray is {address!r}. Give a head node's HOST:PORT, auto or local.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()
    except (OSError, OverflowError) as error:
        raise MatchwiseError(
            f"No Ray cluster answers at {address} ({error}). Start one, or use --ray local."
        ) from error


def _work_on(job: Hashable, method: str, row: dict[str, Any]) -> dict[str, Any]:
    try:
        results = getattr(_first_like(job), method)(pickle.loads(row["batch"]))
    except MatchwiseError as error:
        results = error
    return {"number": row["number"], "results": pickle.dumps(results)}


@lru_cache(maxsize=1)
def _first_like(job: Hashable) -> Hashable:
    """Every batch brings a copy of its job. The first that a worker got has the model loaded."""
    use_threads(1)
    return job
