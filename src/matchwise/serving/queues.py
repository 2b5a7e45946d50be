"""A service as the routes use it: batched, counted, and held to the limits."""

from collections.abc import Sized
from dataclasses import dataclass

from matchwise.faq.bot import FAQ
from matchwise.faq.results import Reply
from matchwise.matcher.explain.explanation import Explanation
from matchwise.results import Prediction
from matchwise.serving.batching import Batcher
from matchwise.serving.errors import RefusalError
from matchwise.serving.metrics import Metrics
from matchwise.serving.service import PairJob, QueryJob, Service


@dataclass(frozen=True)
class Limits:
    """In pairs, queries, documents or phrasings: the most in a request, and the most that wait for each model."""

    request: int
    queue: int

    def check(self, items: Sized, noun: str) -> None:
        if len(items) > self.request:
            message = f"The request has {len(items):,} {noun}, and the limit is {self.request:,}. See --max_texts."
            raise RefusalError(413, message)


class Queues:
    def __init__(self, service: Service, limits: Limits, metrics: Metrics) -> None:
        matching, answering = service.matching, service.answering
        self.limits, self._metrics, self._answering = limits, metrics, answering
        self._pairs = Batcher("pairs", matching.run, limits.queue, metrics) if matching else None
        self._queries = Batcher("queries", answering.run, limits.queue, metrics) if answering else None

    @property
    def faq(self) -> FAQ:
        if self._answering is None:
            raise _no_faq()
        return self._answering.faq

    async def match(self, jobs: list[PairJob]) -> list[Prediction | Explanation]:
        if self._pairs is None:
            raise RefusalError(404, "This server has no matcher. Start it with `matchwise serve MODEL --faq DIR`.")
        results = await self._pairs.run(jobs)
        self._metrics.count("pairs", results)
        return results

    async def ask(self, jobs: list[QueryJob]) -> list[Reply]:
        if self._queries is None:
            raise _no_faq()
        results = await self._queries.run(jobs)
        self._metrics.count("queries", results)
        return results


def _no_faq() -> RefusalError:
    return RefusalError(404, "This server has no FAQ. Start it with `matchwise serve --faq DIR`.")
