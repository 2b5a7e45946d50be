"""Runs a sentence-transformers model with torch, and refuses one whose files or weights are not all there."""

import hashlib
import json
import math
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from torch import nn
from tqdm.auto import trange
from transformers import PreTrainedModel, PreTrainedTokenizerBase

import matchwise.modeling  # noqa: F401 (registers our models with the Auto classes)
from matchwise._modeling.errors import lacking, reporting_load_errors, require_files
from matchwise._modeling.pretrained import check_tokenizer, follow_umask, quiet_loading, whole_weights
from matchwise._modeling.text_bounds import bounded
from matchwise._modeling.unpadded import can_run_unpadded, encode_unpadded, is_exact_unpadded
from matchwise.errors import MatchwiseError
from matchwise.models.hub import is_complete
from matchwise.models.runtime import LoadedEncoder, torch_device

_MODULES_FILE = "modules.json"
_TEXTS_BEFORE_A_PROGRESS_BAR = 2000
_TEXTS_A_BATCH, _TEXTS_A_PASS = 64, 16


class ForwardPass:
    """A sentence-transformers model's vectors as a tensor, with any gradients. The model must stay on its device."""

    def __init__(self, model: Any) -> None:
        encoder = getattr(model[0], "auto_model", None)
        is_unpadded = encoder is not None and can_run_unpadded(encoder) and is_exact_unpadded(encoder)
        self._model, self._unpadded_encoder = model, encoder if is_unpadded else None

    def __call__(self, texts: Sequence[str]) -> torch.Tensor:
        """Texts of like length go together, or padding would be most of the work."""
        prompt = self._model.prompts.get(self._model.default_prompt_name)
        if self._unpadded_encoder is not None:
            return self._run_unpadded(self._model.preprocess(list(texts), prompt=prompt))
        order = np.argsort([len(text) for text in texts], kind="stable")
        parts = []
        for start in range(0, len(texts), _TEXTS_A_PASS):
            features = self._model.preprocess([texts[at] for at in order[start : start + _TEXTS_A_PASS]], prompt=prompt)
            parts.append(self._model(batch_to_device(features, self._model.device))["sentence_embedding"])
        return torch.cat(parts)[np.argsort(order)]

    def _run_unpadded(self, features: dict[str, Any]) -> torch.Tensor:
        inputs = features["input_ids"], features.get("token_type_ids"), features["attention_mask"].bool()[None]
        features["token_embeddings"] = encode_unpadded(self._unpadded_encoder, *inputs, all_states=True)[0]
        for module in list(self._model)[1:]:
            features = module(features)
        return features["sentence_embedding"]


