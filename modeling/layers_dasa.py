"""DASA's pooling ϱ and attention χ, and the sense and graph layers built from them (§3.3.2 and §3.4 of its paper).

ϱ and χ weigh the members of a set feature by feature. Sets are rows of a boolean `membership`, (..., sets, members), so
one call serves every set of a batch. An empty set gives zeros.
"""

from dataclasses import dataclass
from typing import Self, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .configuration_dasa import DASAConfig
from .errors import MatchwiseError
from .lexicon import NEGATOR_SEMEME

# An exported graph has no loop, and no shape that depends on values. This covers a path of 4,096 words.
_SQUARINGS_IN_AN_EXPORT = 12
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


@dataclass(frozen=True)
class Lattice:
    """Both sentences' lattices, as boolean relations that are false on padding."""

    word_in_sentence: Tensor  # (batch, 2, words)
    token_in_word: Tensor  # (batch, words, length)
    boundaries: Tensor  # (batch, words, 2), integers: an edge joins a word to each that starts where it ends

    @classmethod
    def build(cls, attention_mask: Tensor, token_in_sentence: Tensor, word_tokens: Tensor, boundaries: Tensor) -> Self:
        token_number = (attention_mask.cumsum(dim=1) - 1)[:, None]
        token_in_word = (word_tokens[..., :1] <= token_number) & (token_number < word_tokens[..., 1:])
        token_in_word &= token_in_sentence.any(dim=1, keepdim=True)
        word_in_sentence = (token_in_sentence[:, :, None] & token_in_word[:, None]).any(dim=-1)
        return cls(word_in_sentence, token_in_word, boundaries)

    @property
    def is_word(self) -> Tensor:
        return self.word_in_sentence.any(dim=1)

    def reachable(self) -> Tensor:
        """(batch, words, words): row i is Q_fw, word i and all that it reaches. The transpose is Q_bw."""
        words = self.boundaries.shape[1]
        edges = self.boundaries[:, :, None, 1] == self.boundaries[:, None, :, 0]
        edges |= torch.eye(words, dtype=torch.bool, device=edges.device)
        reach = (edges & self.is_word[:, :, None] & self.is_word[:, None, :]).float()
        # Each squaring doubles the length of the paths that are covered.
        for _ in range(_SQUARINGS_IN_AN_EXPORT if torch.compiler.is_exporting() else (words - 1).bit_length()):
            reach = (reach @ reach).clamp(max=1)
        return reach > 0


