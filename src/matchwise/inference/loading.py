"""Builds an engine from a ready matcher's name, a folder, a Hub id, or a model in memory."""

from dataclasses import replace
from typing import Any, get_args

from matchwise.errors import MatchwiseError
from matchwise.inference.calibration.storing import CALIBRATION_FILE, load_calibration
from matchwise.inference.engine import Engine, Order, Traits
from matchwise.inference.explain.evidence import Evidence
from matchwise.inference.inputs import checked_threshold
from matchwise.inference.kinds import kind_of
from matchwise.inference.ready.engine import Opening, ReadyEngine
from matchwise.inference.ready.recipe import is_ready, shipped_or_given
from matchwise.inference.signals.backends import TorchBackend
from matchwise.inference.signals.base import MODEL
from matchwise.inference.signals.classifier import Classifier
from matchwise.inference.signals.cross_encoder import CrossEncoder
from matchwise.inference.signals.opening import ModelFiles, open_cross_encoder
from matchwise.retrieval.embedders import Embedders

_AN_EXPORT = "An export holds only what scoring needs. The model that it was made from may explain more."


def load_engine(
    name: str,
    *,
    order: Order = "canonical",
    calibrated: bool = True,
    threshold: float | None = None,
    device: Any = None,
    dtype: Any = None,
    max_length: int | None = None,
    **hub_options: Any,
) -> Engine:
    """The arguments are those of `Matcher.from_pretrained`."""
    threshold, files = checked_threshold(threshold), ModelFiles(shipped_or_given(name), hub_options)
    if is_ready(files.folder):
        opening = Opening(files.folder, device, dtype, hub_options.get("token"), hub_options.get("cache_dir"))
        order = _checked(order)
        return replace(ReadyEngine.load(name, opening, calibrated=calibrated), order=order, threshold=threshold)
    engine = replace(engine_of(open_cross_encoder(files, device, dtype, max_length), files, order), threshold=threshold)
    if not calibrated:
        return replace(engine, is_raw=True)
    if (path := files.find(CALIBRATION_FILE)) is None:
        return engine
    calibration = load_calibration(path, len(engine.traits.labels))
    partner = calibration.combination.embedder if calibration.combination else None
    return replace(engine, calibration=calibration, partner=partner)


def engine_of(model: CrossEncoder, files: ModelFiles, order: Order) -> Engine:
    """With no calibration."""
    classifier = Classifier.of(model, averages_orders=_checked(order) == "average")
    is_export = not isinstance(model.backend, TorchBackend)
    return Engine(
        {MODEL: classifier},
        Traits(
            files.name, classifier.labels, model.language, classifier.is_directed, model.tokenizer, model.max_length
        ),
        order=order,
        evidence=Evidence(_AN_EXPORT) if is_export else kind_of(model.config).evidence(model, files.hub_options),
        embedders=Embedders(model.backend.device, model_folder=model.config.name_or_path or ""),
    )


def _checked(order: Order) -> Order:
    if order not in get_args(Order):
        raise MatchwiseError(f"order is {order!r}. Choose 'canonical', 'average' or 'given'.")
    return order
