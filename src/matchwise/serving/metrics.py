"""What `/metrics` gives to Prometheus. No label holds anything that a client wrote."""

from collections.abc import Iterable
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        own: dict[str, Any] = {"namespace": "matchwise", "registry": self.registry}
        self.seconds = Histogram("request_seconds", "The time to answer a request.", ["route", "status"], **own)
        self.waiting = Gauge("waiting", "Pairs or queries that are accepted and not yet answered.", ["queue"], **own)
        self.batch_sizes = Histogram(
            "batch_size", "Pairs or queries in a batch.", ["queue"], buckets=[1, 2, 4, 8, 16, 32, 64], **own
        )
        self._decisions = Counter("decisions", "Decisions on pairs and queries.", ["queue", "decision"], **own)
        self._flags = Counter("flagged_pairs", "Pairs that were truncated, or differ in unread text.", ["flag"], **own)

    def count(self, queue: str, results: Iterable[Any]) -> None:
        for result in results:
            self._decisions.labels(queue, result.decision).inc()
            for flag in ("truncated", "unread"):
                self._flags.labels(flag).inc(getattr(result, flag, False))
