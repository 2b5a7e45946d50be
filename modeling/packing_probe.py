"""Finds out by experiment whether the packed pass is exact for an encoder.

It is exact only where position enters through `position_ids` alone and a 4-D mask is obeyed. No name or config field
says so, and relative positions, pooling and sliding windows all break it without raising anything.
"""

import copy

import torch
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel

from .encoders import accepts, max_tokens
from .pretrained import keep_first_layers, whole_weights
from .views import Packing, encode_masked, encode_packed

# A sliding window shows only on inputs longer than itself, so nothing longer than the probe is ever packed.
_LONGEST_PROBE = 512
_TOLERANCE = 2e-4
_PROBE_VOCABULARY = 64


def find_packing(encoder: PreTrainedModel) -> Packing | None:
    """How to pack for this encoder, or `None` where packing would change its output."""
    config = encoder.config
    if not accepts(encoder, "position_ids") or config._attn_implementation not in ("eager", "sdpa"):
        return None
    length = min(max_tokens(encoder) or _LONGEST_PROBE, _LONGEST_PROBE)
    padding_id = getattr(config, "pad_token_id", None)

    # The caller's random stream, autocast and default device are neither used nor disturbed.
    with torch.random.fork_rng(devices=[]), torch.device("cpu"), torch.autocast("cpu", enabled=False), torch.no_grad():
        torch.default_generator.manual_seed(0)
        twin = _sensitive_twin(encoder)
        input_ids, views = _probe_batch(twin.config, length)
        expected = encode_masked(twin, input_ids, None, views, None)[1]
        for packing in dict.fromkeys([Packing(None, length), Packing(padding_id, length)]):
            try:
                found = encode_packed(twin, input_ids, None, views, packing)[1]
            except (AssertionError, IndexError, RuntimeError, TypeError, ValueError):
                # Encoders that expect a 2-D mask fail on a 4-D one in all of these ways.
                continue
            if torch.allclose(found, expected, rtol=0, atol=_TOLERANCE):
                return packing
    return None


@whole_weights()
def _sensitive_twin(encoder: PreTrainedModel) -> PreTrainedModel:
    """A shallow fp32 encoder of the same design, with large random weights.

    The real weights would not do: they may be sharded or in half precision, and in a fresh model the effect of
    relative positions is smaller than rounding error until training has grown it.
    """
    config = copy.deepcopy(encoder.config)
    kinds = getattr(config, "layer_types", None) or []
    one_of_each_kind = max((kinds.index(kind) + 1 for kind in kinds), default=0)
    keep_first_layers(config, min(max(one_of_each_kind, 2), config.num_hidden_layers))
    config.vocab_size = min(config.vocab_size, (getattr(config, "pad_token_id", None) or 0) + _PROBE_VOCABULARY)

    twin = type(encoder)(config).float().eval()
    for module in twin.modules():
        for weight in module.parameters(recurse=False):
            if weight.dim() > 1:
                weight.normal_(std=1.0 if isinstance(module, nn.Embedding) else weight.shape[-1] ** -0.5)
    return twin


def _probe_batch(config: PreTrainedConfig, length: int) -> tuple[torch.Tensor, torch.Tensor]:
    """One left-padded pair, under two views that have gaps and share a packed row."""
    padding_id = getattr(config, "pad_token_id", None) or 0
    ordinary_ids = torch.tensor([token for token in range(config.vocab_size) if token != padding_id])
    input_ids = ordinary_ids[torch.randint(len(ordinary_ids), (1, length))]
    input_ids[0, 0] = padding_id
    whole = input_ids != padding_id
    columns = torch.arange(length)
    return input_ids, torch.stack([whole, *(whole & ((columns % 3 == part) | (columns == 1)) for part in (0, 2))])
