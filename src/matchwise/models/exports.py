"""Exports a cross-encoder or an embedder, and checks the export against the model that it was made from."""

import copy
import gc
import hashlib
import logging
import random
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from torch import nn
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from matchwise._modeling.configuration_base import MatchingConfig
from matchwise._modeling.pretrained import follow_umask, quiet_loading
from matchwise._modeling.text_bounds import bounded
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.models import graphs
from matchwise.models.cross_encoder import CrossEncoder, open_cross_encoder
from matchwise.models.embedders import Embedder
from matchwise.models.runtime import Batch, padded
from matchwise.models.tracing import Embeddings, Logits, Traceable, Traced, UntraceableError, trace
from matchwise.progress import unwatched
from matchwise.results import Pair

logger = logging.getLogger(__name__)

Format = Literal["stock", "onnx", "openvino"]

# The check takes its inputs from the front of the shuffled sample, and OpenVINO's int8 scales take theirs from the end.
_INPUTS_TO_CHECK, _INPUTS_FOR_SCALES = 100, 128
# How far an export may be from its source. Two vectors of length 1 that are 0.3 apart have a cosine of 0.955.
_EXACT = 1e-3
_INT8_MEAN, _INT8_LARGEST = 0.03, 0.3
_INT8_MEAN_DISTANCE, _INT8_LARGEST_DISTANCE = 0.3, 0.6
# Some encoders have no limit on their length.
_MOST_TOKENS, _CHARACTERS_A_TOKEN = 512, 5
_BATCH_BOUNDS = (0, 1, 2, 4, 9, None)
_USE_ONNX = "Export it with --format onnx, or serve it with trust_remote_code=True."
_STOCK_HEAD_DIFFERS = "The stock head for {} cannot hold ours (dense, activation, linear). " + _USE_ONNX


@dataclass(frozen=True)
class Target:
    """What every model of one export becomes. Making one checks, before any work, that its extra is installed."""

    form: Format
    int8: bool = False

    def __post_init__(self) -> None:
        if self.form != "stock":
            (graphs.import_onnxruntime if self.form == "onnx" else graphs.import_openvino)()
            import_extra("onnxscript", self.form, "Exporting")
        elif self.int8:
            raise MatchwiseError("A stock classifier has no int8 form. Choose --format onnx or openvino.")


@dataclass(frozen=True)
class Agreement:
    """How far an export's `outputs` are from its source's, on `count` `inputs`."""

    count: int
    same_prediction: float
    mean_difference: float
    largest_difference: float
    inputs: str = "pairs"
    outputs: str = "probabilities"

    @classmethod
    def between(cls, expected: NDArray[np.float64], found: NDArray[np.float64]) -> Self:
        """Both are probabilities, of shape (pairs, classes)."""
        differences = np.abs(expected - found).max(axis=1)
        same = expected.argmax(axis=1) == found.argmax(axis=1)
        return cls(len(expected), float(same.mean()), float(differences.mean()), float(differences.max()))

    def require(self, target: Target, advice: str = "", *, is_a_part: bool = False) -> Self:
        """int8 may move one pair far in a model that `is_a_part` of a matcher, whose score is then checked too."""
        holds = self.largest_difference <= _EXACT
        if target.int8:
            holds = self.mean_difference <= _INT8_MEAN and (is_a_part or self.largest_difference <= _INT8_LARGEST)
        if not holds:
            raise MatchwiseError(f"The export disagrees with its source: {self}. Nothing was written. {advice}".strip())
        return self

    def __str__(self) -> str:
        return (
            f"on {self.count} {self.inputs}, {self.same_prediction:.1%} of predictions are the same, and "
            f"{self.outputs} differ by {self.mean_difference:.2g} on average and {self.largest_difference:.2g} at most"
        )


