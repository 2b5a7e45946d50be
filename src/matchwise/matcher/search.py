"""Search and de-duplication. In both, an embedder proposes candidates, and the engine verifies them."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from matchwise.calibration.calibration import Calibration
from matchwise.matcher.engine import Engine
from matchwise.matcher.neighbours import ExactIndex, GraphIndex, Hits, TextIndex, is_worth_a_graph, largest
from matchwise.matcher.notices import Notices, warn_of_language, warn_of_lost_text
from matchwise.matcher.recipe import MODEL
from matchwise.matcher.sentences import SENTENCES, Sentences
from matchwise.matcher.signals import Cosine
from matchwise.models.embedders import Embedder, EmbedderChoice, Vectors, cached_embeddings
from matchwise.progress import Advance, progress, unwatched
from matchwise.results import GroupMember, Pair, Prediction, SearchResult
from matchwise.text.cleaning import clean, sameness_key

# Gets each pair with its cosine.
Verify = Callable[[Mapping[Pair, float], Advance], list[Prediction]]

SAME_TEXT = Prediction(score=1.0, prediction=-1, decision="match", truncated=False)
_QUERIES_A_BLOCK = 1024
_CROWD = 5


class TextRows:
    """A list of texts, with its repeats found.

    Attributes:
        rows: For each distinct text, once it is cleaned, where it stands among those `given`.
        spellings: The texts of `rows`, grouped by their `sameness_key`.
    """

    def __init__(self, given: list[str]) -> None:
        self.given = given
        self.rows: dict[str, list[int]] = {}
        self.spellings: dict[str, list[str]] = {}
        for row, text in enumerate(given):
            self.rows.setdefault(clean(text), []).append(row)
        for text in self.rows:
            self.spellings.setdefault(sameness_key(text), []).append(text)

    def firsts(self) -> list[int]:
        """The first row of each group of spellings."""
        return [self.rows[first][0] for first, *_ in self.spellings.values()]


def verifier(engine: Engine, retriever: Cosine, calibration: Calibration | None = None) -> Verify:
    """The engine takes over the retriever's cosines only if they are the ones that it weighs."""
    weighed = calibration or engine.calibration
    if weighed and SENTENCES in weighed.weights:
        engine = replace(engine, signals={**engine.signals, SENTENCES: Sentences(engine.signals[MODEL], retriever)})
    return lambda cosines, advance: engine.judge(
        list(cosines), advance, calibration=calibration, cosines=cosines if retriever is engine.cosine else None
    ).predictions()


class Searcher:
    """Keeps its index between searches, so that the next one pays only for the entries that changed."""

    def __init__(self) -> None:
        self._index: TextIndex | None = None
        self._entries = TextRows([])

    def search(
        self,
        engine: Engine,
        notices: Notices,
        queries: list[str],
        listed: list[str],
        embedder: EmbedderChoice | None,
        top_k: int,
        candidates: int,
    ) -> list[SearchResult]:
        if not queries or not listed:
            return unanswered(queries)
        retriever = engine.retriever(embedder, listed)
        proposer, calibration = retriever.embedder(), engine.calibration_for(retriever)
        # Each is read once, since another thread may replace it.
        index, entries = self._index, self._entries
        self._index = index = index if index and index.embedder is proposer else TextIndex(proposer)
        self._entries = entries = entries if entries.given == listed else TextRows(listed)
        notices.about_search(calibration, proposer.name)
        if is_worth_a_graph(len(entries.rows), len(queries)):
            index = TextIndex(proposer, approximate=True)
        with index.lock:
            index.hold_only(entries.rows)
            proposed = index.nearest(list(map(clean, queries)), max(candidates, top_k))
        return verified(engine, retriever, queries, proposed, entries, top_k)


def verified(
    engine: Engine,
    retriever: Cosine,
    queries: list[str],
    proposed: list[dict[str, float]],
    entries: TextRows,
    top_k: int,
) -> list[SearchResult]:
    """Each query's best entries. `proposed` has its candidates, cleaned, with their cosines."""
    warn_of_language(engine, queries)
    results, verify = [], verifier(engine, retriever, engine.calibration_for(retriever))
    cleaned = list(map(clean, queries))
    with progress(sum(map(len, proposed)), "Searching") as advance:
        for start in range(0, len(queries), _QUERIES_A_BLOCK):
            block = range(start, min(start + _QUERIES_A_BLOCK, len(queries)))
            cosines = {(cleaned[row], text): cosine for row in block for text, cosine in proposed[row].items()}
            verdicts = dict(zip(cosines, verify(cosines, advance), strict=True))
            for row in block:
                found = {text: verdicts[cleaned[row], text] for text in proposed[row]}
                best = _ranked(cleaned[row], found, proposed[row], entries)[:top_k]
                results += [_result(queries[row], row, rank, entries, *hit) for rank, hit in enumerate(best)]
    truncated, unread = sum(result.truncated for result in results), sum(result.unread for result in results)
    warn_of_lost_text(engine, truncated, unread, len(results))
    return results


