"""Builds a ready matcher's engine from its recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from matchwise.errors import MatchwiseError
from matchwise.inference.calibration.decisions import Thresholds
from matchwise.inference.calibration.rules import Calibration, Regression
from matchwise.inference.calibration.storing import CALIBRATION_FILE, DamagedCalibrationError, load_calibration
from matchwise.inference.engine import Engine, Traits, read
from matchwise.inference.ready.recipe import ENTAILMENT_FOLDER, Recipe, Source
from matchwise.inference.signals.base import COSINE, DIFFERENCES, ENTAILMENT, Reading, Signal
from matchwise.inference.signals.cosine import Cosine
from matchwise.inference.signals.cross_encoder import CrossEncoder
from matchwise.inference.signals.differences import Differences
from matchwise.inference.signals.entailment import Entailment
from matchwise.inference.signals.opening import ModelFiles, open_cross_encoder
from matchwise.model_store import fetch
from matchwise.progress import progress
from matchwise.results import Pair
from matchwise.retrieval.embedders import Embedders

_LABELS = ("no_match", "match")
# Half of what most NLI models take. Reading a pair both ways then stays under a second on a CPU.
_MOST_TOKENS = 256


@dataclass(frozen=True)
class Opening:
    """Where a recipe's models are found, and how they run. `folder` is the recipe's, and may hold copies of them."""

    folder: Path
    device: Any = None
    dtype: Any = None
    token: str | bool | None = None
    cache_dir: Any = None

    def entailment_files(self, source: Source) -> ModelFiles:
        if source.is_copied:
            if not (copy := self.folder / ENTAILMENT_FOLDER).is_dir():
                raise MatchwiseError(f"{self.folder} lacks its folder {ENTAILMENT_FOLDER}. Copy the whole model again.")
            return ModelFiles(str(copy), {})
        return ModelFiles(str(fetch(source.name, source.revision, token=self.token, cache_dir=self.cache_dir)), {})


@dataclass(frozen=True, kw_only=True)
class ReadyEngine(Engine):
    recipe: Recipe
    opening: Opening

    @classmethod
    def load(cls, name: str, opening: Opening, *, calibrated: bool = True) -> Self:
        """Its raw scores are those of the shipped weights, from before any fit of the user's."""
        recipe = Recipe.load(opening.folder)
        calibration = calibration_in(opening.folder if calibrated else recipe.shipped_folder)
        if not calibrated:
            calibration = replace(calibration, rule=replace(calibration.rule, thresholds=Thresholds()))
        return replace(cls.of(name, recipe, opening), calibration=calibration, is_raw=not calibrated)

    @classmethod
    def of(cls, name: str, recipe: Recipe, opening: Opening) -> Self:
        """With no weights yet."""
        signals: dict[str, Signal] = {DIFFERENCES: Differences()}
        device = opening.device and str(opening.device)
        if recipe.entailment:
            files = opening.entailment_files(recipe.entailment)
            model = open_cross_encoder(files, opening.device, opening.dtype)
            model = CrossEncoder(model.backend, model.tokenizer, model.config, min(model.max_length, _MOST_TOKENS))
            signals[ENTAILMENT], device = Entailment.of(model, recipe.entailment.name), model.backend.device
        partner, revision = recipe.embedder.name, recipe.embedder.revision
        hub_options = {"token": opening.token, "cache_dir": opening.cache_dir}
        embedders = Embedders(device, {partner: revision} if revision else {}, opening.folder, hub_options)
        embedder = embedders.get(partner)
        traits = Traits(name, _LABELS, recipe.language, False, embedder.tokenizer, embedder.max_length or 0)
        return cls(signals, traits, partner=partner, embedders=embedders, recipe=recipe, opening=opening)

    def readings(self, pairs: Sequence[Pair]) -> dict[str, Reading]:
        """Of every signal, for a fit."""
        prepared = list(map(replace(self.preparation, cleans=True, trims=True).pair, pairs))
        signals = {COSINE: Cosine(self.embedder(self.recipe.embedder.name)), **self.signals}
        with progress(len(prepared), "Calibrating") as advance:
            return read(signals, prepared, advance)


def calibration_in(folder: Path) -> Calibration:
    """A ready matcher has no score without one."""
    path = folder / CALIBRATION_FILE
    calibration = load_calibration(path, len(_LABELS))
    if not isinstance(calibration.rule, Regression) or COSINE not in calibration.rule.weights:
        raise DamagedCalibrationError(f"{path} is not a ready matcher's. Fit it again with `matchwise calibrate`.")
    return calibration
