"""Sets the thresholds of `search` on searches that are made of the calibration pairs.

A search judges the best of many entries, most of them wrong, so the precision that the pairs show does not carry over.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.rules import Combination, Regression
from matchwise.calibration.thresholding import Targets, is_plausible, shown_thresholds, with_thresholds
from matchwise.matcher.engine import Engine
from matchwise.progress import progress
from matchwise.results import Pair
from matchwise.text.cleaning import clean, sameness_key

logger = logging.getLogger(__name__)

# With fewer, there are too few entries for a search to differ from the pairs.
_LEAST_QUERIES = 200
_MOST_QUERIES, _MOST_ENTRIES = 1000, 5000
# The best answer is nearly always among these, and each costs a pass of every model.
_CANDIDATES = 2


@dataclass(frozen=True)
class ScoredPairs:
    """The calibration pairs, with the scores that the search's rule gives them."""

    pairs: Sequence[Pair]
    is_match: NDArray[np.bool_]
    scores: NDArray[np.float64]


def with_search_thresholds(engine: Engine, given: ScoredPairs, targets: Targets) -> Engine:
    """The first texts are the queries, and the second the entries. `engine` is calibrated, and has a partner.

    Nobody labelled most of the answers. Those count as wrong, except where their score is that of a `match`: many
    such are true duplicates, most of all in an FAQ, and they are left out.
    """
    calibration: Any = engine.calibration
    partner: Any = engine.partner
    rule: Any = engine.search_rule(partner)
    pairs = [(clean(a), clean(b)) for a, b in given.pairs]
    queries, entries = _drawn(pairs)
    if len(queries) < _LEAST_QUERIES:
        return engine
    candidates = _candidates(engine, queries, entries)
    scores = dict(zip(pairs, given.scores.tolist(), strict=True))
    new = {pair: cosine for own in candidates for pair, cosine in own.items() if pair not in scores}
    with progress(len(new), "Calibrating search") as advance:
        verdicts = engine.judge(list(new), advance, rule=rule, cosines=new)
    scores |= zip(new, verdicts.probabilities[:, -1].tolist(), strict=True)

    labels, sure = _Labels(pairs, given.is_match), rule.thresholds.match or 0.5
    answers = [max(own, key=scores.__getitem__) for own in candidates if own]
    counted = [pair for pair in answers if labels.of(pair) is not None or scores[pair] < sure]
    is_right = np.array([bool(labels.of(pair)) for pair in counted])
    if is_right.all() or not is_right.any():
        return engine
    logger.info(
        "Search is calibrated on the best answers to %d queries, of which %d are right.", len(counted), is_right.sum()
    )
    rule = _refitted(rule, np.array([scores[pair] for pair in counted]), is_right, targets)
    combination = Combination(partner if isinstance(partner, str) else None, rule, scores_pairs=False)
    return replace(engine, calibration=replace(calibration, combination=combination))


def _drawn(pairs: list[Pair]) -> tuple[list[str], list[str]]:
    """The queries and the entries. At random, since many files are sorted by label, and with the queries' own first."""
    random, firsts = Random(0), sorted({a for a, _ in pairs})
    queries = random.sample(firsts, min(len(firsts), _MOST_QUERIES))
    asked, shuffled = set(queries), random.sample(sorted(pairs), len(pairs))
    entries = dict.fromkeys(b for _, b in sorted(shuffled, key=lambda pair: pair[0] not in asked))
    return queries, list(entries)[:_MOST_ENTRIES]


def _refitted(
    rule: Regression, scores: NDArray[np.float64], is_right: NDArray[np.bool_], targets: Targets
) -> Regression:
    """A threshold that the pairs vouch for stays where the searches, which are fewer, neither show nor rule it out."""
    kept = {
        decision: getattr(rule.thresholds, decision)
        for decision in shown_thresholds(scores, is_right, targets).never_made()
        if decision not in (*rule.thresholds.never_made(), *rule.estimates)
        and is_plausible(rule.thresholds, decision, scores, is_right, targets.aim(decision))
    }
    return with_thresholds(rule, scores, is_right, targets, " in search", kept)


def _candidates(engine: Engine, queries: list[str], entries: list[str]) -> list[dict[Pair, float]]:
    """Each query's nearest entries other than itself, with their cosines."""
    embedder = engine.embedder(engine.choose_embedder(None, entries))
    keys = np.array([sameness_key(entry) for entry in entries], dtype=object)
    found = []
    for query, cosines in zip(queries, embedder.embed(queries) @ embedder.embed(entries).T, strict=True):
        others = np.flatnonzero(keys != sameness_key(query))
        nearest = others[np.argsort(-cosines[others], kind="stable")[:_CANDIDATES]]
        found.append({(query, entries[row]): float(cosines[row]) for row in nearest})
    return found


class _Labels:
    """What follows from labelled pairs: a chain of matches is a group, and one non-match parts two groups."""

    def __init__(self, pairs: Sequence[Pair], is_match: NDArray[np.bool_]) -> None:
        # Here, since scoring has no use for the time that it takes to load.
        from scipy.cluster.hierarchy import DisjointSet

        labelled = list(zip(pairs, is_match.tolist(), strict=True))
        self._groups = DisjointSet(text for pair in pairs for text in pair)
        for pair, label in labelled:
            if label:
                self._groups.merge(*pair)
        self._parted = {self._groups_of(pair) for pair, label in labelled if not label}
        self._given = {frozenset(pair): label for pair, label in labelled}

    def of(self, pair: Pair) -> bool | None:
        groups = self._groups_of(pair)
        return self._given.get(frozenset(pair), True if len(groups) == 1 else False if groups in self._parted else None)

    def _groups_of(self, pair: Pair) -> frozenset[str]:
        return frozenset(self._groups[text] for text in pair)
