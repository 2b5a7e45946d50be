"""DC-Match: "Divide and Conquer: Text Semantic Matching with Disentangled Keywords and Intents" (2022)."""

import copy
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid
from transformers import PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_dcmatch import DCMatchConfig
from .errors import MatchwiseError
from .heads import PairHead
from .modeling_base import MatchingModel
from .pretrained import load_tokenizer

# isort: split
# From a local folder, early releases of transformers 5 copy only the files that this one imports directly.
from .configuration_base import MatchingConfig  # noqa: F401
from .unpadded import encode_unpadded  # noqa: F401
from .views import Packing  # noqa: F401


@dataclass
class DCMatchOutput(ModelOutput):
    """What `DCMatchForSequenceClassification` returns.

    Args:
        loss: L_sm + ds_weight · L_ds + dc_weight · L_dc, where labels are given; `view_targets` and
            `own_embeddings` each add a term.
        logits: (batch, classes), for the whole pair.
        keyword_logits: (batch, classes), for the keywords alone, where masks are given.
        intent_logits: (batch, classes), for the intent alone, where masks are given.
        loss_terms: The unweighted, detached terms that were computed, under `sm`, `ds`, `dc`, `view` and `cosine`.
        head_logits: With `own_embeddings`, and beside the views' logits: the whole pair's, without the cosine.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    keyword_logits: Tensor | None = None
    intent_logits: Tensor | None = None
    loss_terms: dict[str, Tensor] | None = None
    head_logits: Tensor | None = None


class DCMatchForSequenceClassification(MatchingModel):
    """A cross-encoder that is trained to agree with its own answers on a pair's keywords and on its intent."""

    config: DCMatchConfig

    def __init__(self, config: DCMatchConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config, encoder)
        self.classifier = PairHead(config, config.classifier_dropout)
        self.keyword_scorer = nn.Linear(config.encoder_config.hidden_size, 1, bias=False)  # W_ds
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        keyword_mask: Tensor | None = None,
        intent_mask: Tensor | None = None,
        labels: Tensor | None = None,
        view_targets: Tensor | None = None,
        **unsupported: Any,
    ) -> DCMatchOutput:
        """Score a batch of pairs. Without the two masks this is one pass over the whole pair.

        Args:
            input_ids: (batch, length). `attention_mask` and `token_type_ids` are the tokenizer's, too.
            keyword_mask: (batch, length), 1 on keyword tokens.
            intent_mask: (batch, length), 1 on intent tokens. Special tokens are in neither mask.
            labels: (batch,), class ids that rise with the degree of match.
            view_targets: (batch, 2), class ids for the keyword view and the intent view, or -100 for none.
        """
        self._refuse(unsupported)
        whole = torch.ones_like(input_ids, dtype=torch.bool) if attention_mask is None else attention_mask.bool()
        masks = _checked_masks(whole, keyword_mask, intent_mask)

        views = [whole]
        if masks is not None and (self.config.dc_weight > 0 or not self.training):
            keywords, intent = masks
            special = whole & ~keywords & ~intent
            views += [keywords | special, intent | special]
        # Only L_ds reads more than the first states.
        all_states = masks is not None and labels is not None
        # Eq. 1
        states, first_states = self._encode(input_ids, token_type_ids, torch.stack(views), all_states=all_states)
        logits, *view_logits = self.classifier(first_states)  # Eq. 2
        joined, terms = self._with_own_embeddings(logits, input_ids, token_type_ids, whole, labels)
        names = ("logits", "keyword_logits", "intent_logits")
        outputs: dict[str, Any] = dict(zip(names, (joined, *view_logits), strict=False))
        if view_logits and self.config.own_embeddings:
            outputs["head_logits"] = logits
        if labels is None:
            return DCMatchOutput(**outputs)

        terms["sm"] = self._classification_loss(logits, labels)  # Eq. 3
        token_scores = self.keyword_scorer(states).squeeze(-1)
        if masks is not None:
            terms["ds"] = distant_supervision_loss(token_scores, *masks)  # Eq. 4
        if view_logits:
            terms["dc"] = divide_and_conquer_loss(logits, *view_logits)  # Eq. 5-7
            if view_targets is not None:
                terms["view"] = view_loss(view_logits, view_targets)
        weights = {"ds": self.config.ds_weight, "dc": self.config.dc_weight, "view": self.config.view_weight}
        loss = torch.stack([weights.get(name, 1.0) * term for name, term in terms.items()]).sum()  # Eq. 8
        if masks is None:
            # DDP and ZeRO need every parameter in every step's graph. An empty sum adds W_ds and nothing else.
            loss = loss + token_scores[:, :0].sum()
        return DCMatchOutput(loss=loss, loss_terms={name: term.detach() for name, term in terms.items()}, **outputs)

    def _adopt_pretrained(
        self, name_or_path: str | os.PathLike[str], pooler: nn.Linear | None, hub_options: dict[str, Any]
    ) -> None:
        dense = self.classifier.dense
        if pooler is not None and (pooler.in_features, pooler.out_features) == (dense.in_features, dense.out_features):
            self.classifier.dense = copy.deepcopy(pooler).requires_grad_()
        if self.config.mask_token_id is None:
            # An encoder may come without a tokenizer. Any fixed token hides a word as well as the mask token does.
            with suppress(MatchwiseError, ImportError, TypeError):
                self.config.mask_token_id = load_tokenizer(name_or_path, **hub_options).mask_token_id


def _checked_masks(
    whole: Tensor, keyword_mask: Tensor | None, intent_mask: Tensor | None
) -> tuple[Tensor, Tensor] | None:
    if keyword_mask is None and intent_mask is None:
        return None
    if keyword_mask is None or intent_mask is None:
        raise MatchwiseError("Only one of keyword_mask and intent_mask was given. Pass both, or neither.")
    if not keyword_mask.shape == intent_mask.shape == whole.shape:
        raise MatchwiseError(
            f"keyword_mask is {tuple(keyword_mask.shape)} and intent_mask is {tuple(intent_mask.shape)}, but input_ids "
            f"is {tuple(whole.shape)}. Pad the masks like input_ids, as DCMatchCollator does."
        )
    return keyword_mask.bool() & whole, intent_mask.bool() & whole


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
