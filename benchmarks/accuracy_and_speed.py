"""Draws docs/accuracy_and_speed.png: the ready matchers and their peers on QQP, with no labelled pairs to train on.

All are timed in turns, so run it with OMP_NUM_THREADS=1. The peers get the threshold that is best on validation pairs.
"""

import argparse
import json
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from machine import add_data_option, commit, hardware
from matplotlib.figure import Figure
from ready_data import load_set
from scipy.special import softmax
from sentence_transformers import CrossEncoder, SentenceTransformer
from speed_exports import exported, peer_embedder
from timing import time_in_turns

from matchwise import Matcher
from matchwise.calibration.thresholds import most_accurate_threshold
from matchwise.models.hub import fetch
from matchwise.results import Pair
from matchwise.text.languages import LANGUAGES

RECORD = Path(__file__).with_name("results") / "accuracy_and_speed.json"
PLOT = Path(__file__).parents[1] / "docs/accuracy_and_speed.png"
ROUNDS, PAIRS_A_ROUND, VALIDATION_PAIRS = 4, 250, 300

Score = Callable[[list[Pair]], Any]


def peers() -> dict[str, Score]:
    embedder, nli = SentenceTransformer(peer_embedder()), CrossEncoder(str(fetch(LANGUAGES["en"].encoder)))

    def cosines(pairs: list[Pair]) -> Any:
        vectors = embedder.encode([text for pair in pairs for text in pair], normalize_embeddings=True)
        return (vectors[::2] * vectors[1::2]).sum(axis=1)

    def entailment(pairs: list[Pair]) -> Any:
        return softmax(nli.predict(pairs), axis=1)[:, nli.config.label2id["entailment"]]

    return {"An embedder's cosine": cosines, "An NLI CrossEncoder": entailment}


def measure(options: argparse.Namespace) -> dict[str, dict[str, float]]:
    dev, test = load_set("qqp_dev", options.data), load_set("qqp_test", options.data)
    arms = peers()
    thresholds = {
        name: most_accurate_threshold(score(dev.pairs[:VALIDATION_PAIRS]), dev.is_match[:VALIDATION_PAIRS])
        for name, score in arms.items()
    }
    ours = {"ready-en-fast": "ready-en-fast", "ready-en": "ready-en"}
    ours["ready-en in int8"] = exported("ready-en", "ready-en", "onnx-int8", options)
    arms |= {name: Matcher.from_pretrained(source).score for name, source in ours.items()}
    turns = [dev.pairs[:20], *(test.pairs[turn * PAIRS_A_ROUND :][:PAIRS_A_ROUND] for turn in range(ROUNDS))]
    scores: dict[str, list[Any]] = {name: [] for name in arms}
    runs = {name: lambda turn, name=name: scores[name].append(arms[name](turns[turn])) for name in arms}
    seconds, is_match = time_in_turns(runs, ROUNDS), test.is_match[: ROUNDS * PAIRS_A_ROUND]
    is_right = {name: (np.concatenate(scores[name][1:]) >= thresholds.get(name, 0.5)) == is_match for name in arms}
    return {
        name: {
            "accuracy": round(100 * is_right[name].mean(), 1),
            "pairs_a_second": round(PAIRS_A_ROUND / statistics.median(seconds[name]), 1),
        }
        for name in arms
    }


def draw(arms: dict[str, dict[str, float]]) -> None:
    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="Pairs a second, on one core", ylabel="Accuracy on QQP, %", xscale="log")
    for name, arm in arms.items():
        point, colour = (arm["pairs_a_second"], arm["accuracy"]), "tab:blue" if name.startswith("ready") else "grey"
        axes.scatter(*point, color=colour)
        offset = (0, 7) if name.startswith("ready") else (0, -15)
        axes.annotate(name, point, offset, textcoords="offset points", ha="center", color=colour)
    speeds, ticks = [arm["pairs_a_second"] for arm in arms.values()], (10, 20, 50, 100, 200, 500)
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.set_xlim(min(speeds) / 1.6, max(speeds) * 1.6)
    axes.margins(y=0.2)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PLOT, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--work", type=Path, default=Path("runs", "speed_exports"), help="where the export is kept")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    arms = measure(options)
    RECORD.write_text(json.dumps({"commit": commit(), "hardware": hardware(), "arms": arms}, indent=1) + "\n")
    draw(arms)


if __name__ == "__main__":
    main()
