"""Chooses the signals that are worth their time, and fits one regression on them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from matchwise.augmentation.near_misses import make_near_misses
from matchwise.calibration.calibration import Calibration
from matchwise.calibration.thresholds import Flags, Numbers, Targets
from matchwise.matcher.calibrate import fit_weights, with_thresholds
from matchwise.matcher.recipe import COSINE, ENTAILMENT, MODEL
from matchwise.matcher.signals import Features, FeaturesBySignal, scores_of
from matchwise.results import Pair

logger = logging.getLogger(__name__)

_OPTIONAL_SIGNALS = {MODEL: "the cross-encoder", ENTAILMENT: "the entailment model"}
_NEAR_MISSES = 200
# As a share of the ordinary pairs' weight in the fit, whatever their number.
_WEIGHT_OF_NEAR_MISSES = 0.1
_FOLDS = 5
# The share of the loss that a model must take away to be worth running.
_LEAST_GAIN = 0.01


def near_misses_of(pairs: Sequence[Pair], language: str, seed: int) -> list[tuple[str, str, int]]:
    """Ordinary pairs seldom turn on a "not" or a number, so a fit on them alone would forget to weigh those."""
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    made = make_near_misses(texts, language, count=min(_NEAR_MISSES, len(pairs)), seed=seed, frames=True)
    return [(miss.text, miss.edited, int(miss.is_match)) for miss in made]


@dataclass(frozen=True)
class Join:
    """A regression that could be fitted. The first `ordinary` rows are the user's pairs, and the rest near misses.

    Attributes:
        changed: The signals whose models are not those that the `prior` was fitted with.
    """

    features: FeaturesBySignal
    is_match: Flags
    ordinary: int
    prior: Calibration | None
    changed: frozenset[str] = frozenset()

    def with_cosine(self, cosines: Features) -> Self:
        return replace(self, features={**self.features, COSINE: cosines}, changed=self.changed | {COSINE})

    def without_idle_models(self) -> Self:
        join = self
        for signal in [name for name in _OPTIONAL_SIGNALS if name in self.features]:
            without = replace(join, features={name: join.features[name] for name in join.features if name != signal})
            join = join if join.beats(without, _OPTIONAL_SIGNALS[signal], _LEAST_GAIN) else without
        return join

    def beats(self, other: "Join", part: str, least_gain: float = 0.0) -> bool:
        """Compares the validation losses. `part` is what this one has and the `other` lacks, for the log."""
        gain = 1 - self._loss() / other._loss()
        verdict = "Keeping" if gain > least_gain else "Leaving out"
        logger.info("%s %s, which changes the validation loss by %+.1f%%.", verdict, part, -100 * gain)
        return gain > least_gain

    def held_out_scores(self) -> Numbers:
        """Each pair's score by a fit on the other folds. The folds take turns within a label, so each fit has both."""
        scores, folds = np.empty(len(self.is_match)), np.argsort(np.argsort(self.is_match, kind="stable")) % _FOLDS
        for fold in np.unique(folds):
            scores[folds == fold] = scores_of(self._fit(folds != fold), self._at(folds == fold))
        return scores

    def calibration(self, targets: Targets) -> Calibration:
        """Only the user's pairs set the thresholds."""
        fitted = self._fit(np.arange(len(self.is_match)))
        scores = scores_of(fitted, self.features)[: self.ordinary]
        return with_thresholds(fitted, scores, self.is_match[: self.ordinary], targets)

    @property
    def _importance(self) -> Numbers:
        made = len(self.is_match) - self.ordinary
        return np.repeat([1, _WEIGHT_OF_NEAR_MISSES * self.ordinary / max(1, made)], [self.ordinary, made])

    def _loss(self) -> float:
        scores = self.held_out_scores()
        of_the_label = np.where(self.is_match, scores, 1 - scores).clip(1e-6)
        return float(np.average(-np.log(of_the_label), weights=self._importance))

    def _fit(self, rows: NDArray[Any]) -> Calibration:
        return fit_weights(self._at(rows), self.is_match[rows], self.prior, self.changed, self._importance[rows])

    def _at(self, rows: NDArray[Any]) -> FeaturesBySignal:
        return {signal: measured.at(rows) for signal, measured in self.features.items()}
