"""Traces a model into an ONNX graph, from the tokenizer's outputs to logits or to a text's vector."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from matchwise._modeling.configuration_base import MatchingConfig
from matchwise.errors import MatchwiseError
from matchwise.models.lean import lean_encoder, with_encoder
from matchwise.models.runtime import Batch

_OPSET = 20
_SECOND_AXES = {"word_tokens": "words", "word_boundaries": "words", "sense_words": "senses", "sense_sememes": "senses"}


class UntraceableError(MatchwiseError):
    """The model cannot be turned into a graph."""


@dataclass(frozen=True)
class Traced:
    """onnxscript's model, and the nodes that int8 replaces: the encoder's linear layers and its word embeddings."""

    model: Any
    products: list[Any]
    lookups: list[Any]


class Traceable(nn.Module):
    """`scope` is the path of the encoder among its modules, and `kind` that encoder's model type."""

    def __init__(self, input_names: list[str], output: str, scope: str, kind: str) -> None:
        super().__init__()
        self.input_names, self.output, self.scope, self.kind = input_names, output, scope, kind


class Logits(Traceable):
    def __init__(self, model: Any, input_names: list[str]) -> None:
        if getattr(model.config, "graph", None) == "lstm" and model.config.use_senses:
            raise MatchwiseError("DASA's LSTM variant cannot be exported. Train with --graph attention, the default.")
        is_ours = isinstance(model.config, MatchingConfig)
        name = "encoder" if is_ours else model.base_model_prefix
        super().__init__(input_names, "logits", f"model.{name}", model.config.get_text_config().model_type)
        lean = lean_encoder(getattr(model, name), all_states=is_ours and model.config.reads_every_token)
        self.model = with_encoder(model, name, lean)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(**dict(zip(self.input_names, inputs, strict=True))).logits


class Embeddings(Traceable):
    """Gives the vectors of a `SentenceTransformer` whose first module is a transformer."""

    def __init__(self, model: Any, input_names: list[str], prompt_length: int) -> None:
        first, *pooling = model
        super().__init__(input_names, "vectors", "encoder", first.auto_model.config.model_type)
        self.encoder = lean_encoder(first.auto_model, all_states=True)
        self.pooling, self.width = nn.Sequential(*pooling), model.truncate_dim
        # The library's own way to leave a prompt out cannot be traced.
        self.unpooled = 0 if all(getattr(part, "include_prompt", True) for part in pooling) else prompt_length

    def forward(self, *inputs: Tensor) -> Tensor:
        named = dict(zip(self.input_names, inputs, strict=True))
        mask = named["attention_mask"] * (torch.arange(named["input_ids"].shape[1]) >= self.unpooled)
        features = {"token_embeddings": self.encoder(**named)[0], "attention_mask": mask}
        return self.pooling(features)["sentence_embedding"][:, : self.width]


def trace(module: Traceable, example: Batch) -> Traced:
    inputs = {name: torch.from_numpy(example[name]) for name in module.input_names}
    # The exporter would fix an axis whose size is 1, as where no word has a sense, so these get a row of padding.
    inputs = {
        name: torch.cat([values, torch.zeros_like(values[:, :1])], dim=1) if name in _SECOND_AXES else values
        for name, values in inputs.items()
    }
    axes = {
        name: {0: "pairs"} | ({} if name == "negator_counts" else {1: _SECOND_AXES.get(name, "tokens")})
        for name in inputs
    }
    try:
        with _quietly():
            program: Any = torch.onnx.export(
                module.eval(),
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=[module.output],
                dynamic_shapes=(tuple(axes.values()),),
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = next(iter(str(error.__cause__ or error).splitlines()), "")
        message = f"torch cannot trace this {module.kind} encoder ({cause:.200}). Serve it with torch."
        raise UntraceableError(message) from error

    products, lookups = [], []
    graph = program.model.graph
    for node in graph:
        scopes = node.metadata_props.get("pkg.torch.onnx.name_scopes", "")
        is_in_encoder = f"'{module.scope}." in scopes
        if is_in_encoder and node.op_type == "MatMul" and node.inputs[1].is_initializer():
            products.append(node)
        is_lookup = node.op_type == "Gather" and "word_embeddings" in scopes
        if is_in_encoder and is_lookup and node.inputs[0].is_initializer():
            lookups.append(node)
        # These hold stack traces, with the paths of the machine that made the export.
        node.metadata_props.clear()
    graph.metadata_props.clear()
    return Traced(program.model, products, lookups)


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
