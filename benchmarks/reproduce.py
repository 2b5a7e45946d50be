"""Runs both papers' recipes on their own encoders, and prints the papers' figures beside ours.

It may be stopped at any time: the next start resumes.
"""

import argparse
import os
import sys
from pathlib import Path

import datasets
import nltk
import OpenHowNet
import torch
from experiment_plan import PLAN, Flags, experiments, is_current, read_plan, resolved_settings
from machine import add_precision_option
from report_experiments import papers_table, read_results
from run_experiments import run

from matchwise.lexicons.senses import load_senses
from matchwise.storage.atomic import atomic_file, write_text
from matchwise.training.corpus.hub_datasets import BENCHMARKS

SPLITS = {"train_file": "train", "validation_file": "validation", "test_file": "test"}
COLUMNS = {"text_a": ("sentence1", "question1"), "text_b": ("sentence2", "question2"), "label": ("label", "score")}


def download(flags: Flags, folder: Path) -> None:
    """Saves what a run reads under the plan's names, such as mrpc/train.tsv."""
    for flag, split in SPLITS.items():
        if not (target := folder / flags[flag].partition("[")[0]).exists():
            preset = BENCHMARKS[target.parent.name]
            rows = datasets.load_dataset(preset.name, preset.config, split=split)
            names = {column: name for name, columns in COLUMNS.items() for column in columns if column in rows.features}
            target.parent.mkdir(parents=True, exist_ok=True)
            with atomic_file(target) as stream:
                rows.select_columns(list(names)).rename_columns(names).to_csv(stream, sep="\t")
    if flags.get("keywords") == "nltk":
        nltk.download("averaged_perceptron_tagger_eng", str(folder / "nltk_data"), quiet=True, raise_on_error=True)
    if "lexicon" in flags and not (target := folder / flags["lexicon"]).exists():
        OpenHowNet.download()
        senses = ((word, sense) for word, senses in load_senses("hownet").items() for sense in senses)
        target.parent.mkdir(exist_ok=True)
        write_text(target, "".join(f"{word}\t{' '.join(sense)}\n" for word, sense in senses if word and sense))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("MATCHWISE_DATA"), help="the folder of real data, or else download"
    )
    add_precision_option(parser)
    parser.add_argument("--plan", type=Path, default=PLAN)
    parser.add_argument("--work", type=Path, default=Path("runs", "reproduce"), help="where models and logs go")
    parser.add_argument("--records", type=Path, help="by default in --work, so that every run is your own")
    parser.add_argument("--list", action="store_true", help="say what is missing, and run nothing")
    options = parser.parse_args()
    options.records, plan = options.records or options.work / "records", read_plan(options.plan)
    for folder in (options.work, options.records):
        folder.mkdir(parents=True, exist_ok=True)

    missing = {
        name: flags
        for name, flags in experiments(options.plan)
        if name.rpartition("-")[0] in plan["papers"]
        and not is_current(options.records / f"{name}.json", flags, resolved_settings(flags))
    }
    hours = sum(plan["papers"][name.rpartition("-")[0]]["minutes"] for name in missing) / 60
    print(
        f"Runs to do: {len(missing)}. They take about {hours:.1f} hours on one core, at best "
        f"{hours / torch.get_num_threads():.1f} on this machine's, and far less on a GPU.",
        file=sys.stderr,
    )
    downloads, options.data = options.data is None, options.data or options.work / "data"
    os.environ.setdefault("NLTK_DATA", str(options.data / "nltk_data"))
    if downloads and not options.list:
        # All of it first, so that a failure does not come hours into the runs.
        for flags in missing.values():
            download(flags, options.data)
    for name, flags in missing.items():
        run(name, flags, options)
    print(papers_table(read_results(options.plan, options.records)[0], plan), end="")


if __name__ == "__main__":
    main()
