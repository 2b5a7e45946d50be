"""Lets a cross-encoder also embed each text of a pair alone, as a sentence embedder does."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, pad

# Log-odds for each unit of cosine, and the cosine that has even odds. Training moves the embeddings to suit them.
_SCALE, _EVEN_COSINE = 15.0, 0.8


def texts_alone(
    input_ids: Tensor, token_type_ids: Tensor | None, is_real: Tensor, separator_id: int, padding_id: int
) -> tuple[Tensor, Tensor]:
    """From pairs, (batch, length), to the ids and the mask of all first and then all second texts, (2 batch, length).

    A pair is an opening token, a text, one or two separators, a text and a separator. Its padding is on either side.
    """
    columns = torch.arange(input_ids.shape[1], device=input_ids.device)
    opening = is_real.int().argmax(dim=1, keepdim=True)
    closing = opening + is_real.sum(dim=1, keepdim=True) - 1
    is_between = (input_ids == separator_id) & is_real & (columns < closing)
    # A text may spell out a separator. The pair's own is where the token type changes, or else the doubled one.
    types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
    is_doubled = is_between & _next(is_between.long()).bool()
    evidence = is_between.long() * (1 + is_doubled.long() + 2 * (_next(types) > types).long())
    middle, is_pair = evidence.argmax(dim=1, keepdim=True), evidence.amax(dim=1, keepdim=True) > 0
    first_end = torch.where(is_pair, middle, closing)
    second_opening = torch.where(is_pair, middle + is_doubled.long().gather(1, middle), opening)

    places = torch.cat([opening, second_opening]) + columns
    is_own = places <= torch.cat([first_end, closing])
    sources = torch.where(is_own & (columns > 0), places, opening.repeat(2, 1))
    return torch.where(is_own, input_ids.repeat(2, 1).gather(1, sources), padding_id), is_own


def _next(values: Tensor) -> Tensor:
    return pad(values, (0, 1))[:, 1:]


def cosine_logits(states: Tensor, is_own: Tensor) -> Tensor:
    """From the states of `texts_alone` to logits for no match and match, (batch, 2), by their means' cosine."""
    sums = states.float().masked_fill(~is_own[..., None], 0).sum(dim=1)
    first, second = sums.unflatten(0, (2, -1)).unbind()
    log_odds = _SCALE * (cosine_similarity(first, second) - _EVEN_COSINE)
    return torch.stack([-log_odds, log_odds], dim=-1) / 2
