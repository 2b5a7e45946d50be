"""Turns the recipes and calibrations of earlier releases into today's."""

from typing import Any

Fields = dict[str, Any]


def migrate_recipe(fields: Fields, found: int) -> Fields:
    """Format 1 had a fixed set of signals, and its embedders were given no `query` prompt."""
    signals = {"cosine": fields["embedder"] | {"query_prompt": False}, "differences": {}}
    if fields.get("has_model"):
        signals["model"] = {}
    if fields["entailment"]:
        signals["entailment"] = fields["entailment"]
    prior = "first_calibration.json" if fields.get("is_trained") else f"ready-{fields['language']}"
    return {"signals": signals, "language": fields["language"], "prior": prior}


def migrate_calibration(fields: Fields, found: int) -> Fields:
    """Formats 1 and 2 had a `combination` with an embedder's cosine, for `search` alone or for every score."""
    shared = {name: fields[name] for name in ("pairs", "target_precision")}
    shared["no_match_precision"] = fields.get("no_match_precision")
    calibration = _calibration(fields)
    if combination := fields["combination"]:
        combined = _calibration(combination) | shared
        calibration = combined if combination["scores_pairs"] else calibration | {"search": combined}
        calibration["added_signals"] = {"cosine": {"name": combination["embedder"], "query_prompt": False}}
    # The languages of a user's pairs were not recorded. An exported ready matcher has seen only its own.
    if str(fields.get("origin")).startswith("The thresholds of ready-"):
        calibration["languages"] = []
    return calibration


def _calibration(fields: Fields) -> Fields:
    """A `Calibration` ignores the fields that it no longer has."""
    today = fields | {"thresholds": fields["thresholds"] | {"estimates": fields.get("estimates", {})}}
    if "matcher_weight" in fields:
        today["weights"] = {
            "model": {"log_odds": fields["matcher_weight"]},
            "cosine": {"cosine": fields["cosine_weight"]},
        }
    if fields.get("shortcut"):
        today["shortcut"] = fields["shortcut"] | {"signal": "entailment"} if "entailment" in fields["weights"] else None
    return today
