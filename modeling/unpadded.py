"""The fastest pass on a CPU: an encoder of BERT's or DeBERTa-v3's design, run on one flat list of real tokens.

Only attention sees padding, among sequences of like length. The last layer computes only the states that are read. The
encoder's own linear layers and norms are called, so adapters such as LoRA's take part.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from .pretrained import encode, token_embeddings
from .views import Packing

_DESIGNS = ("bert", "camembert", "roberta", "xlm-roberta")
# Sequences attend in one call while they fill this share of the longest one's width.
_LEAST_FILL = 0.8
_NOISE_LEVELS = 2**16
# A CPU compiles its bf16 kernels anew for each number of tokens, so a spare sequence rounds that number up.
_TOKENS_A_SIZE = 32


def is_deberta_v3(encoder: Any) -> bool:
    """Whether position enters through attention between tokens and distances, which share their projections."""
    if encoder.config.model_type != "deberta-v2":
        return False
    attention = encoder.encoder.layer[0].attention.self
    is_v3 = attention.relative_attention and attention.share_att_key and encoder.encoder.conv is None
    return is_v3 and set(attention.pos_att_type) == {"c2p", "p2c"}


def can_run_unpadded(encoder: Any) -> bool:
    """Whether nothing, as things stand, depends on the `forward` of the encoder or of its layers being called."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return False
    if encoder.config.model_type not in _DESIGNS and not is_deberta_v3(encoder):
        return False
    # A GPU has fused kernels for dropout and attention, and is better served by fewer, larger calls.
    weight = token_embeddings(encoder)
    if (weight.device.type, weight.dtype) != ("cpu", torch.float32):
        return False
    # The encoder's own property for this was renamed within transformers 5.
    if any(getattr(module, "gradient_checkpointing", False) for module in encoder.modules()):
        return False
    # Sharding (ZeRO-3, FSDP) and offloading fetch a layer's weights in hooks, or by replacing `forward`.
    bypassed = [encoder, encoder.encoder]
    for layer in encoder.encoder.layer:
        bypassed += [layer, *layer.children(), *layer.attention.children()]
    return not any(part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part) for part in bypassed)


def is_exact_unpadded(encoder: Any) -> bool:
    """Shows on a short input that this version of transformers, with this config, computes what this file does."""
    input_ids = (torch.arange(16).view(2, 8) + 5) % encoder.config.vocab_size
    whole = torch.arange(8) < torch.tensor([[8], [5]])
    training = [module for module in encoder.modules() if module.training]
    try:
        for module in training:
            module.training = False
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            expected = encode(encoder, input_ids, whole.long())
            found = encode_unpadded(encoder, input_ids, None, whole[None], all_states=True)[0]
    finally:
        for module in training:
            module.training = True
    return torch.allclose(found[whole], expected[whole], rtol=1e-4, atol=1e-4)


def encode_unpadded(
    encoder: Any, input_ids: Tensor, token_type_ids: Tensor | None, views: Tensor, *, all_states: bool
) -> tuple[Tensor, Tensor]:
    """Like `encode_packed`. Without `all_states`, the whole view's states are only its first: (batch, 1, width)."""
    view_count, batch_size, length = views.shape
    sequences = views.flatten(0, 1)
    sequence, column = sequences.nonzero(as_tuple=True)
    source = sequence % batch_size * length + column
    lengths = sequences.sum(dim=1)
    if torch.is_autocast_enabled("cpu") and (spare := -len(source) % _TOKENS_A_SIZE):
        source, lengths = pad(source, (0, spare)), pad(lengths, (0, 1), value=spare)
        sequence = pad(sequence, (0, spare), value=len(sequences))

    embeddings = encoder.embeddings
    positions = Packing(getattr(embeddings, "padding_idx", None), length).position_ids(input_ids)
    types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
    inputs = {"input_ids": input_ids, "token_type_ids": types, "position_ids": positions}
    states = embeddings(**{name: values.flatten()[source, None] for name, values in inputs.items()})[:, 0]

    *layers, last = encoder.encoder.layer
    columns = source % length
    distances = _Distances.build(encoder, length) if is_deberta_v3(encoder) else None
    everywhere = _Layout.build(lengths, lengths, columns, columns, distances)
    for layer in layers:
        states = _run_layer(layer, states, states, everywhere)

    is_read = torch.zeros_like(source, dtype=torch.bool).index_fill_(0, lengths.cumsum(0) - lengths, True)
    read_lengths = torch.ones_like(lengths)
    if all_states:
        # With one view, the spare sequence keeps the last layer's size round too.
        read = len(lengths) if view_count == 1 else batch_size
        is_read |= sequence < read
        read_lengths[:read] = lengths[:read]
    queries = states.index_select(0, is_read.nonzero()[:, 0])
    states = _run_layer(
        last, queries, states, _Layout.build(read_lengths, lengths, columns[is_read], columns, distances)
    )

    starts = read_lengths.cumsum(0) - read_lengths
    first_states = states.index_select(0, starts[: len(sequences)]).view(view_count, batch_size, -1)
    if not all_states:
        return first_states[0, :, None], first_states
    slots = starts[:batch_size, None] + (views[0].cumsum(dim=1) - 1).clamp(min=0)
    return states.index_select(0, slots.flatten()).view(batch_size, length, -1), first_states


