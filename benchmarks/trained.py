"""Measures `train auto` beside a fine-tuned embedder and a fine-tuned cross-encoder, on the same first rows of a set.

A finished arm is kept in --work, so a run that is stopped goes on where it was.
"""

import argparse
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from machine import add_data_option
from numpy.typing import NDArray
from ready_data import Labelled, load_set, with_stored_entailment

from matchwise import cli
from matchwise.data.corpus.splits import hold_out
from matchwise.data.pairs import read_pair_files
from matchwise.evaluation.baselines import best_threshold
from matchwise.evaluation.statistics import auc, decision_figures
from matchwise.inference.loading import load_engine
from matchwise.inference.ready.engine import ReadyEngine
from matchwise.retrieval.embedders import DEFAULT_EMBEDDERS, Embedder
from matchwise.training.auto.embedder import tune

# The language and the training file of each set.
SETS = {
    "qqp": ("en", "qqp/train.csv"),
    "mrpc": ("en", "mrpc/train.tsv"),
    "lcqmc": ("zh", "lcqmc/train.tsv"),
    "bq": ("zh", "bq/train.csv"),
}
METHODS = {
    "auto": ["auto"],
    "dcmatch": ["dcmatch", "--search_embedder", "none"],
    "cross_encoder": ["dcmatch", "--ds_weight", "0", "--dc_weight", "0", "--search_embedder", "none"],
}
TEST_PAIRS = 5000
VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Trial:
    name: str
    rows: int
    seed: int
    data: Path
    work: Path

    def tests(self) -> tuple[Labelled, Labelled]:
        ordinary = load_set(f"{self.name}_test", self.data)
        lookalikes = load_set(f"lookalikes_{SETS[self.name][0]}_test", self.data)
        return Labelled(ordinary.pairs[:TEST_PAIRS], ordinary.is_match[:TEST_PAIRS]), lookalikes

    def embedder(self) -> dict[str, Any]:
        """Tuned as `train auto` tunes its own, with the threshold that is best on the same validation pairs."""
        started, (language, file) = time.process_time(), SETS[self.name]
        pairs = read_pair_files([str(self.data / file)])[0].select(range(self.rows))
        split = hold_out(pairs.text_a, pairs.text_b, VALIDATION_SHARE, self.seed)
        embedder, dev = Embedder.load(DEFAULT_EMBEDDERS[language]), pairs.select(split.dev)
        tune(embedder, pairs.select(split.train), 2, 3e-5, self.seed)
        cosines = embedder.cosines(list(zip(dev.text_a, dev.text_b, strict=True)))
        threshold, seconds = best_threshold(cosines, np.array(dev.labels) == 1), time.process_time() - started
        return {"training_seconds": seconds} | self._measured(lambda own: embedder.cosines(own.pairs), threshold)

    def command(self, arm: str, flags: list[str], answers: Path) -> dict[str, Any]:
        started, folder = time.process_time(), self.work / f"{self.name}-{self.rows}-{self.seed}-{arm}"
        settings = {"train_file": self.data / SETS[self.name][1], "max_train_samples": self.rows, "seed": self.seed}
        settings |= {"output_dir": folder, "save_only_model": "true"}
        with suppress(SystemExit):
            cli.main(["train", *METHODS[arm], *(f"--{name}={value}" for name, value in settings.items()), *flags])
        figures: dict[str, Any] = {"training_seconds": time.process_time() - started}
        engine, (ordinary, _) = load_engine(str(folder)), self.tests()
        if isinstance(engine, ReadyEngine):
            engine = with_stored_entailment(engine, answers)

        def scores(labelled: Labelled) -> NDArray[np.float64]:
            verdicts = engine.judge(labelled.pairs)
            if labelled.pairs == ordinary.pairs:
                figures["decisions"] = decision_figures(np.array(verdicts.decisions), labelled.is_match)
            return verdicts.probabilities[:, -1]

        figures |= {"signals": engine.pair_rule.signals, "estimates": dict(engine.pair_rule.estimates)}
        return self._measured(scores, 0.5) | figures

    def _measured(self, score: Callable[[Labelled], NDArray[Any]], threshold: float) -> dict[str, float]:
        ordinary, lookalikes = self.tests()
        scores = score(ordinary)
        return {
            "accuracy": float(np.mean((scores >= threshold) == ordinary.is_match)),
            "auc": auc(scores, ordinary.is_match),
            "lookalikes": float(np.mean((score(lookalikes) >= threshold) == lookalikes.is_match)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `matchwise train`.")
    parser.add_argument("name", choices=SETS)
    parser.add_argument("rows", type=int)
    parser.add_argument("--seeds", nargs="+", type=int, default=[42, 43, 44])
    parser.add_argument("--arms", nargs="+", choices=["embedder", *METHODS], default=["embedder", *METHODS])
    parser.add_argument("--work", type=Path, default=Path("runs/trained"))
    parser.add_argument("--answers", type=Path, default=Path("runs/ready"), help="the --work of ready.py")
    add_data_option(parser)
    options, flags = parser.parse_known_args()
    for folder in (options.work, options.answers):
        folder.mkdir(parents=True, exist_ok=True)
    for seed in options.seeds:
        trial = Trial(options.name, options.rows, seed, options.data, options.work)
        for arm in options.arms:
            if not (record := options.work / f"{trial.name}-{trial.rows}-{seed}-{arm}.json").exists():
                figures = trial.embedder() if arm == "embedder" else trial.command(arm, flags, options.answers)
                record.write_text(json.dumps(figures))
            print(record.stem, record.read_text(), flush=True)


if __name__ == "__main__":
    main()
