"""The parts of `predict`, `dedupe` and `faq ask` that a cluster's workers do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.faq.bot import FAQ
from matchwise.faq.results import Reply
from matchwise.matcher.dedupe import Grouping
from matchwise.matcher.engine import Engine, Order
from matchwise.matcher.loading import load_engine
from matchwise.matcher.searching import pair_verifier
from matchwise.models.embedders import Embedder
from matchwise.progress import Advance, progress, unwatched
from matchwise.results import Pair, Prediction
from matchwise.serving.cluster import Cluster

_PAIRS_A_BATCH = 256
_TEXTS_A_BATCH = 1024
# A block's pairs are verified together, so they must be enough for many workers.
_TEXTS_A_BLOCK = 4096


@dataclass(frozen=True)
class MatcherJob:
    """The arguments of `load_engine`, and the name of `dedupe`'s embedder."""

    name: str
    order: Order
    threshold: float | None
    device: str
    embedder: str = ""

    @cached_property
    def _engine(self) -> Engine:
        return load_engine(self.name, order=self.order, threshold=self.threshold, device=self.device)

    def predict(self, pairs: list[Pair]) -> list[Prediction]:
        return self._engine.judge(pairs).predictions()

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        return self._engine.embedder(self.embedder).embed(texts)

    def verify(self, cosines: list[tuple[Pair, float]]) -> list[Prediction]:
        return pair_verifier(self._engine, self.embedder)(dict(cosines), unwatched)


@dataclass(frozen=True)
class FAQJob:
    folder: str
    guard: str | None
    device: str
    top_k: int

    @cached_property
    def _faq(self) -> FAQ:
        return FAQ.open(self.folder, guard=self.guard, device=self.device)

    def ask(self, queries: list[str]) -> list[Reply]:
        return self._faq.ask(queries, top_k=self.top_k)


def from_anywhere(name: str) -> str:
    """A folder by its full path, since a worker has a working folder of its own."""
    return str(path.resolve()) if (path := Path(name).expanduser()).is_dir() else name


def predict_on(cluster: Cluster, job: MatcherJob, pairs: Iterable[Pair], advance: Advance) -> Iterator[Prediction]:
    return _counted(cluster.map(job, "predict", pairs, _PAIRS_A_BATCH), advance)


def ask_on(cluster: Cluster, job: FAQJob, queries: Sequence[str]) -> list[Reply]:
    with progress(len(queries), "Asking", "query") as advance:
        return list(_counted(cluster.map(job, "ask", queries, _PAIRS_A_BATCH), advance))


def grouping_on(cluster: Cluster, job: MatcherJob, grouping: Grouping) -> Grouping:
    """The driver keeps the index, since each text's place depends on those of the texts before it."""
    job = replace(job, embedder=grouping.embedder.name)

    def verify(cosines: Mapping[Pair, float], advance: Advance) -> list[Prediction]:
        # A few pairs are scored here sooner than they are sent.
        if len(cosines) < _PAIRS_A_BATCH // 8:
            return grouping.verify(cosines, advance)
        return list(_counted(cluster.map(job, "verify", cosines.items(), _PAIRS_A_BATCH), advance))

    encoder = _ClusterEncoder(cluster, job, grouping.embedder.width)
    return replace(grouping, embedder=Embedder(encoder, job.embedder), verify=verify, block_size=_TEXTS_A_BLOCK)


@dataclass(frozen=True)
class _ClusterEncoder:
    cluster: Cluster
    job: MatcherJob
    width: int

    def encode(self, texts: list[str], /) -> NDArray[np.float32]:
        with progress(len(texts), "Embedding", "text") as advance:
            vectors = _counted(self.cluster.map(self.job, "embed", texts, _TEXTS_A_BATCH), advance)
            return np.fromiter(vectors, np.dtype((np.float32, self.width)), len(texts))


def _counted(results: Iterable[Any], advance: Advance) -> Iterator[Any]:
    for result in results:
        advance(1)
        yield result