@dataclass(frozen=True)
class _Distances:
    """DeBERTa's embeddings of the distances that a batch has. transformers compares each token with all 512."""

    embeddings: Tensor
    rows: Tensor  # The row of `embeddings` for a query's column and a key's: (length, length)

    @classmethod
    def build(cls, encoder: Any, length: int) -> "_Distances":
        span = encoder.encoder.layer[0].attention.self.pos_ebd_size
        rows = (encoder.encoder.get_rel_pos(torch.empty(length, 1))[0] + span).clamp(0, 2 * span - 1)
        first, last = int(rows.min()), int(rows.max())
        return cls(encoder.encoder.get_rel_embedding()[first : last + 1], rows - first)


@dataclass(frozen=True)
class _Layout:
    """Moves flat tokens into padded groups of sequences for attention, and back. `None` is a move of nothing."""

    query_slots: Tensor | None
    key_slots: Tensor | None
    way_back: Tensor | None
    query_counts: list[int]
    masks: list[Tensor]  # One a group, additive: (sequences, 1, 1, keys)
    distance_embeddings: Tensor | None
    distance_rows: list[Tensor]  # One a group, if there are such embeddings: (sequences, 1, queries, keys)

    @classmethod
    def build(
        cls,
        query_lengths: Tensor,
        key_lengths: Tensor,
        query_columns: Tensor,
        key_columns: Tensor,
        distances: _Distances | None,
    ) -> "_Layout":
        groups = _group(query_lengths.tolist(), key_lengths.tolist())
        queries, keys = ([_slots(lengths, group) for group in groups] for lengths in (query_lengths, key_lengths))
        query_slots, is_real = (torch.cat([part.flatten() for part in parts]) for parts in zip(*queries, strict=True))
        way_back = is_real.nonzero()[:, 0][query_slots[is_real].argsort()]
        moves = (query_slots, torch.cat([slots.flatten() for slots, _ in keys]), way_back)
        in_place = [torch.equal(move, torch.arange(len(move))) for move in moves]
        return cls(
            None if in_place[0] else moves[0],
            None if in_place[1] else moves[1],
            None if in_place[0] else moves[2],
            [slots.numel() for slots, _ in queries],
            [torch.where(real, 0.0, -torch.inf)[:, None, None] for _, real in keys],
            distances.embeddings if distances else None,
            [
                distances.rows[query_columns[query][:, None, :, None], key_columns[key][:, None, None]]
                for (query, _), (key, _) in zip(queries, keys, strict=True)
                if distances
            ],
        )


def _group(query_lengths: list[int], key_lengths: list[int]) -> list[list[int]]:
    groups: list[list[int]] = []
    sizes = list(zip(query_lengths, key_lengths, strict=True))
    for index in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        if groups and all(a >= _LEAST_FILL * b for a, b in zip(sizes[index], sizes[groups[-1][0]], strict=True)):
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def _slots(lengths: Tensor, group: list[int]) -> tuple[Tensor, Tensor]:
    """The flat position of each token of a group's sequences, (sequences, longest), and whether it is real."""
    starts, sizes = (lengths.cumsum(0) - lengths)[group, None], lengths[group, None]
    columns = torch.arange(int(sizes.max()))
    return starts + torch.minimum(columns, sizes - 1), columns < sizes


def _moved(states: Tensor, slots: Tensor | None) -> Tensor:
    return states if slots is None else states.index_select(0, slots)


