"""DC-Match's evidence: the keywords, and what its keyword and intent views make of a pair."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from matchwise.data_collators.dcmatch import DCMatchCollator
from matchwise.lexicons.keywords import stored_extractor
from matchwise.matcher.explain.evidence import Evidence, Extractor, in_users_text
from matchwise.matcher.explain.explanation import Explanation, Reason
from matchwise.matcher.preparing import Preparation
from matchwise.modeling.losses_dcmatch import view_divergences
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.results import Pair

_PAIRS_A_BATCH = 32
_UNTRAINED = "This model was trained without its keyword and intent views (dc_weight 0), so it gives no reason."
_UNRECORDED = "This model records no keywords that it was trained on. If there were some, pass explain() an extractor."
_OWN_KEYWORDS = "This model was trained on keywords of your own. Pass explain() an extractor."


class Views(Evidence):
    def __init__(self, model: CrossEncoder, hub_options: dict[str, Any]) -> None:
        config = model.config
        super().__init__(
            _UNTRAINED if config.dc_weight == 0 else _UNRECORDED if config.keyword_extractor is None else _OWN_KEYWORDS
        )
        self._model, self._hub_options = model, hub_options

    @cached_property
    def _own_extractor(self) -> Extractor | None:
        """Loaded only now, since no score needs it."""
        return stored_extractor(self._model.config, **self._hub_options) if self.note == _OWN_KEYWORDS else None

    def add_to(self, plain: Explanation, preparation: Preparation, extractor: Extractor | None) -> Explanation:
        pair = plain.text_a, plain.text_b
        extractor = _on_texts_as_read(preparation, extractor, pair) if extractor else self._own_extractor
        if extractor is None or self.note == _UNTRAINED:
            return replace(plain, note=self.note)
        _, *views = self._logits(extractor, [preparation.pair(pair)])
        keywords, intent = (float(logits.softmax(dim=-1)[0, -1]) for logits in views)
        spans_a, spans_b = (in_users_text(preparation, text, extractor(preparation.text(text))) for text in pair)
        is_match = plain.prediction == self._model.num_outputs - 1
        return replace(
            plain,
            keywords_a=spans_a,
            keywords_b=spans_b,
            keyword_probability=keywords,
            intent_probability=intent,
            reason=None if is_match else reason_for(keywords, intent),
        )

    def divergences(self, pairs: Sequence[Pair]) -> NDArray[np.float32] | None:
        """§5.4: for each pair, how far the whole pair's answer P is from Q, that of its two views together."""
        if self._own_extractor is None:
            return None
        by_length = sorted(pairs, key=lambda pair: len(pair[0] + pair[1]))
        return view_divergences(*self._logits(self._own_extractor, by_length)).numpy()

    @torch.inference_mode()
    def _logits(self, extractor: Extractor, pairs: Sequence[Pair]) -> list[Tensor]:
        """Of the whole pairs, of their keywords and of their intents."""
        backend: Any = self._model.backend
        collator = DCMatchCollator(self._model.tokenizer, extractor, max_length=self._model.max_length)
        rows = [{"text_a": a, "text_b": b} for a, b in pairs]
        outputs = []
        for start in range(0, len(rows), _PAIRS_A_BATCH):
            with self._model.lock:
                batch = collator(rows[start : start + _PAIRS_A_BATCH])
                outputs.append(backend.model(**{name: values.to(backend.device) for name, values in batch.items()}))
        names = ("head_logits" if self._model.config.own_embeddings else "logits", "keyword_logits", "intent_logits")
        return [torch.cat([output[name] for output in outputs]).float().cpu() for name in names]


def reason_for(keyword_probability: float, intent_probability: float) -> Reason | None:
    """Why a pair is no match. Where neither view says no, there is none to give."""
    if min(keyword_probability, intent_probability) >= 0.5:
        return None
    if max(keyword_probability, intent_probability) < 0.5:
        return "both"
    return "subject" if keyword_probability < intent_probability else "intent"


def _on_texts_as_read(preparation: Preparation, extractor: Extractor, pair: Pair) -> Extractor:
    """A user's extractor knows the user's strings, and the model reads them cleaned."""
    found = {}
    for text in pair:
        positions = preparation.origins(text)
        spans = [(bisect_left(positions, start), bisect_left(positions, end)) for start, end in extractor(text)]
        found[preparation.text(text)] = [(start, end) for start, end in spans if start < end]
    return found.__getitem__