def export_cross_encoder(
    source: CrossEncoder, folder: Path, target: Target, pairs: Sequence[Pair], *, is_a_part: bool = False
) -> Agreement:
    """Writes into a draft folder. The export is checked on `pairs`, which also set OpenVINO's int8 scales."""
    if (model := getattr(source.backend, "model", None)) is None:
        raise MatchwiseError(f"{source.config.name_or_path!r} is an export already. Give the model it was made from.")
    pairs = list(pairs)
    random.Random(0).shuffle(pairs)
    folder.mkdir(parents=True, exist_ok=True)
    if target.form == "stock":
        with redirect_stdout(sys.stderr), quiet_loading():
            as_stock_classifier(model).save_pretrained(folder)
        advice = _STOCK_HEAD_DIFFERS.format(source.config.get_text_config().model_type)
    else:
        if source.tokenizer.padding_side != "right":
            raise MatchwiseError("This model's tokenizer pads on the left, which a graph cannot. Use --format stock.")
        for_scales = pairs[-_INPUTS_FOR_SCALES:]
        # Three pairs of unlike lengths, since the exporter fixes an axis whose size is 1 or equals another's.
        repeated = [(" ".join([a] * times), b) for times, (a, b) in enumerate(islice(cycle(for_scales), 3), 1)]
        example = padded(source.tokenizer, source.tokenize(repeated), range(3))
        samples = [padded(source.tokenizer, source.tokenize([pair]), [0]) for pair in for_scales]
        logger.info("Tracing the model. That takes under a minute for a small encoder, and several for DASA.")
        _write_graph(Logits(model, list(example)), example, samples, folder, target, source.max_length).save(folder)
        config = copy.deepcopy(source.config)
        # It may be a path on the machine that trained the model.
        config.get_text_config().name_or_path = ""
        config.save_pretrained(folder)
        int8_advice = "Try your own pairs with --sample_file, the other format, or no --int8."
        advice = int8_advice if target.int8 else "Serve this model with torch."
    source.tokenizer.save_pretrained(folder)
    follow_umask(folder, "*model*")

    checked = pairs[:_INPUTS_TO_CHECK]
    first, second = (_longest_text(texts, source.max_length) for texts in zip(*checked, strict=True))
    checked = [(checked[0][0][0], "?"), (first, second), *checked]
    exported = open_cross_encoder(folder, "cpu")
    found = _in_unlike_batches(partial(_probabilities, exported), checked)
    # Windows neither renames nor removes a folder whose files are mapped.
    del exported
    gc.collect()
    return Agreement.between(_probabilities(source, checked), found).require(target, advice, is_a_part=is_a_part)


def require_a_graph(source: Embedder) -> None:
    """Refuses an embedder that can be seen, without tracing it, to have no graph."""
    if source.is_exported:
        raise MatchwiseError(f"The embedder {source.name!r} is an export already. Give the one that it was made from.")
    is_plain = source.tokenizer is not None and source.tokenizer.is_fast and source.tokenizer.padding_side == "right"
    if not (is_plain and hasattr(source.model[0], "auto_model")):
        raise UntraceableError(
            f"{source.name} is not a transformer with a fast tokenizer that pads on the right, so it has no graph. "
            "Use it with torch, or choose another embedder."
        )


def export_embedder(source: Embedder, folder: Path, target: Target, texts: Sequence[str]) -> None:
    """Writes into a draft folder. The export is checked on `texts`, which also set OpenVINO's int8 scales."""
    require_a_graph(source)
    model, tokenizer, limit, prompt = source.model, source.tokenizer, source.max_length or 0, source.encoder.prompt
    texts = random.Random(0).sample(list(texts), len(texts))

    def batch_of(part: Sequence[str]) -> Batch:
        read = [prompt + text for text in bounded(tokenizer, part, limit)]
        return padded(tokenizer, tokenizer(read, truncation=True, max_length=limit), range(len(part)))

    example = batch_of(["a", "a b", "a b c d e"])
    module = Embeddings(model, list(example), model.preprocess(["a"], prompt=prompt or None).get("prompt_length", 0))
    logger.info("Tracing the embedder %s.", source.name)
    folder.mkdir(parents=True, exist_ok=True)
    samples = [batch_of([text]) for text in texts[-_INPUTS_FOR_SCALES:]]
    manifest = replace(_write_graph(module, example, samples, folder, target, limit), width=source.width, prompt=prompt)
    replace(manifest, fingerprint=_fingerprint(manifest, folder)).save(folder)
    tokenizer.save_pretrained(folder)
    follow_umask(folder, "*model*")

    checked = ["?", _longest_text(texts, 2 * limit), *texts[:_INPUTS_TO_CHECK]]
    found = _in_unlike_batches(Embedder.load(source.name, folder=folder).embed, checked)
    # Unmaps the files, as above.
    gc.collect()
    distances = np.linalg.norm(found - source.embed(checked), axis=1)
    mean, largest = (_INT8_MEAN_DISTANCE, _INT8_LARGEST_DISTANCE) if target.int8 else (_EXACT, _EXACT)
    if distances.mean() > mean or distances.max() > largest:
        advice = "Try the other format, or no --int8" if target.int8 else "Use this embedder with torch"
        raise MatchwiseError(
            f"The export of {source.name} disagrees with its source: its vectors lie {distances.mean():.2g} away on "
            f"average and {distances.max():.2g} at most. Nothing was written. {advice}."
        )


