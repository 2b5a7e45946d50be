"""DASA's pooling ϱ and attention χ, which weigh the members of a set feature by feature.

Sets are rows of a boolean `membership`, (..., sets, members), so one call serves every set of a batch. An empty set
gives zeros.
"""

import torch
from torch import Tensor, nn

from .configuration_dasa import DASAConfig

# Feature scores are shared by every set, so no set's maximum can be taken off them. Bounded, they need none.
_SCORE_BOUND = 15.0


class FeedForward(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int, dropout: float = 0.0, *, bias: bool = True) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, hidden)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, outputs, bias=bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.output(self.dropout(self.hidden(inputs).relu()))


class FeatureScorer(FeedForward):
    """ψ: a score for each feature of each member. It has no last bias, which the softmax would cancel."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, width, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        return _SCORE_BOUND * torch.tanh(super().forward(inputs).float() / _SCORE_BOUND)


class Pooling(nn.Module):
    """ϱ (Eq. 2, 3): members (..., members, width) to (..., sets, width)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scorer = FeatureScorer(width)

    def forward(self, members: Tensor, membership: Tensor) -> Tensor:
        return _weighted_mean(membership, self.scorer(members), members)


class Attention(nn.Module):
    """χ: queries (..., sets, width) and members (..., members, width) to (..., sets, width).

    Member j's score on feature f is a scaled dot product of the query with j, plus j's own score on f.
    """

    def __init__(self, config: DASAConfig) -> None:
        super().__init__()
        self.heads = config.attention_heads
        self.query = nn.Linear(config.width, config.width)
        self.key = nn.Linear(config.width, config.width, bias=False)
        self.value = nn.Linear(config.width, config.width)
        self.scorer = FeatureScorer(config.width)
        self.norm = nn.LayerNorm(config.width) if config.attention_residual else None

    def forward(self, queries: Tensor, members: Tensor, membership: Tensor) -> Tensor:
        affinity = self._affinity(queries, members, membership)
        values, feature_scores = self._by_head(self.value(members)), self._by_head(self.scorer(members))
        gathered = _weighted_mean(affinity, feature_scores, values).transpose(-2, -3).flatten(-2)
        return gathered if self.norm is None else self.norm(queries + gathered)

    def weights(self, queries: Tensor, members: Tensor, membership: Tensor) -> Tensor:
        """(..., sets, members): what each member weighs in each set, averaged over the features."""
        affinity, features = self._affinity(queries, members, membership), self._by_head(self.scorer(members)).exp()
        total = affinity @ features
        shares = affinity * (total.masked_fill(total == 0, 1).reciprocal() @ features.transpose(-1, -2))
        return shares.mean(dim=-3) / features.shape[-1]

    def _affinity(self, queries: Tensor, members: Tensor, membership: Tensor) -> Tensor:
        query, key = self._by_head(self.query(queries)), self._by_head(self.key(members))
        membership = membership.unsqueeze(-3)
        with torch.autocast(queries.device.type, enabled=False):
            dots = query.float() @ key.float().transpose(-1, -2) * query.shape[-1] ** -0.5
            # The maximum is each set's own, so some member weighs 1 and the denominator cannot underflow.
            dots = dots.masked_fill(~membership, torch.finfo(dots.dtype).min)
            return (dots - dots.amax(dim=-1, keepdim=True).detach()).exp() * membership

    def _by_head(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(-1, (self.heads, -1)).transpose(-2, -3)


def _weighted_mean(affinity: Tensor, feature_scores: Tensor, values: Tensor) -> Tensor:
    """A(F ⊙ V) / AF: a softmax over the members for every set and feature, with no tensor of all three."""
    with torch.autocast(values.device.type, enabled=False):
        affinity, weights = affinity.float(), feature_scores.exp()
        total = affinity @ weights
        return (affinity @ (weights * values.float()) / total.masked_fill(total == 0, 1)).to(values.dtype)
