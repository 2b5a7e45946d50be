"""Traces a model into an ONNX graph, from the tokenizer's outputs to logits."""

import copy
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPooling

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.inference.kinds import kind_of
from matchwise.modeling.unpadded import can_run_unpadded, is_exact_unpadded
from matchwise.modeling.views import Packing

_OPSET = 20
_SECOND_AXES = {"word_tokens": "words", "word_boundaries": "words", "sense_words": "senses", "sense_sememes": "senses"}
# Far enough down that nothing is left of it after a softmax, and still finite in half precision.
_HIDDEN = -1e4


def write_onnx(model: Any, example: dict[str, Tensor], path: Path, extra: str) -> list[str]:
    """Returns the names of the encoder's products with a weight, which are what int8 should replace."""
    import_extra("onnxscript", extra, "Exporting")
    if getattr(model.config, "graph", None) == "lstm" and model.config.use_senses:
        raise MatchwiseError("DASA's LSTM variant cannot be exported. Train with --graph attention, the default.")
    # One more row of padding, since the exporter would take a size of 1, as where no word has a sense, for a rule.
    example = {
        name: torch.cat([values, torch.zeros_like(values[:, :1])], dim=1) if name in _SECOND_AXES else values
        for name, values in example.items()
    }
    classifier = _Classifier(model, list(example)).eval()
    axes = {
        name: {0: "pairs"} | ({} if name == "negator_counts" else {1: _SECOND_AXES.get(name, "tokens")})
        for name in example
    }
    try:
        with _quietly():
            program: Any = torch.onnx.export(
                classifier,
                tuple(example.values()),
                input_names=list(example),
                output_names=["logits"],
                dynamic_shapes=(tuple(axes.values()),),
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = next(iter(str(error.__cause__ or error).splitlines()), "")
        kind = model.config.get_text_config().model_type
        raise MatchwiseError(f"torch cannot trace this {kind} encoder ({cause:.200}). Serve it with torch.") from error

    products = []
    graph = program.model.graph
    for node in graph:
        is_in_encoder = f"'model.{classifier.encoder_name}." in node.metadata_props.get(
            "pkg.torch.onnx.name_scopes", ""
        )
        if node.op_type == "MatMul" and is_in_encoder and node.inputs[1].is_initializer():
            products.append(node.name)
        # Stack traces, with the paths of the machine that made the export.
        node.metadata_props.clear()
    graph.metadata_props.clear()
    program.save(path)
    return products


class _Classifier(nn.Module):
    def __init__(self, model: Any, input_names: list[str]) -> None:
        super().__init__()
        self.input_names = input_names
        self.encoder_name = model.base_model_prefix if kind_of(model.config).is_stock else "encoder"
        encoder = getattr(model, self.encoder_name)
        self.model = copy.copy(model)
        if can_run_unpadded(encoder) and is_exact_unpadded(encoder):
            lean = _LeanEncoder(encoder, all_states=kind_of(model.config).reads_every_token)
            self.model._modules = model._modules | {self.encoder_name: lean}

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(**dict(zip(self.input_names, inputs, strict=True))).logits


class _LeanEncoder(nn.Module):
    """An encoder of BERT's design in the few plain operations that runtimes fuse, with only the last states read."""

    def __init__(self, encoder: Any, *, all_states: bool) -> None:
        super().__init__()
        self.config, self.all_states = encoder.config, all_states
        self.embeddings, self.layers, self.pooler = encoder.embeddings, encoder.encoder.layer, encoder.pooler

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None, **unused: Any
    ) -> Any:
        positions = Packing(getattr(self.embeddings, "padding_idx", None), 0).position_ids(input_ids)
        types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
        states = self.embeddings(input_ids=input_ids, token_type_ids=types, position_ids=positions)
        mask = ((1.0 - attention_mask.float()) * _HIDDEN)[:, None, None]
        for layer in self.layers:
            queries = states[:, :1] if layer is self.layers[-1] and not self.all_states else states
            attention = layer.attention.self
            query, key, value = (
                part.unflatten(-1, (attention.num_attention_heads, attention.attention_head_size))
                for part in (attention.query(queries), attention.key(states), attention.value(states))
            )
            scores = query.transpose(1, 2) @ key.permute(0, 2, 3, 1) * attention.attention_head_size**-0.5 + mask
            context = (scores.softmax(dim=-1) @ value.transpose(1, 2)).transpose(1, 2).flatten(2)
            attended = layer.attention.output(context, queries)
            states = layer.output(layer.intermediate(attended), attended)
        return BaseModelOutputWithPooling(states, None if self.pooler is None else self.pooler(states))


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter talks about its own workings, on standard output too. The export's check is what counts."""
    exporter = logging.getLogger("torch.onnx")
    level = exporter.level
    exporter.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            yield
    finally:
        exporter.setLevel(level)
