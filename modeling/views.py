"""Two ways to encode several views of a batch, each of which sees only some of the tokens.

A view is a boolean mask, and `views` stacks them: (views, batch, length). The first view is the whole pair.
Both ways return the whole view's states, (batch, length, width), and every view's first state, (views, batch, width).
"""

from bisect import bisect_left, insort
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import PreTrainedModel

from .encoders import encode, first_token, token_embeddings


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
