"""Training steps, through each rival's own trainer: forward, backward, clipping and fused AdamW."""

import argparse
from collections.abc import Callable

import torch
from memory import measured
from speed_cases import Case
from timing import speedup, spread, time_in_turns
from transformers import AutoTokenizer, Trainer, TrainingArguments

from matchwise import DASACollator, DCMatchCollator, KeywordExtractor, MatchingTrainer
from matchwise.models.exports import as_stock_classifier
from matchwise.text.languages import LANGUAGES

STOCK, PLAIN, MASKED, DCMATCH, DASA = "Trainer, stock classifier", "Plain", "Three masked passes", "DC-Match", "DASA"


def build_step(case: Case, arm: str, options: argparse.Namespace) -> Callable[[int], None]:
    """A function that takes the step of a numbered batch. Batches are shuffled, as in a run, and made beforehand."""
    if arm == DASA:
        model, tokenizer = case.dasa(options.data)
        collator = DASACollator(tokenizer)
    else:
        has_views = arm in (MASKED, DCMATCH)
        model = case.dcmatch(ds_weight=float(has_views), dc_weight=float(has_views), pack_tokens=arm != MASKED)
        extractor = KeywordExtractor(LANGUAGES[case.language].tagger) if has_views else None
        collator = DCMatchCollator(AutoTokenizer.from_pretrained(case.encoder), extractor)
    rows = case.rows(options.data, case.train_file, case.batch_size * (options.rounds * options.batches + 1))
    batches = [collator(rows[start : start + case.batch_size]) for start in range(0, len(rows), case.batch_size)]

    arguments = TrainingArguments(str(options.work / "unused"))
    trainer = (
        Trainer(as_stock_classifier(model), arguments) if arm == STOCK else MatchingTrainer(model, arguments, collator)
    )
    optimizer = trainer.create_optimizer()
    trainer.current_gradient_accumulation_steps = 1

    def step(turn: int) -> None:
        trainer.training_step(trainer.model, batches[turn])
        torch.nn.utils.clip_grad_norm_(trainer.model.parameters(), arguments.max_grad_norm)
        optimizer.step()
        trainer.model.zero_grad()

    return step


def two_steps(case: Case, arm: str, options: argparse.Namespace) -> None:
    """The second has AdamW's state beside it."""
    step = build_step(case, arm, options)
    step(0)
    step(1)


def time_training(case: Case, options: argparse.Namespace) -> dict[str, str]:
    arms = {arm: build_step(case, arm, options) for arm in (STOCK, PLAIN, MASKED, DCMATCH, DASA)}
    seconds = time_in_turns(arms, options.rounds, options.batches)
    return {
        "Stock `Trainer` step, seconds": spread(seconds[STOCK]),
        "Plain step, speed against stock `Trainer`": speedup(seconds, PLAIN, STOCK),
        "DC-Match step, against three masked passes": speedup(seconds, DCMATCH, MASKED),
        "DC-Match step, against stock `Trainer`": speedup(seconds, DCMATCH, STOCK),
        "DASA step, against stock `Trainer`": speedup(seconds, DASA, STOCK),
    }


def training_memory(case: Case, options: argparse.Namespace) -> dict[str, str]:
    peaks = (measured(two_steps, case, arm, options).gigabytes for arm in (STOCK, PLAIN, MASKED, DCMATCH, DASA))
    return {"Peak GB in training: stock / plain / masked / DC-Match / DASA": " / ".join(f"{gb:.1f}" for gb in peaks)}
