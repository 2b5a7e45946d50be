"""Makes an export in a draft folder, checks it, and only then gives it its name."""

import gc
import logging
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from matchwise.data.pairs import read_pair_files
from matchwise.errors import MatchwiseError
from matchwise.files.disk import writing_to
from matchwise.inference.calibration.storing import CALIBRATION_FILE, load_calibration
from matchwise.inference.export.agreement import Agreement
from matchwise.inference.export.graph import write_onnx
from matchwise.inference.export.quantizing import for_onnxruntime, for_openvino
from matchwise.inference.export.stock import USE_ONNX, as_stock_classifier
from matchwise.inference.signals.backends import TorchBackend
from matchwise.inference.signals.cross_encoder import CrossEncoder
from matchwise.inference.signals.manifest import ONNX_FILE, Manifest
from matchwise.inference.signals.opening import ModelFiles, open_cross_encoder
from matchwise.inference.signals.runtimes import import_onnxruntime, import_openvino
from matchwise.modeling.file_modes import follow_umask
from matchwise.results import Pair
from matchwise.retrieval.embedder_files import EMBEDDERS_FOLDER
from matchwise.retrieval.embedders import DEFAULT_EMBEDDERS, Embedders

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
    with _draft_of(folder) as draft, redirect_stdout(sys.stderr):
        source_files = ModelFiles(name, {})
        source = open_cross_encoder(source_files, "cpu", None)
        if not isinstance(source.backend, TorchBackend):
            raise MatchwiseError(f"{name!r} is an export already. Give the model that it was made from.")
        if calibration := source_files.find(CALIBRATION_FILE):
            shutil.copyfile(calibration, draft / CALIBRATION_FILE)
        if save_embedder:
            _save_embedders(source_files, source, draft)
        _carry_embedders(source_files.folder, draft)
        pairs = list(pairs or _bundled_pairs(source.language))
        random.Random(0).shuffle(pairs)
        # From the other end, so that the check meets other pairs than the scales did, where there are enough.
        for_scales = pairs[-_PAIRS_FOR_SCALES:]

        if form == "stock":
            as_stock_classifier(source.backend.model).save_pretrained(draft)
            follow_umask(draft)
        else:
            _write_graph(source, draft, form, int8, for_scales)
        source.tokenizer.save_pretrained(draft)
        # safetensors and onnx write weights for their owner alone. A mounted share has fixed modes, and may refuse.
        for path in filter(Path.is_file, draft.iterdir()):
            with suppress(OSError):
                shutil.copymode(draft / "config.json", path)

        exported = open_cross_encoder(ModelFiles(str(draft), {}), "cpu", None)
        agreement = Agreement.measure(source, exported, pairs[:_PAIRS_TO_CHECK])
        # Windows neither renames nor removes a folder whose files are mapped.
        del exported
        gc.collect()
        if not agreement.holds(int8=int8):
            raise MatchwiseError(f"The export disagrees with its source: {agreement}. {_advice(source, form, int8)}")
    return agreement


def _save_embedders(source_files: ModelFiles, source: CrossEncoder, folder: Path) -> None:
    """What a search with the export would use: the calibration's embedder, or else the language's."""
    names = [name for language, name in DEFAULT_EMBEDDERS.items() if source.language in (language, None)]
    if path := source_files.find(CALIBRATION_FILE):
        combination = load_calibration(path, max(2, source.config.num_labels)).combination
        names = [str(combination.embedder)] if combination else names
    for name in names:
        Embedders("cpu", model_folder=source_files.folder).save(name, folder)


def _carry_embedders(source: Path, folder: Path) -> None:
    """A model that needs no network gives an export that needs none."""
    for path in filter(Path.is_file, (source / EMBEDDERS_FOLDER).rglob("*")):
        if not (copy := folder / path.relative_to(source)).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def _write_graph(source: CrossEncoder, folder: Path, form: Format, int8: bool, pairs: Sequence[Pair]) -> None:
    backend: Any = source.backend
    if source.tokenizer.padding_side != "right":
        raise MatchwiseError(
            "This model's tokenizer pads on the left, which an export cannot take. Use --format stock."
        )
    # Three pairs of unlike lengths, since the exporter takes a size of 1, or two equal sizes, for a rule.
    example = [(" ".join([a] * times), b) for times, (a, b) in enumerate([*pairs] * 3, 1) if times <= 3]
    inputs = backend.tensors(source.padded(source.tokenize(example), range(3)))
    # Beside the draft, so that it is removed only when no runtime has it mapped.
    (scratch := folder.with_name("traced")).mkdir()
    traced = scratch / ONNX_FILE
    logger.info("Tracing the model. That takes under a minute for a small encoder, and several for DASA.")
    products = write_onnx(backend.model, inputs, traced, form)
    if int8 and not products:
        raise MatchwiseError("No linear layer of this encoder was found to quantize. Leave out --int8.")
    if form == "onnx":
        names = for_onnxruntime(traced, folder, products if int8 else None)
    else:
        samples = [source.padded(source.tokenize([pair]), [0]) for pair in pairs]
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


@contextmanager
def _draft_of(folder: Path) -> Iterator[Path]:
    target = Path(os.path.realpath(folder))
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise MatchwiseError(f"{folder} exists and is not an empty folder. Choose another, or remove it.")
        # Beside the target, so that the last step is a rename. Missing parents are made only once all is well.
        existing = next(parent for parent in target.parents if parent.exists())
        with writing_to(folder), tempfile.TemporaryDirectory(prefix=".matchwise-", dir=existing) as scratch:
            draft = Path(scratch, "export")
            draft.mkdir()
            # Again, to see the disk while the draft still fills it.
            with writing_to(folder):
                yield draft
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.exists():
                # Windows renames onto no folder, not even an empty one.
                target.rmdir()
            draft.replace(target)
    except OSError as error:
        raise MatchwiseError(f"Cannot write {folder}: {error.strerror or error}. Choose another place.") from error
