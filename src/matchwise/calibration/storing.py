"""A calibration's file.

Format 1 holds a model's scaling, and its combination with a cosine. Format 2 holds regressions on any signals. A
calibration is written in the lowest that can hold it, so that earlier releases can read it too.
"""

import json
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from matchwise.calibration.decisions import Thresholds
from matchwise.calibration.rules import Calibration, Combination, Regression, Scaling, Shortcut
from matchwise.errors import MatchwiseError
from matchwise.matcher.signals.base import COSINE, MODEL
from matchwise.storage.atomic import write_text
from matchwise.storage.formats import SIGNS_OF_DAMAGE, read_fields

CALIBRATION_FILE = "calibration.json"
_NEWEST_FORMAT = 2
_LEFT_OUT_WHEN_EMPTY = ("origin", "no_match_precision", "estimates", "shortcut")


class DamagedCalibrationError(MatchwiseError):
    """The one mistake in a model's folder that `matchwise calibrate` goes past, since it mends it."""


def save_calibration(calibration: Calibration, folder: str | os.PathLike[str], name: str = CALIBRATION_FILE) -> None:
    content, is_scaling = asdict(calibration, dict_factory=_filled), isinstance(calibration.rule, Scaling)
    content = {"format": 1 if is_scaling else 2} | content.pop("rule") | content
    if combination := content["combination"]:
        rule = combination["rule"]
        if is_scaling:
            weights = rule.pop("weights")
            rule = {"matcher_weight": weights[MODEL]["log_odds"], "cosine_weight": weights[COSINE]["cosine"]} | rule
        content["combination"] = {
            "embedder": combination["embedder"],
            **rule,
            "scores_pairs": combination["scores_pairs"],
        }
    write_text(Path(folder, name), json.dumps(content, indent=2) + "\n")


def _filled(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value or name not in _LEFT_OUT_WHEN_EMPTY}


def load_calibration(path: str | os.PathLike[str], classes: int) -> Calibration:
    try:
        content = read_fields(path, _NEWEST_FORMAT)
        rule = _regression(content) if "weights" in content else _scaling(content, classes)
        if combination := content["combination"] or None:
            combination = Combination(
                str(combination["embedder"]), _regression(combination), bool(_number(combination["scores_pairs"]))
            )
        target, pairs = _number(content["target_precision"]), int(_number(content["pairs"]))
        origin, of_no_match = str(content.get("origin") or "") or None, _optional(content.get("no_match_precision"))
        return Calibration(rule, target, pairs, combination, origin, of_no_match)
    except SIGNS_OF_DAMAGE as error:
        raise DamagedCalibrationError(
            f"{path} is damaged ({type(error).__name__}: {error}). Fit it again with `matchwise calibrate`."
        ) from error


def _scaling(content: dict[str, Any], classes: int) -> Scaling:
    temperature, biases = _number(content["temperature"]), list(map(_number, content["biases"]))
    scaling = Scaling(temperature, biases, _thresholds(content), _numbers(content.get("estimates", {})))
    if scaling.temperature <= 0 or len(scaling.biases) != classes:
        raise ValueError(f"it needs a temperature above 0 and {classes} biases")
    return scaling


def _regression(content: dict[str, Any]) -> Regression:
    stored = content.get("weights") or {
        MODEL: {"log_odds": content["matcher_weight"]},
        COSINE: {"cosine": content["cosine_weight"]},
    }
    return Regression(
        {signal: _numbers(own) for signal, own in stored.items()},
        _number(content["bias"]),
        _thresholds(content),
        _optional(content["least_cosine"]),
        _numbers(content.get("estimates", {})),
        _shortcut(content["shortcut"]) if content.get("shortcut") else None,
    )


def _shortcut(content: dict[str, Any]) -> Shortcut:
    low, high = map(_number, content["doubtful"])
    return Shortcut(_number(content["cosine"]), _number(content["score"]), _numbers(content["features"]), (low, high))


def _numbers(values: dict[str, Any]) -> dict[str, float]:
    return {name: _number(value) for name, value in values.items()}


def _thresholds(content: dict[str, Any]) -> Thresholds:
    return Thresholds(*(_optional(content["thresholds"][name]) for name in ("match", "no_match")))


def _optional(value: Any) -> float | None:
    return None if value is None else _number(value)


def _number(value: Any) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError("a value is no finite number")
    return value
