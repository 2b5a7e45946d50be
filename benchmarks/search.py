"""Calibrates a trained model on real pairs and measures its decisions on others; on QQP, its search too."""

import argparse
import json
from collections import Counter
from typing import Any

import numpy as np
from machine import add_data_option

from matchwise import Matcher, read_pairs
from matchwise.evaluation import statistics
from matchwise.retrieval.embedders import DEFAULT_EMBEDDERS, Embedder

# The pairs to calibrate on and those to measure on: a file, and a range of its rows.
SPLITS = {
    "qqp": (("qqp/dev.tsv", 0, 5000), ("qqp/dev.tsv", 5000, 10000)),
    "mrpc": (("mrpc/dev.tsv", 0, 408), ("mrpc/test.tsv", 0, 1725)),
    "lcqmc": (("lcqmc/dev.tsv", 0, 1500), ("lcqmc/test.tsv", 0, 2000)),
}
SEARCH_ROWS, ANSWERS = 2000, 800

Rows = list[dict[str, Any]]


def measure_decisions(matcher: Matcher, in_given_order: Matcher, rows: Rows) -> dict[str, Any]:
    pairs, is_match = [(row["text_a"], row["text_b"]) for row in rows], np.array([row["label"] == 1 for row in rows])
    results, swapped = matcher.predict(pairs), matcher.predict([(b, a) for a, b in pairs])
    scores, decisions = (
        np.array([result.score for result in results]),
        np.array([result.decision for result in results]),
    )
    return statistics.accuracy_of((scores > 0.5) == is_match) | {
        "accuracy_in_the_given_order": float(np.mean((in_given_order.score(pairs) > 0.5) == is_match)),
        "decisions_changed_by_a_swap": int((decisions != [result.decision for result in swapped]).sum()),
        "auc": statistics.auc(scores, is_match),
        "calibration_error": statistics.calibration_error(scores, is_match),
        "decisions": statistics.decision_figures(decisions, is_match),
    }


def measure_search(matcher: Matcher, rows: Rows) -> dict[str, Any]:
    """Second questions are the entries. Each system answers the queries that it is surest of."""
    queries, entries = [row["text_a"] for row in rows], [row["text_b"] for row in rows]
    labels = {frozenset((row["text_a"], row["text_b"])): ("wrong", "right")[row["label"]] for row in rows}

    def tally(confidences: list[float], answers: list[int]) -> dict[str, int]:
        surest = np.argsort(confidences, kind="stable")[::-1][:ANSWERS]
        return Counter(labels.get(frozenset((queries[row], entries[answers[row]])), "unlabelled") for row in surest)

    results, embedder = matcher.search(queries, entries), Embedder.load(DEFAULT_EMBEDDERS["en"])
    cosines = embedder.embed(queries) @ embedder.embed(entries).T
    return {
        "search": tally([result.score for result in results], [result.nearest_row for result in results]),
        "embedder_alone": tally(cosines.max(axis=1).tolist(), cosines.argmax(axis=1).tolist()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SPLITS)
    parser.add_argument("model", help="a run's folder, whose calibration is replaced")
    add_data_option(parser)
    options = parser.parse_args()
    fitted, held = (
        read_pairs(options.data / file).select(range(*rows)).to_list() for file, *rows in SPLITS[options.name]
    )

    matcher = Matcher.from_pretrained(options.model)
    matcher.calibrate(fitted, search_embedder=None if options.name == "qqp" else "none", save_to=options.model)
    figures = measure_decisions(matcher, Matcher.from_pretrained(options.model, order="given"), held)
    if options.name == "qqp":
        figures |= measure_search(matcher, held[-SEARCH_ROWS:])
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
