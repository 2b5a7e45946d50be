"""Sentence embeddings, from a sentence-transformers model by name or from any object of the user's."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matchwise.errors import MatchwiseError
from matchwise.locks import Lock
from matchwise.models.embedder_files import LoadedEncoder, fetch_embedder, saved_folder
from matchwise.models.graph_encoder import GraphEncoder
from matchwise.models.manifest import is_export
from matchwise.results import Pair
from matchwise.text.cleaning import clean
from matchwise.text.languages import LANGUAGES

logger = logging.getLogger(__name__)

DEFAULT_EMBEDDERS = {code: language.embedder for code, language in LANGUAGES.items()}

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

    def __init__(self, encoder: Encoder, name: str, fingerprint: str | None = None, lock: Lock | None = None) -> None:
        self.encoder, self.name, self.fingerprint = encoder, name, fingerprint
        loaded: Any = encoder if isinstance(encoder, LoadedEncoder) else None
        self.tokenizer: Any = loaded and loaded.tokenizer
        self.max_length: int | None = loaded and loaded.max_length
        self.lock = lock or Lock()

    @classmethod
    def load(cls, name: str, device: str | None = None, folder: Path | None = None) -> Self:
        """`folder` holds its files, where they are not to be found by its name."""
        encoder = _load_encoder(name, folder or fetch_embedder(name), device)
        return cls(encoder, name, encoder.fingerprint(name))

    @property
    def is_exported(self) -> bool:
        return isinstance(self.encoder, GraphEncoder)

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
        if is_export(folder := self._folder_of(name)):
            raise MatchwiseError(f"The embedder {name!r} is an export, which cannot be tuned. Give its source.")
        return Embedder(_load_encoder(name, folder, self._device), name)

    def save(self, name: str, model_folder: str | os.PathLike[str]) -> None:
        """Keep a copy in a model's folder, so that the model needs no network."""
        encoder: Any = self.get(name).encoder
        # The copy that it was loaded from is mapped, and would only be written as it is.
        if (folder := saved_folder(Path(model_folder), name)).resolve() != encoder.folder.resolve():
            encoder.save(folder)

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


def _load_encoder(name: str, folder: Path, device: str | None) -> Any:
    """An export runs on the CPU, wherever the model beside it runs."""
    if is_export(folder):
        return GraphEncoder.load(folder)
    # Here, since it takes seconds.
    from matchwise.models.sentence_encoder import SentenceEncoder

    return SentenceEncoder.load(name, folder, device)
