"""Warnings about what an engine's answers do not promise."""

import logging
import math
import time
from collections import Counter
from collections.abc import Sequence

from matchwise.calibration.calibration import Calibration
from matchwise.matcher.engine import Engine, Verdicts
from matchwise.matcher.recipe import COSINE, MODEL, SHIPPED
from matchwise.matcher.sentences import SENTENCES
from matchwise.progress import progress
from matchwise.results import Pair
from matchwise.text.languages import LANGUAGE_NAMES

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPEATS = 3600
_TEXTS_TO_SAMPLE = 200
# A few foreign texts are no sign of a wrong model.
_SHARE_TO_NOTICE = 0.25


class Notices:
    """Gives each warning at most once an hour. A fit has just given its own account of its thresholds."""

    def __init__(self, engine: Engine, *, is_just_fitted: bool = False) -> None:
        self._engine, self._is_just_fitted = engine, is_just_fitted
        self._said_at: dict[str, float] = {}

    def about_pairs(self) -> None:
        self._about(self._engine.calibration_for())

    def about_judged(self, pairs: Sequence[Pair], verdicts: Verdicts) -> None:
        """For a server, whose log a warning for each batch would flood."""
        self.about_pairs()
        truncated, unread = int(verdicts.truncated.sum()), sum(map(bool, verdicts.unread))
        if (truncated or unread) and self._is_news("lost text"):
            warn_of_lost_text(self._engine, truncated, unread, len(pairs))
        warning = _language_warning(self._engine, [text for pair in pairs for text in pair])
        if warning and self._is_news("language"):
            logger.warning(warning)

    def about_search(self, calibration: Calibration, embedder: str) -> None:
        if COSINE not in calibration.weights and self._is_news(embedder):
            logger.warning(
                "The calibration was not fitted with %s, so its candidates are ranked by the matcher alone. To weigh "
                "its cosine too, run `matchwise calibrate MODEL FILE --search_embedder %s`.",
                *(embedder, embedder),
            )
        self._about(calibration)

    def _about(self, calibration: Calibration) -> None:
        if self._is_just_fitted or self._engine.threshold is not None or not self._is_news(str(calibration.thresholds)):
            return
        if self._engine.calibration is None:
            logger.warning(
                "The model is not calibrated: its decisions split at a score of 0.5, and promise no precision. Fit it "
                "with `matchwise calibrate MODEL FILE`."
            )
        # The sentences of tickets are scored by the model.
        weighed = {MODEL if signal == SENTENCES else signal for signal in calibration.weights or [MODEL]}
        if unfitted := self._engine.recipe.signals.keys() - weighed:
            logger.warning("The signal %r has no weight yet. Fit it with `matchwise calibrate`.", min(unfitted))
        if caveats := calibration.caveats():
            logger.warning(
                "%s To fit it again, run `matchwise calibrate MODEL [FILE]`.%s",
                " ".join(caveats),
                " Or give the lowest score of a match with --threshold." * (calibration.thresholds.match is None),
            )

    def _is_news(self, topic: str) -> bool:
        now = time.monotonic()
        if self._engine.is_raw or now - self._said_at.get(topic, -math.inf) < _SECONDS_BETWEEN_REPEATS:
            return False
        self._said_at[topic] = now
        return True


def warn_of_language(engine: Engine, texts: Sequence[str]) -> None:
    if warning := _language_warning(engine, texts):
        logger.warning(warning)


def _language_warning(engine: Engine, texts: Sequence[str]) -> str | None:
    # An odd step meets both texts of the pairs.
    sample = texts[:: len(texts) // _TEXTS_TO_SAMPLE | 1]
    counts = Counter(filter(None, map(engine.foreign_language, sample)))
    if not counts or counts.total() < _SHARE_TO_NOTICE * len(sample):
        return None
    found = counts.most_common(1)[0][0]
    fix = f"Use ready-{found} for them" if f"ready-{found}" in SHIPPED else "For them, train a multilingual encoder"
    return (
        f"This matcher is for {LANGUAGE_NAMES[str(engine.language)]}, but many of the texts look like "
        f"{LANGUAGE_NAMES.get(found, 'another language')}, so their scores mean little"
        f"{', and they get `review`' * engine.reviews_foreign_texts}. {fix}."
    )


def warn_of_lost_text(engine: Engine, truncated: int, unread: int, pairs: int) -> None:
    if truncated:
        limit = f"{engine.main_model.max_length} tokens" if engine.main_model else "the model's limit"
        logger.warning("%d of %d pairs are longer than %s, and were truncated.", truncated, pairs, limit)
    if unread:
        message = "%d of %d pairs differ in text that the model could not read, so none of those is called a match."
        logger.warning(message, unread, pairs)


def judge_aloud(engine: Engine, pairs: Sequence[Pair]) -> Verdicts:
    """Judges with a progress bar, and warns of what the models cannot read."""
    warn_of_language(engine, [text for pair in pairs for text in pair])
    with progress(len(pairs)) as advance:
        verdicts = engine.judge(pairs, advance)
    warn_of_lost_text(engine, int(verdicts.truncated.sum()), sum(map(bool, verdicts.unread)), len(pairs))
    return verdicts
