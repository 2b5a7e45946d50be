"""Moves a DC-Match model into transformers' own classifier for its encoder."""

import copy
from typing import Any

from torch import nn
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from matchwise.errors import MatchwiseError
from matchwise.matcher.kinds import kind_of

USE_ONNX = "Export it with --format onnx, or serve it with trust_remote_code=True."


def as_stock_classifier(model: Any) -> PreTrainedModel:
    """Only the shapes are checked here. Whether the stock head computes the same is for the export's check to show."""
    kind = kind_of(model.config)
    if kind.reads_every_token:
        raise MatchwiseError(f"No stock classifier has the layers of this {model.config.model_type} model. {USE_ONNX}")
    if kind.is_stock:
        return model
    config = copy.deepcopy(model.config.encoder_config)
    for name in ("id2label", "label2id", "directed", "language"):
        setattr(config, name, getattr(model.config, name))
    config.problem_type, config.name_or_path = "single_label_classification", ""
    # A reranker's config asks sentence-transformers for raw logits of its one output.
    for name in ("sbert_ce_default_activation_function", "sentence_transformers"):
        vars(config).pop(name, None)
    if hasattr(config, "pooler_hidden_act"):
        config.pooler_hidden_act = "tanh"
    refusal = MatchwiseError(
        f"The stock head for {config.model_type} cannot hold ours (dense, tanh, linear). {USE_ONNX}"
    )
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
    for theirs, own in zip(head, ours, strict=True):
        theirs.load_state_dict(own.state_dict())
    return stock.eval()
