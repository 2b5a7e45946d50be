"""Runs an export with ONNX Runtime or OpenVINO, without torch and with the runtimes' usage statistics off."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import tokenizers
from numpy.typing import ArrayLike, NDArray

from matchwise._modeling.errors import TOKENIZER_FILES, reporting_load_errors, require_files
from matchwise._modeling.text_bounds import bounded
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.models.runtime import TOKENS_A_BATCH, Backend, Batch, LoadedEncoder, batch_size, copy_files, padded
from matchwise.progress import progress
from matchwise.storage.formats import read_stored, write_stored
from matchwise.threads import thread_count

MANIFEST_FILE = "matchwise_export.json"
ONNX_FILE = "model.onnx"
ONNX_WEIGHTS_FILE = "model.onnx.data"
OPENVINO_FILES = ("openvino_model.xml", "openvino_model.bin")

_FORMAT = 2
# Texts are tokenized and sorted by length this many at a time, which bounds the memory that their tokens take.
_TEXTS_A_WINDOW = 4096
# Earlier versions refuse weights behind a link that leads to another folder than the graph's, as in the Hub's cache.
_FIRST_ONNXRUNTIME_TO_FOLLOW_LINKS = (1, 32)
# These tokenizers do more than their tokenizer.json says.
_WITH_CODE_OF_THEIR_OWN = ("DASATokenizer", "RoFormerTokenizer")


@dataclass(frozen=True)
class Manifest:
    """The file that marks a folder as an export.

    Attributes:
        files: The graph's file, and then that of its weights.
        takes_padding: False for int8, whose rounding would magnify the little that padding changes a sum.
        width: The length of an embedder's vectors. A classifier has no width, prompt or fingerprint.
        prompt: What is put before each text.
        fingerprint: Names its vectors in the cache of embeddings.
    """

    runtime: Literal["onnx", "openvino"]
    int8: bool
    files: list[str]
    max_length: int
    takes_padding: bool = True
    width: int | None = None
    prompt: str = ""
    fingerprint: str | None = None

    def __post_init__(self) -> None:
        if not self.files or any(Path(name).name != name for name in self.files):
            raise ValueError("it needs the names of files beside it")

    def save(self, folder: Path) -> None:
        write_stored(folder / MANIFEST_FILE, self, _FORMAT)

    @classmethod
    def of(cls, folder: Path, *, is_embedder: bool = False) -> Self:
        require_files(folder, MANIFEST_FILE)
        manifest = read_stored(folder / MANIFEST_FILE, cls, _FORMAT, "Export again")
        if is_embedder != (manifest.width is not None):
            found, wanted = ("a matcher", "an embedder") if is_embedder else ("an embedder", "a matcher")
            raise MatchwiseError(f"{folder} is the export of {found}. Give {wanted}.")
        return manifest


def is_export(folder: Path) -> bool:
    """A graph with no torch weights beside it counts too: it is an export that has lost its manifest."""
    has_graph = (folder / ONNX_FILE).exists() or (folder / OPENVINO_FILES[0]).exists()
    has_weights = any(folder.glob("*model*.safetensors")) or any(folder.glob("pytorch_model*.bin"))
    return os.path.lexists(folder / MANIFEST_FILE) or (has_graph and not has_weights)


def require_the_cpu(name: str, device: Any, dtype: Any = None) -> None:
    if str(device or "cpu") != "cpu" or dtype is not None:
        raise MatchwiseError(f"{name!r} is an export for a CPU, as it was made. Leave out device and dtype.")


def import_onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return import_extra("onnxruntime", "onnx", "ONNX")


def import_openvino(module: str = "openvino") -> Any:
    # OpenVINO and NNCF would both report home as they are imported.
    os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
    return import_extra(module, "openvino", "OpenVINO")


def open_graph(folder: Path, manifest: Manifest) -> Backend:
    require_files(folder, *manifest.files)
    kind = OnnxBackend if manifest.runtime == "onnx" else OpenVINOBackend
    return kind(folder.absolute() / manifest.files[0], manifest.takes_padding)


class Graph:
    """A copy, or another process, opens the file again."""

    device = "cpu"

    def __init__(self, path: Path, takes_padding: bool) -> None:
        self._path, self.takes_padding = path, takes_padding

    def __reduce__(self) -> Any:
        return type(self), (self._path, self.takes_padding)


class OnnxBackend(Graph):
    def __init__(self, path: Path, takes_padding: bool) -> None:
        super().__init__(path, takes_padding)
        runtime = import_onnxruntime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        # Idle threads would spin while the tokenizer needs their cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        weights, version = path.with_name(ONNX_WEIGHTS_FILE), tuple(map(int, runtime.__version__.split(".")[:2]))
        try:
            if weights.is_symlink() and version < _FIRST_ONNXRUNTIME_TO_FOLLOW_LINKS:
                content = np.memmap(weights, mode="c")
                options.add_external_initializers_from_files_in_memory([weights.name], [content], [content.size])
            self._session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no narrower class.
            raise _unreadable(str(path), error) from error
        self._inputs = [argument.name for argument in self._session.get_inputs()]

    def run(self, batch: Batch) -> NDArray[np.float32]:
        return self._session.run(None, {name: batch[name] for name in self._inputs})[0]


class OpenVINOBackend(Graph):
    def __init__(self, path: Path, takes_padding: bool) -> None:
        super().__init__(path, takes_padding)
        core = import_openvino().Core()
        # Left to itself it takes bf16 where the CPU has it, and its scores would depend on the machine.
        settings = {"INFERENCE_NUM_THREADS": thread_count(), "INFERENCE_PRECISION_HINT": "f32"}
        weights = path.with_suffix(".bin")
        try:
            model = core.compile_model(core.read_model(path, weights), "CPU", settings)
        except RuntimeError as error:
            raise _unreadable(f"{path} with {weights.name}", error) from error
        self._inputs = [argument.any_name for argument in model.inputs]
        self._request = model.create_infer_request()

    def run(self, batch: Batch) -> NDArray[np.float32]:
        return self._request.infer({name: batch[name] for name in self._inputs})[0]


@dataclass(frozen=True)
class GraphEncoder(LoadedEncoder):
    """An exported embedder."""

    backend: Backend
    tokenizer: Any
    max_length: int
    manifest: Manifest
    folder: Path

    @classmethod
    def load(cls, folder: Path, tokenizer: Any = None) -> Self:
        """`tokenizer` is for a graph whose folder has none."""
        manifest = Manifest.of(folder, is_embedder=True)
        backend = open_graph(folder, manifest)
        return cls(backend, tokenizer or open_tokenizer(folder), manifest.max_length, manifest, folder.absolute())

    def encode(self, texts: list[str], /) -> ArrayLike:
        vectors = np.empty((len(texts), self.manifest.width or 0), dtype=np.float32)
        if len(texts) <= _TEXTS_A_WINDOW:
            self._fill(vectors, texts)
            return vectors
        with progress(len(texts), "Embedding", "text") as advance:
            for start in range(0, len(texts), _TEXTS_A_WINDOW):
                self._fill(vectors[start:], window := texts[start : start + _TEXTS_A_WINDOW])
                advance(len(window))
        return vectors

    def save(self, folder: Path) -> None:
        copy_files(self.folder, folder)

    def _fill(self, vectors: Any, texts: list[str]) -> None:
        read = [self.manifest.prompt + text for text in bounded(self.tokenizer, texts, self.max_length)]
        encoded = self.tokenizer(read, truncation=True, max_length=self.max_length)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]], dtype=np.int64)
        waiting = np.argsort(-lengths, kind="stable")
        while len(waiting):
            rows, waiting = np.split(waiting, [batch_size(self.backend, lengths[waiting], TOKENS_A_BATCH)])
            vectors[rows] = self.backend.run(padded(self.tokenizer, encoded, rows.tolist()))


def open_tokenizer(folder: Path) -> Any:
    require_files(folder, *TOKENIZER_FILES)
    saved, settings_file = (folder / name for name in TOKENIZER_FILES)
    with reporting_load_errors(folder):
        settings = json.loads(settings_file.read_bytes())
    if settings.get("tokenizer_class") in _WITH_CODE_OF_THEIR_OWN:
        import matchwise.modeling  # noqa: F401 (registers our models with the Auto classes)
        from matchwise._modeling.pretrained import load_tokenizer

        return load_tokenizer(folder, trust_remote_code=False)
    try:
        return Tokenizer(tokenizers.Tokenizer.from_file(str(saved)), settings)
    except Exception as error:  # The library raises no narrower class.
        raise MatchwiseError(f"{saved} is damaged, or cannot be read ({error}). Copy it again, whole.") from error


class Encoded(dict[str, Any]):
    encodings: list[tokenizers.Encoding]


class Tokenizer:
    """What scoring uses of a transformers tokenizer, on `tokenizers` alone. It too serves one thread at a time."""

    is_fast = True
    # No other kind is exported.
    padding_side = "right"
    pad_token_type_id = 0

    def __init__(self, backend: tokenizers.Tokenizer, settings: dict[str, Any]) -> None:
        self.backend, self.settings = backend, settings
        self.truncation_side = settings.get("truncation_side", "right")
        self.pad_token_id, self.unk_token_id = self._id_of("pad_token"), self._id_of("unk_token")

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return self.backend.num_special_tokens_to_add(pair)

    def __call__(
        self,
        text: str | Sequence[str],
        text_pair: Sequence[str] | None = None,
        *,
        add_special_tokens: bool = True,
        truncation: bool = False,
        max_length: int | None = None,
        return_offsets_mapping: bool = False,
        return_attention_mask: bool = True,
        verbose: bool = False,
    ) -> Encoded:
        """It always gives the three inputs of a model, and never warns."""
        # The file holds the settings of the last call before it was saved.
        self.backend.no_padding()
        self.backend.no_truncation()
        if truncation and max_length is not None:
            self.backend.enable_truncation(max_length, direction=self.truncation_side)
        self.backend.encode_special_tokens = bool(self.settings.get("split_special_tokens"))
        texts = [text] if isinstance(text, str) else list(text)
        inputs = texts if text_pair is None else list(zip(texts, text_pair, strict=True))
        encodings = self.backend.encode_batch(inputs, add_special_tokens=add_special_tokens)

        fields = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}
        fields |= {"offset_mapping": "offsets"} if return_offsets_mapping else {}
        columns = {name: [getattr(each, field) for each in encodings] for name, field in fields.items()}
        encoded = Encoded({name: rows[0] for name, rows in columns.items()} if isinstance(text, str) else columns)
        encoded.encodings = encodings
        return encoded

    def _id_of(self, name: str) -> int | None:
        token = self.settings.get(name)
        return self.backend.token_to_id(token if isinstance(token, str) else token["content"]) if token else None


def _unreadable(path: str, error: Exception) -> MatchwiseError:
    return MatchwiseError(f"Cannot open {path}: {' '.join(str(error).split())[-200:]} Copy it whole, or export again.")
