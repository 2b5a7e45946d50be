"""Measures `train auto` and the single models beside a fine-tuned embedder and a fine-tuned cross-encoder.

The peer cross-encoder, `dcmatch` and `dasa` start from the language's NLI encoder, and `auto` from the ready model that
was made of it. `plain` is `auto` without DC-Match's views and losses. All take two epochs.

Every arm trains on the same first rows of a set, and has the same validation pairs, from the set's dev file. A finished
arm is kept in --work, so a run that is stopped goes on where it was.
"""

import argparse
import csv
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from machine import add_data_option
from numpy.typing import NDArray
from ready_data import Labelled, load_set

from matchwise import cli
from matchwise.calibration.thresholds import most_accurate_threshold
from matchwise.evaluation.statistics import auc, decision_figures
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder
from matchwise.results import Pair
from matchwise.tables.pairs import PairFile, read_pair_files
from matchwise.training.auto import tune


@dataclass(frozen=True)
class Files:
    """`free_rows` are those of the dev file that no ready matcher was fitted on, and that no test has."""

    language: str
    train: str
    dev: str
    free_rows: tuple[int, int]


SETS = {
    "qqp": Files("en", "qqp/train.csv", "qqp/dev.tsv", (2000, 5000)),
    "mrpc": Files("en", "mrpc/train.tsv", "mrpc/dev.tsv", (0, 408)),
    "lcqmc": Files("zh", "lcqmc/train.tsv", "lcqmc/dev.tsv", (3000, 6000)),
    "bq": Files("zh", "bq/train.csv", "bq/dev.csv", (3000, 6000)),
    "afqmc": Files("zh", "afqmc/train.txt", "afqmc/dev.json", (0, 1000)),
}
PLAIN, ALONE = "--ds_weight 0 --dc_weight 0", "--num_train_epochs 2 --search_embedder none"
COMMANDS = {
    "auto": "auto",
    "plain": f"auto {PLAIN}",
    "cross_encoder": f"dcmatch {PLAIN} {ALONE}",
    "dcmatch": f"dcmatch {ALONE}",
    "dasa": f"dasa {ALONE}",
}
TEST_PAIRS, TIMED_PAIRS = 5000, 100
TRAINING_ROWS_A_VALIDATION_PAIR, MOST_VALIDATION_PAIRS = 4, 1000
SEEDS = (42, 43, 44)


