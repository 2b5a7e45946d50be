"""Length grouping that a resumed run repeats."""

from collections.abc import Iterator, Sequence

import torch
from torch.utils.data import Sampler
from transformers.trainer_pt_utils import get_length_grouped_indices

from matchwise.training.swapping import EpochCounter


class SeededLengthGroups(Sampler[int]):
    """Trainer's own draws from the global generator. This order comes from the seed and the epoch alone."""

    def __init__(self, lengths: Sequence[int], batch_size: int, seed: int, counter: EpochCounter) -> None:
        self._lengths, self._batch_size, self._seed, self._counter = list(lengths), batch_size, seed, counter

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(self._seed + int(self._counter.epoch))
        return iter(get_length_grouped_indices(self._lengths, self._batch_size, generator=generator))
