"""Measures trained models on look-alike pairs and on PAWS, uncalibrated, at a threshold of 0.5.

For DC-Match it also counts how often `explain` names the right reason.
"""

import argparse
import csv
import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from matchwise import Matcher, read_pairs
from matchwise.evaluation.statistics import auc
from matchwise.inference.explanations import reason_for

PAWS_PAIRS = 1000


def measure(matcher: Matcher, rows: list[dict[str, str]]) -> dict[str, Any]:
    is_wrong = (matcher.score(rows) > 0.5) != [row["label"] == "1" for row in rows]
    wrong, kinds = Counter(row["kind"] for row in np.array(rows)[is_wrong]), Counter(row["kind"] for row in rows)
    figures = {"errors": int(is_wrong.sum()), "pairs": len(rows)}
    figures["errors_by_kind"] = {kind: f"{wrong[kind]} of {count}" for kind, count in sorted(kinds.items())}
    for truth in ("subject", "intent"):
        found = [matcher.explain(row["text_a"], row["text_b"]) for row in rows if row["differs_in"] == truth]
        if found[0].keyword_probability is not None:
            figures[f"differs_in_{truth}"] = {
                "reason_given": Counter(each.reason or "none: called a match" for each in found),
                "reason_if_always_given": Counter(
                    reason_for(e.keyword_probability, e.intent_probability) for e in found
                ),
            }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    data = os.environ.get("MATCHWISE_DATA")
    parser.add_argument("language", choices=["en", "zh"])
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="dev leaves PAWS out")
    parser.add_argument("--data", type=Path, default=data, required=data is None, help="the folder of real data")
    options = parser.parse_args()
    with (Path(__file__).parent / "lookalikes" / f"{options.language}_{options.split}.tsv").open(
        encoding="utf-8"
    ) as file:
        rows = list(csv.DictReader(file, delimiter="\t"))

    figures = {}
    for model in options.models:
        matcher = Matcher.from_pretrained(model, calibrated=False)
        figures[model.name] = measure(matcher, rows)
        if options.split == "test":
            paws = read_pairs(options.data / "paws" / f"{options.language}_dev.tsv").select(range(PAWS_PAIRS))
            scores, is_match = matcher.score(paws), np.array(paws["label"]) == 1
            figures[model.name]["paws"] = {
                "accuracy": float(np.mean((scores > 0.5) == is_match)),
                "auc": auc(scores, is_match),
            }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
