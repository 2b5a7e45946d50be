"""What every tuning of an embedder shares: the weights that learn, their schedule, and the forward pass."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from transformers import get_linear_schedule_with_warmup

from matchwise.models.sentence_encoder import ForwardPass

_WARM_UP = 0.1


def tunable_weights(model: nn.Module) -> list[str]:
    """All but the embedding tables. Tuning those on a few texts would move their words away from all other words."""
    tables = [module for module in model.modules() if isinstance(module, nn.Embedding | nn.EmbeddingBag)]
    frozen = {id(table.weight) for table in tables}
    return [name for name, weight in model.named_parameters() if id(weight) not in frozen]


def has_fast_bf16() -> bool:
    """Whether the CPU has instructions for bf16, which then trains about three times as fast."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


class TrainingLoop:
    """Trains the named weights of a sentence-transformers model for `steps` steps, on the caller's loss."""

    def __init__(self, model: Any, names: Sequence[str], steps: int, rate: float) -> None:
        self._model, trained = model, set(names)
        for name, weight in model.named_parameters():
            weight.requires_grad_(name in trained)
        self.embed = ForwardPass(model)
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._optimizer = torch.optim.AdamW(self._weights, rate, fused=True)
        self._schedule = get_linear_schedule_with_warmup(self._optimizer, int(_WARM_UP * steps), steps)

    @contextmanager
    def training(self, seed: int, *, dropout: bool = True) -> Iterator[None]:
        with torch.random.fork_rng(), torch.enable_grad():
            torch.manual_seed(seed)
            self._model.train(dropout)
            yield
        self._model.eval()

    def step(self, loss: torch.Tensor) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._schedule.step()
