"""What a server serves: a matcher, an FAQ, or both. The routes and the page both ask it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from matchwise.faq.answerer import Reply
from matchwise.faq.bot import FAQ
from matchwise.matcher.engine import Engine
from matchwise.matcher.explanation import Explanation
from matchwise.matcher.loading import load_engine
from matchwise.matcher.notices import Notices
from matchwise.results import Pair, Prediction
from matchwise.serving.review_queue import ReviewQueue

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
    """Answers a batch of queries, and with a queue keeps the unanswered ones for review."""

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
