"""Where an embedder's files are, and whether they are all there."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.modeling.errors import lacking, require_files
from matchwise.models.store import fetch
from matchwise.storage.disk import writing_to

EMBEDDERS_FOLDER = "embedders"
_MODULES_FILE = "modules.json"
_LONGEST_FOLDER_NAME = 80


class LoadedEncoder:
    """One that came from a folder, so that its `tokenizer` and `max_length` are known, unlike a user's object's."""


def fetch_embedder(name: str, revision: str | None = None, *, token: Any = None, cache_dir: Any = None) -> Path:
    """Takes a short name, and finds the cache, as sentence-transformers does."""
    if "/" not in name and not Path(name).exists():
        from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS

        name = name if name.lower() in ORIGINAL_TRANSFORMER_MODELS else f"sentence-transformers/{name}"
    cache_dir = cache_dir or os.getenv("SENTENCE_TRANSFORMERS_HOME")
    return fetch(name, revision, optional=[_MODULES_FILE], token=token, cache_dir=cache_dir)


def saved_folder(model_folder: Path, name: str) -> Path:
    """Where a model keeps its own copy of an embedder. Saved models depend on this spelling."""
    return model_folder / EMBEDDERS_FOLDER / re.sub(r"[^\w.-]+", "--", name)[-_LONGEST_FOLDER_NAME:].strip("-.")


def save_copy(model: Any, folder: Path) -> None:
    with replacing(folder) as draft:
        model.save(str(draft), create_model_card=False)
        # safetensors writes for the owner alone.
        for weights in draft.rglob("*.safetensors"):
            with suppress(OSError):
                shutil.copymode(draft / _MODULES_FILE, weights)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """A path to make a folder at. It takes the place of any earlier copy, whole or not at all."""
    try:
        with writing_to(folder), TemporaryDirectory(prefix=".matchwise-", dir=folder.parents[1]) as scratch:
            yield (draft := Path(scratch, "new"))
            folder.parent.mkdir(exist_ok=True)
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            draft.rename(folder)
    except OSError as error:
        raise MatchwiseError(f"Cannot write {folder}: {error.strerror or error}.") from error


def carry_embedders(source: Path, folder: Path) -> None:
    """A model that needs no network gives a copy that needs none."""
    missing = [own for own in source.glob(f"{EMBEDDERS_FOLDER}/*") if not (folder / own.relative_to(source)).exists()]
    for path in (path for own in missing for path in own.rglob("*") if path.is_file()):
        (copy := folder / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def encoder_folder(folder: Path) -> Path:
    """Where the tokenizer is."""
    modules = _modules(folder)
    return folder / (modules[0]["path"] if modules else "")


def check_whole(folder: Path) -> None:
    """Without these files sentence-transformers takes the mean of 512 tokens, whatever the model was made for."""
    modules = _modules(folder)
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


def _modules(folder: Path) -> list[dict[str, str]]:
    return json.loads((folder / _MODULES_FILE).read_bytes()) if (folder / _MODULES_FILE).is_file() else []
