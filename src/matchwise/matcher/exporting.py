"""Makes an export in a draft folder, checks it, and only then gives it its name."""

import gc
import logging
import random
import shutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from matchwise.calibration.storing import CALIBRATION_FILE, load_calibration
from matchwise.errors import MatchwiseError
from matchwise.matcher.agreement import Agreement
from matchwise.matcher.ready.engine import Opening, ReadyEngine
from matchwise.matcher.ready.recipe import ENTAILMENT_FOLDER, FIRST_CALIBRATION_FILE, is_ready, shipped_or_given
from matchwise.matcher.signals.base import ENTAILMENT, MODEL
from matchwise.models.backends import TorchBackend
from matchwise.models.batches import padded
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.embedder_files import carry_embedders, saved_folder
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedders
from matchwise.models.export.embedder import export_embedder
from matchwise.models.export.graph import Logits, UntraceableError
from matchwise.models.export.stock import USE_ONNX, as_stock_classifier
from matchwise.models.export.writing import Format, Target, check_format, follow_the_umask, write_graph
from matchwise.models.opening import ModelFiles, open_cross_encoder
from matchwise.results import Pair
from matchwise.storage.atomic import atomic_folder
from matchwise.tables.pairs import read_pair_files
from matchwise.text.languages import LANGUAGES

logger = logging.getLogger(__name__)

_PAIRS_TO_CHECK = 100
_PAIRS_FOR_SCALES = 128


def export(
    name: str,
    folder: Path,
    form: Format,
    *,
    int8: bool = False,
    pairs: Sequence[Pair] = (),
    save_embedder: bool = False,
) -> Agreement:
    """`pairs` are what it is checked on, and what sets OpenVINO's int8 scales. By default, the bundled sample."""
    check_format(form, int8)
    # NNCF, and DeepSpeed where it is installed, talk on standard output, which is for results.
    with atomic_folder(folder) as draft, redirect_stdout(sys.stderr):
        return export_matcher(name, draft, Target(form, int8, draft.parent), pairs, save_embedder=save_embedder)


def export_matcher(
    name: str, folder: Path, target: Target, pairs: Sequence[Pair] = (), *, save_embedder: bool = False
) -> Agreement:
    """Into an empty folder."""
    source_files = ModelFiles(shipped_or_given(name), {})
    if is_ready(source_files.folder):
        return _export_ready(ReadyEngine.load(name, Opening(source_files.folder, "cpu")), folder, target, pairs)
    source = open_cross_encoder(source_files, "cpu", None)
    _refuse_an_export(source, name)
    if calibration := source_files.find(CALIBRATION_FILE):
        shutil.copyfile(calibration, folder / CALIBRATION_FILE)
    pairs = pairs or _bundled_pairs(source.language)
    agreement = _export_model(source, folder, target, pairs)
    embedders = Embedders("cpu", model_folder=source_files.folder)
    for embedder in _embedders_to_keep(source_files, source, save_embedder):
        _keep_embedder(embedders, embedder, folder, target, pairs)
    carry_embedders(source_files.folder, folder)
    return agreement


def _export_ready(source: ReadyEngine, folder: Path, target: Target, pairs: Sequence[Pair]) -> Agreement:
    """With all of its models, so that it needs no network. What is compared is the matcher's score."""
    recipe, pairs = source.recipe, list(pairs or _bundled_pairs(source.recipe.language))
    if recipe.has_model:
        model: Any = source.signals[MODEL]
        _refuse_an_export(model.model, source.traits.name)
        _export_model(model.model, folder, target, pairs, is_a_part=True)
    if recipe.entailment:
        entailment: Any = source.signals[ENTAILMENT]
        _refuse_an_export(entailment.model, source.traits.name)
        (folder / ENTAILMENT_FOLDER).mkdir()
        _export_model(entailment.model, folder / ENTAILMENT_FOLDER, target, pairs, is_a_part=True)
        recipe = replace(recipe, entailment=replace(recipe.entailment, is_copied=True))
    if recipe.has_model or recipe.entailment or target.form == "stock":
        _keep_embedder(source.embedders, recipe.embedder.name, folder, target, pairs)
    else:
        # With no other model to convert, a copy that runs with torch would not be what was asked for.
        name = recipe.embedder.name
        export_embedder(source.embedders.get(name), saved_folder(folder, name), target, _texts_in(pairs))
    replace(recipe, embedder=replace(recipe.embedder, is_copied=True)).save(folder)
    for name in (CALIBRATION_FILE, *[FIRST_CALIBRATION_FILE] * recipe.is_trained):
        shutil.copyfile(source.opening.folder / name, folder / name)

    sample = random.Random(0).sample(pairs, min(len(pairs), _PAIRS_TO_CHECK))
    found = ReadyEngine.load(str(folder), Opening(folder, "cpu")).judge(sample).probabilities
    gc.collect()
    agreement = Agreement.between(source.judge(sample).probabilities, found)
    if not agreement.holds(int8=target.int8):
        raise MatchwiseError(f"The export disagrees with its source: {agreement}. Nothing was written.")
    return agreement


