"""Sentence embeddings, from a sentence-transformers model by name or from any object of the user's."""

import hashlib
import logging
import math
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from transformers import PreTrainedTokenizerBase

from matchwise.data.cleaning import clean
from matchwise.errors import MatchwiseError
from matchwise.locks import Lock
from matchwise.model_store import is_from_hub
from matchwise.modeling.pretrained import check_tokenizer, quiet_loading, reporting_load_errors, whole_weights
from matchwise.modeling.text_bounds import bounded
from matchwise.results import Pair
from matchwise.retrieval.embedder_files import check_whole, encoder_folder, fetch_embedder, save_copy, saved_folder

logger = logging.getLogger(__name__)

DEFAULT_EMBEDDERS = {
    "en": "sentence-transformers/all-MiniLM-L6-v2",
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_TEXTS_BEFORE_A_PROGRESS_BAR = 2000

Vectors = NDArray[np.float32]


@runtime_checkable
class Encoder(Protocol):
    """What a user may pass in place of an embedder's name. A `SentenceTransformer` is one."""

    def encode(self, texts: list[str], /) -> ArrayLike:
        """One vector for each text."""


EmbedderChoice = str | Encoder


class Embedder:
    """Turns texts into vectors of length 1. Threads may share one.

    `fingerprint` changes whenever the vectors would. Only with one can they be cached on disk.
    It reads a text's first `max_length` tokens of `tokenizer`, special ones included. Hold `lock` to use the tokenizer.
    Both are None where they are not known, as for a user's own object.
    """

    def __init__(self, encoder: Encoder, name: str, fingerprint: str | None = None) -> None:
        self.encoder, self.name, self.fingerprint = encoder, name, fingerprint
        self.tokenizer: Any = encoder.tokenizer if isinstance(encoder, _SentenceEncoder) else None
        self.max_length = encoder.max_length if isinstance(encoder, _SentenceEncoder) else None
        self.lock = Lock()

    @classmethod
    def load(cls, name: str, device: str | None = None, folder: Path | None = None) -> Self:
        """`folder` holds its files, where they are not to be found by its name."""
        encoder = _SentenceEncoder.load(name, folder or fetch_embedder(name), device)
        return cls(encoder, name, encoder.fingerprint(name))

    @cached_property
    def width(self) -> int:
        return self.embed(["width"]).shape[1]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """(texts, width)."""
        with self.lock:
            vectors = np.asarray(self.encoder.encode(list(texts)), dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise MatchwiseError(
                f"{self.name} gave an array of shape {vectors.shape} for {len(texts)} texts. An embedder must give one "
                "vector of finite numbers for each."
            )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def cosines(self, pairs: Sequence[Pair]) -> NDArray[np.float32]:
        """Of the texts cleaned, as a matcher reads them."""
        if not pairs:
            return np.empty(0, dtype=np.float32)
        pairs = [(clean(a), clean(b)) for a, b in pairs]
        row_of = {text: row for row, text in enumerate(sorted({text for pair in pairs for text in pair}))}
        vectors = self.embed(list(row_of))
        first, second = (vectors[[row_of[pair[side]] for pair in pairs]] for side in (0, 1))
        return (first * second).sum(axis=1)


class Embedders:
    """Loads each embedder once, and only when it is first used: most work with a trained model needs none.

    `revisions` pins the embedders of those names to commits on the Hub. A copy that is saved in `model_folder`
    comes before any other. Either way a name stays as it is, in a calibration and in the cache of embeddings.
    """

    def __init__(
        self,
        device: str | None = None,
        revisions: Mapping[str, str] | None = None,
        model_folder: str | Path = "",
        hub_options: Mapping[str, Any] | None = None,
    ) -> None:
        self._device, self._revisions = device, dict(revisions or {})
        self._hub_options = dict(hub_options or {})
        self._model_folder = Path(model_folder).absolute() if model_folder else None
        self._loaded: dict[str, Embedder] = {}
        self._own: Embedder | None = None
        self._lock = Lock()

    def get(self, choice: EmbedderChoice) -> Embedder:
        choice = resolved(choice)
        with self._lock:
            if isinstance(choice, str):
                if choice not in self._loaded:
                    self._loaded[choice] = Embedder.load(choice, self._device, self._folder_of(choice))
                return self._loaded[choice]
            # Only the latest of the user's objects is kept alive.
            if self._own is None or self._own.encoder is not choice:
                self._own = Embedder(choice, type(choice).__name__)
            return self._own

    def copy_of(self, name: str) -> Embedder:
        """One whose weights may be changed."""
        return Embedder(_SentenceEncoder.load(name, self._folder_of(name), self._device), name)

    def save(self, name: str, model_folder: str | os.PathLike[str]) -> None:
        """Keep a copy in a model's folder, so that the model needs no network."""
        encoder: Any = self.get(name).encoder
        # The copy that it was loaded from is mapped, and would only be written as it is.
        if (folder := saved_folder(Path(model_folder), name)).resolve() != encoder.folder.resolve():
            save_copy(encoder.model, folder)

    def _folder_of(self, name: str) -> Path:
        if self._model_folder and (saved := saved_folder(self._model_folder, name)).is_dir():
            if Path(name).is_dir():
                logger.info("The embedder is the model's own copy of %s. Remove %s to use the original.", name, saved)
            return saved
        return fetch_embedder(name, self._revisions.get(name), **self._hub_options)


def resolved(choice: Any) -> EmbedderChoice:
    """A folder by its full path, since a calibration records it and is loaded from anywhere."""
    if isinstance(choice, str | Path):
        return str(Path(choice).resolve() if Path(choice).is_dir() else choice)
    if not isinstance(choice, Encoder):
        raise MatchwiseError(f"The embedder is {choice!r:.80}. Give a model's name, or an object with encode(texts).")
    return choice


class _SentenceEncoder:
    def __init__(self, model: Any, folder: Path) -> None:
        self.model, self.folder = model, folder
        # Static embeddings read a text of any length.
        has_limit = (model.max_seq_length or math.inf) < sys.maxsize
        is_known = has_limit and isinstance(getattr(model, "tokenizer", None), PreTrainedTokenizerBase)
        self.tokenizer: Any = model.tokenizer if is_known else None
        self.max_length: int | None = model.max_seq_length if is_known else None

    @classmethod
    def load(cls, name: str, folder: Path, device: str | None) -> Self:
        # Here, since it takes seconds and most work with a trained model needs no embedder.
        from sentence_transformers import SentenceTransformer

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
