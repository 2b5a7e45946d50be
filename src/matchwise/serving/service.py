"""What a server serves: a matcher, an FAQ, or both. Concurrent requests reach them in batches, through queues."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

from batched.aio import AsyncBatchProcessor
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from matchwise.faq.answerer import Reply
from matchwise.faq.bot import FAQ
from matchwise.faq.review_queue import ReviewQueue
from matchwise.matcher.engine import Engine
from matchwise.matcher.explanation import Explanation
from matchwise.matcher.loading import load_engine
from matchwise.matcher.notices import Notices
from matchwise.results import Pair, Prediction
from matchwise.serving.errors import RefusalError, busy, failure

_Job = TypeVar("_Job")

_JOBS_A_BATCH = 64
_GATHERING_MS = 5
# This much padding costs about as much as one more pass through the model.
_MOST_PADDING_BYTES = 250


class PairJob(NamedTuple):
    pair: Pair
    explain: bool = False


class QueryJob(NamedTuple):
    query: str
    top_k: int


class Matching:
    """Does what `Matcher` does, for a batch whose pairs come from several requests."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self._notices = engine, Notices(engine)

    def run(self, jobs: Sequence[PairJob]) -> list[Prediction | Explanation]:
        if not self.engine.pads_on_cpu:
            return self._run_together(jobs)
        results: dict[int, Prediction | Explanation] = {}
        for rows in _grouped_by_length([job.pair for job in jobs]):
            results.update(zip(rows, self._run_together([jobs[row] for row in rows]), strict=True))
        return [results[row] for row in range(len(jobs))]

    def _run_together(self, jobs: Sequence[PairJob]) -> list[Prediction | Explanation]:
        engine, pairs = self.engine, [job.pair for job in jobs]
        verdicts = engine.judge(pairs)
        self._notices.about_judged(pairs, verdicts)
        return [
            engine.with_search_score(engine.explain(pair, verdicts, row)) if explain else verdicts.prediction(row)
            for row, (pair, explain) in enumerate(jobs)
        ]

    def warm_up(self) -> None:
        """Loads the models and lexicons that load lazily, so that the first request neither waits nor fails."""
        self._notices.about_pairs()
        self.run([PairJob(("付款", "退款") if self.engine.language == "zh" else ("pay", "refund"), True)])


def _grouped_by_length(pairs: Sequence[Pair]) -> list[list[int]]:
    """Groups the rows by length. On a CPU, padding a batch to its longest pair costs as much as batching saves."""
    # A token has about as many bytes in English as in Chinese.
    lengths = [len("".join(pair).encode(errors="replace")) for pair in pairs]
    groups: list[list[int]] = []
    longest = padding = 0
    for row in sorted(range(len(pairs)), key=lambda row: -lengths[row]):
        padding += longest - lengths[row]
        if not groups or padding > _MOST_PADDING_BYTES:
            groups.append([])
            longest, padding = lengths[row], 0
        groups[-1].append(row)
    return groups


@dataclass(frozen=True)
class Answering:
    """Answers a batch of queries, and with a queue keeps the unanswered ones and a sample of the others."""

    faq: FAQ
    queue: ReviewQueue | None = None

    def run(self, jobs: Sequence[QueryJob]) -> list[Reply]:
        replies = self.faq.ask([job.query for job in jobs], top_k=max(job.top_k for job in jobs))
        if self.queue:
            self.queue.collect(replies)
        asked = zip(replies, jobs, strict=True)
        return [replace(reply, candidates=reply.candidates[: job.top_k]) for reply, job in asked]


@dataclass(frozen=True)
class Service:
    matching: Matching | None
    answering: Answering | None

    @classmethod
    def load(
        cls,
        model: str | None,
        faq: str | None,
        *,
        collect: bool = False,
        threshold: float | None = None,
        device: str | None = None,
    ) -> Self:
        """With neither a model nor an FAQ, it is `ready-en`."""
        matching = answering = None
        if faq is not None:
            opened = FAQ.open(faq, device=device)
            opened.ask(["How can I pay?"])
            answering = Answering(opened, ReviewQueue.open(Path(faq).expanduser()) if collect else None)
        if model is not None or faq is None:
            matching = Matching(load_engine(model or "ready-en", threshold=threshold, device=device))
            matching.warm_up()
        return cls(matching, answering)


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
