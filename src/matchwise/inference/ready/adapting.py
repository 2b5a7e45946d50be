"""Fits a ready matcher to a user's labelled pairs, and keeps the result as a folder of its own."""

import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from matchwise.errors import MatchwiseError
from matchwise.files.output import check_new_folder, draft_folder
from matchwise.inference.calibration.decisions import RISK, Thresholds, cuts_by_decision
from matchwise.inference.calibration.fitting import report_thresholds
from matchwise.inference.calibration.rules import Calibration, Regression
from matchwise.inference.calibration.storing import save_calibration
from matchwise.inference.ready.engine import ReadyEngine, calibration_in
from matchwise.inference.ready.recipe import ENTAILMENT_FOLDER, RECIPE_FILE, SHIPPED, Recipe, Source
from matchwise.inference.ready.weights import Prior, fit_weights
from matchwise.inference.signals.base import COSINE, ENTAILMENT, Readings
from matchwise.retrieval.embedder_files import carry_embedders
from matchwise.retrieval.embedders import EmbedderChoice, resolved


def with_models(engine: ReadyEngine, embedder: EmbedderChoice | None, entailment: str | None) -> ReadyEngine:
    """The engine with these models in the place of its own, and then with no weights. `"none"` is no entailment."""
    recipe = engine.recipe
    if embedder not in (None, "", recipe.embedder.name):
        if embedder == "none" or not isinstance(name := resolved(embedder), str):
            raise MatchwiseError("A ready matcher needs an embedder's name. Save yours to a folder, and give that.")
        recipe = replace(recipe, embedder=Source(name))
    if entailment and (not recipe.entailment or entailment != recipe.entailment.name):
        recipe = replace(recipe, entailment=None if entailment == "none" else Source(str(resolved(entailment))))
    return engine if recipe == engine.recipe else ReadyEngine.of(engine.traits.name, recipe, engine.opening)


def refit(recipe: Recipe, readings: Readings, is_match: NDArray[np.bool_], target: float) -> Calibration:
    """Always from the shipped weights, so that the same pairs do not count twice when they are given again."""
    shipped, shipped_recipe = calibration_in(recipe.shipped_folder), Recipe.load(recipe.shipped_folder)
    models = {
        COSINE: (recipe.embedder, shipped_recipe.embedder),
        ENTAILMENT: (recipe.entailment, shipped_recipe.entailment),
    }
    others = frozenset(signal for signal, both in models.items() if len({one and one.name for one in both}) > 1)
    rule = fit_weights(readings, is_match, Prior(cast(Regression, shipped.rule), others))
    scores = rule.probabilities(readings)[:, -1]
    cuts = cuts_by_decision(scores, is_match)
    vouched = Thresholds.at(cuts, target)
    kept = {
        decision: getattr(shipped.rule.thresholds, decision)
        for decision in vouched.never_made()
        if _is_plausible(shipped.rule.thresholds, decision, scores, is_match, target)
    }
    report_thresholds(vouched, {name: own for name, own in cuts.items() if name not in kept}, scores, is_match, target)
    origin = None
    if kept:
        origin = (
            f"The weights were fitted to {len(scores)} pairs. Those neither vouch for a precision of {target:g} for "
            f"`{'` or `'.join(kept)}` nor rule it out, so the threshold there is still that of "
            f"ready-{recipe.language}. More pairs would settle it."
        )
    return Calibration(replace(rule, thresholds=replace(vouched, **kept)), target, len(scores), origin=origin)


def _is_plausible(
    shipped: Thresholds, decision: str, scores: NDArray[np.float64], is_match: NDArray[np.bool_], target: float
) -> bool:
    """Whether the scores promise the target at the shipped threshold, and the labels do not show them wrong."""
    is_decided = np.array([shipped.decide(score) == decision for score in scores])
    confidence = (scores if decision == "match" else 1 - scores)[is_decided]
    right = (is_match[is_decided] == (decision == "match")).sum()
    # The promise is rough, so it is held to the target only as closely as a small sample could be.
    promised = len(confidence) == 0 or 1 - confidence.mean() <= 2 * (1 - target)
    return bool(promised and binom.cdf(right, len(confidence), target) > RISK)


def check_destination(recipe: Recipe, folder: Path) -> None:
    if folder.resolve() in {shipped.resolve() for shipped in SHIPPED.values()}:
        raise MatchwiseError(f"{folder} is a part of matchwise. Choose a folder of your own.")
    if not (folder / RECIPE_FILE).is_file():
        check_new_folder(folder)
    elif Recipe.load(folder) != recipe:
        raise MatchwiseError(f"{folder} holds a matcher that is made of other models. Choose a new folder.")


def save(engine: ReadyEngine, calibration: Calibration, folder: Path, *, save_embedder: bool = False) -> None:
    """A new folder also gets the models that the engine's own holds. In an earlier fit's, one file changes."""
    is_new, source = not (folder / RECIPE_FILE).is_file(), engine.opening.folder
    with draft_folder(folder) if is_new else nullcontext(folder) as place:
        if save_embedder:
            engine.embedders.save(engine.recipe.embedder.name, place)
        if is_new:
            engine.recipe.save(place)
            carry_embedders(source, place)
            if engine.recipe.entailment and engine.recipe.entailment.is_copied:
                shutil.copytree(source / ENTAILMENT_FOLDER, place / ENTAILMENT_FOLDER)
        save_calibration(calibration, place)