def unanswered(queries: list[str]) -> list[SearchResult]:
    return [SearchResult(text, row, 0, None, None, 0.0, "no_match", None, False) for row, text in enumerate(queries)]


def _ranked(
    query: str, verdicts: dict[str, Prediction], cosines: dict[str, float], entries: TextRows
) -> list[tuple[int, Prediction]]:
    """Rows of the entries, the best first."""
    same = dict.fromkeys(entries.spellings.get(sameness_key(query), ()), SAME_TEXT)
    verdicts = verdicts | same

    def rank(text: str) -> tuple[object, ...]:
        # A high score that rests on unread text, or on a language that the matcher lacks, must not hide a match.
        by_verdict = verdicts[text].decision != "match", -verdicts[text].score
        return text != query, text not in same, *by_verdict, -cosines.get(text, 1), entries.rows[text]

    return [(row, verdicts[text]) for text in sorted(verdicts, key=rank) for row in entries.rows[text]]


def _result(query: str, query_row: int, rank: int, entries: TextRows, row: int, found: Prediction) -> SearchResult:
    entry, entry_row = (None, None) if found.decision == "no_match" else (entries.given[row], row)
    flags = found.truncated, found.unread
    return SearchResult(query, query_row, rank, entry, entry_row, found.score, found.decision, row, *flags)


class Undecided(NamedTuple):
    """A text that may belong to the group of an earlier one. Both are given by their rows."""

    row: int
    representative: int
    verdict: Prediction


class Groups(NamedTuple):
    """`undecided` has the likeliest first."""

    members: list[GroupMember]
    undecided: list[Undecided]


class Placement(NamedTuple):
    """Where a text and its other spellings belong. Other texts are given by their places in `TextRows.firsts`."""

    representative: int
    verdict: Prediction
    undecided: dict[int, Prediction]


@dataclass(frozen=True)
class Grouping:
    """Each text joins the earlier representative that it matches best, or becomes one.

    It is compared only with its `candidates` nearest representatives that have `least_cosine` or more. So a ≈ b ≈ c
    does not put c with a. With `distance_ratio`, a candidate must also stand out from the crowd: its cosine distance
    is at most that share of the fifth nearest's. After the first `merges_among` texts, or with a cosine under
    `merge_cosine`, a match is only undecided.
    """

    embedder: Embedder
    verify: Verify
    candidates: int
    least_cosine: float
    distance_ratio: float | None = None
    merges_among: float = math.inf
    merge_cosine: float = -math.inf
    block_size: int = 512

    @property
    def _neighbours(self) -> int:
        return max(self.candidates, _CROWD) if self.distance_ratio else self.candidates

    def run(self, given: TextRows) -> Groups:
        texts = [first for first, *_ in given.spellings.values()]
        return in_rows(given, self.place(texts, cached_embeddings(self.embedder, texts)))

    def place(self, texts: list[str], vectors: Vectors, earlier: Sequence[Placement] = ()) -> list[Placement]:
        """`earlier` has the placements of the first texts, which stay as they are."""
        placed, count, held = list(earlier), len(texts) - len(earlier), 0
        representatives = (GraphIndex if is_worth_a_graph(len(texts), count) else ExactIndex)(vectors.shape[1])
        with progress(count, "Grouping", "text") as advance:
            for start in range(len(earlier), len(texts), self.block_size):
                new, held = [row for row in range(held, start) if placed[row].representative == row], start
                representatives.add(new, vectors[new])
                block = vectors[start : start + self.block_size]
                placed += self._place(texts, start, block, representatives.nearest(block, self._neighbours))
                advance(len(block))
        return placed

    def _place(self, texts: list[str], start: int, block: Vectors, earlier: list[Hits]) -> list[Placement]:
        """Finds the representatives of one block's texts, in order. `earlier` are their hits in the blocks before."""
        cosines = block @ block.T
        may_represent = np.ones(len(block), dtype=bool)
        verdicts: dict[tuple[int, int], Prediction] = {}

        def candidates(row: int) -> dict[tuple[int, int], float]:
            others = np.flatnonzero(may_represent[:row])
            near = [(cosine, start + int(others[at])) for cosine, at in largest(cosines[row, others], self._neighbours)]
            nearest, least = sorted(earlier[row] + near, key=lambda hit: -hit[0]), self.least_cosine
            if self.distance_ratio and len(nearest) >= _CROWD:
                least = max(least, 1 - self.distance_ratio * (1 - nearest[_CROWD - 1][0]))
            return {(start + row, other): cosine for cosine, other in nearest[: self.candidates] if cosine >= least}

        def verify(pairs: dict[tuple[int, int], float]) -> None:
            if new := [pair for pair in pairs if pair not in verdicts]:
                found = self.verify({(texts[a], texts[b]): pairs[a, b] for a, b in new}, unwatched)
                verdicts.update(zip(new, found, strict=True))

        # Most of the block will be representatives, so most of the pairs can be scored at once, beforehand.
        verify({pair: cosine for row in range(len(block)) for pair, cosine in candidates(row).items()})
        placed = []
        for row in range(len(block)):
            verify(pairs := candidates(row))
            found = [(pair[1], self._limited(verdicts[pair], start + row, cosine)) for pair, cosine in pairs.items()]
            matches = [(other, verdict) for other, verdict in found if verdict.decision == "match"]
            best = max(matches, key=lambda match: match[1].score, default=(start + row, SAME_TEXT))
            placed.append(Placement(*best, {other: said for other, said in found if said.decision == "review"}))
            may_represent[row] = not matches
        return placed

    def _limited(self, verdict: Prediction, row: int, cosine: float) -> Prediction:
        may_merge = row < self.merges_among and cosine >= self.merge_cosine
        return replace(verdict, decision="review") if verdict.decision == "match" and not may_merge else verdict


