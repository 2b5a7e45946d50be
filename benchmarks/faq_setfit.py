"""Trains SetFit on an FAQ's phrasings with the bot's embedder, and scores the same test queries. It needs `setfit`.

By default SetFit trains on every pair of phrasings, which for banking77 is 9,000 steps. So --iterations bounds them, as
in its paper (Tunstall et al. 2022), which takes 20, and --max_steps stops sooner. It trains in bf16 where a bot's build
would. All else is SetFit's default.
"""

import argparse
import tempfile
import time

import numpy as np
import setfit
import torch
from datasets import Dataset
from faq import add_work_option, labelled, write_record
from machine import add_data_option

from matchwise import read_faq
from matchwise.models.embedders import DEFAULT_EMBEDDERS
from matchwise.models.tuning import has_fast_bf16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", help="an English set, such as banking77")
    parser.add_argument("--iterations", type=int, default=20, help="pairs of each label for each phrasing")
    parser.add_argument("--max_steps", type=int, default=-1)
    parser.add_argument("--seed", type=int, default=42)
    add_data_option(parser)
    add_work_option(parser)
    options = parser.parse_args()
    folder = options.data / "faq" / options.set
    entries = read_faq(folder / "faq.csv")
    rows = [{"text": text, "label": at} for at, entry in enumerate(entries) for text in entry.questions]
    start = time.process_time()
    model = setfit.SetFitModel.from_pretrained(DEFAULT_EMBEDDERS["en"])
    bounds = {"num_iterations": options.iterations, "max_steps": options.max_steps}
    # A cache of the rounded weights would outlive the steps that change them.
    precision = torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bf16(), cache_enabled=False)
    with tempfile.TemporaryDirectory() as output, precision:
        arguments = setfit.TrainingArguments(output, seed=options.seed, report_to="none", save_strategy="no", **bounds)
        setfit.Trainer(model, arguments, Dataset.from_list(rows)).train()
    record = {"build_cpu_seconds": time.process_time() - start, **bounds}
    queries = [(text, id) for text, id in labelled(folder / "test.csv") if id]
    found = model.predict([text for text, _ in queries]).tolist()
    accuracy = np.mean([entries[at].id == id for at, (_, id) in zip(found, queries, strict=True)])
    record |= {"uncalibrated": {"accuracy": accuracy}, "setfit": setfit.__version__}
    write_record(options.work / f"records/test/{options.set}-setfit-{options.seed}.json", record)


if __name__ == "__main__":
    main()
