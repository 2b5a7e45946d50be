"""Batches for DASA: tokens, the word lattice and the senses."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from matchwise.data_collators.base import DEFAULT_MAX_LENGTH, TOKEN_INPUTS, Columns, PairCollator
from matchwise.errors import MatchwiseError
from matchwise.files.cache import digest
from matchwise.lexicons.span_cache import cached_spans
from matchwise.modeling.lexicon import NEGATOR_SEMEME
from matchwise.modeling.tokenization_dasa import LATTICE_INPUTS, DASATokenizer


class DASACollator(PairCollator):
    """Turns rows of `text_a`, `text_b` and `label` into batches for `DASAForSequenceMatching`.

    Args:
        tokenizer: A `DASATokenizer`. It segments each distinct text once.
        max_length: Longer pairs are truncated to this many tokens.
    """

    def __init__(self, tokenizer: DASATokenizer, *, max_length: int = DEFAULT_MAX_LENGTH) -> None:
        # Not isinstance: with trust_remote_code, the class is the checkpoint's own copy.
        if not hasattr(tokenizer, "segmenters"):
            raise MatchwiseError(
                f"DASA needs a DASATokenizer, not a {type(tokenizer).__name__}. Build one with "
                "DASATokenizer.from_encoder(NAME, lexicon=FILE)."
            )
        super().__init__(tokenizer, max_length=max_length)

    def encode(self, pairs: Columns) -> dict[str, list[Any]]:
        return dict(self._tokenize(pairs))

    def _pad(self, encoded: Columns) -> dict[str, torch.Tensor]:
        inputs: dict[str, Any] = {name: encoded[name] for name in (*TOKEN_INPUTS, *LATTICE_INPUTS) if name in encoded}
        return dict(self.tokenizer.pad(inputs, return_tensors="pt"))

    def _coverage(self, texts: Iterable[str]) -> float:
        """The share of these texts' lattice words, digits and signs aside, that the lexicon gives a sense."""
        known = [
            any(sense != (NEGATOR_SEMEME,) for sense in word.senses)
            for text in texts
            for word in self.tokenizer._sentence(text).words
            if text[word.start].isalpha()
        ]
        return sum(known) / max(1, len(known))

    def _prepare(self, texts: Iterable[str]) -> None:
        if unseen := [text for text in dict.fromkeys(texts) if text not in self.tokenizer._word_spans]:
            found = cached_spans(unseen, self.tokenizer._segment, self._settings_digest(), "Segmenting")
            self.tokenizer._word_spans.update(zip(unseen, found, strict=True))

    def _settings_digest(self) -> str:
        lexicon, segmenters = self.tokenizer._lexicon, self.tokenizer.segmenters
        model_files = [path for name in segmenters if "=" in name for path in Path(name.partition("=")[2]).iterdir()]
        versions = sorted((path.name, path.stat().st_size, path.stat().st_mtime) for path in model_files)
        return digest([lexicon.words, lexicon.sememes, segmenters, versions])
