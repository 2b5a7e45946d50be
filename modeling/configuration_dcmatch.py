"""The config of DC-Match."""

import math
from typing import ClassVar

from .configuration_base import MatchingConfig

# isort: split
# From a local folder, early releases of transformers 5 copy only the files that this one imports directly.
from .errors import MatchwiseError  # noqa: F401


class DCMatchConfig(MatchingConfig):
    """The settings of `DCMatchForSequenceClassification`, on top of those of `MatchingConfig`.

    Args:
        ds_weight: The weight of L_ds, which tells keywords from intent.
        dc_weight: The weight of L_dc, which ties the whole pair's answer to those of its two views.
        view_weight: The weight of the views' own labels, on the pairs that have them, such as near misses.
        classifier_dropout: Dropout before the head's last layer.
        mask_token_id: Stands in for hidden tokens in a masked view. With `None`, the pair's first token does.
        keyword_extractor: The name of the extractor that the model was trained with.
        keyword_data: Whether that extractor also has terms or word counts, which `keyword_extractor.json` holds.
    """

    model_type = "dcmatch"
    keys_to_ignore_at_inference: ClassVar[list[str]] = ["keyword_logits", "intent_logits", "loss_terms", "head_logits"]

    # The paper has 1 for both, which costs several points in a run of a few thousand pairs. L_ds costs the most.
    ds_weight: float = 0.01
    dc_weight: float = 0.1
    view_weight: float = 0.5
    classifier_dropout: float = 0.1
    mask_token_id: int | None = None
    keyword_extractor: str | None = None
    keyword_data: bool = False

    def _check(self) -> None:
        super()._check()
        for name in ("ds_weight", "dc_weight", "view_weight"):
            self._require(name, 0 <= getattr(self, name) < math.inf, "Give a finite weight of 0 or more.")
        self._require("classifier_dropout", 0 <= self.classifier_dropout <= 1, "Give a rate from 0 to 1.")
