"""Puts a joined matcher's models and calibration into the run's folder, which then needs no network."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from matchwise.calibration.rules import Calibration
from matchwise.calibration.storing import save_calibration
from matchwise.matcher.ready.engine import ReadyEngine
from matchwise.matcher.ready.recipe import ENTAILMENT_FOLDER, FIRST_CALIBRATION_FILE, TUNED, Recipe, Source
from matchwise.matcher.signals.base import ENTAILMENT, MODEL
from matchwise.models.embedder_files import save_copy, saved_folder
from matchwise.models.embedders import Embedder
from matchwise.storage.atomic import atomic_folder


def save_joined(folder: Path, ready: ReadyEngine, tuned: Embedder | None, calibration: Calibration) -> Recipe:
    """It holds the signals that the calibration weighs. A cross-encoder is in the folder already."""
    signals, embedder = calibration.rule.signals, ready.recipe.embedder
    if tuned:
        embedder = Source(TUNED + Path(embedder.name).name)
        encoder: Any = tuned.encoder
        save_copy(encoder.model, saved_folder(folder, embedder.name))
    else:
        ready.embedders.save(embedder.name, folder)

    # From a run that was stopped, since a new one refuses a folder that has it.
    shutil.rmtree(folder / ENTAILMENT_FOLDER, ignore_errors=True)
    entailment = ready.recipe.entailment if ENTAILMENT in signals else None
    if entailment:
        _copy_entailment(ready, folder / ENTAILMENT_FOLDER)
        entailment = replace(entailment, is_copied=True)

    recipe = Recipe(ready.recipe.language, replace(embedder, is_copied=True), entailment, True, MODEL in signals)
    save_calibration(calibration, folder, FIRST_CALIBRATION_FILE)
    recipe.save(folder)
    save_calibration(calibration, folder)
    return recipe


def _copy_entailment(ready: ReadyEngine, copy: Path) -> None:
    source: Any = ready.recipe.entailment
    original = ready.opening.entailment_files(source).folder
    with atomic_folder(copy) as draft:
        for path in filter(Path.is_file, original.iterdir()):
            shutil.copyfile(path, draft / path.name)
