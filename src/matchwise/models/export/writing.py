"""The files that each runtime opens."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.models.batches import Batch
from matchwise.models.export.graph import Traceable, Traced, trace
from matchwise.models.graphs import import_onnxruntime, import_openvino
from matchwise.models.manifest import ONNX_FILE, ONNX_WEIGHTS_FILE, OPENVINO_FILES, Manifest

Format = Literal["stock", "onnx", "openvino"]


@dataclass(frozen=True)
class Target:
    """What every model of one export becomes. `scratch` is removed only when no runtime has its files mapped."""

    form: Format
    int8: bool
    scratch: Path


def check_format(form: Format, int8: bool) -> None:
    """Before any work."""
    if form != "stock":
        (import_onnxruntime if form == "onnx" else import_openvino)()
        import_extra("onnxscript", form, "Exporting")
    elif int8:
        raise MatchwiseError("A stock classifier has no int8 form. Choose --format onnx or openvino.")


def write_graph(
    module: Traceable, example: Batch, samples: Sequence[Batch], folder: Path, target: Target, max_length: int
) -> Manifest:
    """`samples` set OpenVINO's int8 scales. The caller saves the manifest."""
    traced = trace(module, example)
    if target.int8 and not traced.products:
        raise MatchwiseError("No linear layer of this encoder was found to quantize. Leave out --int8.")
    if target.form == "openvino":
        names = _for_openvino(traced, folder, target, samples)
    else:
        if target.int8:
            # Here, since it needs the extra.
            from matchwise.models.export.quantizing import quantize

            quantize(traced)
        names = _save_onnx(traced, folder)
    return Manifest(target.form, target.int8, names, max_length, takes_padding=not target.int8)


def follow_the_umask(folder: Path) -> None:
    """safetensors and onnx write weights for their owner alone. A mounted share has fixed modes, and may refuse."""
    for path in filter(Path.is_file, folder.iterdir()):
        with suppress(OSError):
            shutil.copymode(folder / "tokenizer_config.json", path)


def _save_onnx(traced: Traced, folder: Path) -> list[str]:
    """The runtime maps weights that are kept apart, so a table of word embeddings is never read whole."""
    from onnxscript import ir

    ir.save(traced.model, folder / ONNX_FILE, external_data=ONNX_WEIGHTS_FILE)
    return [name for name in (ONNX_FILE, ONNX_WEIGHTS_FILE) if (folder / name).exists()]


def _for_openvino(traced: Traced, folder: Path, target: Target, samples: Sequence[Batch]) -> list[str]:
    openvino, scratch = import_openvino(), Path(mkdtemp(dir=target.scratch))
    model: Any = openvino.Core().read_model(scratch / _save_onnx(traced, scratch)[0])
    if target.int8:
        nncf = import_openvino("nncf")
        nncf.set_log_level(logging.ERROR)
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
    openvino.save_model(model, folder / OPENVINO_FILES[0], compress_to_fp16=False)
    return list(OPENVINO_FILES)
