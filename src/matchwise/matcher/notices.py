"""Warnings about what an engine's answers do not promise."""

import logging
import math
import time
from collections.abc import Sequence

from matchwise.calibration.rules import Rule
from matchwise.lexicons.languages import foreign_language
from matchwise.matcher.engine import Engine
from matchwise.matcher.signals.base import COSINE
from matchwise.matcher.verdicts import Verdicts
from matchwise.progress import progress
from matchwise.results import Pair
from matchwise.text.languages import LANGUAGE_NAMES, LANGUAGES

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPEATS = 3600


class Notices:
    """Each warning is given at most once an hour. A fit has given its own account of its thresholds."""

    def __init__(self, engine: Engine, *, is_just_fitted: bool = False) -> None:
        self._engine, self._is_just_fitted = engine, is_just_fitted
        self._said_at: dict[object, float] = {}

    def about_pairs(self) -> None:
        self._about(self._engine.pair_rule)

    def about_judged(self, pairs: Sequence[Pair], verdicts: Verdicts) -> None:
        """For a server, whose log a warning for each batch would flood."""
        self.about_pairs()
        truncated, unread = int(verdicts.truncated.sum()), sum(map(bool, verdicts.unread))
        if (truncated or unread) and self._is_news(warn_of_lost_text):
            warn_of_lost_text(self._engine, truncated, unread, len(pairs))
        texts, language = [text for pair in pairs for text in pair], self._engine.traits.language
        if language and foreign_language(texts, language) and self._is_news(warn_of_language):
            warn_of_language(self._engine, texts)

    def about_search(self, rule: Rule, embedder: str) -> None:
        if COSINE not in rule.signals and self._is_news(embedder):
            logger.warning(
                "No combination with %s has been fitted, so its candidates are ranked by the matcher alone. Fit one "
                "with `matchwise calibrate MODEL FILE --search_embedder %s`.",
                *(embedder, embedder),
            )
        self._about(rule)

    def _about(self, rule: Rule) -> None:
        if self._is_just_fitted or self._engine.threshold is not None or not self._is_news(rule.thresholds):
            return
        if (calibration := self._engine.calibration) is None:
            logger.warning(
                "The model is not calibrated: its decisions split at a score of 0.5, and promise no precision. Fit it "
                "with `matchwise calibrate MODEL FILE`."
            )
            return
        if calibration.origin:
            logger.info(calibration.origin)
        if caveats := calibration.caveats(rule):
            logger.warning(
                "%s To fit it again, run `matchwise calibrate MODEL [FILE]`.%s",
                " ".join(caveats),
                " Or give the lowest score of a match with --threshold." * (rule.thresholds.match is None),
            )

    def _is_news(self, topic: object) -> bool:
        now = time.monotonic()
        if self._engine.is_raw or now - self._said_at.get(topic, -math.inf) < _SECONDS_BETWEEN_REPEATS:
            return False
        self._said_at[topic] = now
        return True


def warn_of_language(engine: Engine, texts: Sequence[str]) -> None:
    if (own := engine.traits.language) is None or (found := foreign_language(texts, own)) is None:
        return
    what, better = LANGUAGE_NAMES.get(found, "another language"), f"Use ready-{found} for them"
    if found not in LANGUAGES or not LANGUAGES[found].has_rules:
        better = "For them, train a multilingual encoder on pairs of your own"
    message = "This matcher is for %s, but many of the texts look like %s, so their scores mean little. %s."
    logger.warning(message, LANGUAGE_NAMES[own], what, better)


def warn_of_lost_text(engine: Engine, truncated: int, unread: int, pairs: int) -> None:
    if truncated:
        message = "%d of %d pairs are longer than %d tokens, and were truncated."
        logger.warning(message, truncated, pairs, engine.traits.max_length)
    if unread:
        message = "%d of %d pairs differ in text that the model could not read, so none of those is called a match."
        logger.warning(message, unread, pairs)


def judge_aloud(engine: Engine, pairs: Sequence[Pair]) -> Verdicts:
    """With a progress bar, and warnings of what the models cannot read."""
    warn_of_language(engine, [text for pair in pairs for text in pair])
    with progress(len(pairs)) as advance:
        verdicts = engine.judge(pairs, advance)
    warn_of_lost_text(engine, int(verdicts.truncated.sum()), sum(map(bool, verdicts.unread)), len(pairs))
    return verdicts
