"""What every tuning of an embedder shares: the weights that learn, their schedule, and the forward pass."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from matchwise.modeling.unpadded import can_run_unpadded, encode_unpadded, is_exact_unpadded

_WARM_UP = 0.1
_TEXTS_A_PASS = 16


def tunable_weights(model: nn.Module) -> list[str]:
    """All but the word embeddings, which a few texts would only set apart from the words that they lack."""
    tables = [module for module in model.modules() if isinstance(module, nn.Embedding | nn.EmbeddingBag)]
    frozen = {id(table.weight) for table in tables}
    return [name for name, weight in model.named_parameters() if id(weight) not in frozen]


class Descent:
    """One schedule of `steps` on a sentence-transformers model's weights of those `names`."""

    def __init__(self, model: Any, names: Sequence[str], steps: int, rate: float) -> None:
        self._model, own = model, set(names)
        for name, weight in model.named_parameters():
            weight.requires_grad_(name in own)
        encoder = getattr(model[0], "auto_model", None)
        is_unpadded = encoder is not None and can_run_unpadded(encoder) and is_exact_unpadded(encoder)
        self._unpadded_encoder = encoder if is_unpadded else None
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._optimizer = torch.optim.AdamW(self._weights, rate, fused=True)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min((step + 1) / (_WARM_UP * steps + 1), (1 - step / steps) / (1 - _WARM_UP))
        )

    @contextmanager
    def training(self, seed: int, *, dropout: bool = True) -> Iterator[None]:
        with torch.random.fork_rng(), torch.enable_grad():
            torch.manual_seed(seed)
            self._model.train(dropout)
            yield
        self._model.eval()

    def embed(self, texts: Sequence[str]) -> torch.Tensor:
        """Texts of like length go together, since padding would be most of the work."""
        prompt = self._model.prompts.get(self._model.default_prompt_name)
        if self._unpadded_encoder is not None:
            return self._embed_unpadded(self._model.preprocess(list(texts), prompt=prompt))
        order = np.argsort([len(text) for text in texts], kind="stable")
        parts = []
        for start in range(0, len(texts), _TEXTS_A_PASS):
            features = self._model.preprocess([texts[at] for at in order[start : start + _TEXTS_A_PASS]], prompt=prompt)
            moved = {
                name: value.to(self._model.device) if torch.is_tensor(value) else value
                for name, value in features.items()
            }
            parts.append(self._model(moved)["sentence_embedding"])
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
