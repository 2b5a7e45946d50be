"""DASA: text matching with a word lattice, HowNet senses and negators. Equation numbers are its paper's."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple

from .configuration_base import label_names
from .configuration_dasa import DASAConfig
from .errors import MatchwiseError
from .heads import PairHead
from .layers_dasa import Attention, FeedForward, Lattice, Pooling, SenseGraph
from .modeling_base import MatchingModel
from .pretrained import first_token

# isort: split
# From a local folder, early releases of transformers 5 copy only the files that this one imports directly.
from .lexicon import Lexicon  # noqa: F401
from .negators import NEGATORS  # noqa: F401
from .segmenters import morphemes  # noqa: F401
from .unpadded import encode_unpadded  # noqa: F401
from .views import Packing  # noqa: F401
from .words import Span  # noqa: F401

# About the spread of the published sememe vectors, so that sememes without one start at the same scale.
_SEMEME_SPREAD = 0.1
_SMALLEST_SQUARED_NORM = 1e-12


class PerspectiveCosines(nn.Module):
    """Eq. 8, 11: two readings of each token, (batch, length, width), to (batch, length, perspectives)."""

    def __init__(self, config: DASAConfig) -> None:
        super().__init__()
        self.perspectives = nn.Parameter(torch.empty(config.perspectives, config.width))
        self.negation = nn.Parameter(torch.empty(config.width)) if config.use_negators else None  # Υ

    def forward(self, same: Tensor, other: Tensor, same_is_negative: Tensor, other_is_negative: Tensor) -> Tensor:
        with torch.autocast(same.device.type, enabled=False):
            left, right = same.float(), other.float()
            if self.negation is not None:
                # Each side takes the Υ of the sentence that it was gathered from: the same on both would cancel.
                left = torch.where(same_is_negative[..., None], left * self.negation.float(), left)
                right = torch.where(other_is_negative[..., None], right * self.negation.float(), right)
            # (w ⊙ a)·(w ⊙ b) is (a ⊙ b)·w², which needs no tensor of tokens × perspectives × width.
            weights = self.perspectives.float().square().T
            squared_norms = (left.square() @ weights) * (right.square() @ weights)
            return ((left * right) @ weights * squared_norms.clamp(min=_SMALLEST_SQUARED_NORM).rsqrt()).to(same.dtype)


class SentenceMatcher(nn.Module):
    """Eq. 11, 12 and the pooling after them: tokens (batch, length, width) to z_a and z_b, (batch, 2, width)."""

    def __init__(self, config: DASAConfig) -> None:
        super().__init__()
        self.attention = Attention(config)
        self.cosines = PerspectiveCosines(config)
        self.comparison = FeedForward(config.width + config.perspectives, config.width, config.width, config.dropout)
        self.pooling = Pooling(config.width)

    def forward(self, tokens: Tensor, token_in_sentence: Tensor, negator_counts: Tensor) -> Tensor:
        in_first, in_second = token_in_sentence[:, 0, :, None], token_in_sentence[:, 1, :, None]
        first, second = token_in_sentence[:, :1], token_in_sentence[:, 1:]
        same = self.attention(tokens, tokens, in_first & first | in_second & second)  # r^p
        other = self.attention(tokens, tokens, in_first & second | in_second & first)  # r^q
        first_is_negative, second_is_negative = (negator_counts % 2 == 1).split(1, dim=1)  # Eq. 8
        # Not torch.where, which ONNX Runtime lacks for booleans.
        same_is_negative = first[:, 0] & first_is_negative | ~first[:, 0] & second_is_negative
        other_is_negative = first[:, 0] & second_is_negative | ~first[:, 0] & first_is_negative
        distances = self.cosines(same, other, same_is_negative, other_is_negative)  # Eq. 11
        compared = self.comparison(torch.cat([same, distances], dim=-1))  # Eq. 12
        return self.pooling(compared, token_in_sentence)


class DASAForSequenceMatching(MatchingModel):
    """A cross-encoder whose tokens learn the senses of the words that cover them, and are then matched one by one."""

    config: DASAConfig

    def __init__(self, config: DASAConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config, encoder)
        width, encoder_width = config.width, config.encoder_config.hidden_size
        self.dropout = nn.Dropout(config.dropout)
        self.token_projection = nn.Linear(encoder_width, width)
        self.word_pooling = Pooling(width)
        self.graph = SenseGraph(config) if config.use_senses else None
        self.token_pooling = Pooling(width)
        self.token_norm = nn.LayerNorm(width)
        self.matcher = SentenceMatcher(config)
        self.classifier = FeedForward(encoder_width + 4 * width, width, len(label_names(config)), config.dropout)
        self.nli_head = PairHead(config, config.dropout) if config.head_activation else None
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        sentence_ids: Tensor | None = None,
        word_tokens: Tensor | None = None,
        word_boundaries: Tensor | None = None,
        sense_words: Tensor | None = None,
        sense_sememes: Tensor | None = None,
        negator_counts: Tensor | None = None,
        labels: Tensor | None = None,
        **unsupported: Any,
    ) -> SequenceClassifierOutput:
        """Score a batch of pairs. `DASATokenizer` gives every argument but `labels`; the lattice's are padded with 0.

        Args:
            input_ids: (batch, length). `attention_mask` and `token_type_ids` are the encoder's, too.
            sentence_ids: (batch, length), 1 on the first text's tokens and 2 on the second's.
            word_tokens: (batch, words, 2), each word's first token and the one after its last, not counting padding.
            word_boundaries: (batch, words, 2), where each word starts and ends in the lattice.
            sense_words: (batch, senses), the word of each sense, counted from 1.
            sense_sememes: (batch, senses, sememes), the sememe ids of each sense.
            negator_counts: (batch, 2), z for each text.
            labels: (batch,), class ids that rise with the degree of match.
        """
        self._refuse(unsupported)
        lacks_senses = sense_words is None or sense_sememes is None or negator_counts is None
        if sentence_ids is None or word_tokens is None or word_boundaries is None or lacks_senses:
            raise MatchwiseError(
                "DASA got tokens but no word lattice. Tokenize with DASATokenizer, and give it both texts of each pair."
            )
        if attention_mask is None:
            attention_mask = torch.ones_like(input_ids)
        token_in_sentence = torch.stack([sentence_ids == 1, sentence_ids == 2], dim=1)
        lattice = Lattice.build(attention_mask, token_in_sentence, word_tokens, word_boundaries)

        states = self.dropout(self._encode(input_ids, token_type_ids, attention_mask.bool()[None])[0])
        tokens = self.token_projection(states)  # c
        words = self.word_pooling(tokens, lattice.token_in_word)  # Eq. 2, 3
        if self.graph is not None:
            words = self.graph(words, lattice, sense_words, sense_sememes)  # Eq. 4-10
        tokens = self.token_norm(tokens + self.token_pooling(words, lattice.token_in_word.transpose(1, 2)))  # §3.5
        a, b = self.matcher(tokens, token_in_sentence, negator_counts).unbind(dim=1)  # Eq. 11, 12
        features = [first_token(states, attention_mask), a, b, (a - b).abs(), a * b]
        logits = self.classifier(torch.cat(features, dim=-1))  # Eq. 13
        if self.nli_head is not None:
            logits = logits + self.nli_head(features[0])
        joined, terms = self._with_own_embeddings(logits, input_ids, token_type_ids, attention_mask.bool(), labels)
        loss: Any = None if labels is None else sum(terms.values(), self._classification_loss(logits, labels))
        return SequenceClassifierOutput(loss=loss, logits=joined)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            # transformers' 0.02 would shrink the signal fourfold in each of these narrow layers.
            init.xavier_uniform_(module.weight, gain=0.1 if module is self.classifier.output else 1.0)
            if module is self.classifier.output and self.nli_head is not None:
                # The model starts out with the NLI head's answers.
                init.zeros_(module.weight)
            if module.bias is not None:
                init.zeros_(module.bias)
        elif isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=_SEMEME_SPREAD)
        elif isinstance(module, nn.GRUCell):
            for parameter in module.parameters():
                init.uniform_(parameter, -(module.hidden_size**-0.5), module.hidden_size**-0.5)
        elif isinstance(module, PerspectiveCosines):
            init.normal_(module.perspectives)
            if module.negation is not None:
                init.constant_(module.negation, -1.0)
        elif isinstance(module, SentenceMatcher):
            # With equal projections, a token starts out attending to its like in the other sentence.
            init.copy_(module.attention.key.weight, module.attention.query.weight)
        else:
            super()._init_weights(module)
