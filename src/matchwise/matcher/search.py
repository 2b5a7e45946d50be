"""Answers queries from a list of entries: an embedder proposes, and a matcher verifies."""

from collections.abc import Callable, Mapping

from matchwise.matcher.index import Entries, TextIndex
from matchwise.matcher.neighbours import is_worth_a_graph
from matchwise.progress import Advance, progress
from matchwise.results import Pair, Prediction, SearchResult
from matchwise.text.cleaning import clean, sameness_key

# Gets each pair with its cosine.
Verify = Callable[[Mapping[Pair, float], Advance], list[Prediction]]

SAME_TEXT = Prediction(score=1.0, prediction=-1, decision="match", truncated=False)
_QUERIES_A_BLOCK = 1024
_DECISIONS = ("match", "review", "no_match")


def search(
    queries: list[str], entries: Entries, index: TextIndex, verify: Verify, top_k: int, candidates: int
) -> list[SearchResult]:
    """`index` is left holding the entries, so that the next search pays only for those that changed."""
    if is_worth_a_graph(len(entries.rows), len(queries)):
        index = TextIndex(index.embedder, approximate=True)
    cleaned, count = [clean(query) for query in queries], min(max(candidates, top_k), len(entries.rows))
    with index.lock:
        index.hold_only(entries.rows)
        proposed = index.nearest(cleaned, count)

    results = []
    with progress(len(queries), "Searching", "query") as advance:
        for start in range(0, len(queries), _QUERIES_A_BLOCK):
            block = range(start, min(start + _QUERIES_A_BLOCK, len(queries)))
            cosines = {(cleaned[row], text): cosine for row in block for text, cosine in proposed[row].items()}
            verdicts = dict(zip(cosines, verify(cosines, lambda pairs: advance(pairs / count)), strict=True))
            for row in block:
                found = {text: verdicts[cleaned[row], text] for text in proposed[row]}
                best = _ranked(cleaned[row], found, proposed[row], entries)[:top_k]
                results += [_result(queries[row], row, rank, entries, *hit) for rank, hit in enumerate(best)]
    return results


def nothing_found(queries: list[str]) -> list[SearchResult]:
    return [SearchResult(query, row, 0, None, None, 0.0, "no_match", None, False) for row, query in enumerate(queries)]


def _ranked(
    query: str, verdicts: dict[str, Prediction], cosines: dict[str, float], entries: Entries
) -> list[tuple[int, Prediction]]:
    """Rows of the entries, the best first."""
    same = dict.fromkeys(entries.spellings.get(sameness_key(query), ()), SAME_TEXT)
    verdicts = verdicts | same

    def rank(text: str) -> tuple[object, ...]:
        # A high score that rests on unread text must not hide a match.
        by_verdict = _DECISIONS.index(verdicts[text].decision), -verdicts[text].score
        return text != query, text not in same, *by_verdict, -cosines.get(text, 1), entries.rows[text]

    return [(row, verdicts[text]) for text in sorted(verdicts, key=rank) for row in entries.rows[text]]


def _result(query: str, query_row: int, rank: int, entries: Entries, row: int, verdict: Prediction) -> SearchResult:
    entry, entry_row = (None, None) if verdict.decision == "no_match" else (entries.given[row], row)
    return SearchResult(
        query,
        query_row,
        rank,
        entry,
        entry_row,
        verdict.score,
        verdict.decision,
        row,
        verdict.truncated,
        verdict.unread,
    )
