"""Runs a sentence-transformers model, with torch."""

import hashlib
import math
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike
from sentence_transformers import SentenceTransformer
from transformers import PreTrainedTokenizerBase

from matchwise.errors import MatchwiseError
from matchwise.modeling.errors import reporting_load_errors
from matchwise.modeling.pretrained import check_tokenizer, quiet_loading, whole_weights
from matchwise.modeling.text_bounds import bounded
from matchwise.models.embedder_files import LoadedEncoder, check_whole, encoder_folder, save_copy
from matchwise.models.store import is_from_hub

_TEXTS_BEFORE_A_PROGRESS_BAR = 2000


class SentenceEncoder(LoadedEncoder):
    def __init__(self, model: Any, folder: Path) -> None:
        self.model, self.folder = model, folder
        # Static embeddings read a text of any length.
        has_limit = (model.max_seq_length or math.inf) < sys.maxsize
        is_known = has_limit and isinstance(getattr(model, "tokenizer", None), PreTrainedTokenizerBase)
        self.tokenizer: Any = model.tokenizer if is_known else None
        self.max_length: int | None = model.max_seq_length if is_known else None

    @classmethod
    def load(cls, name: str, folder: Path, device: str | None) -> Self:
        with reporting_load_errors(folder), quiet_loading(), whole_weights():
            # What is on the Hub is as its author made it.
            if not is_from_hub(folder):
                check_whole(folder)
            encoder = cls(SentenceTransformer(str(folder), device=device), folder)
        if encoder.tokenizer is not None:
            check_tokenizer(encoder.tokenizer, encoder_folder(folder))
        try:
            # The first call imports DeepSpeed where it is installed, which talks on standard output.
            with redirect_stdout(sys.stderr):
                encoder.encode(["text"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise MatchwiseError(f"{name!r} does not embed texts. Name a sentence-transformers model.") from error
        return encoder

    def encode(self, texts: list[str], /) -> ArrayLike:
        if self.max_length is not None:
            texts = bounded(self.tokenizer, texts, self.max_length)
        return self.model.encode(texts, batch_size=64, show_progress_bar=len(texts) >= _TEXTS_BEFORE_A_PROGRESS_BAR)

    def fingerprint(self, name: str) -> str:
        """Changes with the weights and the settings, which a name does not: a folder may be trained again."""
        digest = hashlib.blake2b(f"{name} {self.model} {self.model.max_seq_length}".encode(), digest_size=12)
        for weight in self.model.parameters():
            sample = weight.detach().flatten()[:: max(1, weight.numel() // 4096)]
            digest.update(sample.float().cpu().numpy().tobytes())
        return digest.hexdigest()

    def save(self, folder: Path) -> None:
        save_copy(self.model, folder)
