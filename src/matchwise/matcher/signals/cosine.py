"""An embedder's cosine."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from matchwise.matcher.signals.base import Reading
from matchwise.modeling.text_bounds import bounded
from matchwise.modeling.words import Span
from matchwise.models.embedders import Embedder
from matchwise.models.unread import gaps_in, unread_between
from matchwise.progress import Advance
from matchwise.results import Pair

_PAIRS_A_BLOCK = 512


@dataclass(frozen=True)
class Cosine:
    """`known` are cosines that a search has found already."""

    embedder: Embedder
    known: Mapping[Pair, float] = field(default_factory=dict)

    def read(self, pairs: Sequence[Pair], advance: Advance) -> Reading:
        new = [pair for pair in pairs if pair not in self.known]
        cosines = {**self.known, **dict(zip(new, self.embedder.cosines(new).tolist(), strict=True))}
        features = {"cosine": np.array([cosines[pair] for pair in pairs])}
        # Nothing can be known of what an object of the user's reads.
        if self.embedder.tokenizer is None or not self.embedder.tokenizer.is_fast:
            return Reading(features)
        truncated, unread = [], []
        for start in range(0, len(pairs), _PAIRS_A_BLOCK):
            block = pairs[start : start + _PAIRS_A_BLOCK]
            gaps, long = self._lost({text for pair in block for text in pair})
            truncated += [a in long or b in long for a, b in block]
            unread += [unread_between((a, b), gaps[a], gaps[b]) for a, b in block]
        return Reading(features, None, np.array(truncated), unread)

    def _lost(self, distinct: Iterable[str]) -> tuple[dict[str, list[Span]], set[str]]:
        """Each text's gaps, and the texts that are past the limit."""
        texts, tokenizer, limit = list(distinct), self.embedder.tokenizer, self.embedder.max_length or 0
        with self.embedder.lock:
            encodings = tokenizer(bounded(tokenizer, texts, limit), truncation=True, max_length=limit).encodings
        found = dict(zip(texts, encodings, strict=True))
        gaps = {text: gaps_in(text, tokens, tokenizer.unk_token_id) for text, tokens in found.items()}
        return gaps, {text for text, tokens in found.items() if tokens.overflowing}
