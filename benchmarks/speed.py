"""Runs matchwise and its peers in turns, on the same pairs, weights and threads, and prints one table.

Figures are medians of the rounds, with their range. A ratio above 1 is a win. OMP_NUM_THREADS sets the threads.
"""

import argparse
import os
import sys
from collections import defaultdict
from pathlib import Path

import speed_scoring
import speed_training
from machine import add_data_option, hardware
from speed_cases import CASES

PARTS = ("training", "scoring", "accuracy", "memory", "start")


def measure(name: str, options: argparse.Namespace) -> dict[str, str]:
    case, folder = CASES[name], options.work / name
    trained = dict(model.split("=", 1) for model in options.trained).get(name)
    if set(options.parts) - {"training"}:
        speed_scoring.prepare(case, trained and Path(trained), folder, options.data)
    parts = {
        "training": lambda: speed_training.time_training(case, options),
        "scoring": lambda: speed_scoring.time_scoring(case, folder, options),
        "accuracy": lambda: speed_scoring.int8_accuracy(case, folder, options) if trained else {},
        "memory": lambda: (
            speed_training.training_memory(case, options) | speed_scoring.scoring_memory(case, folder, options)
        ),
        "start": lambda: speed_scoring.time_start(folder),
    }
    figures = {}
    for part in options.parts:
        figures |= (found := parts[part]())
        print(name, found, file=sys.stderr)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add_data_option(parser)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--trained", nargs="*", default=[], metavar="CASE=FOLDER", help="for int8's accuracy")
    parser.add_argument("--work", type=Path, default=Path("runs", "speed"), help="where the exports are kept")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batches", type=int, default=2, help="training batches in a round")
    parser.add_argument("--pairs", type=int, default=256, help="pairs scored in a round")
    parser.add_argument("--accuracy_pairs", type=int, default=2000)
    options = parser.parse_args()
    os.environ.setdefault("NLTK_DATA", str(options.data / "nltk_data"))

    table: dict[str, dict[str, str]] = defaultdict(dict)
    for name in options.cases:
        for row, figure in measure(name, options).items():
            table[row][name] = figure
    print(hardware(), end="\n\n")
    print(f"| | {' | '.join(name.upper() for name in options.cases)} |\n|---|{'--:|' * len(options.cases)}")
    for row, figures in table.items():
        print(f"| {row} | {' | '.join(figures.get(name, '') for name in options.cases)} |")


if __name__ == "__main__":
    main()
