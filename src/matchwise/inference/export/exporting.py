"""Makes an export in a draft folder, checks it, and only then gives it its name."""

import gc
import logging
import random
import shutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal

from matchwise.data.pairs import read_pair_files
from matchwise.errors import MatchwiseError
from matchwise.files.output import draft_folder
from matchwise.inference.calibration.storing import CALIBRATION_FILE, load_calibration
from matchwise.inference.export.agreement import Agreement
from matchwise.inference.export.graph import write_onnx
from matchwise.inference.export.quantizing import for_onnxruntime, for_openvino
from matchwise.inference.export.stock import USE_ONNX, as_stock_classifier
from matchwise.inference.ready.engine import Opening, ReadyEngine
from matchwise.inference.ready.recipe import ENTAILMENT_FOLDER, FIRST_CALIBRATION_FILE, is_ready, shipped_or_given
from matchwise.inference.signals.backends import TorchBackend
from matchwise.inference.signals.base import ENTAILMENT, MODEL
from matchwise.inference.signals.cross_encoder import CrossEncoder
from matchwise.inference.signals.opening import ModelFiles, open_cross_encoder
from matchwise.results import Pair
from matchwise.retrieval.embedder_files import carry_embedders
from matchwise.retrieval.embedders import DEFAULT_EMBEDDERS, Embedders
from matchwise.runtimes.batches import padded
from matchwise.runtimes.graphs import import_onnxruntime, import_openvino
from matchwise.runtimes.manifest import ONNX_FILE, Manifest

logger = logging.getLogger(__name__)

Format = Literal["stock", "onnx", "openvino"]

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
    if int8 and form == "stock":
        raise MatchwiseError("A stock classifier has no int8 form. Choose --format onnx or openvino.")
    if form != "stock":
        (import_onnxruntime if form == "onnx" else import_openvino)()
    # NNCF, and DeepSpeed where it is installed, talk on standard output, which is for results.
    with draft_folder(folder) as draft, redirect_stdout(sys.stderr):
        source_files = ModelFiles(shipped_or_given(name), {})
        if is_ready(source_files.folder):
            return _export_ready(ReadyEngine.load(name, Opening(source_files.folder, "cpu")), draft, form, int8, pairs)
        source = open_cross_encoder(source_files, "cpu", None)
        if calibration := source_files.find(CALIBRATION_FILE):
            shutil.copyfile(calibration, draft / CALIBRATION_FILE)
        _refuse_an_export(source, name)
        if save_embedder:
            _save_embedders(source_files, source, draft)
        carry_embedders(source_files.folder, draft)
        return _export_model(source, draft, form, int8, list(pairs or _bundled_pairs(source.language)))


def _export_ready(source: ReadyEngine, folder: Path, form: Format, int8: bool, pairs: Sequence[Pair]) -> Agreement:
    """With all of its models, so that it needs no network. What is compared is the matcher's score."""
    recipe, pairs = source.recipe, list(pairs or _bundled_pairs(source.recipe.language))
    if recipe.has_model:
        model: Any = source.signals[MODEL]
        _refuse_an_export(model.model, source.traits.name)
        _export_model(model.model, folder, form, int8, pairs)
    if recipe.entailment:
        entailment: Any = source.signals[ENTAILMENT]
        _refuse_an_export(entailment.model, source.traits.name)
        # Beside the draft at first, since tracing leaves files next to the folder that it writes.
        (converted := folder.with_name(ENTAILMENT_FOLDER)).mkdir()
        _export_model(entailment.model, converted, form, int8, pairs)
        converted.rename(folder / ENTAILMENT_FOLDER)
        recipe = replace(recipe, entailment=replace(recipe.entailment, is_copied=True))
    elif form != "stock" and not recipe.has_model:
        raise MatchwiseError(
            f"{source.traits.name} has no cross-encoder or entailment model, the parts that --format {form} converts. "
            "Choose --format stock, for a folder that needs no network."
        )
    logger.info("The embedder is copied as it is, and runs with torch.")
    source.embedders.save(recipe.embedder.name, folder)
    recipe.save(folder)
    for name in (CALIBRATION_FILE, *[FIRST_CALIBRATION_FILE] * recipe.is_trained):
        shutil.copyfile(source.opening.folder / name, folder / name)

    sample = random.Random(0).sample(pairs, min(len(pairs), _PAIRS_TO_CHECK))
    found = ReadyEngine.load(str(folder), Opening(folder, "cpu")).judge(sample).probabilities
    gc.collect()
    agreement = Agreement.between(source.judge(sample).probabilities, found)
    if not agreement.holds(int8=int8):
        raise MatchwiseError(f"The export disagrees with its source: {agreement}. Nothing was written.")
    return agreement


