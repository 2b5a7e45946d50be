"""The losses that DC-Match adds to the classification loss. Equation numbers are the paper's."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid


def distant_supervision_loss(token_scores: Tensor, keyword_mask: Tensor, intent_mask: Tensor) -> Tensor:
    """L_ds (Eq. 4), from each token's h·W_ds. All three arguments are (batch, length).

    W_ds is linear, so the mean of the tokens' scores is the score of their mean state.
    """
    scores = token_scores.float()
    return (_pooled_term(scores, keyword_mask) + _pooled_term(-scores, intent_mask)).mean()


def _pooled_term(scores: Tensor, mask: Tensor) -> Tensor:
    count = mask.sum(dim=1)
    pooled = scores.masked_fill(~mask, 0).sum(dim=1) / count.clamp(min=1)
    return -logsigmoid(pooled) * (count > 0)


def combined_log_probabilities(keyword_logits: Tensor, intent_logits: Tensor) -> Tensor:
    """log Q (Eq. 5, 6): the distribution of the lower of two independent classes. All are (batch, classes).

    Q(n) = P(y_k = n) P(y_i ≥ n) + P(y_k > n) P(y_i = n). Only sums appear, so sure views lose no precision.
    """
    keyword, intent = keyword_logits.float().log_softmax(dim=-1), intent_logits.float().log_softmax(dim=-1)
    keyword_is_lower = keyword + _log_at_least(intent)
    # No class lies above the last, so there the second term is absent.
    intent_is_lower = _log_at_least(keyword)[:, 1:] + intent[:, :-1]
    return torch.cat([torch.logaddexp(keyword_is_lower[:, :-1], intent_is_lower), keyword_is_lower[:, -1:]], dim=-1)


def _log_at_least(log_probabilities: Tensor) -> Tensor:
    return log_probabilities.flip(-1).logcumsumexp(dim=-1).flip(-1)


def divide_and_conquer_loss(logits: Tensor, keyword_logits: Tensor, intent_logits: Tensor) -> Tensor:
    """L_dc (Eq. 7), with gradients through both P and Q."""
    return view_divergences(logits, keyword_logits, intent_logits).mean()


def view_divergences(logits: Tensor, keyword_logits: Tensor, intent_logits: Tensor) -> Tensor:
    """For each pair, ½ (KL(P‖Q) + KL(Q‖P)), which is ½ Σ (P − Q)(log P − log Q)."""
    log_p = logits.float().log_softmax(dim=-1)
    log_q = combined_log_probabilities(keyword_logits, intent_logits)
    return 0.5 * ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(dim=-1)


def view_loss(view_logits: Sequence[Tensor], targets: Tensor) -> Tensor:
    """Not in the paper: each view's cross-entropy where it has a label. `targets` is (batch, views).

    The mean is over all the pairs, so that splitting a batch changes nothing.
    """
    return cross_entropy(torch.stack(list(view_logits), dim=-1).float(), targets, reduction="sum") / len(targets)
