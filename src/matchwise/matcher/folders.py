"""Writes a matcher's folder: after a fit, whole, or as an export."""

import filecmp
import gc
import logging
import os
import random
import shutil
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, cast

from matchwise.errors import MatchwiseError
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.matcher.recipe import (
    CALIBRATION_FILE,
    COSINE,
    FIRST_CALIBRATION_FILE,
    MODEL,
    ONE_CROSS_ENCODER,
    RECIPE_FILE,
    SHIPPED,
    Recipe,
    Source,
    load_calibration,
    save_calibration,
)
from matchwise.matcher.signals import Cosine
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder, saved_folder
from matchwise.models.runtime import copy_files, copy_model
from matchwise.results import Pair
from matchwise.storage.atomic import atomic_folder, check_new_folder
from matchwise.tables.pairs import read_pair_files
from matchwise.text.languages import LANGUAGES

if TYPE_CHECKING:
    from matchwise.models.exports import Agreement, Target

logger = logging.getLogger(__name__)

_PAIRS_TO_CHECK = 100


def check_destination(engine: Engine, save_to: str | os.PathLike[str] | None, save_embedder: bool) -> None:
    """Refuses, before a fit, what `save_fit` could not do after it."""
    if save_embedder and (save_to is None or engine.cosine is None):
        raise MatchwiseError("save_embedder needs an embedder, and a folder as save_to. Give both.")
    if save_to is None:
        return
    recipe, folder = engine.recipe, Path(save_to)
    _require_a_named_embedder(engine)
    if recipe.prior is None:
        if not (folder / "config.json").is_file() and not (folder / RECIPE_FILE).is_file():
            raise MatchwiseError(f"{folder} is no model's folder. Give the folder that the model is loaded from.")
    elif recipe.prior == FIRST_CALIBRATION_FILE or recipe.signals.get(MODEL) == Source():
        if folder.resolve() != engine.loader.folder.resolve() or recipe.differences_from(engine.loader.recipe):
            raise MatchwiseError(
                f"{engine.name} was trained, so it keeps its models, and its calibration stays in its own folder. "
                "To keep the present calibration too, copy the folder first."
            )
    elif folder.resolve() in {shipped.resolve() for shipped in SHIPPED.values()}:
        raise MatchwiseError(f"{folder} is a part of matchwise. Choose a folder of your own.")
    elif not (folder / RECIPE_FILE).is_file():
        check_new_folder(folder)
    if (folder / RECIPE_FILE).is_file() and not _holds_the_same_models(engine, folder):
        raise MatchwiseError(f"{folder} holds a matcher that is made of other models. Choose a new folder.")


def _require_a_named_embedder(engine: Engine) -> None:
    if engine.cosine and engine.cosine.source is None:
        raise MatchwiseError("A saved calibration names its embedder. Save yours to a folder, and give that folder.")


def _holds_the_same_models(engine: Engine, folder: Path) -> bool:
    """A ready matcher's model keeps its name from release to release, so its files are compared."""
    if engine.recipe.differences_from(Recipe.load(folder)):
        return False
    if not (source := engine.recipe.signals.get(MODEL, Source())).is_copied:
        return True
    ours = engine.loader.folder_of(MODEL, source)
    theirs = replace(engine.loader, folder=folder).folder_of(MODEL, source)
    weights = [path.name for path in ours.glob("*model*") if path.is_file() and path.suffix != ".py"]
    return filecmp.cmpfiles(ours, theirs, weights, shallow=False)[0] == weights


def save_fit(engine: Engine, folder: Path, save_embedder: bool) -> None:
    """The folder also gets the copies of its models that the engine's folder holds."""
    has_recipe, source = engine.recipe != ONE_CROSS_ENCODER, engine.loader.folder
    with atomic_folder(folder) if has_recipe and not (folder / RECIPE_FILE).is_file() else nullcontext(folder) as place:
        copies = {COSINE: _copy_embedder(engine.cosine, place)} if save_embedder and engine.cosine else {}
        for signal in engine.cross_encoders:
            if (given := engine.recipe.signals[signal]).is_copied:
                model = engine.loader.folder_of(signal, given)
                if not ((copy := place / model.relative_to(source)) / "config.json").exists():
                    copy_model(model, copy)
        if engine.cosine and not save_embedder:
            held = saved_folder(Path(), str(engine.cosine.choice))
            if not (place / held).exists():
                copy_files(source / held, place / held)
        _write_matcher(engine, place, copies)


def save_whole(engine: Engine, folder: Path) -> None:
    """Writes a new folder that holds every model of the engine."""
    _require_a_named_embedder(engine)
    # The thresholds of raw scores were never fitted, so they are not kept.
    if engine.is_raw:
        engine = replace(engine, calibration=engine.recipe.load_prior(engine.loader.folder)[0])
    with atomic_folder(folder) as draft:
        copies = {COSINE: _copy_embedder(engine.cosine, draft)} if engine.cosine else {}
        for signal, model in engine.cross_encoders.items():
            place, copies[signal] = _place_of(engine, signal, draft)
            model.save(place)
            # The card names the training data and their terms.
            if model.config.name_or_path and (card := Path(model.config.name_or_path, "README.md")).is_file():
                shutil.copyfile(card, place / card.name)
        _write_matcher(engine, draft, copies)


