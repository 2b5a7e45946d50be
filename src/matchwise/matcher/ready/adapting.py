"""Fits a ready matcher to a user's labelled pairs, and keeps the result as a folder of its own."""

import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.rules import Calibration, Regression
from matchwise.calibration.storing import save_calibration
from matchwise.calibration.thresholding import Targets, is_plausible, shown_thresholds, with_thresholds
from matchwise.errors import MatchwiseError
from matchwise.matcher.ready.engine import ReadyEngine, Start
from matchwise.matcher.ready.recipe import ENTAILMENT_FOLDER, RECIPE_FILE, SHIPPED, Recipe
from matchwise.matcher.ready.weights import Prior, fit_weights
from matchwise.matcher.signals.base import Readings
from matchwise.models.embedder_files import carry_embedders
from matchwise.models.embedders import EmbedderChoice, resolved
from matchwise.storage.atomic import atomic_folder, check_new_folder


def with_models(engine: ReadyEngine, embedder: EmbedderChoice | None, entailment: str | None) -> ReadyEngine:
    """The engine with these models in the place of its own, and then with no weights."""
    recipe = engine.recipe.with_models(embedder and resolved(embedder), entailment)
    return engine if recipe == engine.recipe else ReadyEngine.of(engine.traits.name, recipe, engine.opening)


def refit(start: Start, readings: Readings, is_match: NDArray[np.bool_], targets: Targets) -> Calibration:
    """Always from the same start, so that the same pairs do not count twice when they are given again."""
    first = cast(Regression, start.calibration.rule)
    rule = fit_weights(readings, is_match, Prior(first, start.other_signals))
    scores = rule.probabilities(readings)[:, -1]
    kept = {
        decision: getattr(first.thresholds, decision)
        for decision in shown_thresholds(scores, is_match, targets).never_made()
        if decision not in (*first.thresholds.never_made(), *first.estimates)
        and (getattr(targets, decision) or 0) <= start.calibration.target(decision)
        and is_plausible(first.thresholds, decision, scores, is_match, targets.aim(decision))
    }
    origin = None
    if kept:
        origin = (
            f"The weights were fitted to {len(scores)} pairs. Those neither vouch for the target precision of "
            f"`{'` or `'.join(kept)}` nor rule it out, so the threshold there is still that of {start.name}. "
            "More pairs would settle it."
        )
    return targets.calibration(with_thresholds(rule, scores, is_match, targets, kept=kept), len(scores), origin)


def check_destination(engine: ReadyEngine, folder: Path) -> None:
    recipe, own = engine.recipe, engine.opening.folder
    if recipe.is_trained and (folder.resolve() != own.resolve() or Recipe.load(own) != recipe):
        raise MatchwiseError(
            f"{engine.traits.name} was trained, so it keeps its models, and its calibration stays in its own folder. "
            "To keep the present calibration too, copy the folder first."
        )
    if folder.resolve() in {shipped.resolve() for shipped in SHIPPED.values()}:
        raise MatchwiseError(f"{folder} is a part of matchwise. Choose a folder of your own.")
    if not (folder / RECIPE_FILE).is_file():
        check_new_folder(folder)
    elif Recipe.load(folder) != recipe:
        raise MatchwiseError(f"{folder} holds a matcher that is made of other models. Choose a new folder.")


def save(engine: ReadyEngine, calibration: Calibration, folder: Path, *, save_embedder: bool = False) -> None:
    """A new folder also gets the models that the engine's own holds. In an earlier fit's, one file changes."""
    is_new, source = not (folder / RECIPE_FILE).is_file(), engine.opening.folder
    with atomic_folder(folder) if is_new else nullcontext(folder) as place:
        if save_embedder:
            engine.embedders.save(engine.recipe.embedder.name, place)
        if is_new:
            engine.recipe.save(place)
            carry_embedders(source, place)
            if engine.recipe.entailment and engine.recipe.entailment.is_copied:
                shutil.copytree(source / ENTAILMENT_FOLDER, place / ENTAILMENT_FOLDER)
        save_calibration(calibration, place)