def _export_model(
    source: CrossEncoder, folder: Path, target: Target, given: Sequence[Pair], *, is_a_part: bool = False
) -> Agreement:
    backend: Any = source.backend
    pairs = list(given)
    random.Random(0).shuffle(pairs)
    if target.form == "stock":
        as_stock_classifier(backend.model).save_pretrained(folder)
    else:
        # From the other end, so that the check meets other pairs than the scales did, where there are enough.
        _write_graph(source, folder, target, pairs[-_PAIRS_FOR_SCALES:])
    source.tokenizer.save_pretrained(folder)
    follow_the_umask(folder)

    exported = open_cross_encoder(ModelFiles(str(folder), {}), "cpu", None)
    agreement = Agreement.measure(source, exported, pairs[:_PAIRS_TO_CHECK])
    # Windows neither renames nor removes a folder whose files are mapped.
    del exported
    gc.collect()
    if not agreement.holds(int8=target.int8, is_a_part=is_a_part):
        raise MatchwiseError(f"The export disagrees with its source: {agreement}. {_advice(source, target)}")
    return agreement


def _refuse_an_export(source: CrossEncoder, name: str) -> None:
    if not isinstance(source.backend, TorchBackend):
        raise MatchwiseError(f"{name!r} is an export already. Give the model that it was made from.")


def _embedders_to_keep(source_files: ModelFiles, source: CrossEncoder, for_search: bool) -> list[str]:
    """The one that its scores need. For a search, the calibration's or else the language's, if it is asked or held."""
    names = sorted({name for language, name in DEFAULT_EMBEDDERS.items() if source.language in (language, None)})
    path = source_files.find(CALIBRATION_FILE)
    if path and (combination := load_calibration(path, max(2, source.num_outputs)).combination):
        names, for_search = [str(combination.embedder)], for_search or combination.scores_pairs
    return [name for name in names if for_search or saved_folder(source_files.folder, name).is_dir()]


def _keep_embedder(embedders: Embedders, name: str, folder: Path, target: Target, pairs: Sequence[Pair]) -> None:
    if target.form != "stock" and not embedders.get(name).is_exported:
        try:
            return export_embedder(embedders.get(name), saved_folder(folder, name), target, _texts_in(pairs))
        except UntraceableError as error:
            logger.warning("The embedder is copied as it is, and runs with torch. %s", error)
    return embedders.save(name, folder)


def _texts_in(pairs: Sequence[Pair]) -> list[str]:
    return list(dict.fromkeys(text for pair in pairs for text in pair))


def _write_graph(source: CrossEncoder, folder: Path, target: Target, pairs: Sequence[Pair]) -> None:
    backend: Any = source.backend
    if source.tokenizer.padding_side != "right":
        raise MatchwiseError(
            "This model's tokenizer pads on the left, which an export cannot take. Use --format stock."
        )
    # Three pairs of unlike lengths, since the exporter takes a size of 1, or two equal sizes, for a rule.
    repeated = [(" ".join([a] * times), b) for times, (a, b) in enumerate([*pairs] * 3, 1) if times <= 3]
    example = padded(source.tokenizer, source.tokenize(repeated), range(3))
    samples = [padded(source.tokenizer, source.tokenize([pair]), [0]) for pair in pairs]
    logger.info("Tracing the model. That takes under a minute for a small encoder, and several for DASA.")
    write_graph(Logits(backend.model, list(example)), example, samples, folder, target, source.max_length).save(folder)
    source.config.save_pretrained(folder)


def _advice(source: CrossEncoder, target: Target) -> str:
    if target.form == "stock":
        return f"The stock head for {source.config.get_text_config().model_type} cannot hold ours. {USE_ONNX}"
    if target.int8:
        return "Nothing was written. Try your own pairs with --sample_file, the other format, or no --int8."
    return "Nothing was written. Serve this model with torch."


def _bundled_pairs(language: str | None) -> list[Pair]:
    if language and not LANGUAGES[language].has_rules:
        name = LANGUAGES[language].name
        raise MatchwiseError(
            f"No {name} pairs come with matchwise to check the export on. Give some with --sample_file."
        )
    logger.info("With no --sample_file, the export is checked on the pairs that come with matchwise.")
    languages = [language] if language else ["en", "zh"]
    samples = read_pair_files([str(files("matchwise") / f"samples/{code}/train.csv") for code in languages])
    return [pair for sample in samples for pair in zip(sample.text_a, sample.text_b, strict=True)]
