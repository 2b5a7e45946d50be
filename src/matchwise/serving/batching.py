"""Joins concurrent requests into batches, behind queues with limits, and counts them for Prometheus."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from batched.aio import AsyncBatchProcessor
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from matchwise.serving.errors import RefusalError, busy, failure

_Job = TypeVar("_Job")

_JOBS_A_BATCH = 64
_GATHERING_MS = 5


class ServerMetrics:
    """No label holds anything that a client wrote."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        ours: dict[str, Any] = {"namespace": "matchwise", "registry": self.registry}
        self.seconds = Histogram("request_seconds", "The time to answer a request.", ["route", "status"], **ours)
        self.waiting = Gauge("waiting", "Pairs or queries that are accepted and not yet answered.", ["queue"], **ours)
        sizes = [1, 2, 4, 8, 16, 32, 64]
        self.batch_sizes = Histogram("batch_size", "Pairs or queries in a batch.", ["queue"], buckets=sizes, **ours)
        self.decisions = Counter("decisions", "Decisions on pairs and queries.", ["queue", "decision"], **ours)
        self.flags = Counter("flagged_pairs", "Pairs that were truncated, or differ in unread text.", ["flag"], **ours)


@dataclass(frozen=True)
class Limits:
    """In pairs, queries, documents or phrasings: the most in a request, and the most that wait for each model."""

    request: int
    queue: int

    def check(self, items: Sized, noun: str, status: int = 413) -> None:
        if len(items) > self.request:
            message = f"The request has {len(items):,} {noun}, and the limit is {self.request:,}. See --max_texts."
            raise RefusalError(status, message)


class Batcher(Generic[_Job]):
    """Used from the event loop alone. `work` runs in a thread, on one batch at a time."""

    def __init__(
        self, name: str, work: Callable[[Sequence[_Job]], Sequence[Any]], most_waiting: int, metrics: ServerMetrics
    ) -> None:
        self._name, self._work, self._most_waiting, self._metrics = name, work, most_waiting, metrics
        self._waiting = 0
        metrics.waiting.labels(name).set_function(lambda: self._waiting)
        self._batched = AsyncBatchProcessor(self._outcomes, batch_size=_JOBS_A_BATCH, timeout_ms=_GATHERING_MS)

    async def run(self, jobs: list[_Job]) -> list[Any]:
        """A queue with any room takes a whole request, or small requests would keep a large one out for good."""
        if self._waiting >= self._most_waiting:
            raise busy()
        self._waiting += len(jobs)
        try:
            outcomes = await self._batched(jobs)
        finally:
            self._waiting -= len(jobs)
        for outcome in outcomes:
            if isinstance(outcome, RefusalError):
                raise outcome
            self._metrics.decisions.labels(self._name, outcome.decision).inc()
            for flag in ("truncated", "unread"):
                self._metrics.flags.labels(flag).inc(getattr(outcome, flag, False))
        return outcomes

    def _outcomes(self, jobs: list[_Job]) -> Sequence[Any]:
        """A batch that fails is tried again in halves, so that only the request at fault gets the error."""
        self._metrics.batch_sizes.labels(self._name).observe(len(jobs))
        try:
            return self._work(jobs)
        except Exception as error:
            if len(jobs) == 1:
                return [failure(error)]
        middle = len(jobs) // 2
        return [*self._outcomes(jobs[:middle]), *self._outcomes(jobs[middle:])]