def in_rows(texts: TextRows, placed: list[Placement]) -> Groups:
    """`placed` has an item for each group of spellings. The result counts in the rows that were given."""
    rows = [[row for text in same for row in texts.rows[text]] for same in texts.spellings.values()]
    by_row = {row: placement for same, placement in zip(rows, placed, strict=True) for row in same}
    sizes = Counter(placement.representative for placement in by_row.values())
    members = []
    for row, text in enumerate(texts.given):
        representative, verdict, _ = by_row[row]
        group, size = rows[representative][0], sizes[representative]
        members.append(GroupMember(text, group, verdict.score, verdict.truncated, texts.given[group], size))
    undecided = [
        Undecided(same[0], rows[other][0], verdict)
        for same, placement in zip(rows, placed, strict=True)
        for other, verdict in placement.undecided.items()
    ]
    return Groups(members, sorted(undecided, key=lambda pair: -pair.verdict.score))


def for_dedupe(engine: Engine, *, are_tickets: bool = False) -> Engine:
    """The engine with the calibration of merges. A merge is the best of several candidates, so it may need more."""
    calibration = engine.calibration
    if calibration and calibration.tickets and are_tickets:
        return replace(engine, calibration=calibration.tickets)
    if calibration and calibration.merge_threshold:
        thresholds = calibration.thresholds.matching_from(calibration.merge_threshold)
        return replace(engine, calibration=replace(calibration, thresholds=thresholds))
    return engine


def grouping_of(engine: Engine, retriever: Cosine, candidates: int) -> Grouping:
    least_cosine = engine.calibration_for(retriever).least_cosine if retriever is engine.cosine else None
    # A threshold this low asks for more than the matches that the calibration saw.
    if least_cosine is None or (engine.threshold is not None and engine.threshold < 0.5):
        least_cosine = -math.inf
    grouping = Grouping(retriever.embedder(), verifier(engine, retriever), candidates, least_cosine)
    merge_cosine = engine.calibration and engine.calibration.merge_cosine
    if merge_cosine and retriever is engine.cosine and engine.threshold is None:
        return replace(grouping, merge_cosine=merge_cosine)
    return grouping


def warn_of_groups(engine: Engine, groups: Groups) -> None:
    truncated = sum(member.truncated for member in groups.members)
    warn_of_lost_text(engine, truncated, sum(pair.verdict.unread for pair in groups.undecided), len(groups.members))


def dedupe(
    engine: Engine, notices: Notices, texts: list[str], embedder: EmbedderChoice | None, candidates: int
) -> Groups:
    if not texts:
        return Groups([], [])
    notices.about_pairs()
    warn_of_language(engine, texts)
    groups = grouping_of(for_dedupe(engine), engine.retriever(embedder, texts), candidates).run(TextRows(texts))
    warn_of_groups(engine, groups)
    return groups
