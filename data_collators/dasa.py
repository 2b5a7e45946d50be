"""Batches for DASA: tokens, the word lattice and the senses."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from matchwise._modeling.text_bounds import to_analyse
from matchwise._modeling.tokenization_dasa import LATTICE_INPUTS, DASATokenizer, analyser_of
from matchwise.data_collators.base import DEFAULT_MAX_LENGTH, TOKEN_INPUTS, Columns, PairCollator
from matchwise.errors import MatchwiseError
from matchwise.lexicons.span_cache import cached_spans
from matchwise.storage.cache import digest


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

    def _pad(self, encoded: Columns) -> dict[str, torch.Tensor]:
        inputs: dict[str, Any] = {name: encoded[name] for name in (*TOKEN_INPUTS, *LATTICE_INPUTS) if name in encoded}
        return dict(self.tokenizer.pad(inputs, return_tensors="pt"))

    def prepare(self, texts: Iterable[str]) -> None:
        analyser = analyser_of(self.tokenizer)
        openings = to_analyse(self.tokenizer, dict.fromkeys(texts), self.max_length)
        if unseen := [text for text in dict.fromkeys(openings) if text not in analyser.segmented]:
            found = cached_spans(unseen, analyser.segment, lattice_digest(self.tokenizer), "Segmenting")
            analyser.segmented.update(zip(unseen, found, strict=True))


def lattice_digest(tokenizer: Any) -> str:
    """Changes with whatever decides a text's words and their senses."""
    lexicon, segmenters = analyser_of(tokenizer).lexicon, tokenizer.segmenters
    model_files = [path for name in segmenters if "=" in name for path in Path(name.partition("=")[2]).iterdir()]
    versions = sorted((path.name, path.stat().st_size, path.stat().st_mtime) for path in model_files)
    return digest([lexicon.words, lexicon.sememes, segmenters, versions])
