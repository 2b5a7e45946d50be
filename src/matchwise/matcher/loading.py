"""Builds an engine from a ready matcher's name, a folder or a Hub id."""

from dataclasses import replace
from typing import Any

from matchwise.calibration.storing import CALIBRATION_FILE, load_calibration
from matchwise.matcher.engine import Engine, Order
from matchwise.matcher.inputs import checked_threshold
from matchwise.matcher.ready.engine import Opening, ReadyEngine
from matchwise.matcher.ready.recipe import is_ready, shipped_or_given
from matchwise.matcher.single_model import checked_order, engine_of
from matchwise.models.opening import ModelFiles, open_cross_encoder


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
        access = hub_options.get("token"), hub_options.get("cache_dir")
        opening = Opening(files.folder, device, dtype, *access, checked_order(order))
        return replace(ReadyEngine.load(name, opening, calibrated=calibrated), threshold=threshold)
    engine = replace(engine_of(open_cross_encoder(files, device, dtype, max_length), files, order), threshold=threshold)
    if not calibrated:
        return replace(engine, is_raw=True)
    if (path := files.find(CALIBRATION_FILE)) is None:
        return engine
    calibration = load_calibration(path, len(engine.traits.labels))
    partner = calibration.combination.embedder if calibration.combination else None
    return replace(engine, calibration=calibration, partner=partner)
