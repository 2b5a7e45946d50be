"""Applies a calibration, or says that there is none."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.inference.calibration.decisions import Thresholds
from matchwise.inference.calibration.rules import Calibration, Combination
from matchwise.inference.results import Prediction
from matchwise.inference.signals.classifier import RawScores

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verdicts:
    probabilities: NDArray[np.float64]  # (pairs, classes)
    truncated: NDArray[np.bool_]
    thresholds: Thresholds
    # Called once decisions are read, since a caller who wants only scores has no use for a warning about them.
    warn: Callable[[], None]

    def predictions(self) -> list[Prediction]:
        self.warn()
        columns = (self.probabilities[:, -1], self.probabilities.argmax(axis=1), self.truncated)
        values = zip(*(column.tolist() for column in columns), strict=True)
        return [Prediction(score, label, self.thresholds.decide(score), cut) for score, label, cut in values]


class Judge:
    """Each warning is given once."""

    def __init__(self, calibration: Calibration | None, *, warns: bool = True, just_fitted: bool = False) -> None:
        self.calibration = calibration
        self._combination = calibration.combination if calibration else None
        self.search_embedder = self._combination.embedder if self._combination else None
        self.pair_embedder = self.search_embedder if self._combination and self._combination.scores_pairs else None
        self._warns = warns
        # A fit has given its own account of its thresholds.
        self._said: set[object] = (
            {self._thresholds(None), self._thresholds(self._combination)} if just_fitted else set()
        )

    def combination_with(self, embedder: str | None) -> Combination | None:
        return self._combination if embedder == self.search_embedder else None

    def for_pairs(self, raw: RawScores, cosines: NDArray[Any] | None) -> Verdicts:
        """`cosines` are those of `pair_embedder`, where there is one."""
        return self._verdicts(raw, cosines, self.combination_with(self.pair_embedder))

    def for_search(self, raw: RawScores, cosines: NDArray[Any], embedder: str) -> Verdicts:
        return self._verdicts(raw, cosines, self.combination_with(embedder))

    def warn_about_search(self, embedder: str) -> None:
        combination = self.combination_with(embedder)
        if combination is None and self._is_news(embedder):
            logger.warning(
                "No combination with %s has been fitted, so its candidates are ranked by the matcher alone. Fit one "
                "with `matchwise calibrate MODEL FILE --search_embedder %s`.",
                *(embedder, embedder),
            )
        self._warn_about(self._thresholds(combination))

    def warn_about_pairs(self) -> None:
        self._warn_about(self._thresholds(self.combination_with(self.pair_embedder)))

    def _thresholds(self, combination: Combination | None) -> Thresholds:
        source = combination or self.calibration
        return source.thresholds if source else Thresholds()

    def _verdicts(self, raw: RawScores, cosines: Any, combination: Combination | None) -> Verdicts:
        source = combination or self.calibration
        if source is None or not len(raw.truncated):
            probabilities = np.exp(raw.log_probabilities)
        elif isinstance(source, Combination):
            probabilities = source.probabilities(raw.log_probabilities, cosines)
        else:
            probabilities = source.probabilities(raw.log_probabilities)
        thresholds = self._thresholds(combination)
        return Verdicts(probabilities, raw.truncated, thresholds, partial(self._warn_about, thresholds))

    def _warn_about(self, thresholds: Thresholds) -> None:
        if not self._is_news(thresholds):
            return
        if self.calibration is None:
            logger.warning(
                "The model is not calibrated: its decisions split at a score of 0.5, and promise no precision. Fit it "
                "with `matchwise calibrate MODEL FILE`."
            )
        elif never := thresholds.never_made():
            logger.warning(
                "The %d calibration pairs cannot vouch for a precision of %g for `%s`, so such pairs get `review`. "
                "To fit it again, run `matchwise calibrate MODEL [FILE] --target_precision P`.",
                *(self.calibration.pairs, self.calibration.target_precision, "` or `".join(never)),
            )

    def _is_news(self, topic: object) -> bool:
        is_news = self._warns and topic not in self._said
        self._said.add(topic)
        return is_news
