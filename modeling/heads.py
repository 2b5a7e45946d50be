"""The head that scores a pair from its first state, and how one is taken from a pretrained NLI model."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import ACT2FN

from .configuration_base import HEAD_ACTIVATIONS, MatchingConfig, label_names
from .pretrained import encode, entailment_label


class PairHead(nn.Module):
    """It has the shape of BERT's pooler and classifier, as most NLI models' heads do."""

    def __init__(self, config: MatchingConfig, dropout: float) -> None:
        super().__init__()
        width = config.encoder_config.hidden_size
        self.dense = nn.Linear(width, width)
        self.activation = ACT2FN[config.head_activation or "tanh"]
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(width, len(label_names(config)))

    def forward(self, first_states: Tensor) -> Tensor:
        return self.output(self.dropout(self.activation(self.dense(first_states))))


@dataclass(frozen=True)
class NLIHead:
    """A pretrained head. `entailment` is the id of that label."""

    dense: nn.Linear
    activation: str
    output: nn.Linear
    entailment: int

    @classmethod
    @torch.no_grad()
    def find(cls, classifier: Any) -> "NLIHead | None":
        """The head of an NLI model, if a short input shows that a `PairHead` can compute the same."""
        if (entailment := entailment_label(classifier.config)) is None or classifier.base_model is classifier:
            return None
        *_, dense, output = (module for module in classifier.modules() if isinstance(module, nn.Linear))
        if not dense.in_features == dense.out_features == output.in_features == classifier.config.hidden_size:
            return None
        input_ids = (torch.arange(16).view(2, 8) + 5) % classifier.config.vocab_size
        hidden = dense(encode(classifier.base_model, input_ids, torch.ones_like(input_ids))[:, 0])
        expected = classifier(input_ids=input_ids).logits
        errors = {name: float((output(ACT2FN[name](hidden)) - expected).norm()) for name in HEAD_ACTIVATIONS}
        activation = min(errors, key=errors.__getitem__)
        return cls(dense, activation, output, entailment) if errors[activation] <= 0.01 * expected.norm() else None

    @torch.no_grad()
    def copy_to(self, head: PairHead) -> None:
        """The best match starts as entailment, no match as the mean of the other labels, and any others between."""
        head.dense.load_state_dict(self.dense.state_dict())
        for name, rows in self.output.named_parameters():
            entailment = rows[self.entailment]
            others = (rows.sum(dim=0) - entailment) / (len(rows) - 1)
            shares = torch.linspace(0, 1, head.output.out_features).tolist()
            getattr(head.output, name).copy_(torch.stack([others.lerp(entailment, share) for share in shares]))