class SentenceEncoder(LoadedEncoder):
    def __init__(self, model: Any, folder: Path) -> None:
        self.model, self.folder = model, folder
        # Static embeddings read a text of any length.
        has_limit = (model.max_seq_length or math.inf) < sys.maxsize
        is_known = has_limit and isinstance(getattr(model, "tokenizer", None), PreTrainedTokenizerBase)
        self.tokenizer = model.tokenizer if is_known else None
        self.max_length = model.max_seq_length if is_known else None

    @classmethod
    def load(cls, name: str, folder: Path, device: Any, *, query_prompt: bool) -> Self:
        """In fp32, however the weights are stored: half precision can be neither tuned nor exported."""
        device = torch_device(device)
        with reporting_load_errors(folder), quiet_loading(), whole_weights():
            modules = json.loads((folder / _MODULES_FILE).read_bytes()) if (folder / _MODULES_FILE).is_file() else []
            # A whole download is as its author made it.
            if not is_complete(folder):
                _require_settings(folder, modules)
            model = SentenceTransformer(str(folder), device="cpu", model_kwargs={"dtype": torch.float32}).float()
        if query_prompt and not model.default_prompt_name and model.prompts.get("query"):
            model.default_prompt_name = "query"
        encoder = cls(model, folder)
        if encoder.tokenizer is not None:
            check_tokenizer(encoder.tokenizer, folder / (modules[0]["path"] if modules else ""))
        try:
            # The first call imports DeepSpeed where it is installed, which talks on standard output.
            with redirect_stdout(sys.stderr):
                model.encode(["text"], show_progress_bar=False)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise MatchwiseError(f"{name!r} does not embed texts. Name a sentence-transformers model.") from error
        _require_weights(encoder, name)
        model.to(device)
        return encoder

    @property
    def prompt(self) -> str:
        """What the model puts before each text."""
        return self.model.prompts.get(self.model.default_prompt_name) or ""

    def encode(self, texts: list[str], /) -> ArrayLike:
        if self.max_length is not None:
            texts = bounded(self.tokenizer, texts, self.max_length)
        is_many = len(texts) >= _TEXTS_BEFORE_A_PROGRESS_BAR
        if not texts or self.model.device.type != "cpu" or self.model.training:
            return self.model.encode(texts, batch_size=_TEXTS_A_BATCH, show_progress_bar=is_many)
        # The library's `encode` computes the padding too, and visits every module at each call.
        order = np.argsort([len(text) for text in texts], kind="stable")
        with torch.no_grad():
            parts = [
                self._forward_pass([texts[at] for at in order[start : start + _TEXTS_A_BATCH]])
                for start in trange(0, len(texts), _TEXTS_A_BATCH, desc="Embedding", disable=not is_many)
            ]
        return torch.cat(parts)[np.argsort(order), : self.model.truncate_dim].float().numpy()

    @cached_property
    def _forward_pass(self) -> ForwardPass:
        return ForwardPass(self.model)

    def fingerprint(self, name: str) -> str:
        """Changes with the weights and the settings, which a name does not: a folder may be trained again."""
        settings = f"{name} {self.model} {self.model.max_seq_length}{self.prompt and repr(self.prompt)}"
        digest = hashlib.blake2b(settings.encode(), digest_size=12)
        for weight in self.model.parameters():
            sample = weight.detach().flatten()[:: max(1, weight.numel() // 4096)]
            digest.update(sample.cpu().numpy().tobytes())
        return digest.hexdigest()

    def save(self, folder: Path) -> None:
        with quiet_loading():
            self.model.save(str(folder), create_model_card=False)
        follow_umask(folder, "**/*.safetensors")


def _require_settings(folder: Path, modules: list[dict[str, str]]) -> None:
    """Without these files sentence-transformers takes the mean of 512 tokens, whatever the model was made for."""
    if not modules and (any(folder.glob("sentence_*_config.json")) or any(folder.glob("[0-9]_Pooling"))):
        raise lacking(folder, _MODULES_FILE)
    about = folder / "config_sentence_transformers.json"
    # The library always writes an encoder's settings. A model that was put together by hand may have none.
    is_saved_by_library = about.is_file() and "__version__" in json.loads(about.read_bytes())
    for module in modules:
        if module["type"].endswith((".Pooling", ".Dense")):
            require_files(folder, f"{module['path']}/config.json")
        has_settings = any((folder / module["path"]).glob("sentence_*_config.json"))
        if module["type"].endswith(".Transformer") and is_saved_by_library and not has_settings:
            raise lacking(folder / module["path"], "sentence_bert_config.json")


def _require_weights(encoder: SentenceEncoder, name: str) -> None:
    """Refuses a model whose vectors depend on a weight that its files lack.

    sentence-transformers passes on no list of those, but transformers marks each weight that it has read. Those that no
    vector needs, such as a pooler's, are left at 0, since random ones would change the fingerprint at every load.
    """
    parts = [part for part in encoder.model.modules() if isinstance(part, PreTrainedModel)]
    weights = {key: weight for part in parts for key, weight in part.named_parameters()}
    missing = [key for key, weight in weights.items() if not getattr(weight, "_is_hf_initialized", False)]
    vectors = []
    for fill in (nn.init.normal_, nn.init.zeros_) if missing else ():
        for key in missing:
            fill(weights[key].data)
        vectors.append(np.asarray(encoder.model.encode(["a text"], show_progress_bar=False)))
    if missing and not np.array_equal(vectors[0], vectors[1]):
        raise MatchwiseError(
            f"The embedder {name!r} lacks {len(missing)} of its weights, such as {missing[0]}, so its vectors would be "
            "random. Copy it again, whole, or choose another."
        )
