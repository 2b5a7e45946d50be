"""Times DASA's training step and batching on LCQMC batches of 32 beside a plain step, and measures their memory."""

import argparse
import itertools
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor

import torch
from timing import Rows, argument_parser, describe_machine, ratios, sample_batches, spread, time_in_turns, training_step
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from matchwise import DASACollator, DASAForSequenceMatching, DASATokenizer, DCMatchCollator

BATCH_SIZE = 32
# The same number of tokens in all, so that what differs is what grows faster than the length.
MEMORY_SHAPES = ((32, 64), (4, 512))


def build(options: argparse.Namespace, arm: str) -> tuple[torch.nn.Module, DASACollator | DCMatchCollator]:
    if arm == "plain":
        model = AutoModelForSequenceClassification.from_pretrained(options.encoder, num_hidden_layers=options.layers)
        return model, DCMatchCollator(AutoTokenizer.from_pretrained(options.encoder), None)
    tokenizer = DASATokenizer.from_encoder(options.encoder, lexicon=options.data / "hownet" / "word_sememes.txt")
    model = DASAForSequenceMatching.from_encoder(
        options.encoder, encoder_layers=options.layers, pack_tokens=arm == "DASA"
    )
    return model, DASACollator(tokenizer)


def peak_gigabytes(options: argparse.Namespace, arm: str, rows: Rows, length: int) -> float:
    """Run in a new process, whose peak is that of two steps: the second has AdamW's state beside it."""
    model, collator = build(options, arm)
    collator.max_length = length
    step = training_step(model, options.device)
    for _ in range(2):
        step(collator(rows))
    if options.device != "cpu":
        return torch.accelerator.max_memory_allocated() / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def long_rows(batches: list[Rows], count: int, length: int) -> Rows:
    """Real questions, joined until each side alone would fill the pair."""
    texts = itertools.cycle(row["text_a"] for rows in batches for row in rows)
    sides = ["".join(itertools.islice(texts, length // 4)) for _ in range(2 * count)]
    return [{"text_a": sides[2 * row], "text_b": sides[2 * row + 1], "label": row % 2} for row in range(count)]


def print_memory(options: argparse.Namespace, batches: list[Rows]) -> None:
    print("| Batch | Plain, peak GB | DASA, peak GB | Ratio |\n|---|---|---|---|")
    for count, length in MEMORY_SHAPES:
        rows = long_rows(batches, count, length)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            plain, dasa = (
                pool.submit(peak_gigabytes, options, arm, rows, length).result() for arm in ("plain", "DASA")
            )
        print(f"| {count} pairs of {length} tokens | {plain:.2f} | {dasa:.2f} | {dasa / plain:.2f} |")


def print_times(options: argparse.Namespace, batches: list[Rows]) -> None:
    built = {arm: build(options, arm) for arm in ("plain", "DASA", "DASA, padded")}
    arms = {
        arm: (training_step(model, options.device), list(map(collator, batches)))
        for arm, (model, collator) in built.items()
    }
    collator = built["DASA"][1]

    def segment_and_batch(rows: Rows) -> None:
        collator.tokenizer._sentences.clear()
        collator(rows)

    arms |= {"batching new texts": (segment_and_batch, batches), "batching known texts": (collator, batches)}
    seconds = time_in_turns(arms, options.rounds)
    print("| Work | Seconds | Against a plain step | Against a DASA step |\n|---|---|---|---|")
    for name, times in seconds.items():
        against = (spread(ratios(times, seconds[other])) for other in ("plain", "DASA"))
        print(f"| {name} | {spread(times)} | {' | '.join(against)} |")


def main() -> None:
    parser = argument_parser(__doc__, "google-bert/bert-base-chinese")
    parser.add_argument("--layers", type=int, default=3, help="how many of the encoder's layers to keep")
    options = parser.parse_args()
    batches = sample_batches(options.data / "lcqmc" / "dev.tsv", options.batches, BATCH_SIZE)
    print(describe_machine(options.device), end="\n\n")
    # First, since a child's peak starts from its parent's size.
    print_memory(options, batches)
    print()
    print_times(options, batches)


if __name__ == "__main__":
    main()
