"""Swaps the two texts of a training pair at random, so that the model learns that their order means nothing."""

import hashlib
from collections.abc import Sequence
from typing import Any

import torch
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from matchwise.data_collators.base import PairCollator, Row, swap_sides


class EpochCounter(TrainerCallback):
    """Keeps the epoch in shared memory, where a loader's persistent workers see it change."""

    def __init__(self) -> None:
        self.epoch = torch.zeros((), dtype=torch.long).share_memory_()

    def on_epoch_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self.epoch.fill_(int(state.epoch or 0))


class SwappingCollator:
    """Each coin comes from the seed, the epoch and the pair, so neither batching nor resuming changes it."""

    def __init__(self, collator: PairCollator, seed: int, counter: EpochCounter) -> None:
        self._collator = collator
        self._seed = seed
        self._counter = counter

    def __call__(self, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
        epoch = int(self._counter.epoch)
        return self._collator([swap_sides(row) if self._heads(epoch, row) else row for row in rows])

    def _heads(self, epoch: int, row: Row) -> bool:
        key = repr((self._seed, epoch, row.get("text_a"), row.get("text_b")))
        return hashlib.blake2b(key.encode(), digest_size=1).digest()[0] % 2 == 1
