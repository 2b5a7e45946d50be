"""Calling any encoder in one way, and how much it can read."""

import inspect
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

_signature = cache(inspect.signature)


def max_tokens(model: PreTrainedModel) -> int | None:
    """The longest input that an encoder, or a model around one, has positions for. `None` where there is no limit."""
    for name, module in model.named_modules():
        # RoBERTa and its kin number their positions from just after the padding id.
        if name.endswith("position_embeddings") and isinstance(module, nn.Embedding) and module.padding_idx is not None:
            return module.num_embeddings - module.padding_idx - 1
    limit = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    return limit if limit and limit > 0 else None


def token_limit(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """The longest input that both allow. A tokenizer with no limit claims 1e30, more than its backend can take."""
    return min(tokenizer.model_max_length, max_tokens(model) or 2**31 - 1)


def encode(
    encoder: PreTrainedModel,
    input_ids: Tensor,
    attention_mask: Tensor,
    token_type_ids: Tensor | None = None,
    **extra: Tensor,
) -> Tensor:
    """The last layer's states, (batch, length, width). Token types reach only the encoders that have them."""
    if token_type_ids is not None and accepts(encoder, "token_type_ids"):
        extra["token_type_ids"] = token_type_ids
    return encoder(input_ids=input_ids, attention_mask=attention_mask, **extra)[0]


def token_embeddings(encoder: Any) -> Tensor:
    """For their device and dtype. The encoder's own come from `parameters()`, which a `DataParallel` replica lacks."""
    return encoder.get_input_embeddings().weight


def first_token(states: Tensor, attention_mask: Tensor) -> Tensor:
    """Each row's first state that is not padding: (batch, length, width) to (batch, width)."""
    rows = torch.arange(states.shape[0], device=states.device)
    return states[rows, attention_mask.int().argmax(dim=1)]


def accepts(encoder: PreTrainedModel, argument: str) -> bool:
    return argument in _signature(type(encoder).forward).parameters
