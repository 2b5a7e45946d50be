"""What the training benchmarks share: real batches, and steps that are timed in turns."""

import argparse
import os
import platform
import random
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from matchwise import read_pairs

Rows = list[dict[str, Any]]


def argument_parser(description: str | None, encoder: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    data = os.environ.get("MATCHWISE_DATA")
    parser.add_argument("--data", type=Path, default=data, required=data is None, help="the folder of real data")
    parser.add_argument("--encoder", default=encoder, help="a model id or a folder")
    parser.add_argument("--batches", type=int, default=8, help="batches in a round")
    parser.add_argument("--rounds", type=int, default=3, help="timed rounds, after one step to warm up")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="where to train")
    return parser


def sample_batches(path: Path, count: int, size: int) -> list[Rows]:
    """Shuffled batches, as a training run draws them."""
    pairs = read_pairs(path)
    rows = pairs.select(random.Random(0).sample(range(len(pairs)), count * size)).to_list()
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def training_step(model: torch.nn.Module, device: str) -> Callable[[Mapping[str, torch.Tensor]], None]:
    """Forward, backward, clipping and AdamW, as Trainer does them."""
    optimizer = torch.optim.AdamW(model.to(device).train().parameters(), lr=5e-5, fused=True)

    def step(batch: Mapping[str, torch.Tensor]) -> None:
        loss = model(**{name: values.to(device) for name, values in batch.items()}).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        model.zero_grad()
        if device != "cpu":
            torch.accelerator.synchronize()

    return step


def time_in_turns(
    arms: Mapping[str, tuple[Callable[[Any], object], Sequence[Any]]], rounds: int
) -> dict[str, list[float]]:
    """Each arm's mean seconds a batch, in each round. Arms take turns batch by batch, so drift hits them alike."""
    for run, batches in arms.values():
        run(batches[0])
    seconds = {name: [0.0] * rounds for name in arms}
    count = min(len(batches) for _, batches in arms.values())
    for turn in range(rounds * count):
        for name, (run, batches) in arms.items():
            start = time.perf_counter()
            run(batches[turn % count])
            seconds[name][turn // count] += (time.perf_counter() - start) / count
    return seconds


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.3g} ({min(values):.3g}–{max(values):.3g})"


def ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    return [above / below for above, below in zip(numerators, denominators, strict=True)]


def describe_machine(device: str) -> str:
    where = f"{platform.machine()} CPU, {torch.get_num_threads()} threads" if device == "cpu" else device
    return f"{where}, torch {torch.__version__}. Medians of the rounds, with their range."
