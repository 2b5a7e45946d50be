"""Estimates the thresholds from the FAQ alone, by asking it phrasings that it has not seen.

Some entries lose a phrasing, which then stands for a query in scope. Others are left out whole, and stand for queries
that no entry answers. The tuning must not have seen either.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from matchwise.faq.calibration import Calibration, Sample, estimated
from matchwise.faq.characters import Rarity
from matchwise.faq.encoding import Encoder
from matchwise.faq.index import rank_among
from matchwise.faq.profiles import texts_of
from matchwise.faq.ranking import Scorer
from matchwise.tables.faq.entries import Entry, with_questions

_ONE_ENTRY_IN = 8
_ONE_PHRASING_IN = 5
_FEWEST_QUERIES = 8
_MOST_ENTRIES = 2000
# The share of queries that the estimate takes to be out of scope.
_OUT_OF_SCOPE = 0.2


@dataclass(frozen=True)
class Trial:
    """`kept` is the smaller FAQ. An id is None where the query's entry was left out."""

    kept: list[Entry]
    queries: list[str]
    ids: list[str | None]

    @classmethod
    def draw(cls, entries: Sequence[Entry], seed: int) -> Self | None:
        """None where the entries have too few phrasings to spare. Of a large FAQ it takes a sample."""
        random = np.random.default_rng(seed)
        shuffled = [entries[at] for at in random.permutation(len(entries))[:_MOST_ENTRIES]]
        left_out = max(1, len(shuffled) // _ONE_ENTRY_IN)
        strangers = [question for entry in shuffled[:left_out] for question in entry.questions]
        kept, queries, ids = [], [], []
        for entry in shuffled[left_out:]:
            questions = [entry.questions[at] for at in random.permutation(len(entry.questions))]
            count = max(len(questions) > 1, len(questions) // _ONE_PHRASING_IN)
            kept.append(with_questions(entry, questions[count:]))
            queries += questions[:count]
            ids += [entry.id] * count
        if len(queries) < _FEWEST_QUERIES:
            return None
        return cls(kept, queries + strangers, [*ids, *[None] * len(strangers)])

    def calibration(self, encoder: Encoder, scorer: Scorer) -> Calibration:
        scorer = replace(scorer, rarity=Rarity.among([texts_of(entry) for entry in self.kept]))
        queries = scorer.queries(self.queries, encoder.encode(self.queries))
        sample = Sample(list(rank_among(scorer, queries, encoder.profiles(self.kept, scorer.rarity))), self.ids)
        inside = sample.is_in_scope
        of_a_stranger = _OUT_OF_SCOPE / (1 - _OUT_OF_SCOPE) * inside.sum() / (~inside).sum()
        return estimated(sample, np.where(inside, 1, of_a_stranger), Calibration.target_precision)
