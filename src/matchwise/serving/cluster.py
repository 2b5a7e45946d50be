"""`--ray`: shares the work of `predict`, `dedupe` and `faq ask` on a Ray cluster, and keeps the results in order."""

import logging
import os
import pickle
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

from matchwise.calibration.calibration import Calibration
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.faq.answerer import Reply
from matchwise.faq.bot import FAQ
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.matcher.search import Grouping, verifier
from matchwise.models.embedders import Embedder, Vectors
from matchwise.progress import Advance, progress, unwatched
from matchwise.results import Pair, Prediction
from matchwise.threads import thread_count, use_threads

# What a worker does with its engine or its FAQ, and a batch. It returns a result for each item.
Work = Callable[[Any, list[Any]], Iterable[Any]]

_PAIRS_A_BATCH, _TEXTS_A_BATCH = 256, 1024
# The pairs of one block of `dedupe` are verified together, so they must be enough for many workers.
_TEXTS_A_BLOCK = 4096
# Ray Data gets a round of batches at a time, which bounds the driver's memory. Cores idle only at a round's end.
_BATCHES_A_CORE = 16
_SECONDS_TO_CONNECT = 5
# What Ray does by itself on macOS and Windows, where it listens on loopback alone.
_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@dataclass(frozen=True)
class Cluster:
    """Each worker takes one core, and one GPU if the `device` is `cuda`."""

    ray: Any
    device: str

    def predict(self, engine: Engine, pairs: Iterable[Pair], advance: Advance) -> Iterator[Prediction]:
        return self._map(self._job(engine), lambda engine, batch: engine.judge(batch).predictions(), pairs, advance)

    def ask(self, folder: str, queries: Sequence[str], guard: str | None, top_k: int) -> list[Reply]:
        job = ("faq", _from_anywhere(folder), ("guard", guard), ("device", self.device))
        with progress(len(queries), "Asking", "query") as advance:
            return list(self._map(job, lambda faq, batch: faq.ask(batch, top_k=top_k), queries, advance))

    def grouping(self, engine: Engine, grouping: Grouping) -> Grouping:
        """The driver keeps the index, since each text's group depends on the groups of the texts before it."""
        job, name = self._job(engine), grouping.embedder.name

        def encode(texts: list[str]) -> Vectors:
            with progress(len(texts), "Embedding", "text") as advance:
                vectors = self._map(job, partial(_embed, name), texts, advance, _TEXTS_A_BATCH)
                return np.fromiter(vectors, np.dtype((np.float32, grouping.embedder.width)), len(texts))

        def verify(cosines: Mapping[Pair, float], advance: Advance) -> list[Prediction]:
            # A few pairs are scored here sooner than they are sent.
            if len(cosines) < _PAIRS_A_BATCH // 8:
                return grouping.verify(cosines, advance)
            return list(self._map(job, partial(_verify, name, engine.calibration_for()), cosines.items(), advance))

        embedder = Embedder(SimpleNamespace(encode=encode), name)
        return replace(grouping, embedder=embedder, verify=verify, block_size=_TEXTS_A_BLOCK)

    def _job(self, engine: Engine) -> tuple[Any, ...]:
        options = {"order": engine.loader.order, "threshold": engine.threshold, "device": self.device}
        return "matcher", _from_anywhere(engine.name), *options.items()

    def _map(
        self, job: tuple[Any, ...], work: Work, items: Iterable[Any], advance: Advance, size: int = _PAIRS_A_BATCH
    ) -> Iterator[Any]:
        """`job` has the arguments of `_opened`, and `size` is that of a batch."""
        waiting, cores = iter(items), max(1, int(self.ray.cluster_resources().get("CPU", 0)))
        batches = enumerate(iter(lambda: list(islice(waiting, size)), []))
        # As bytes, since Arrow would change the types of what it holds.
        while rows := [
            {"number": n, "batch": pickle.dumps(batch)} for n, batch in islice(batches, _BATCHES_A_CORE * cores)
        ]:
            dataset, gpus = self.ray.data.from_items(rows, override_num_blocks=len(rows)), int(self.device == "cuda")
            try:
                done = dataset.map(partial(_work_on, job, work), num_cpus=1, num_gpus=gpus).take_all()
            except self.ray.exceptions.RayError as error:
                raise MatchwiseError(
                    f"A Ray worker failed: {str(error).strip().splitlines()[-1]} Every node needs this version of "
                    "matchwise, with the same extras."
                ) from error
            for row in sorted(done, key=lambda row: row["number"]):
                if isinstance(results := pickle.loads(row["results"]), MatchwiseError):
                    raise MatchwiseError(f"On a Ray worker: {results} Every node needs the model under the same name.")
                advance(len(results))
                yield from results


@contextmanager
def connect(address: str, device: str | None) -> Iterator[Cluster]:
    """`address` is a head node's `host:port`, `auto` for this machine's, or `local` to start one for the job."""
    if device not in (None, "cpu", "cuda"):
        raise MatchwiseError(f"--device is {device!r}. With --ray, give cpu, or cuda for a GPU for each worker.")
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
            if device == "cuda" and not ray.cluster_resources().get("GPU"):
                raise MatchwiseError(f"The Ray cluster at {address} has no GPU. Leave out --device.")
            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
            ray.data.DataContext.get_current().enable_progress_bars = False
            yield Cluster(ray, device or "cpu")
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


def _from_anywhere(name: str) -> str:
    """A folder by its full path, since a worker has another working folder."""
    return str(path.resolve()) if (path := Path(name).expanduser()).is_dir() else name


def _embed(embedder: str, engine: Engine, texts: list[str]) -> Vectors:
    return engine.retriever(embedder, texts).embedder().embed(texts)


def _verify(
    embedder: str, calibration: Calibration, engine: Engine, cosines: list[tuple[Pair, float]]
) -> list[Prediction]:
    return verifier(engine, engine.retriever(embedder, []), calibration)(dict(cosines), unwatched)


def _work_on(job: tuple[Any, ...], work: Work, row: dict[str, Any]) -> dict[str, Any]:
    try:
        results: object = work(_opened(*job), pickle.loads(row["batch"]))
    except MatchwiseError as error:
        results = error
    return {"number": row["number"], "results": pickle.dumps(results)}


@lru_cache(maxsize=1)
def _opened(kind: str, name: str, *options: tuple[str, Any]) -> Engine | FAQ:
    """A worker loads the models at its first batch, and keeps them for the others."""
    use_threads(1)
    return FAQ.open(name, **dict(options)) if kind == "faq" else load_engine(name, **dict(options))
