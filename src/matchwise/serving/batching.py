"""Joins concurrent requests into batches, behind a queue with a limit."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from batched.aio import AsyncBatchProcessor

from matchwise.serving.errors import RefusalError, busy, failure
from matchwise.serving.metrics import Metrics

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_JOBS_A_BATCH = 64
_MILLISECONDS_TO_GATHER = 5


class Batcher(Generic[_Job, _Result]):
    """Used from the event loop alone. `work` runs in a thread, on one batch at a time."""

    def __init__(
        self, name: str, work: Callable[[Sequence[_Job]], list[_Result]], most_waiting: int, metrics: Metrics
    ) -> None:
        self._work, self._most_waiting, self._waiting = work, most_waiting, 0
        self._sizes = metrics.batch_sizes.labels(name)
        metrics.waiting.labels(name).set_function(lambda: self._waiting)
        self._processor = AsyncBatchProcessor(
            self._outcomes, batch_size=_JOBS_A_BATCH, timeout_ms=_MILLISECONDS_TO_GATHER
        )

    async def run(self, jobs: list[_Job]) -> list[_Result]:
        """A queue with any room takes a whole request, or small requests would keep a large one out for good."""
        if self._waiting >= self._most_waiting:
            raise busy()
        self._waiting += len(jobs)
        try:
            outcomes = await self._processor(jobs)
        finally:
            self._waiting -= len(jobs)
        for outcome in outcomes:
            if isinstance(outcome, RefusalError):
                raise outcome
        return outcomes

    def _outcomes(self, jobs: list[_Job]) -> Sequence[_Result | RefusalError]:
        """A batch that fails is tried again in halves, so that only the request at fault gets the error."""
        self._sizes.observe(len(jobs))
        try:
            return self._work(jobs)
        except Exception as error:
            if len(jobs) == 1:
                return [failure(error)]
        middle = len(jobs) // 2
        return [*self._outcomes(jobs[:middle]), *self._outcomes(jobs[middle:])]
