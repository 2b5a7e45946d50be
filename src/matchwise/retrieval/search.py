"""Answers queries from a list of entries: an embedder proposes, and the matcher verifies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from matchwise.data.cleaning import clean
from matchwise.inference.inputs import Pair
from matchwise.inference.results import Prediction, SearchResult
from matchwise.progress import Advance, progress
from matchwise.retrieval.embedders import Embedder
from matchwise.retrieval.embedding_cache import cached_embeddings
from matchwise.retrieval.neighbours import VectorIndex, Vectors

Verify = Callable[[Sequence[Pair], NDArray[Any], Advance], list[Prediction]]

SAME_TEXT = Prediction(score=1.0, prediction=-1, decision="match", truncated=False)
_QUERIES_A_BLOCK = 1024


@dataclass(frozen=True)
class Entries:
    """`texts` are the distinct ones, cleaned, and `rows` says where each stands among those `given`."""

    given: list[str]
    embedder: Embedder
    rows: dict[str, list[int]]
    texts: list[str]
    vectors: Vectors

    @classmethod
    def embed(cls, given: list[str], embedder: Embedder) -> Self:
        rows: dict[str, list[int]] = {}
        for row, text in enumerate(given):
            rows.setdefault(clean(text), []).append(row)
        texts = list(rows)
        return cls(given, embedder, rows, texts, cached_embeddings(embedder, texts))


def search(queries: list[str], entries: Entries, verify: Verify, top_k: int, candidates: int) -> list[SearchResult]:
    index = VectorIndex(entries.embedder.width, len(entries.texts), len(queries))
    index.add(entries.vectors)
    count = min(max(candidates, top_k), len(entries.texts))
    results = []
    with progress(len(queries), "Searching", "query") as advance:
        for start in range(0, len(queries), _QUERIES_A_BLOCK):
            block = [clean(query) for query in queries[start : start + _QUERIES_A_BLOCK]]
            hits = index.nearest(entries.embedder.embed(block), count)
            pairs = [(query, entries.texts[at]) for query, found in zip(block, hits, strict=True) for _, at in found]
            cosines = np.array([cosine for found in hits for cosine, _ in found])
            verdicts = iter(verify(pairs, cosines, lambda pairs_done: advance(pairs_done / count)))
            for row, (query, found) in enumerate(zip(block, hits, strict=True), start):
                verdict_of = {entries.texts[at]: next(verdicts) for _, at in found}
                if query in entries.rows:
                    # First, so that it wins a tie.
                    verdict_of = {query: SAME_TEXT} | {text: v for text, v in verdict_of.items() if text != query}
                ranked = sorted(verdict_of.items(), key=lambda item: -item[1].score)
                best = [(entry_row, verdict) for text, verdict in ranked for entry_row in entries.rows[text]][:top_k]
                results += [_result(queries[row], row, rank, entries, *hit) for rank, hit in enumerate(best)]
    return results


def nothing_found(queries: list[str]) -> list[SearchResult]:
    return [SearchResult(query, row, 0, None, None, 0.0, "no_match", None, False) for row, query in enumerate(queries)]


def _result(query: str, query_row: int, rank: int, entries: Entries, row: int, verdict: Prediction) -> SearchResult:
    entry, entry_row = (None, None) if verdict.decision == "no_match" else (entries.given[row], row)
    return SearchResult(
        query, query_row, rank, entry, entry_row, verdict.score, verdict.decision, row, verdict.truncated
    )
