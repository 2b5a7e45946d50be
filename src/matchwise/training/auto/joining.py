"""Chooses the signals that are worth their time, and fits one regression on them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from matchwise.augmentation.near_misses import make_near_misses
from matchwise.calibration.rules import Calibration, Regression, Rule
from matchwise.calibration.thresholding import Targets, with_thresholds
from matchwise.matcher.ready.engine import Start
from matchwise.matcher.ready.weights import Prior, fit_weights
from matchwise.matcher.search_thresholds import ScoredPairs
from matchwise.matcher.signals.base import COSINE, ENTAILMENT, MODEL, Reading, Readings
from matchwise.results import Pair

logger = logging.getLogger(__name__)

SIGNAL_NAMES = {MODEL: "the cross-encoder", ENTAILMENT: "the entailment model"}

_NEAR_MISSES = 200
# Of the ordinary pairs' weight in the fit, whatever their number.
_WEIGHT_OF_NEAR_MISSES = 0.1
_FOLDS = 5
# The share of the loss that a model must take away to be worth running.
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Sample:
    """The pairs of a fit: the first `ordinary` are the user's, and the rest are near misses.

    Ordinary pairs seldom turn on a "not" or a number, so a fit on them alone would forget what the ready matcher knew.
    """

    pairs: list[Pair]
    is_match: NDArray[np.bool_]
    ordinary: int

    @classmethod
    def of(cls, triples: Sequence[tuple[str, str, int]]) -> Self:
        return cls([(a, b) for a, b, _ in triples], np.array([label == 1 for *_, label in triples]), len(triples))

    def with_near_misses(self, language: str, seed: int) -> Self:
        texts = list(dict.fromkeys(text for pair in self.pairs for text in pair))
        made = make_near_misses(texts, language, count=min(_NEAR_MISSES, self.ordinary), seed=seed, frames=True)
        is_match = np.array([*self.is_match, *(one.is_match for one in made)])
        return replace(self, pairs=[*self.pairs, *((one.text, one.edited) for one in made)], is_match=is_match)

    @property
    def importance(self) -> NDArray[np.float64]:
        made = len(self.pairs) - self.ordinary
        return np.repeat([1, _WEIGHT_OF_NEAR_MISSES * self.ordinary / max(1, made)], [self.ordinary, made])


@dataclass(frozen=True)
class Join:
    """A regression that could be fitted, on a sample's `readings`."""

    sample: Sample
    readings: Readings
    start: Start

    def with_cosine(self, reading: Reading) -> Self:
        start = replace(self.start, other_signals=self.start.other_signals | {COSINE})
        return replace(self, readings={**self.readings, COSINE: reading}, start=start)

    def without_idle_models(self) -> Self:
        join = self
        for signal in [name for name in SIGNAL_NAMES if name in self.readings]:
            others = {name: own for name, own in join.readings.items() if name != signal}
            without = replace(join, readings=others)
            gain = 1 - join.loss() / without.loss()
            verdict = "Keeping" if gain >= _LEAST_GAIN else "Leaving out"
            logger.info(
                "%s %s, which changes the validation loss by %+.1f%%.", verdict, SIGNAL_NAMES[signal], -100 * gain
            )
            join = join if gain >= _LEAST_GAIN else without
        return join

    def held_out_scores(self) -> NDArray[np.float64]:
        """Each pair's, from a fit on the other folds. They take turns within a label, so that every fit has both."""
        is_match, scores = self.sample.is_match, np.empty(len(self.sample.pairs))
        folds = np.argsort(np.argsort(is_match, kind="stable")) % _FOLDS
        for fold in np.unique(folds):
            rule = self._fit(folds != fold)
            scores[folds == fold] = rule.probabilities(self._at(folds == fold))[:, -1]
        return scores

    def loss(self) -> float:
        scores = self.held_out_scores()
        of_the_label = np.where(self.sample.is_match, scores, 1 - scores).clip(1e-6)
        return float(np.average(-np.log(of_the_label), weights=self.sample.importance))

    def calibration(self, targets: Targets) -> Calibration:
        """Only the user's own pairs set the thresholds."""
        rule = self._fit(np.ones(len(self.sample.pairs), dtype=bool))
        own = self.ordinary_pairs(rule)
        return targets.calibration(with_thresholds(rule, own.scores, own.is_match, targets), len(own.pairs))

    def ordinary_pairs(self, rule: Rule) -> ScoredPairs:
        count = self.sample.ordinary
        scores = rule.probabilities(self._at(np.arange(count)))[:, -1]
        return ScoredPairs(self.sample.pairs[:count], self.sample.is_match[:count], scores)

    def _fit(self, rows: NDArray[np.bool_]) -> Regression:
        is_new = {MODEL} & set(self.readings)
        prior = Prior(cast(Regression, self.start.calibration.rule), self.start.other_signals | is_new)
        return fit_weights(self._at(rows), self.sample.is_match[rows], prior, self.sample.importance[rows])

    def _at(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Readings:
        return {signal: reading.features_at(rows) for signal, reading in self.readings.items()}