def as_stock_classifier(model: Any) -> PreTrainedModel:
    """Moves DC-Match into transformers' classifier for its encoder. The export's check shows if the heads agree."""
    if not isinstance(model.config, MatchingConfig):
        return model
    if model.config.reads_every_token:
        raise MatchwiseError(f"No stock classifier has the layers of this {model.config.model_type} model. {_USE_ONNX}")
    config = copy.deepcopy(model.config.encoder_config)
    for name in ("id2label", "label2id", "directed", "language", "languages"):
        setattr(config, name, getattr(model.config, name))
    config.problem_type, config.name_or_path = "single_label_classification", ""
    # A reranker's config asks sentence-transformers for raw logits of its one output.
    for name in ("sbert_ce_default_activation_function", "sentence_transformers"):
        vars(config).pop(name, None)
    if hasattr(config, "pooler_hidden_act"):
        config.pooler_hidden_act = model.config.head_activation or "tanh"
    refusal = MatchwiseError(_STOCK_HEAD_DIFFERS.format(config.model_type))
    try:
        stock = AutoModelForSequenceClassification.from_config(config)
    except ValueError as error:
        raise refusal from error

    encoder = {name: weight for name, weight in model.encoder.state_dict().items() if not name.startswith("pooler.")}
    stock.base_model.load_state_dict(encoder, strict=False)
    filled = {id(weight) for name, weight in stock.base_model.named_parameters() if name in encoder}
    head = [part for part in stock.modules() if any(id(weight) not in filled for weight in part.parameters(False))]
    ours = [model.classifier.dense, model.classifier.output]
    if [isinstance(part, nn.Linear) and part.weight.shape for part in head] != [part.weight.shape for part in ours]:
        raise refusal
    for stock_layer, layer in zip(head, ours, strict=True):
        stock_layer.load_state_dict(layer.state_dict())
    return stock.eval()


def _write_graph(
    module: Traceable, example: Batch, samples: Sequence[Batch], folder: Path, target: Target, max_length: int
) -> graphs.Manifest:
    """`samples` set OpenVINO's int8 scales. The caller saves the manifest."""
    traced = trace(module, example)
    if target.int8 and not traced.products:
        raise MatchwiseError("No linear layer of this encoder was found to quantize. Leave out --int8.")
    if target.form == "openvino":
        # NNCF talks on standard output, which is for results.
        with TemporaryDirectory(dir=folder) as scratch, redirect_stdout(sys.stderr):
            _save_onnx(traced, Path(scratch))
            # Fixed scales cannot hold DeBERTa's few large activations: they moved some probabilities by 0.5.
            for_scales = () if module.kind == "deberta-v2" else samples
            _save_openvino(Path(scratch, graphs.ONNX_FILE), traced, folder, target.int8, for_scales)
        return graphs.Manifest("openvino", target.int8, list(graphs.OPENVINO_FILES), max_length, not target.int8)
    if target.int8:
        # Imported here, since it needs the extra.
        from matchwise.models.quantization import quantize

        quantize(traced)
    return graphs.Manifest("onnx", target.int8, _save_onnx(traced, folder), max_length, not target.int8)


def _save_onnx(traced: Traced, folder: Path) -> list[str]:
    """The runtime maps weights that are kept apart, so a table of word embeddings is never read whole."""
    from onnxscript import ir

    ir.save(traced.model, folder / graphs.ONNX_FILE, external_data=graphs.ONNX_WEIGHTS_FILE)
    return [name for name in (graphs.ONNX_FILE, graphs.ONNX_WEIGHTS_FILE) if (folder / name).exists()]


def _save_openvino(onnx_file: Path, traced: Traced, folder: Path, int8: bool, samples: Sequence[Batch]) -> None:
    """With no `samples`, only the weights become int8. The ONNX file is not mapped, so that Windows can remove it."""
    openvino = graphs.import_openvino()
    core = openvino.Core()
    core.set_property({"ENABLE_MMAP": False})
    model = core.read_model(onnx_file)
    if int8:
        nncf = graphs.import_openvino("nncf")
        nncf.set_log_level(logging.ERROR)
    if int8 and not samples:
        model = nncf.compress_weights(model)
    elif int8:
        names, products = [argument.any_name for argument in model.inputs], {node.name for node in traced.products}
        others = [node.friendly_name for node in model.get_ops() if node.friendly_name not in products]
        model = nncf.quantize(
            model,
            nncf.Dataset([{name: batch[name] for name in names} for batch in samples]),
            model_type=nncf.ModelType.TRANSFORMER,
            subset_size=len(samples),
            ignored_scope=nncf.IgnoredScope(names=others, validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
        )
    openvino.save_model(model, folder / graphs.OPENVINO_FILES[0], compress_to_fp16=False)


def _fingerprint(manifest: graphs.Manifest, folder: Path) -> str:
    digest = hashlib.blake2b(repr(manifest).encode(), digest_size=12)
    for name in manifest.files:
        with (folder / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _longest_text(texts: Sequence[str], tokens: int) -> str:
    """A text that has about half of that many tokens, so that a pair of them fills a model's input."""
    characters = _CHARACTERS_A_TOKEN * min(tokens, _MOST_TOKENS) // 2
    return " ".join(islice(cycle(texts), characters))[:characters]


def _in_unlike_batches(run: Callable[[Sequence[Any]], Any], items: Sequence[Any]) -> Any:
    """Batches of several sizes show a graph that has fixed one."""
    return np.concatenate([run(part) for start, end in pairwise(_BATCH_BOUNDS) if (part := items[start:end])])


def _probabilities(model: CrossEncoder, pairs: Sequence[Pair]) -> Any:
    logits = model.run(pairs, unwatched).logits
    return softmax(logits, axis=1) if logits.shape[1] > 1 else expit(np.hstack([-logits, logits]))
