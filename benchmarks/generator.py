"""Asks a chat model, before and after each stage of `matchwise train generator`, to paraphrase unseen QQP questions.

Only the first call of each dialogue is made, which is the one that is tuned. The judge is not the ranking matcher.
"""

import argparse
import json
from pathlib import Path

from machine import add_data_option
from sentence_transformers import CrossEncoder

from matchwise.augmentation.llm.client import open_llm
from matchwise.augmentation.llm.paraphrases import Job
from matchwise.tables.pairs import read_pair_files

# On its scale of 0 to 1, this is STS-B's grade 4 of 5: "mostly equivalent".
JUDGE, LOWEST_MATCH = "cross-encoder/stsb-distilroberta-base", 0.8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("models", nargs="+", help="chat models, such as RUN/supervised and RUN/reinforcement")
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--file", type=Path, default=Path("qqp/dev.tsv"), help="in the data folder")
    options = parser.parse_args()
    train, test = read_pair_files([options.data / "qqp/train.csv", options.data / options.file])
    seen = {*train.text_a, *train.text_b}
    questions = [text for text in dict.fromkeys(test.text_a) if text not in seen][: options.questions]
    job, judge = Job([(text, text) for text in questions], {"stage_2": []}), CrossEncoder(JUDGE)
    for model in options.models:
        outcome = job.run(open_llm(model))
        kept = [(pair.source, pair.text) for pair in outcome.pairs]
        figures = {
            "model": model,
            "calls": len(job.sentences),
            "rewrites": len(kept) + outcome.dropped.total(),
            "pass_the_filters": len(kept),
            "and_are_a_match": int((judge.predict(kept) >= LOWEST_MATCH).sum()) if kept else 0,
            "dropped": dict(outcome.dropped.most_common()),
        }
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
