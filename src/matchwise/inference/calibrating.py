"""Fits an engine to a user's labelled pairs, and keeps the result."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.inference import inputs
from matchwise.inference.calibration.fitting import can_calibrate, check_target
from matchwise.inference.calibration.storing import save_calibration
from matchwise.inference.engine import Engine
from matchwise.inference.signals.base import COSINE
from matchwise.retrieval.embedders import EmbedderChoice

logger = logging.getLogger(__name__)


def calibrate(
    engine: Engine,
    pairs: Any,
    target_precision: float,
    embedder: EmbedderChoice | None = None,
    search_embedder: EmbedderChoice | None = None,
    save_to: str | os.PathLike[str] | None = None,
    save_embedder: bool = False,
) -> Engine:
    """The arguments are those of `Matcher.calibrate`."""
    check_target(target_precision)
    scores_pairs = embedder not in (None, "")
    if scores_pairs and search_embedder not in (None, embedder):
        raise MatchwiseError("A calibration has one embedder, and `embedder` serves search too. Give only that.")
    if save_to is not None and not Path(save_to, "config.json").is_file():
        raise MatchwiseError(f"{save_to} is no model's folder. Give the folder that the model is loaded from.")
    classes = len(engine.traits.labels)
    texts, labels = inputs.checked_labelled_pairs(pairs, engine.traits.labels)
    if not can_calibrate(labels, classes):
        raise MatchwiseError(f"Calibration needs pairs of the best match, {classes - 1}, and others. Add both kinds.")
    partner = optional_embedder(engine, embedder if scores_pairs else search_embedder, [a for a, _ in texts])
    if save_to is not None and not isinstance(partner, str | None):
        raise MatchwiseError("A saved calibration names its embedder. Save yours to a folder, and give that folder.")
    if save_embedder and (save_to is None or partner is None):
        raise MatchwiseError("save_embedder needs an embedder, and the model's folder as save_to. Give both.")

    fitted: Any = engine.calibrated(texts, labels, float(target_precision), partner, scores_pairs=scores_pairs)
    if COSINE in engine.pair_rule.signals and COSINE not in fitted.pair_rule.signals:
        logger.warning("Pair scores no longer use %s. Name it again to keep that.", engine.partner)
    if save_to is not None:
        if save_embedder:
            engine.embedders.save(str(partner), save_to)
        save_calibration(fitted.calibration, save_to)
    return fitted


def optional_embedder(engine: Engine, choice: EmbedderChoice | None, texts: Sequence[str]) -> EmbedderChoice | None:
    """The embedder to fit or compare with, loaded. One that nobody asked for may be missing."""
    if choice == "none":
        return None
    try:
        engine.embedder(chosen := engine.choose_embedder(choice, texts))
    except MatchwiseError as error:
        if choice is not None:
            raise
        logger.warning("Going on without an embedder, which only search and a baseline use. %s", error)
        return None
    return chosen
