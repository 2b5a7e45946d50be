"""Builds a ready matcher's engine from its recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from matchwise.calibration.decisions import Thresholds
from matchwise.calibration.rules import Calibration, Regression
from matchwise.calibration.storing import CALIBRATION_FILE, DamagedCalibrationError, load_calibration
from matchwise.errors import MatchwiseError
from matchwise.matcher.engine import Engine, Order, Traits
from matchwise.matcher.explain.evidence import Evidence
from matchwise.matcher.reading import read
from matchwise.matcher.ready.recipe import ENTAILMENT_FOLDER, FIRST_CALIBRATION_FILE, Recipe, Source
from matchwise.matcher.signals.base import COSINE, DIFFERENCES, ENTAILMENT, Reading, Signal
from matchwise.matcher.signals.cosine import Cosine
from matchwise.matcher.signals.differences import Differences
from matchwise.matcher.signals.entailment import Entailment
from matchwise.matcher.single_model import engine_of
from matchwise.modeling.errors import lacking
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.embedder_files import saved_folder
from matchwise.models.embedders import Embedder, Embedders
from matchwise.models.opening import ModelFiles, open_cross_encoder
from matchwise.models.store import fetch
from matchwise.progress import progress, unwatched
from matchwise.results import Pair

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
    order: Order = "canonical"

    def entailment_files(self, source: Source) -> ModelFiles:
        if source.is_copied:
            if not (copy := self.folder / ENTAILMENT_FOLDER).is_dir():
                raise MatchwiseError(f"{self.folder} lacks its folder {ENTAILMENT_FOLDER}. Copy the whole model again.")
            return ModelFiles(str(copy), {})
        return ModelFiles(str(fetch(source.name, source.revision, token=self.token, cache_dir=self.cache_dir)), {})


@dataclass(frozen=True)
class Start:
    """The calibration that a fit starts from, whose it is, and the signals that it had other models for."""

    calibration: Calibration
    name: str
    other_signals: frozenset[str] = frozenset()

    @classmethod
    def of(cls, recipe: Recipe, folder: Path) -> Self:
        """`folder` is that of the matcher that is being fitted, which may since have been given other models."""
        name, file = "its training run", FIRST_CALIBRATION_FILE
        if not recipe.is_trained:
            name, file, folder = f"ready-{recipe.language}", CALIBRATION_FILE, recipe.shipped_folder
        first = Recipe.load(folder)
        models = {COSINE: (recipe.embedder, first.embedder), ENTAILMENT: (recipe.entailment, first.entailment)}
        others = frozenset(signal for signal, both in models.items() if len({one and one.name for one in both}) > 1)
        return cls(calibration_in(folder, file), name, others)


@dataclass(frozen=True, kw_only=True)
class ReadyEngine(Engine):
    recipe: Recipe
    opening: Opening

    @classmethod
    def load(cls, name: str, opening: Opening, *, calibrated: bool = True) -> Self:
        """Its raw scores are those of the weights from before any `calibrate`."""
        recipe = Recipe.load(opening.folder)
        calibration = calibration_in(opening.folder) if calibrated else Start.of(recipe, opening.folder).calibration
        if not calibrated:
            calibration = replace(calibration, rule=replace(calibration.rule, thresholds=Thresholds(), estimates={}))
        return replace(cls.of(name, recipe, opening), calibration=calibration, is_raw=not calibrated)

    @classmethod
    def of(cls, name: str, recipe: Recipe, opening: Opening) -> Self:
        """With no weights yet."""
        signals: dict[str, Signal] = {DIFFERENCES: Differences()}
        device, evidence = opening.device and str(opening.device), Evidence()
        if recipe.has_model:
            files = ModelFiles(str(opening.folder), {})
            trained = engine_of(open_cross_encoder(files, opening.device, opening.dtype), files, opening.order)
            signals, evidence = {**signals, **trained.signals}, trained.evidence
        if recipe.entailment:
            files = opening.entailment_files(recipe.entailment)
            model = open_cross_encoder(files, opening.device, opening.dtype)
            model = CrossEncoder(model.backend, model.tokenizer, model.config, min(model.max_length, _MOST_TOKENS))
            signals[ENTAILMENT], device = Entailment.of(model, recipe.entailment.name), model.backend.device
        partner, revision = recipe.embedder.name, recipe.embedder.revision
        if recipe.embedder.is_copied and not (copy := saved_folder(opening.folder, partner)).is_dir():
            raise lacking(opening.folder, copy.relative_to(opening.folder).as_posix())
        hub_options = {"token": opening.token, "cache_dir": opening.cache_dir}
        embedders = Embedders(device, {partner: revision} if revision else {}, opening.folder, hub_options)
        embedder = embedders.get(partner)
        traits = Traits(name, _LABELS, recipe.language, False, embedder.tokenizer, embedder.max_length or 0)
        own: dict[str, Any] = {"evidence": evidence, "embedders": embedders, "recipe": recipe, "opening": opening}
        return cls(signals, traits, partner=partner, order=opening.order, **own)

    @property
    def start(self) -> Start:
        return Start.of(self.recipe, self.opening.folder)

    def readings(self, pairs: Sequence[Pair]) -> dict[str, Reading]:
        """Of every signal, for a fit."""
        signals = {COSINE: Cosine(self.embedder(self.recipe.embedder.name)), **self.signals}
        with progress(len(pairs), "Calibrating") as advance:
            return read(signals, self._prepared(pairs), advance)

    def cosines_by(self, embedder: Embedder, pairs: Sequence[Pair]) -> Reading:
        """What `readings` would hold with another embedder."""
        return Cosine(embedder).read(self._prepared(pairs), unwatched)

    def _prepared(self, pairs: Sequence[Pair]) -> list[Pair]:
        return list(map(replace(self.preparation, cleans=True, trims=True).pair, pairs))


def calibration_in(folder: Path, file: str = CALIBRATION_FILE) -> Calibration:
    """A ready matcher has no score without one."""
    path = folder / file
    calibration = load_calibration(path, len(_LABELS))
    if not isinstance(calibration.rule, Regression) or COSINE not in calibration.rule.weights:
        raise DamagedCalibrationError(f"{path} is not a ready matcher's. Fit it again with `matchwise calibrate`.")
    return calibration