def _place_of(engine: Engine, signal: str, folder: Path) -> tuple[Path, Source]:
    """Where a cross-encoder goes in a folder that holds them all, and its source there."""
    source = engine.recipe.signals[signal]
    return folder if signal == MODEL else folder / signal, source.copied() if source.name else source


def _copy_embedder(cosine: Cosine, folder: Path, write: Callable[[Embedder, Path], None] = Embedder.save) -> Source:
    """Keeps the embedder in a matcher's folder, so that the matcher needs no network. Returns the copy's source."""
    source, embedder = cast(Source, cosine.source), cosine.embedder()
    # The copy that it was loaded from is mapped into memory, and needs no writing.
    if saved_folder(folder, source.name).resolve() == embedder.encoder.folder.resolve():
        return replace(source, is_copied=True)
    write(embedder, saved_folder(folder, source.copied().name))
    return source.copied()


def _write_matcher(engine: Engine, folder: Path, copies: dict[str, Source]) -> None:
    """Writes the recipe and the calibration. `copies` are the signals whose models were just copied to the folder."""
    if engine.recipe != ONE_CROSS_ENCODER:
        sources = {name: copies.get(name, source) for name, source in engine.recipe.signals.items()}
        replace(engine.recipe, signals=sources).save(folder)
    if engine.recipe.prior == FIRST_CALIBRATION_FILE and not (folder / FIRST_CALIBRATION_FILE).exists():
        prior, _ = load_calibration(engine.loader.folder / FIRST_CALIBRATION_FILE)
        save_calibration(prior, folder / FIRST_CALIBRATION_FILE)
    added = {}
    if COSINE not in engine.recipe.signals and engine.cosine and (source := engine.cosine.source):
        # A push leaves out this copy, so an embedder that is on the Hub must still load without it.
        copy = copies.get(COSINE, source)
        added[COSINE] = source if copy.name == source.name else copy
    if engine.calibration:
        save_calibration(engine.calibration, folder / CALIBRATION_FILE, added)


def export_matcher(
    name: str, folder: Path, target: "Target", pairs: Sequence[Pair] = (), *, save_embedder: bool = False
) -> "Agreement":
    """Writes into a draft folder every model that the scores need, and checks the export against its source.

    Args:
        pairs: What it is checked on, and what sets OpenVINO's int8 scales. By default, the bundled sample.
        save_embedder: Also keep the embedder that only `search` needs.
    """
    # Imported here, since it brings in torch.
    from matchwise.models.exports import Agreement, UntraceableError, export_cross_encoder, export_embedder

    source = load_engine(name, device="cpu")
    if target.form == "stock" and MODEL not in source.signals:
        raise MatchwiseError(
            f"{name} has no classifier to export: it weighs {source.recipe.in_words()}. For a folder that works "
            "offline, choose --format checkpoint."
        )
    pairs, weights = list(pairs or _bundled_pairs(source.language)), source.calibration and source.calibration.weights
    copies, texts = {}, list(dict.fromkeys(text for pair in pairs for text in pair))
    for signal, model in source.cross_encoders.items():
        place, copies[signal] = _place_of(source, signal, folder)
        agreement = export_cross_encoder(model, place, target, pairs, is_a_part=bool(weights))

    def write(embedder: Embedder, copy: Path) -> None:
        # With no other model to convert, a copy that runs with torch would not be what was asked for.
        if target.form != "stock" and not (embedder.is_exported and source.cross_encoders):
            try:
                return export_embedder(embedder, copy, target, texts)
            except UntraceableError as error:
                if not source.cross_encoders:
                    raise
                logger.warning("The embedder is copied as it is, and runs with torch. %s", error)
        return embedder.save(copy)

    defaults = sorted({name for language, name in DEFAULT_EMBEDDERS.items() if source.language in (language, None)})
    for cosine in [source.cosine] if source.cosine else map(source.loader.cosine, defaults):
        is_held = saved_folder(source.loader.folder, str(cosine.choice)).is_dir()
        if not (save_embedder or is_held or COSINE in (weights or ())):
            continue
        if cosine is source.cosine:
            copies[COSINE] = _copy_embedder(cosine, folder, write)
        else:
            write(cosine.embedder(), saved_folder(folder, str(cosine.choice)))
    _write_matcher(source, folder, copies)
    if not weights and source.cross_encoders:
        return agreement

    sample = random.Random(0).sample(pairs, min(len(pairs), _PAIRS_TO_CHECK))
    found = load_engine(str(folder), device="cpu").judge(sample).probabilities
    # Windows neither renames nor removes a folder whose files are mapped.
    gc.collect()
    return Agreement.between(source.judge(sample).probabilities, found).require(target)


def _bundled_pairs(language: str | None) -> list[Pair]:
    if language and not LANGUAGES[language].has_rules:
        name = LANGUAGES[language].name
        raise MatchwiseError(f"No {name} pairs come with matchwise to check the export on. Give a --sample_file.")
    logger.info("With no --sample_file, the export is checked on the pairs that come with matchwise.")
    languages = [language] if language else ["en", "zh"]
    samples = read_pair_files([str(files("matchwise") / f"samples/{code}/train.csv") for code in languages])
    return [pair for sample in samples for pair in zip(sample.text_a, sample.text_b, strict=True)]
