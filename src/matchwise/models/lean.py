"""Encoders of BERT's and DeBERTa-v3's designs, in the few plain operations that a score needs.

Runtimes fuse these well. Unless `all_states` are read, the last layer computes only the first token's.
"""

import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPooling

from matchwise._modeling.pretrained import encode
from matchwise._modeling.unpadded import can_run_unpadded, is_deberta_v3
from matchwise._modeling.views import Packing

# Far enough down that nothing is left of it after a softmax, and still finite in half precision.
_HIDDEN = -1e4


def lean_encoder(encoder: Any, *, all_states: bool) -> nn.Module:
    """The encoder itself for any other design. Its weights must not change afterwards."""
    design = _Deberta if is_deberta_v3(encoder) else _Bert
    return lean if can_run_unpadded(encoder) and _is_exact(lean := design(encoder, all_states), encoder) else encoder


def with_encoder(model: Any, name: str, encoder: nn.Module) -> Any:
    """The weights are shared, and the caller's model stays as it was."""
    twin = copy.copy(model)
    twin._modules = model._modules | {name: encoder}
    return twin


class _Bert(nn.Module):
    def __init__(self, encoder: Any, all_states: bool) -> None:
        super().__init__()
        self.config, self.all_states = encoder.config, all_states
        self.embeddings, self.layers = encoder.embeddings, encoder.encoder.layer
        self.pooler = getattr(encoder, "pooler", None)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None, **unused: Any
    ) -> Any:
        positions = Packing(getattr(self.embeddings, "padding_idx", None), 0).position_ids(input_ids)
        types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
        states = self.embeddings(input_ids=input_ids, token_type_ids=types, position_ids=positions)
        mask = ((1.0 - attention_mask.float()) * _HIDDEN)[:, None, None]
        for layer, given in zip(self.layers, self.for_each_layer(input_ids), strict=True):
            queries = states[:, :1] if layer is self.layers[-1] and not self.all_states else states
            scores, value = self.attend(layer.attention.self, queries, states, *given)
            context = ((scores + mask).softmax(dim=-1) @ value).transpose(1, 2).flatten(2)
            attended = layer.attention.output(context, queries)
            states = layer.output(layer.intermediate(attended), attended)
        return BaseModelOutputWithPooling(states, None if self.pooler is None else self.pooler(states))

    def for_each_layer(self, input_ids: Tensor) -> Iterator[tuple[Tensor, ...]]:
        """What `attend` takes after the states."""
        return (() for _ in self.layers)

    def attend(self, attention: Any, queries: Tensor, states: Tensor, *given: Tensor) -> tuple[Tensor, Tensor]:
        """The scores, (batch, heads, queries, keys), and the values, (batch, heads, keys, size)."""
        query, key, value = map(self.heads, (attention.query(queries), attention.key(states), attention.value(states)))
        scores = query.transpose(1, 2) @ key.permute(0, 2, 3, 1) * attention.attention_head_size**-0.5
        return scores, value.transpose(1, 2)

    def heads(self, states: Tensor) -> Tensor:
        """(batch, tokens, width) to (batch, tokens, heads, size)."""
        attention = self.layers[0].attention.self
        return states.unflatten(-1, (attention.num_attention_heads, attention.attention_head_size))


class _Deberta(_Bert):
    """transformers projects all 512 relative positions for every batch, and compares each token with all of them.

    Here they are projected once, and a token meets only the distances that its batch has.
    """

    rows: Tensor
    position_keys: Tensor
    position_queries: Tensor

    @torch.no_grad()
    def __init__(self, encoder: Any, all_states: bool) -> None:
        super().__init__(encoder, all_states)
        attentions = [layer.attention.self for layer in self.layers]
        span, self.reach = attentions[0].pos_ebd_size, encoder.encoder.max_relative_positions
        buckets = encoder.encoder.get_rel_pos(torch.empty(self.reach + 1, 1))[0]
        # The table's row for each distance from -reach to reach. A longer one shares the last.
        self.register_buffer("rows", (torch.cat([buckets[0].flip(0), buckets[1:, 0]]) + span).clamp(0, 2 * span - 1))
        table = encoder.encoder.get_rel_embedding()[: 2 * span]
        self.register_buffer("position_keys", torch.stack([each.key_proj(table) for each in attentions], dim=1))
        self.register_buffer("position_queries", torch.stack([each.query_proj(table) for each in attentions], dim=1))

    def for_each_layer(self, input_ids: Tensor) -> Iterator[tuple[Tensor, ...]]:
        last, places = input_ids.shape[1] - 1, torch.arange(input_ids.shape[1])
        rows = self.rows.index_select(0, torch.arange(-last, last + 1).clamp(-self.reach, self.reach) + self.reach)
        keys, queries = (
            self.heads(table.index_select(0, rows)).permute(1, 2, 3, 0)
            for table in (self.position_keys, self.position_queries)
        )
        distances = places[:, None] - places + last
        return ((keys[number], queries[number], distances) for number in range(len(self.layers)))

    def attend(self, attention: Any, queries: Tensor, states: Tensor, *given: Tensor) -> tuple[Tensor, Tensor]:
        position_keys, position_queries, distances = given
        parts = attention.query_proj(queries), attention.key_proj(states), attention.value_proj(states)
        query, key, value = (self.heads(part).transpose(1, 2) for part in parts)
        distances = distances[: query.shape[2]].expand(*query.shape[:3], -1)
        content_to_position = (query @ position_keys).gather(3, distances)
        position_to_content = (key @ position_queries).gather(3, distances.transpose(2, 3)).transpose(2, 3)
        scores = query @ key.transpose(2, 3) + content_to_position + position_to_content
        return scores * (3 * attention.attention_head_size) ** -0.5, value


@torch.no_grad()
def _is_exact(lean: _Bert, encoder: Any) -> bool:
    """Shows on a short input that this version of transformers, with this config, computes the same."""
    input_ids = (torch.arange(16).view(2, 8) + 5) % encoder.config.vocab_size
    mask = (torch.arange(8) < torch.tensor([[8], [5]])).long()
    found = lean(input_ids, mask).last_hidden_state[:, 0]
    return torch.allclose(found, encode(encoder, input_ids, mask)[:, 0], rtol=1e-4, atol=1e-4)
