"""The order of the training pairs and of their two texts, from the seed and the epoch alone, as resuming needs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import TrainerCallback, TrainerState

from matchwise.data_collators.base import PairCollator, Row, swap_sides


class EpochSeed(TrainerCallback):
    """Keeps the epoch in shared memory, where a loader's persistent workers see it change, and a generator for it."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.epoch = torch.zeros((), dtype=torch.long).share_memory_()
        self.generator = torch.Generator().manual_seed(seed)

    def on_epoch_begin(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.epoch.fill_(int(state.epoch or 0))
        self.generator.manual_seed(self.seed + int(self.epoch))


@dataclass
class SwappingCollator:
    """Swaps the two texts of a pair at random, so that the model learns that their order means nothing."""

    collator: PairCollator
    chance: EpochSeed

    def __call__(self, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
        return self.collator([swap_sides(row) if self._heads(row) else row for row in rows])

    def _heads(self, row: Row) -> bool:
        """Each pair has a coin of its own, so that batching does not change it."""
        key = repr((self.chance.seed, int(self.chance.epoch), row.get("text_a"), row.get("text_b")))
        return hashlib.blake2b(key.encode(), digest_size=1).digest()[0] % 2 == 1
