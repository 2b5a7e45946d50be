"""The files that each runtime opens, in fp32 or with the encoder's linear layers in int8."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from matchwise.runtimes.batches import Batch
from matchwise.runtimes.graphs import import_onnxruntime, import_openvino
from matchwise.runtimes.manifest import ONNX_FILE, ONNX_WEIGHTS_FILE, OPENVINO_FILES


def for_onnxruntime(traced: Path, folder: Path, int8_products: list[str] | None) -> list[str]:
    """Returns the names of the files. Activations are scaled as each batch comes, so int8 needs no sample."""
    target, is_large = folder / ONNX_FILE, traced.with_name(ONNX_WEIGHTS_FILE).exists()
    if int8_products is None:
        for path in traced.parent.iterdir():
            shutil.move(path, folder)
    else:
        quantization = import_onnxruntime("onnxruntime.quantization")
        handlers = list(logging.root.handlers)
        # It advises, through the root logger, a step that the exporter has already taken.
        logging.root.handlers = [logging.NullHandler()]
        try:
            # Weights of 7 bits, since a CPU without VNNI would overflow on 8.
            quantization.quantize_dynamic(
                traced,
                target,
                op_types_to_quantize=["MatMul"],
                nodes_to_quantize=int8_products,
                per_channel=True,
                reduce_range=True,
                use_external_data_format=is_large,
            )
        finally:
            logging.root.handlers = handlers
    return [target.name, *[ONNX_WEIGHTS_FILE] * is_large]


def for_openvino(traced: Path, folder: Path, int8_products: list[str] | None, samples: Sequence[Batch]) -> list[str]:
    """Returns the names of the files. With int8, the activations' scales are fixed from `samples`."""
    openvino = import_openvino()
    model = openvino.Core().read_model(traced)
    if int8_products is not None:
        nncf = import_openvino("nncf")
        nncf.set_log_level(logging.ERROR)
        names = [argument.any_name for argument in model.inputs]
        others = [node.friendly_name for node in model.get_ops() if node.friendly_name not in int8_products]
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
