"""Warnings about what an engine's answers do not promise."""

import logging
from collections.abc import Sequence

from matchwise.inference.calibration.rules import Rule
from matchwise.inference.engine import Engine, Verdicts
from matchwise.inference.signals.base import COSINE
from matchwise.progress import progress
from matchwise.results import Pair

logger = logging.getLogger(__name__)


class Notices:
    """Each warning is given once. A fit has given its own account of its thresholds."""

    def __init__(self, engine: Engine, *, is_just_fitted: bool = False) -> None:
        self._engine, self._is_just_fitted = engine, is_just_fitted
        self._said: set[object] = set()

    def about_pairs(self) -> None:
        self._about(self._engine.pair_rule)

    def about_search(self, rule: Rule, embedder: str) -> None:
        if COSINE not in rule.signals and self._is_news(embedder):
            logger.warning(
                "No combination with %s has been fitted, so its candidates are ranked by the matcher alone. Fit one "
                "with `matchwise calibrate MODEL FILE --search_embedder %s`.",
                *(embedder, embedder),
            )
        self._about(rule)

    def _about(self, rule: Rule) -> None:
        if self._is_just_fitted or not self._is_news(rule.thresholds):
            return
        if (calibration := self._engine.calibration) is None:
            logger.warning(
                "The model is not calibrated: its decisions split at a score of 0.5, and promise no precision. Fit it "
                "with `matchwise calibrate MODEL FILE`."
            )
        elif never := rule.thresholds.never_made():
            logger.warning(
                "The %d calibration pairs cannot vouch for a precision of %g for `%s`, so such pairs get `review`. "
                "To fit it again, run `matchwise calibrate MODEL [FILE] --target_precision P`.",
                *(calibration.pairs, calibration.target_precision, "` or `".join(never)),
            )

    def _is_news(self, topic: object) -> bool:
        is_news = not self._engine.is_raw and topic not in self._said
        self._said.add(topic)
        return is_news


def warn_of_truncation(engine: Engine, truncated: int, pairs: int) -> None:
    if truncated:
        message = "%d of %d pairs are longer than %d tokens, and were truncated."
        logger.warning(message, truncated, pairs, engine.traits.max_length)


def judge_aloud(engine: Engine, pairs: Sequence[Pair]) -> Verdicts:
    """With a progress bar, and a warning of what was truncated."""
    with progress(len(pairs)) as advance:
        verdicts = engine.judge(pairs, advance)
    warn_of_truncation(engine, int(verdicts.truncated.sum()), len(pairs))
    return verdicts
