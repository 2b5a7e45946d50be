"""Groups the queries that an FAQ does not answer by meaning, and writes the review sheet for a person to fill in."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from numbers import Integral
from pathlib import Path

import numpy as np

from matchwise.errors import MatchwiseError
from matchwise.faq.answerer import Answerer, Reply
from matchwise.faq.marks import MARKED_OUT_OF_SCOPE, key_of
from matchwise.faq.review_queue import SAMPLE_SIZE, sample_id
from matchwise.matcher.inputs import checked_texts
from matchwise.matcher.neighbours import ExactIndex
from matchwise.models.embedders import Vectors
from matchwise.storage.cache import digest
from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.marks import REVIEW_COLUMNS
from matchwise.tables.messages import shown
from matchwise.tables.output import write_table
from matchwise.text.masking import masked

# The mean cosine at which two groups are joined, where unrelated texts count as 0.
_ALIKE = 0.55
_LINKED_AT_ONCE = 4_000
_CANDIDATES = 3
_ANSWER_SHOWN = 300


@dataclass(frozen=True)
class Group:
    """Like queries that get no answer, the most typical first, with the `times` that each was asked.

    `size` is the sum of those, and `entry` is the likeliest to answer them.
    """

    queries: list[str]
    times: list[int]
    size: int
    entry: Entry | None


@dataclass(frozen=True)
class SampledAnswer:
    """A query that was answered with `entry`. Its mark must have this `id` as its `sample`."""

    id: str
    query: str
    entry: Entry


class Suggestions(list[Group]):
    """The groups, the largest first. `sample` is a random sample of the queries that were answered."""

    def __init__(self, groups: Iterable[Group], sample: Iterable[SampledAnswer]) -> None:
        super().__init__(groups)
        self.sample = list(sample)

    def write(self, path: str | Path | None) -> None:
        """Writes the sheet that `faq add` takes back. Its queries are masked, since they may become phrasings."""
        write_table(path, REVIEW_COLUMNS, self._rows())

    def _rows(self) -> Iterator[list[object]]:
        for number, group in enumerate(self, 1):
            asked = zip(group.queries, group.times, strict=True)
            yield from (_row(number, times, query, group.entry) for query, times in asked)
        yield from (_row(answer.id, 1, answer.query, answer.entry) for answer in self.sample)


def counted_queries(queries: Iterable[str] | Mapping[str, int]) -> Counter[str]:
    """Queries that are equal but for case, punctuation or a private number count under the first one's spelling."""
    texts = checked_texts(list(queries) if isinstance(queries, Mapping) else queries, "queries", "Query")
    spellings, times = dict[str, str](), Counter[str]()
    for text, count in zip(texts, queries.values() if isinstance(queries, Mapping) else repeat(1), strict=False):
        if not isinstance(count, Integral) or count < 1:
            raise MatchwiseError(f"The query {shown(text)} has the count {count!r:.40}. Give a whole number from 1.")
        times[spellings.setdefault(key_of(text), text)] += int(count)
    return times


def suggest(answerer: Answerer, times: Mapping[str, int], entries: Mapping[str, Entry]) -> Suggestions:
    unanswered, vectors, answered = list[Reply](), [], []
    for rankings, calibration in answerer.rank(list(times), _CANDIDATES):
        for ranking, reply in zip(rankings, answerer.replies(rankings, calibration, _CANDIDATES), strict=True):
            if reply.decision == "match" and reply.entry:
                answered.append((reply.query, reply.entry))
            elif reply.reason != MARKED_OUT_OF_SCOPE:
                unanswered.append(reply)
                vectors.append(ranking.query.vector / np.linalg.norm(ranking.query.vector).clip(1e-12))
    floor, counts = answerer.build.scorer.floor, np.array([times[reply.query] for reply in unanswered])
    groups = [
        _group([unanswered[at] for at in members], counts[members].tolist(), entries)
        for members in (_clusters(np.stack(vectors), counts, floor + _ALIKE * (1 - floor)) if vectors else ())
    ]
    # The same log gives the same sample, so that a second sheet's marks do not count twice.
    generator = random.Random(digest(times))
    asked = [times[query] for query, _ in answered]
    drawn = generator.sample(answered, min(sum(asked), SAMPLE_SIZE), counts=asked) if answered else []
    sample = [SampledAnswer(sample_id(generator), query, entry) for query, entry in drawn]
    return Suggestions(sorted(groups, key=lambda group: -group.size), sample)


def _clusters(vectors: Vectors, counts: Vectors, least_cosine: float) -> Iterator[list[int]]:
    """Average-linkage clusters, each with its most typical query first.

    Linkage needs quadratic memory. So it runs on the most frequent queries, others join those clusters where they
    fit, and it runs again on the rest.
    """
    # Imported here, since asking does not need it and it is slow to load.
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    rest = np.argsort(-counts, kind="stable")
    while len(rest) > 1:
        head, tail = rest[:_LINKED_AT_ONCE], rest[_LINKED_AT_ONCE:]
        distances = squareform(1 - vectors[head] @ vectors[head].T, checks=False).clip(0)
        labels = fcluster(linkage(distances, "average"), 1 - least_cosine, "distance")
        clusters = [head[labels == label].tolist() for label in dict.fromkeys(labels)]
        means = ExactIndex(vectors.shape[1])
        means.add(range(len(clusters)), np.stack([vectors[members].mean(axis=0) for members in clusters]))
        nearest = [hits[0] for hits in means.nearest(vectors[tail], 1)]
        for at, (cosine, cluster) in zip(tail, nearest, strict=True):
            clusters[cluster] += [at] * (cosine >= least_cosine)
        for members in clusters:
            typicality = vectors[members] @ (counts[members] @ vectors[members])
            yield [members[at] for at in np.argsort(-typicality.round(4), kind="stable")]
        rest = tail[[cosine < least_cosine for cosine, _ in nearest]]
    yield from ([at] for at in rest)


def _group(replies: Sequence[Reply], times: list[int], entries: Mapping[str, Entry]) -> Group:
    votes: dict[str, float] = {}
    for reply, count in zip(replies, times, strict=True):
        for candidate in reply.candidates:
            votes[candidate.id] = votes.get(candidate.id, 0) + count * candidate.score
    likeliest = entries.get(max(votes, key=votes.__getitem__)) if votes else None
    return Group([reply.query for reply in replies], times, sum(times), likeliest)


def _row(group: object, times: int, query: str, entry: Entry | None) -> list[object]:
    answer = entry and " ".join((entry.answer or entry.questions[0]).split())[:_ANSWER_SHOWN]
    return [group, times, masked(query), entry and entry.id, answer, None, None, None]