def _export_model(source: CrossEncoder, folder: Path, form: Format, int8: bool, given: Sequence[Pair]) -> Agreement:
    backend: Any = source.backend
    pairs = list(given)
    random.Random(0).shuffle(pairs)
    if form == "stock":
        as_stock_classifier(backend.model).save_pretrained(folder)
    else:
        # From the other end, so that the check meets other pairs than the scales did, where there are enough.
        _write_graph(source, folder, form, int8, pairs[-_PAIRS_FOR_SCALES:])
    source.tokenizer.save_pretrained(folder)
    # safetensors and onnx write weights for their owner alone. A mounted share has fixed modes, and may refuse.
    for path in filter(Path.is_file, folder.iterdir()):
        with suppress(OSError):
            shutil.copymode(folder / "config.json", path)

    exported = open_cross_encoder(ModelFiles(str(folder), {}), "cpu", None)
    agreement = Agreement.measure(source, exported, pairs[:_PAIRS_TO_CHECK])
    # Windows neither renames nor removes a folder whose files are mapped.
    del exported
    gc.collect()
    if not agreement.holds(int8=int8):
        raise MatchwiseError(f"The export disagrees with its source: {agreement}. {_advice(source, form, int8)}")
    return agreement


def _refuse_an_export(source: CrossEncoder, name: str) -> None:
    if not isinstance(source.backend, TorchBackend):
        raise MatchwiseError(f"{name!r} is an export already. Give the model that it was made from.")


def _save_embedders(source_files: ModelFiles, source: CrossEncoder, folder: Path) -> None:
    """What a search with the export would use: the calibration's embedder, or else the language's."""
    names = [name for language, name in DEFAULT_EMBEDDERS.items() if source.language in (language, None)]
    if path := source_files.find(CALIBRATION_FILE):
        combination = load_calibration(path, max(2, source.num_outputs)).combination
        names = [str(combination.embedder)] if combination else names
    for name in names:
        Embedders("cpu", model_folder=source_files.folder).save(name, folder)


def _write_graph(source: CrossEncoder, folder: Path, form: Format, int8: bool, pairs: Sequence[Pair]) -> None:
    backend: Any = source.backend
    if source.tokenizer.padding_side != "right":
        raise MatchwiseError(
            "This model's tokenizer pads on the left, which an export cannot take. Use --format stock."
        )
    # Three pairs of unlike lengths, since the exporter takes a size of 1, or two equal sizes, for a rule.
    example = [(" ".join([a] * times), b) for times, (a, b) in enumerate([*pairs] * 3, 1) if times <= 3]
    inputs = backend.tensors(padded(source.tokenizer, source.tokenize(example), range(3)))
    # Beside the draft, so that it is removed only when no runtime has it mapped.
    traced = Path(mkdtemp(dir=folder.parent), ONNX_FILE)
    logger.info("Tracing the model. That takes under a minute for a small encoder, and several for DASA.")
    products = write_onnx(backend.model, inputs, traced, form)
    if int8 and not products:
        raise MatchwiseError("No linear layer of this encoder was found to quantize. Leave out --int8.")
    if form == "onnx":
        names = for_onnxruntime(traced, folder, products if int8 else None)
    else:
        samples = [padded(source.tokenizer, source.tokenize([pair]), [0]) for pair in pairs]
        names = for_openvino(traced, folder, products if int8 else None, samples)
    source.config.save_pretrained(folder)
    Manifest(form, int8, names, source.max_length).save(folder)


def _advice(source: CrossEncoder, form: Format, int8: bool) -> str:
    if form == "stock":
        return f"The stock head for {source.config.get_text_config().model_type} cannot hold ours. {USE_ONNX}"
    if int8:
        return "Nothing was written. Try your own pairs with --sample_file, the other format, or no --int8."
    return "Nothing was written. Serve this model with torch."


def _bundled_pairs(language: str | None) -> list[Pair]:
    logger.info("With no --sample_file, the export is checked on the pairs that come with matchwise.")
    languages = [language] if language else ["en", "zh"]
    samples = read_pair_files([str(files("matchwise.data") / f"samples/{code}/train.csv") for code in languages])
    return [pair for sample in samples for pair in zip(sample.text_a, sample.text_b, strict=True)]
