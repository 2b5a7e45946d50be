"""Fits an engine to a user's labelled pairs, and keeps the result."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.fitting import can_calibrate, fit_rule
from matchwise.calibration.rules import Combination
from matchwise.calibration.storing import save_calibration
from matchwise.calibration.thresholding import Targets
from matchwise.errors import MatchwiseError
from matchwise.matcher import inputs
from matchwise.matcher.engine import Engine
from matchwise.matcher.notices import warn_of_language
from matchwise.matcher.reading import read
from matchwise.matcher.ready.adapting import check_destination, refit, save, with_models
from matchwise.matcher.ready.engine import ReadyEngine
from matchwise.matcher.search_thresholds import ScoredPairs, with_search_thresholds
from matchwise.matcher.signals.base import COSINE
from matchwise.matcher.signals.cosine import Cosine
from matchwise.models.embedders import EmbedderChoice
from matchwise.progress import progress, unwatched
from matchwise.results import Pair

logger = logging.getLogger(__name__)


def calibrate(
    engine: Engine,
    pairs: Any,
    targets: Targets,
    embedder: EmbedderChoice | None = None,
    search_embedder: EmbedderChoice | None = None,
    save_to: str | os.PathLike[str] | None = None,
    save_embedder: bool = False,
    entailment: str | None = None,
) -> Engine:
    """The arguments are those of `Matcher.calibrate`."""
    if isinstance(engine, ReadyEngine):
        if search_embedder not in (None, embedder):
            raise MatchwiseError("A ready matcher has one embedder, for pairs and for search. Name it as `embedder`.")
        return _adapt(with_models(engine, embedder, entailment), pairs, targets, save_to, save_embedder)
    if entailment:
        raise MatchwiseError("Only a ready matcher takes an entailment model. Start from ready-en or ready-zh.")
    scores_pairs = embedder not in (None, "")
    if scores_pairs and search_embedder not in (None, embedder):
        raise MatchwiseError("A calibration has one embedder, and `embedder` serves search too. Give only that.")
    if save_to is not None and not Path(save_to, "config.json").is_file():
        raise MatchwiseError(f"{save_to} is no model's folder. Give the folder that the model is loaded from.")
    texts, labels = _of_both_kinds(engine, pairs)
    partner = optional_embedder(engine, embedder if scores_pairs else search_embedder, [a for a, _ in texts])
    if save_to is not None and not isinstance(partner, str | None):
        raise MatchwiseError("A saved calibration names its embedder. Save yours to a folder, and give that folder.")
    if save_embedder and (save_to is None or partner is None):
        raise MatchwiseError("save_embedder needs an embedder, and the model's folder as save_to. Give both.")

    fitted: Any = _fit(engine, texts, labels, targets, partner, scores_pairs)
    if COSINE in engine.pair_rule.signals and COSINE not in fitted.pair_rule.signals:
        logger.warning("Pair scores no longer use %s. Name it again to keep that.", engine.partner)
    if save_to is not None:
        if save_embedder:
            engine.embedders.save(str(partner), save_to)
        save_calibration(fitted.calibration, save_to)
    return fitted


def _fit(
    engine: Engine,
    pairs: list[Pair],
    labels: NDArray[np.int64],
    targets: Targets,
    partner: EmbedderChoice | None,
    scores_pairs: bool,
) -> Engine:
    """With a `partner`, a combination with its cosine is fitted too."""
    prepared = list(map(replace(engine.preparation, cleans=True, trims=True).pair, pairs))
    with progress(len(prepared), "Calibrating") as advance:
        readings = read(engine.signals, prepared, advance)
    classes = len(engine.traits.labels)
    calibration = targets.calibration(fit_rule(readings, labels, classes, targets), len(prepared))
    engine = replace(engine, calibration=calibration, partner=partner, is_raw=False, threshold=None)
    if partner is None:
        return engine
    readings[COSINE] = Cosine(engine.embedder(partner)).read(prepared, unwatched)
    rule: Any = fit_rule(readings, labels, classes, targets, " with the embedder")
    combination = Combination(partner if isinstance(partner, str) else None, rule, scores_pairs)
    engine = replace(engine, calibration=replace(calibration, combination=combination))
    if scores_pairs:
        return engine
    scored = ScoredPairs(pairs, labels == classes - 1, rule.probabilities(readings)[:, -1])
    return with_search_thresholds(engine, scored, targets)


def _adapt(
    engine: ReadyEngine, pairs: Any, targets: Targets, save_to: str | os.PathLike[str] | None, save_embedder: bool
) -> Engine:
    if save_to is not None:
        check_destination(engine, Path(save_to))
    elif save_embedder:
        raise MatchwiseError("save_embedder needs a folder as save_to. Give both.")
    texts, labels = _of_both_kinds(engine, pairs)
    warn_of_language(engine, [text for pair in texts for text in pair])
    readings = engine.readings(texts)
    calibration = refit(engine.start, readings, labels == 1, targets)
    scored = ScoredPairs(texts, labels == 1, calibration.rule.probabilities(readings)[:, -1])
    fitted: Any = replace(engine, calibration=calibration, is_raw=False, threshold=None)
    fitted = with_search_thresholds(fitted, scored, targets)
    if save_to is not None:
        save(engine, fitted.calibration, Path(save_to), save_embedder=save_embedder)
    return fitted


def _of_both_kinds(engine: Engine, pairs: Any) -> tuple[list[Pair], NDArray[np.int64]]:
    classes = len(engine.traits.labels)
    texts, labels = inputs.checked_labelled_pairs(pairs, engine.traits.labels)
    if not can_calibrate(labels, classes):
        raise MatchwiseError(f"Calibration needs pairs of the best match, {classes - 1}, and others. Add both kinds.")
    return texts, labels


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
