"""Where an embedder's files are, and whether they are all there."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.files.disk import writing_to
from matchwise.model_store import fetch
from matchwise.modeling.pretrained import lacking, require_files

EMBEDDERS_FOLDER = "embedders"
_MODULES_FILE = "modules.json"
_LONGEST_FOLDER_NAME = 80


def fetch_embedder(name: str, revision: str | None = None, *, token: Any = None, cache_dir: Any = None) -> Path:
    """Takes a short name, and finds the cache, as sentence-transformers does."""
    from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS

    if "/" not in name and not Path(name).exists() and name.lower() not in ORIGINAL_TRANSFORMER_MODELS:
        name = f"sentence-transformers/{name}"
    cache_dir = cache_dir or os.getenv("SENTENCE_TRANSFORMERS_HOME")
    return fetch(name, revision, optional=[_MODULES_FILE], token=token, cache_dir=cache_dir)


def saved_folder(model_folder: Path, name: str) -> Path:
    """Where a model keeps its own copy of an embedder. Saved models depend on this spelling."""
    return model_folder / EMBEDDERS_FOLDER / re.sub(r"[^\w.-]+", "--", name)[-_LONGEST_FOLDER_NAME:].strip("-.")


def save_copy(model: Any, folder: Path) -> None:
    """Whole or not at all, in the place of any earlier copy."""
    try:
        with writing_to(folder), TemporaryDirectory(prefix=".matchwise-", dir=folder.parents[1]) as scratch:
            draft = Path(scratch, "new")
            model.save(str(draft), create_model_card=False)
            # safetensors writes for the owner alone.
            for weights in draft.rglob("*.safetensors"):
                with suppress(OSError):
                    shutil.copymode(draft / _MODULES_FILE, weights)
            folder.parent.mkdir(exist_ok=True)
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            draft.rename(folder)
    except OSError as error:
        raise MatchwiseError(f"Cannot write {folder}: {error.strerror or error}.") from error


def carry_embedders(source: Path, folder: Path) -> None:
    """A model that needs no network gives a copy that needs none."""
    for path in filter(Path.is_file, (source / EMBEDDERS_FOLDER).rglob("*")):
        if not (copy := folder / path.relative_to(source)).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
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
