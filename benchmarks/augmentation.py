"""Runs the two-stage augmentation on the first pairs of QQP, and records what the filter kept and dropped.

    python benchmarks/augmentation.py
    transformers serve HuggingFaceTB/SmolLM2-135M-Instruct --host 127.0.0.1 --dtype float32 --continuous-batching &
    python benchmarks/augmentation.py --llm_url http://127.0.0.1:8000/v1

Answers come from the cache where it has them, so set MATCHWISE_CACHE to an empty folder to make every call again.
"""

import argparse
import json
import logging
from collections import Counter
from importlib.metadata import version
from pathlib import Path

from machine import add_data_option

from matchwise.augmentation.llm.client import open_llm
from matchwise.augmentation.llm.paraphrases import Job
from matchwise.tables.pairs import read_pair_files


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_option(parser)
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="the chat model")
    parser.add_argument("--llm_url", help="its server; without one it runs in this process")
    parser.add_argument("--pairs", type=int, default=100, help="how many pairs; each one's first text is paraphrased")
    parser.add_argument("--show", action="store_true", help="print the new pairs")
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results" / "augmentation.json")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("matchwise").setLevel(logging.INFO)
    (file,) = read_pair_files([arguments.data / "qqp" / "train.csv"])
    pairs = list(zip(file.text_a, file.text_b, strict=True))[: arguments.pairs]
    job = Job(pairs, max_sentences=len(pairs))
    outcome = job.run(open_llm(arguments.llm, arguments.llm_url))

    results = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    results["server" if arguments.llm_url else "local"] = {
        "llm": arguments.llm,
        "pairs": len(pairs),
        "sentences": len(job.sentences),
        "answers": outcome.calls.answered + outcome.calls.cached,
        "failed_calls": outcome.calls.failed.total(),
        "flawed_answers": dict(outcome.flawed_answers.most_common()),
        "rewrites": len(outcome.pairs) + outcome.dropped.total(),
        "kept": dict(sorted(Counter(f"stage {pair.stage}" for pair in outcome.pairs).items())),
        "sentences_with_a_new_pair": len({pair.source for pair in outcome.pairs}),
        "dropped": dict(outcome.dropped.most_common()),
        "versions": {package: version(package) for package in ("torch", "transformers", "sentence-transformers")},
    }
    arguments.results.write_text(json.dumps(results, indent=2) + "\n")
    if arguments.show:
        for pair in outcome.pairs:
            print(pair.source_row, pair.stage, pair.source, pair.text, sep="\t")


if __name__ == "__main__":
    main()
