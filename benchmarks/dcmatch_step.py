"""Times a training step on MRPC batches of 16 three ways: plain fine-tuning, three masked passes, and packed."""

from typing import Any

import torch
from timing import argument_parser, describe_machine, ratios, sample_batches, spread, time_in_turns, training_step
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from matchwise import DCMatchCollator, DCMatchForSequenceClassification, KeywordExtractor

BATCH_SIZE = 16


def count_tokens(model: torch.nn.Module) -> list[int]:
    """A list that gains the number of tokens, padding included, in each call of the encoder."""
    counts: list[int] = []

    def record(module: torch.nn.Module, inputs: tuple[Any, ...]) -> None:
        counts.append(inputs[0].numel())

    model.get_input_embeddings().register_forward_pre_hook(record)
    return counts


def main() -> None:
    options = argument_parser(__doc__, "cross-encoder/ms-marco-MiniLM-L6-v2").parse_args()
    rows = sample_batches(options.data / "mrpc" / "train.tsv", options.batches, BATCH_SIZE)
    tokenizer = AutoTokenizer.from_pretrained(options.encoder)
    plain, masked = (list(map(DCMatchCollator(tokenizer, extractor), rows)) for extractor in (None, KeywordExtractor()))

    stock = AutoModelForSequenceClassification.from_pretrained(
        options.encoder, num_labels=2, ignore_mismatched_sizes=True
    )
    models = {
        "plain fine-tuning": (stock, plain),
        "three masked passes": (
            DCMatchForSequenceClassification.from_encoder(options.encoder, pack_tokens=False),
            masked,
        ),
        "packed": (DCMatchForSequenceClassification.from_encoder(options.encoder), masked),
    }
    tokens = {name: count_tokens(model) for name, (model, _) in models.items()}
    arms = {name: (training_step(model, options.device), batches) for name, (model, batches) in models.items()}
    seconds = time_in_turns(arms, options.rounds)

    print(describe_machine(options.device), end="\n\n")
    print("| Step | Tokens | Seconds | Speed against three passes | Cost against plain |\n|---|---|---|---|---|")
    for name, times in seconds.items():
        speed, cost = ratios(seconds["three masked passes"], times), ratios(times, seconds["plain fine-tuning"])
        per_step = sum(tokens[name]) / (options.rounds * options.batches + 1)
        print(f"| {name} | {per_step:,.0f} | {spread(times)} | {spread(speed)} | {spread(cost)} |")


if __name__ == "__main__":
    main()
