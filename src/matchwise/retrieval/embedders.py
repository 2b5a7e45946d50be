"""Sentence embeddings, by sentence-transformers."""

import hashlib
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from matchwise.data.cleaning import clean
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.locks import Lock
from matchwise.modeling.pretrained import quiet_loading, reporting_load_errors, whole_weights

DEFAULT_EMBEDDERS = {
    "en": "sentence-transformers/all-MiniLM-L6-v2",
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_TEXTS_BEFORE_A_PROGRESS_BAR = 2000


class Embedder:
    """Turns texts into vectors of length 1. Threads may share one."""

    def __init__(self, name: str, device: str | None = None) -> None:
        library = import_extra("sentence_transformers", "search", "Embedding texts")
        with reporting_load_errors(name), quiet_loading(), whole_weights():
            self._model = library.SentenceTransformer(name, device=device)
        self.name = name
        self._lock = Lock()
        try:
            # The first call imports DeepSpeed where it is installed, which talks on standard output.
            with redirect_stdout(sys.stderr):
                self.width = self.embed(["width"]).shape[1]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise MatchwiseError(f"{name!r} does not embed texts. Name a sentence-transformers model.") from error

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the weights and the settings, which a name does not: a folder may be trained again."""
        digest = hashlib.blake2b(f"{self.name} {self._model} {self._model.max_seq_length}".encode(), digest_size=12)
        for weight in self._model.parameters():
            sample = weight.detach().flatten()[:: max(1, weight.numel() // 4096)]
            digest.update(sample.float().cpu().numpy().tobytes())
        return digest.hexdigest()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(texts, width)."""
        with self._lock:
            vectors = self._model.encode(
                list(texts),
                batch_size=64,
                normalize_embeddings=True,
                show_progress_bar=len(texts) >= _TEXTS_BEFORE_A_PROGRESS_BAR,
            )
        return np.asarray(vectors, dtype=np.float32)

    def cosines(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        """Of the texts cleaned, as a matcher reads them."""
        if not pairs:
            return np.empty(0, dtype=np.float32)
        pairs = [(clean(a), clean(b)) for a, b in pairs]
        row_of = {text: row for row, text in enumerate(sorted({text for pair in pairs for text in pair}))}
        vectors = self.embed(list(row_of))
        first, second = (vectors[[row_of[pair[side]] for pair in pairs]] for side in (0, 1))
        return (first * second).sum(axis=1)
