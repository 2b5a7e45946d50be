"""Two ways to encode several views of a batch, each of which sees only some of the tokens.

A view is a boolean mask, and `views` stacks them: (views, batch, length). The first view is the whole pair.
Both ways return the whole view's states, (batch, length, width), and every view's first state, (views, batch, width).
"""

import copy
from bisect import bisect_left, insort
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel

from .pretrained import accepts, encode, first_token, keep_first_layers, max_tokens, token_embeddings, whole_weights

# A sliding window shows only on inputs longer than itself, so nothing longer than the probe is ever packed.
_LONGEST_PROBE = 512
_TOLERANCE = 2e-4
_PROBE_VOCABULARY = 64


def encode_masked(
    encoder: PreTrainedModel, input_ids: Tensor, token_type_ids: Tensor | None, views: Tensor, mask_token_id: int | None
) -> tuple[Tensor, Tensor]:
    """One padded pass a view. It works on every encoder, and is the reference for `encode_packed`."""
    whole = views[0]
    # Masking attention is not enough where an encoder pools or convolves its neighbours, as Funnel does.
    stand_in = first_token(input_ids, whole)[:, None] if mask_token_id is None else mask_token_id
    states = [encode(encoder, input_ids, whole.long(), token_type_ids)]
    for view in views[1:]:
        states.append(encode(encoder, torch.where(whole & ~view, stand_in, input_ids), view.long(), token_type_ids))
    return states[0], torch.stack([first_token(view_states, whole) for view_states in states])


@dataclass(frozen=True)
class Packing:
    """How an encoder numbers its positions, and the length up to which packing has been shown to be exact for it.

    With no `padding_id` a token's position is its column, as in BERT. With one, positions count the tokens that are
    not padding, from just after that id, as in RoBERTa.
    """

    padding_id: int | None
    max_length: int

    def position_ids(self, input_ids: Tensor) -> Tensor:
        if self.padding_id is None:
            return torch.arange(input_ids.shape[1], device=input_ids.device).expand_as(input_ids)
        real = input_ids != self.padding_id
        return real.cumsum(dim=1) * real + self.padding_id


def encode_packed(
    encoder: PreTrainedModel, input_ids: Tensor, token_type_ids: Tensor | None, views: Tensor, packing: Packing
) -> tuple[Tensor, Tensor]:
    """One pass in all: the visible tokens of every view, packed into a few rows under a block-diagonal mask.

    The states of padding tokens are arbitrary.
    """
    view_count, batch_size, length = views.shape
    sequences = views.flatten(0, 1)
    starts, rows, width = _arrange(sequences.sum(dim=1).tolist(), packing.max_length)

    # slots[s, t] is where token t of sequence s lies in the flattened rows.
    first_slots = torch.tensor(starts, device=views.device)
    slots = first_slots[:, None] + (sequences.cumsum(dim=1) - 1).clamp(min=0)
    sequence, column = sequences.nonzero(as_tuple=True)
    filled = slots[sequence, column]

    # Spare slots repeat the batch's first token, and form a block of their own so that no softmax is empty.
    source = filled.new_zeros(rows * width).index_put((filled,), sequence % batch_size * length + column)
    block = filled.new_full((rows * width,), -1).index_put((filled,), sequence).view(rows, width)
    # Additive, since eager attention adds a boolean mask to its scores without complaint.
    apart = block[:, None, :, None] != block[:, None, None, :]
    dtype = token_embeddings(encoder).dtype
    mask = torch.zeros_like(apart, dtype=dtype).masked_fill_(apart, torch.finfo(dtype).min)

    def pack(values: Tensor) -> Tensor:
        return values.flatten()[source].view(rows, width)

    states = encode(
        encoder,
        pack(input_ids),
        mask,
        None if token_type_ids is None else pack(token_type_ids),
        position_ids=pack(packing.position_ids(input_ids)),
    ).flatten(0, 1)
    whole = states.index_select(0, slots[:batch_size].flatten()).view(batch_size, length, -1)
    return whole, states.index_select(0, first_slots).view(view_count, batch_size, -1)


def _arrange(lengths: list[int], max_width: int) -> tuple[list[int], int, int]:
    """Lay sequences out in rows of one width. Returns each one's first slot, the number of rows and their width."""
    longest = max(lengths)
    # Wider rows fill better, but attention grows with the square of the width, so only a few widths are tried.
    widths = range(longest, min(longest * 5 // 4, max_width) + 1, max(1, longest // 32))
    return min((_best_fit(lengths, width) for width in widths), key=lambda layout: layout[1] * layout[2])


def _best_fit(lengths: list[int], width: int) -> tuple[list[int], int, int]:
    """Longest first, each sequence goes into the fullest row that has room for it."""
    starts = [0] * len(lengths)
    rows: list[tuple[int, int]] = []  # (room left, row number), sorted
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        fit = bisect_left(rows, (lengths[index], 0))
        room, row = rows.pop(fit) if fit < len(rows) else (width, len(rows))
        starts[index] = (row + 1) * width - room
        insort(rows, (room - lengths[index], row))
    return starts, len(rows), width


def find_packing(encoder: PreTrainedModel) -> Packing | None:
    """How to pack for this encoder, or `None` where packing would change its output.

    Packing is exact only where position enters through `position_ids` alone and a 4-D mask is obeyed. No name or config
    field says so, and relative positions, pooling and sliding windows break it silently, so this tries it out.
    """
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


def _probe_batch(config: PreTrainedConfig, length: int) -> tuple[Tensor, Tensor]:
    """One left-padded pair, under two views that have gaps and share a packed row."""
    padding_id = getattr(config, "pad_token_id", None) or 0
    ordinary_ids = torch.tensor([token for token in range(config.vocab_size) if token != padding_id])
    input_ids = ordinary_ids[torch.randint(len(ordinary_ids), (1, length))]
    input_ids[0, 0] = padding_id
    whole = input_ids != padding_id
    columns = torch.arange(length)
    return input_ids, torch.stack([whole, *(whole & ((columns % 3 == part) | (columns == 1)) for part in (0, 2))])