def _project(linear: nn.Module, states: Tensor) -> Tensor:
    """torch multiplies fp32 with MKL, which leaves AMD's AVX-512 unused. oneDNN is twice as fast there."""
    is_scoring = not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
    if is_scoring and type(linear) is nn.Linear and _is_amd_with_avx512():
        return linear(states.to_mkldnn()).to_dense()
    return linear(states)


@cache
def _is_amd_with_avx512() -> bool:
    found = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return torch.backends.mkldnn.is_available() and "AMD" in found.get("cpu_name", "") and found.get("avx512_f", False)


def _run_layer(layer: Any, queries: Tensor, states: Tensor, layout: _Layout) -> Tensor:
    attended = _add_and_norm(layer.attention.output, _attend(layer.attention.self, queries, states, layout), queries)
    hidden = layer.intermediate.intermediate_act_fn(_project(layer.intermediate.dense, attended))
    return _add_and_norm(layer.output, hidden, attended)


def _attend(attention: Any, queries: Tensor, states: Tensor, layout: _Layout) -> Tensor:
    heads, size = attention.num_attention_heads, attention.attention_head_size
    if layout.distance_embeddings is None:
        linears, scale = (attention.query, attention.key, attention.value), size**-0.5
    else:
        linears, scale = (attention.query_proj, attention.key_proj, attention.value_proj), (3 * size) ** -0.5
        embeddings = attention.pos_dropout(layout.distance_embeddings)
        distance_queries, distance_keys = (_project(to, embeddings).float().view(-1, heads, size) for to in linears[:2])
    all_queries, all_keys, values = map(_project, linears, (queries, states, states))

    key_counts, contexts = [mask.numel() for mask in layout.masks], []
    parts = (
        _moved(all_queries, layout.query_slots).split(layout.query_counts),
        _moved(all_keys, layout.key_slots).split(key_counts),
        _moved(values, layout.key_slots).split(key_counts),
    )
    # Products this small are slower in bf16.
    with torch.autocast("cpu", enabled=False):
        for group, (bias, *flat) in enumerate(zip(layout.masks, *parts, strict=True)):
            query, key, value = (part.float().view(len(bias), -1, heads, size).transpose(1, 2) for part in flat)
            if layout.distance_rows:
                rows = layout.distance_rows[group]
                by_key = _distance_scores(key, distance_queries, rows.transpose(2, 3)).transpose(2, 3)
                bias = bias + scale * (_distance_scores(query, distance_keys, rows) + by_key)
            context = _context(query * scale, key, value, bias, attention.dropout)
            contexts.append(context.transpose(1, 2).reshape(-1, heads * size))
    return _moved(contexts[0] if len(contexts) == 1 else torch.cat(contexts), layout.way_back)


def _distance_scores(tokens: Tensor, distances: Tensor, rows: Tensor) -> Tensor:
    """Each token's product with its distance to each other token: (sequences, heads, tokens, others)."""
    return torch.einsum("nhts,dhs->nhtd", tokens, distances).gather(3, rows.expand(-1, tokens.shape[1], -1, -1))


def _context(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, dropout: nn.Dropout) -> Tensor:
    # The fused kernel is slower where it has to go backward.
    if not _drops(dropout) and not query.requires_grad:
        return scaled_dot_product_attention(query, key, value, bias, scale=1)
    weights = (query @ key.transpose(-1, -2) + bias).softmax(dim=-1)
    return (weights * _dropout_factors(weights, dropout.p) if _drops(dropout) else weights) @ value


def _add_and_norm(block: Any, hidden: Tensor, residual: Tensor) -> Tensor:
    update = _project(block.dense, hidden)
    if _drops(block.dropout):
        return block.LayerNorm(torch.addcmul(residual, update, _dropout_factors(update, block.dropout.p)))
    return block.LayerNorm(residual + update)


def _drops(dropout: nn.Dropout) -> bool:
    return dropout.training and dropout.p > 0


def _dropout_factors(like: Tensor, rate: float) -> Tensor:
    """0 or 1 / (1 - rate) for each value, from 16 random bits. torch's own generator would take a tenth of a step."""
    # Seeded from torch, whose state is what set_seed and a resumed run restore.
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(like.numel() // 4 + 1)
    noise = torch.from_numpy(bits.view(np.int16))[: like.numel()].view(like.shape)
    dropped = round(rate * _NOISE_LEVELS)
    scale = _NOISE_LEVELS / max(1, _NOISE_LEVELS - dropped)
    return noise.float().ge_(dropped - _NOISE_LEVELS // 2).mul_(scale)
