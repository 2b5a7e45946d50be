"""Time and memory on large inputs: preparing all of LCQMC, predicting a million pairs, and de-duplicating.

The models are tiny and random, so that what is measured is the work around them.
"""

import argparse
import itertools
import os
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import torch
from machine import add_data_option
from memory import measured
from transformers import AutoModel, AutoTokenizer, BertConfig

from matchwise import DCMatchForSequenceClassification, Matcher, read_pairs
from matchwise.cli import main as matchwise
from matchwise.matcher.neighbours import ExactIndex, GraphIndex
from matchwise.models.embedders import Embedder, cached_embeddings
from matchwise.tables.output import write_table

TOKENIZER = "google-bert/bert-base-chinese"


def command(*arguments: object) -> None:
    try:
        with redirect_stdout(sys.stderr):
            matchwise(list(map(str, arguments)))
    except SystemExit as stop:
        if stop.code:
            raise RuntimeError(f"matchwise {arguments[0]} failed") from stop


def save_models(work: Path, pairs: list[tuple[str, str]]) -> None:
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    AutoModel.from_config(BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(work / "encoder")
    tokenizer.save_pretrained(work / "encoder")
    model = DCMatchForSequenceClassification.from_encoder(work / "encoder", language="zh")
    # One pair in fifty matches, so that most texts become representatives, which is the slow case.
    logits = torch.from_numpy(Matcher(model, tokenizer).score(pairs)).logit()
    with torch.no_grad():
        # Equal texts score 1 whatever the model says.
        model.classifier.output.bias[1] -= logits[logits.isfinite()].quantile(0.98)
    model.save_pretrained(work / "model")
    tokenizer.save_pretrained(work / "model")


def preparing(work: Path, data: Path) -> Iterator[tuple[str, tuple[object, ...]]]:
    """A whole run of one step: reading, checks, keywords or lattices, lengths, and the save."""
    flags = ("--model_name_or_path", work / "encoder", "--train_file", data / "lcqmc/train.tsv", "--do_train")
    for method, own in (("dcmatch", ()), ("dasa", ("--lexicon", data / "hownet/word_sememes.txt"))):
        for turn in ("first run", "next run"):
            folder = work / f"{method} {turn}"
            yield f"train {method}, {turn}", ("train", method, *flags, *own, "--max_steps=1", "--output_dir", folder)


def predicting(work: Path, texts: list[str]) -> Iterator[tuple[str, tuple[object, ...]]]:
    for count in (100_000, 1_000_000):
        pairs = ((texts[row], texts[row - shift]) for shift in itertools.count(1) for row in range(len(texts)))
        write_table(work / "pairs.tsv", ["text_a", "text_b"], itertools.islice(pairs, count))
        yield (
            f"predict, {count:,} distinct pairs",
            ("predict", work / "model", work / "pairs.tsv", "--output", work / "out.tsv"),
        )


def deduplicating(work: Path, texts: list[str]) -> Iterator[tuple[str, tuple[object, ...]]]:
    for count in (100_000, 1_000_000):
        write_table(work / "texts.jsonl", ["text"], ([text] for text in made_up(texts, count)))
        files = (work / "model", work / "texts.jsonl", "--output", work / "out.tsv")
        yield f"dedupe, {count:,} texts", ("dedupe", *files, "--embedder", work / "encoder", "--candidates", 1)
        print(f"Recall of the 5 nearest among {count:,} texts: {recall(work, made_up(texts, count)):.3f}", flush=True)


def made_up(texts: list[str], count: int) -> list[str]:
    """The first half of one text and the second half of another, since LCQMC has too few."""
    draw, made = random.Random(count), {}
    while len(made) < count:
        first, second = draw.sample(texts, 2)
        made[first[: len(first) // 2] + second[len(second) // 2 :]] = None
    return list(made)


def recall(work: Path, texts: list[str]) -> float:
    """Of the graph against exact search, for a thousand texts that neither holds."""
    vectors = cached_embeddings(Embedder.load(str(work / "encoder")), texts)
    queries, held, found = vectors[:1000], vectors[1000:], []
    for index in (ExactIndex(held.shape[1]), GraphIndex(held.shape[1])):
        index.add(range(len(held)), held)
        found.append({(row, key) for row, hits in enumerate(index.nearest(queries, 5)) for _, key in hits})
    return len(found[0] & found[1]) / len(found[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--only", choices=["prepare", "predict", "dedupe"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        os.environ["MATCHWISE_CACHE"] = str(work / "cache")
        columns = read_pairs(options.data / "lcqmc/train.tsv")[:]
        texts = list(dict.fromkeys(itertools.chain(*zip(columns["text_a"], columns["text_b"], strict=True))))
        save_models(work, list(zip(texts[:2000:2], texts[1:2000:2], strict=True)))
        jobs = {
            "prepare": preparing(work, options.data),
            "predict": predicting(work, texts),
            "dedupe": deduplicating(work, texts),
        }
        print("| Work | Processor seconds | Peak GB |\n|---|--:|--:|")
        for name, arguments in itertools.chain(*(jobs[key] for key in jobs if options.only in (None, key))):
            cost = measured(command, *arguments)
            print(f"| {name} | {cost.seconds:.0f} | {cost.gigabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main()
