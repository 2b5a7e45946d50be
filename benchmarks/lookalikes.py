"""Counts trained models' errors on look-alike pairs at a threshold of 0.5, raw and calibrated, and scores PAWS.

For DC-Match it also counts how often `explain` names the right reason.
"""

import argparse
import csv
import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from machine import add_data_option

from matchwise import Matcher, read_pairs
from matchwise.calibration.thresholds import Targets
from matchwise.evaluation.statistics import auc
from matchwise.matcher.calibrate import calibrate
from matchwise.matcher.engine import Engine
from matchwise.matcher.evidence import reason_for
from matchwise.matcher.loading import load_engine
from matchwise.training.output_folder import PREDICTIONS_FILE

PAWS_PAIRS = 1000


def errors(matcher: Matcher, rows: list[dict[str, str]]) -> dict[str, Any]:
    is_wrong = (matcher.score(rows) > 0.5) != [row["label"] == "1" for row in rows]
    wrong, kinds = Counter(row["kind"] for row in np.array(rows)[is_wrong]), Counter(row["kind"] for row in rows)
    by_kind = {kind: f"{wrong[kind]} of {count}" for kind, count in sorted(kinds.items())}
    return {"errors": int(is_wrong.sum()), "pairs": len(rows), "errors_by_kind": by_kind}


def reasons(matcher: Matcher, rows: list[dict[str, str]]) -> dict[str, Any]:
    figures = {}
    for truth in ("subject", "intent"):
        found = [matcher.explain(row["text_a"], row["text_b"]) for row in rows if row["differs_in"] == truth]
        if found[0].keyword_probability is not None:
            figures[f"differs_in_{truth}"] = {
                "reason_given": Counter(
                    "called a match" if each.prediction else each.reason or "none" for each in found
                ),
                "reason_whatever_the_prediction": Counter(
                    reason_for(each.keyword_probability, each.intent_probability) or "none" for each in found
                ),
            }
    return figures


def calibrated_test_accuracy(engine: Engine, run: Path) -> float:
    """From the raw scores that the run left, so that the test pairs need not be scored again."""
    with (run / PREDICTIONS_FILE).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    scores = np.array([float(row["score"]) for row in rows]).clip(1e-9, 1 - 1e-9)
    probabilities = engine.calibration_for().probabilities({}, np.log(np.column_stack([1 - scores, scores])))
    return float(np.mean(probabilities.argmax(axis=1) == [int(row["label"]) for row in rows]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=["en", "zh"])
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="dev leaves PAWS out")
    add_data_option(parser)
    parser.add_argument("--calibrate_on", type=Path, help="ordinary dev pairs, for runs of run_experiments.py")
    options = parser.parse_args()
    with (Path(__file__).parent / "lookalikes" / f"{options.language}_{options.split}.tsv").open(
        encoding="utf-8"
    ) as file:
        rows = list(csv.DictReader(file, delimiter="\t"))

    figures = {}
    for model in options.models:
        engine = load_engine(str(model), calibrated=False)
        matcher = Matcher(engine)
        figures[model.name] = errors(matcher, rows) | reasons(matcher, rows)
        if options.split == "test":
            paws = read_pairs(options.data / "paws" / f"{options.language}_dev.tsv")
            paws = paws.select(range(len(paws) - PAWS_PAIRS, len(paws)))
            scores, is_match = matcher.score(paws), np.array(paws["label"]) == 1
            figures[model.name]["paws"] = {
                "accuracy": float(np.mean((scores > 0.5) == is_match)),
                "auc": auc(scores, is_match),
            }
        if options.calibrate_on:
            engine = calibrate(engine, read_pairs(options.calibrate_on), Targets(), None, "none")
            figures[model.name]["calibrated"] = errors(Matcher(engine), rows)
            if options.split == "test":
                figures[model.name]["calibrated"]["ordinary_accuracy"] = calibrated_test_accuracy(engine, model)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