class SenseEncoder(nn.Module):
    """Eq. 4, 5: sememe ids (batch, senses, sememes) to (batch, senses, width)."""

    def __init__(self, config: DASAConfig) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(config.num_sememes, config.sememe_width, padding_idx=0)
        self.dropout = nn.Dropout(config.embedding_dropout)
        self.projection = nn.Linear(config.sememe_width, config.width)
        self.attention = Attention(config)
        self.pooling = Pooling(config.width)

    def forward(self, sense_sememes: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            return self._encode(sense_sememes.flatten(0, 1)).unflatten(0, sense_sememes.shape[:2])
        if (highest := int(sense_sememes.max())) >= self.embeddings.num_embeddings:
            raise MatchwiseError(
                f"The tokenizer gave sememe id {highest}, but the model has room for {self.embeddings.num_embeddings}. "
                "Build the model with num_sememes=tokenizer.num_sememes."
            )
        # Each distinct sense once, without the columns that are padding in all of them.
        is_used = sense_sememes.flatten(0, 1).any(dim=0)
        is_used[0] = True
        distinct, which = sense_sememes[..., is_used].flatten(0, 1).unique(dim=0, return_inverse=True)
        return self._encode(distinct).index_select(0, which).unflatten(0, sense_sememes.shape[:2])

    def _encode(self, senses: Tensor) -> Tensor:
        membership = (senses > 0)[:, None]
        sememes = self.projection(self.dropout(self.embeddings(senses)))
        sememes = self.attention(sememes, sememes, membership)  # Eq. 4
        return self.pooling(sememes, membership)[:, 0]  # Eq. 5


class LatticeContext(nn.Module):
    """Eq. 6: each sense attends over the words that its own word reaches, forward and backward."""

    def __init__(self, config: DASAConfig) -> None:
        super().__init__()
        self.ahead = Attention(config)
        self.behind = Attention(config)

    def forward(self, senses: Tensor, words: Tensor, ahead: Tensor, behind: Tensor) -> Tensor:
        return torch.cat([self.ahead(senses, words, ahead), self.behind(senses, words, behind)], dim=-1)


class RecurrentContext(nn.Module):
    """The LSTM variant of Eq. 6: each sense takes its word's state from a BiLSTM over that sentence's words."""

    def __init__(self, config: DASAConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTM(config.width, config.width, batch_first=True, bidirectional=True)

    def forward(self, senses: Tensor, words: Tensor, word_in_sentence: Tensor, word_of_sense: Tensor) -> Tensor:
        count = words.shape[1]
        rank = word_in_sentence.cumsum(dim=-1) - 1
        places = torch.arange(count, device=rank.device)[:, None]
        # placement[b, side, i, j]: word j is the i-th of that sentence. It moves each sentence to a row of its own.
        placement = (rank[:, :, None] == places) & word_in_sentence[:, :, None]
        rows = (placement.to(words.dtype) @ words[:, None]).flatten(0, 1)
        lengths = word_in_sentence.sum(dim=-1).flatten().clamp(min=1).cpu()
        # Not every device has a half-precision LSTM for autocast to choose.
        with torch.autocast(words.device.type, enabled=False):
            rows = rows.to(cast(Tensor, self.lstm.weight_ih_l0).dtype)
            packed, _ = self.lstm(pack_padded_sequence(rows, lengths, batch_first=True, enforce_sorted=False))
        states = pad_packed_sequence(packed, batch_first=True, total_length=count)[0].unflatten(0, (-1, 2))
        states = (placement.transpose(-1, -2).to(states.dtype) @ states).sum(dim=1)
        return word_of_sense.to(states.dtype) @ states


class SenseGraph(nn.Module):
    """Senses and words update each other, layer by layer. Words (batch, words, width) keep their shape."""

    def __init__(self, config: DASAConfig) -> None:
        super().__init__()
        self.use_negators = config.use_negators
        self.is_recurrent = config.graph == "lstm"
        context_class = RecurrentContext if self.is_recurrent else LatticeContext
        self.sense_encoder = SenseEncoder(config)
        self.contexts = nn.ModuleList(context_class(config) for _ in range(config.graph_layers))
        self.selectors = nn.ModuleList(Attention(config) for _ in range(config.graph_layers))
        self.sense_gate = nn.GRUCell(2 * config.width, config.width)
        self.word_gate = nn.GRUCell(config.width, config.width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, words: Tensor, lattice: Lattice, sense_words: Tensor, sense_sememes: Tensor) -> Tensor:
        if not self.use_negators:
            sense_sememes = sense_sememes.masked_fill(sense_sememes == NEGATOR_SEMEME, 0)
        word_number = lattice.is_word.cumsum(dim=1) * lattice.is_word
        word_of_sense = (sense_words[:, :, None] == word_number[:, None]) & sense_sememes.any(dim=-1, keepdim=True)
        sense_of_word = word_of_sense.transpose(1, 2)
        if self.is_recurrent:
            relations = (lattice.word_in_sentence, word_of_sense)
        else:
            reach = lattice.reachable().float()
            relations = (word_of_sense.float() @ reach > 0, word_of_sense.float() @ reach.transpose(1, 2) > 0)

        senses = self.sense_encoder(sense_sememes)
        for context, selector in zip(self.contexts, self.selectors, strict=True):
            seen = context(senses, words, *relations)  # Eq. 6
            senses = self._update(self.sense_gate, senses, seen, word_of_sense.any(dim=-1))  # Eq. 7
            meaning = selector(words, senses, sense_of_word)  # Eq. 9
            words = self._update(self.word_gate, words, meaning, sense_of_word.any(dim=-1))  # Eq. 10
        return words

    def _update(self, gate: nn.Module, states: Tensor, inputs: Tensor, where: Tensor) -> Tensor:
        """Γ. The other states are kept: padding, and words with no sense."""
        if torch.compiler.is_exporting():
            updated = gate(inputs.flatten(0, 1), states.flatten(0, 1)).view_as(states)
            return torch.where(where[..., None], updated, states)
        updated = gate(self.dropout(inputs[where]), states[where])
        return states.index_put((where,), updated.to(states.dtype))
