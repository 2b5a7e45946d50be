"""What every tuning of an embedder shares: the weights that learn, their schedule, and the forward pass."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from sentence_transformers.util import batch_to_device
from torch import nn
from transformers import get_linear_schedule_with_warmup

from matchwise._modeling.unpadded import can_run_unpadded, encode_unpadded, is_exact_unpadded

_WARM_UP = 0.1
_TEXTS_A_PASS = 16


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
        encoder = getattr(model[0], "auto_model", None)
        is_unpadded = encoder is not None and can_run_unpadded(encoder) and is_exact_unpadded(encoder)
        self._unpadded_encoder = encoder if is_unpadded else None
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

    def embed(self, texts: Sequence[str]) -> torch.Tensor:
        """Vectors with gradients. Texts of like length go together, or padding would be most of the work."""
        prompt = self._model.prompts.get(self._model.default_prompt_name)
        if self._unpadded_encoder is not None:
            return self._embed_unpadded(self._model.preprocess(list(texts), prompt=prompt))
        order = np.argsort([len(text) for text in texts], kind="stable")
        parts = []
        for start in range(0, len(texts), _TEXTS_A_PASS):
            features = self._model.preprocess([texts[at] for at in order[start : start + _TEXTS_A_PASS]], prompt=prompt)
            parts.append(self._model(batch_to_device(features, self._model.device))["sentence_embedding"])
        return torch.cat(parts)[np.argsort(order)]

    def _embed_unpadded(self, features: dict[str, Any]) -> torch.Tensor:
        inputs = features["input_ids"], features.get("token_type_ids"), features["attention_mask"].bool()[None]
        features["token_embeddings"] = encode_unpadded(self._unpadded_encoder, *inputs, all_states=True)[0]
        for module in list(self._model)[1:]:
            features = module(features)
        return features["sentence_embedding"]

    def step(self, loss: torch.Tensor) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._schedule.step()
