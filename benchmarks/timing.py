"""Times rivals in turns, so that a machine's drift hits them alike."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence

import torch

Seconds = dict[str, list[float]]


def time_in_turns(
    arms: Mapping[str, Callable[[int], object]], rounds: int, turns: int = 1, *, wall: bool = False
) -> Seconds:
    """Each arm's mean seconds a turn, in each round. An arm is given the turn's number; turn 0 only warms up."""
    # On one thread, processor time is the same thing, and other work on the machine disturbs it less.
    is_serial = torch.get_num_threads() == 1 and not torch.accelerator.is_available()
    clock = time.process_time if is_serial and not wall else time.perf_counter
    seconds = {name: [0.0] * rounds for name in arms}
    for turn in range(rounds * turns + 1):
        for name, run in arms.items():
            start = clock()
            run(turn)
            if torch.accelerator.is_available():
                torch.accelerator.synchronize()
            if turn:
                seconds[name][(turn - 1) // turns] += (clock() - start) / turns
    return seconds


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.3g} ({min(values):.3g}–{max(values):.3g})"


def speedup(seconds: Seconds, ours: str, rival: str) -> str:
    return spread([theirs / own for theirs, own in zip(seconds[rival], seconds[ours], strict=True)])