@dataclass(frozen=True)
class Trial:
    name: str
    rows: int
    seed: int
    data: Path
    work: Path
    bf16: bool

    def validation(self) -> PairFile:
        """Each seed has its own, where the file has enough."""
        files = SETS[self.name]
        (dev,) = read_pair_files([str(self.data / files.dev)])
        first, end = files.free_rows
        count = min(self.rows // TRAINING_ROWS_A_VALIDATION_PAIR, MOST_VALIDATION_PAIRS, end - first)
        start = min(first + count * ((self.seed - SEEDS[0]) % len(SEEDS)), end - count)
        return dev.select(range(start, start + count))

    def tests(self) -> tuple[Labelled, Labelled]:
        ordinary = load_set(f"{self.name}_test", self.data)
        lookalikes = load_set(f"lookalikes_{SETS[self.name].language}_test", self.data)
        return Labelled(ordinary.pairs[:TEST_PAIRS], ordinary.is_match[:TEST_PAIRS]), lookalikes

    def embedder(self, rates: list[float]) -> dict[str, Any]:
        """Two epochs of binary cross-entropy on the cosine. The validation pairs choose the rate and the threshold."""
        files, dev, runs = SETS[self.name], self.validation(), []
        pairs, is_match = list(zip(dev.text_a, dev.text_b, strict=True)), np.array(dev.labels) == 1
        for rate in rates:
            started, embedder = time.process_time(), Embedder.load(DEFAULT_EMBEDDERS[files.language])
            train = read_pair_files([str(self.data / files.train)])[0].select(range(self.rows))
            tune(embedder, train, 2, rate, self.seed, bf16=self.bf16)
            with torch.autocast("cpu", enabled=self.bf16):
                cosines = embedder.cosines(pairs)
            figures: dict[str, Any] = {"rate": rate, "training_seconds": time.process_time() - started}
            runs.append((figures | {"validation_auc": auc(cosines, is_match)}, embedder, cosines))
        figures, embedder, cosines = max(runs, key=lambda run: run[0]["validation_auc"])
        figures |= {"rates": {run["rate"]: run["validation_auc"] for run, *_ in runs}} | self._timed(embedder.cosines)
        return figures | self._measured(
            lambda test: embedder.cosines(test.pairs), most_accurate_threshold(cosines, is_match)
        )

    def command(self, arm: str, folder: Path, flags: list[str]) -> dict[str, Any]:
        with (dev_file := Path(f"{folder}.csv")).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text_a", "text_b", "label"), *self.validation().triples()])
        settings = {"train_file": self.data / SETS[self.name].train, "validation_file": dev_file, "output_dir": folder}
        settings |= {"max_train_samples": self.rows, "seed": self.seed, "save_only_model": True}
        settings |= {"bf16": self.bf16, "use_cpu": True}
        given, started = [f"--{name}={value}" for name, value in settings.items()], time.process_time()
        try:
            # The command would calibrate in fp32. A cache would keep the weights of the first step.
            with torch.autocast("cpu", enabled=self.bf16, cache_enabled=False):
                cli.main(["train", *COMMANDS[arm].split(), *given, *flags])
        except SystemExit as end:
            if end.code:
                raise
        figures: dict[str, Any] = {"training_seconds": time.process_time() - started}
        results = json.loads((folder / "all_results.json").read_text())
        figures["validation_accuracy"] = results["eval_accuracy"]
        figures["validation_accuracy_of_the_model"] = results.get("cross_encoder_eval_accuracy")
        return figures | self.measure(load_engine(str(folder)))

    def measure(self, engine: Engine) -> dict[str, Any]:
        estimates = dict(engine.calibration_for().thresholds.estimates)
        figures: dict[str, Any] = {"signals": list(engine.recipe.signals), "estimates": estimates}
        figures |= self._timed(engine.judge)

        def scores(labelled: Labelled) -> NDArray[np.float64]:
            verdicts = engine.judge(labelled.pairs)
            figures.setdefault("decisions", decision_figures(np.array(verdicts.decisions), labelled.is_match))
            return verdicts.probabilities[:, -1]

        return self._measured(scores, 0.5) | figures

    def _timed(self, score: Callable[[list[Pair]], Any]) -> dict[str, float]:
        pairs = self.tests()[0].pairs
        score(pairs[-2:])
        started = time.process_time()
        score(pairs[:TIMED_PAIRS])
        return {"scoring_ms": 1000 * (time.process_time() - started) / TIMED_PAIRS}

    def _measured(self, score: Callable[[Labelled], NDArray[Any]], threshold: float) -> dict[str, float]:
        ordinary, lookalikes = self.tests()
        with torch.autocast("cpu", enabled=self.bf16):
            scores, of_lookalikes = score(ordinary), score(lookalikes)
        return {
            "accuracy": float(np.mean((scores >= threshold) == ordinary.is_match)),
            "auc": auc(scores, ordinary.is_match),
            "lookalikes": float(np.mean((of_lookalikes >= threshold) == lookalikes.is_match)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, allow_abbrev=False, epilog="Other flags go to `matchwise train`."
    )
    parser.add_argument("name", choices=SETS)
    parser.add_argument("rows", type=int)
    parser.add_argument("arm", choices=["embedder", *COMMANDS])
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--rates", nargs="+", type=float, default=[3e-5, 1e-4], help="the embedder's")
    parser.add_argument("--label", help="names the records of a run with other flags")
    parser.add_argument("--bf16", action="store_true", help="train and test in bf16; scoring is timed in fp32")
    parser.add_argument("--work", type=Path, default=Path("runs/trained"))
    add_data_option(parser)
    options, flags = parser.parse_known_args()
    (work := options.work / "bf16" if options.bf16 else options.work).mkdir(parents=True, exist_ok=True)
    for seed in options.seeds:
        trial = Trial(options.name, options.rows, seed, options.data, work, options.bf16)
        folder = trial.work / f"{trial.name}-{trial.rows}-{seed}-{options.label or options.arm}"
        if not (record := Path(f"{folder}.json")).exists():
            if options.arm == "embedder":
                figures = trial.embedder(options.rates)
            else:
                figures = trial.command(options.arm, folder, flags) | {"flags": flags}
            record.write_text(json.dumps(figures, indent=1) + "\n")
        print(record.stem, record.read_text(), flush=True)


if __name__ == "__main__":
    main()
