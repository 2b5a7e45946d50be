"""Builds the engine of one cross-encoder."""

from typing import get_args

from matchwise.errors import MatchwiseError
from matchwise.matcher.engine import Engine, Order, Traits
from matchwise.matcher.explain.evidence import Evidence
from matchwise.matcher.signals.base import MODEL
from matchwise.matcher.signals.classifier import Classifier
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.embedders import Embedders
from matchwise.models.graphs import Graph
from matchwise.models.opening import ModelFiles

_AN_EXPORT = "An export holds only what scoring needs. The model that it was made from may explain more."


def engine_of(model: CrossEncoder, files: ModelFiles, order: Order) -> Engine:
    """With no calibration."""
    classifier = Classifier.of(model, averages_orders=checked_order(order) == "average")
    return Engine(
        {MODEL: classifier},
        Traits(
            files.name, classifier.labels, model.language, classifier.is_directed, model.tokenizer, model.max_length
        ),
        order=order,
        evidence=_evidence_of(model, files),
        embedders=Embedders(model.backend.device, model_folder=model.config.name_or_path or ""),
    )


def _evidence_of(model: CrossEncoder, files: ModelFiles) -> Evidence:
    if isinstance(model.backend, Graph):
        return Evidence(_AN_EXPORT)
    # Here, since it brings in torch.
    from matchwise.matcher.kinds import kind_of

    return kind_of(model.config).evidence(model, files.hub_options)


def checked_order(order: Order) -> Order:
    if order not in get_args(Order):
        raise MatchwiseError(f"order is {order!r}. Choose 'canonical', 'average' or 'given'.")
    return order
