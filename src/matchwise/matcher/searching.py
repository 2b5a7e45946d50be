"""Puts an engine behind search and de-duplication, to verify what an embedder proposes."""

import math
from collections.abc import Callable

from matchwise.calibration.rules import Rule
from matchwise.matcher.dedupe import Grouping, Groups
from matchwise.matcher.engine import Engine
from matchwise.matcher.index import Entries, TextIndex
from matchwise.matcher.notices import Notices, warn_of_language, warn_of_lost_text
from matchwise.matcher.search import Verify, nothing_found, search
from matchwise.models.embedders import EmbedderChoice
from matchwise.results import SearchResult


class Searcher:
    """Keeps its index between searches, since a bot asks much the same entries again and again."""

    def __init__(self) -> None:
        self._index: TextIndex | None = None
        self._entries = Entries.of([])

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
            return nothing_found(queries)
        choice = engine.choose_embedder(embedder, listed)
        proposer, rule = engine.embedder(choice), engine.search_rule(choice)
        # Each is read once, since another thread may put its own in their place.
        index, entries = self._index, self._entries
        self._index = index = index if index and index.embedder is proposer else TextIndex(proposer)
        self._entries = entries = entries if entries.given == listed else Entries.of(listed)
        notices.about_search(rule, proposer.name)
        warn_of_language(engine, queries)
        results = search(queries, entries, index, _verifier(engine, rule, choice), top_k, candidates)
        truncated, unread = sum(result.truncated for result in results), sum(result.unread for result in results)
        warn_of_lost_text(engine, truncated, unread, len(results))
        return results


def dedupe(
    engine: Engine,
    notices: Notices,
    texts: list[str],
    embedder: EmbedderChoice | None,
    candidates: int,
    share_out: Callable[[Grouping], Grouping] = lambda grouping: grouping,
) -> Groups:
    """`share_out` may give the embedding and the verifying to other machines."""
    if not texts:
        return Groups([], [])
    notices.about_pairs()
    warn_of_language(engine, texts)
    choice = engine.choose_embedder(embedder, texts)
    least_cosine = getattr(engine.search_rule(choice), "least_cosine", None) if choice == engine.partner else None
    # A threshold this low asks for more than the matches that the calibration saw.
    if engine.threshold is not None and engine.threshold < 0.5:
        least_cosine = None
    grouping = Grouping(engine.embedder(choice), pair_verifier(engine, choice), candidates, least_cosine or -math.inf)
    groups = share_out(grouping).run(Entries.of(texts))
    truncated = sum(member.truncated for member in groups.members)
    warn_of_lost_text(engine, truncated, sum(pair.verdict.unread for pair in groups.undecided), len(texts))
    return groups


def pair_verifier(engine: Engine, proposer: EmbedderChoice) -> Verify:
    return _verifier(engine, engine.pair_rule, proposer)


def _verifier(engine: Engine, rule: Rule, proposer: EmbedderChoice) -> Verify:
    is_partner = proposer == engine.partner
    return lambda cosines, advance: engine.judge(
        list(cosines), advance, rule=rule, cosines=cosines if is_partner else None
    ).predictions()
