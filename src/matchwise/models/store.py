"""Finds a model's files: in a folder, in the Hugging Face cache, or by downloading only those that are needed."""

import glob
import json
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

# It loads its parts at their first use, and a folder needs none of them.
import huggingface_hub as hub
from huggingface_hub import constants

from matchwise.errors import MatchwiseError
from matchwise.modeling.errors import first_line, reporting_load_errors, similar_folder
from matchwise.storage.atomic import write_text
from matchwise.storage.disk import writing_to

logger = logging.getLogger(__name__)

# A model's own folder or that of a model saved in it, and then perhaps a sentence-transformers module's.
_NEEDED_FOLDER = re.compile(r"\.|entailment|embedders/[^/]+(/.+)?|\w*\d_[A-Z]\w*(/.+)?")
_SETTINGS = (".json", ".txt", ".model", ".codes", ".spm", ".tokenizer", ".tiktoken", ".jinja")
# One copy of the weights is enough: the first of these that a folder has.
_WEIGHTS = (
    r"(adapter_)?model\.safetensors",
    r"model-\d+-of-\d+\.safetensors",
    r"(pytorch|adapter)_model(-\d+-of-\d+)?\.bin",
)
_GRAPHS = r"model\.onnx(\.data)?|openvino_model\.(xml|bin)"
# Every kind of model has one of these.
_FIRST_FILES = ("config.json", "modules.json", "matchwise_recipe.json")
_SECONDS_TO_WAIT_WITH_A_COPY = 3


def fetch(
    name: str, revision: str | None = None, *, optional: Collection[str] = (), follow: bool = False, **hub_options: Any
) -> Path:
    """The model's folder. One that is whole in the cache costs no request.

    Args:
        optional: Files that a model may lack, and that change its answers where it has them.
        follow: Ask once whether a branch has moved since it was cached, and what another program left out of the cache.
        hub_options: `token` and `cache_dir`.
    """
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub.utils import httpx, validate_repo_id

    with reporting_load_errors(name):
        validate_repo_id(name)
    revision = revision or "main"
    cached = _cached(name, revision, hub_options.get("cache_dir"))
    unknown = [file for file in optional if cached and not is_known(cached, file)]
    is_sure = cached and not unknown and (not follow or _listed(name, cached) is not None)
    if cached and is_sure and (not follow or cached.name == revision or constants.HF_HUB_OFFLINE):
        return cached
    timeout = _SECONDS_TO_WAIT_WITH_A_COPY if cached else constants.HF_HUB_ETAG_TIMEOUT
    try:
        commit = _commit(name, revision, timeout, hub_options)
        if cached and is_sure and cached.name == commit:
            return cached
        folder = _download(name, commit, hub_options)
    except (OSError, RuntimeError, httpx.HTTPError) as error:
        if cached is None:
            raise _unavailable(name, revision, error) from error
        _warn_of_copy(name, f"may lack {unknown[0]}" if unknown else "may not be the newest", error)
        return cached
    if revision != commit:
        # Only now, so that a broken download leaves the branch on the last whole copy.
        with suppress(OSError, MatchwiseError):
            (reference := folder.parents[1] / "refs" / revision).parent.mkdir(parents=True, exist_ok=True)
            write_text(reference, folder.name)
    return folder


def through_an_outage(name: str, **hub_options: Any) -> dict[str, Any]:
    """The options for a model that transformers loads by its name, and would ask a silent Hub about for minutes."""
    from huggingface_hub.utils import httpx, validate_repo_id

    revision = hub_options.get("revision") or "main"
    try:
        validate_repo_id(name)
    except ValueError:
        return hub_options
    if Path(name).is_dir() or constants.HF_HUB_OFFLINE or not _cached(name, revision, hub_options.get("cache_dir")):
        return hub_options
    try:
        _commit(name, revision, _SECONDS_TO_WAIT_WITH_A_COPY, hub_options)
    except (OSError, RuntimeError, httpx.HTTPError) as error:
        _warn_of_copy(name, "may not be the newest", error)
        return hub_options | {"local_files_only": True}
    return hub_options


def is_from_hub(folder: Path) -> bool:
    return folder.match("models--*/snapshots/*")


def is_known(snapshot: Path, file: str) -> bool:
    """Whether a model in the cache has the file, or is known to have none. Other programs cache only what they read."""
    name = snapshot.parents[1].name.removeprefix("models--").replace("--", "/")
    found = hub.try_to_load_from_cache(name, file, snapshot.parents[2], snapshot.name)
    listed = _listed(name, snapshot)
    return found is not None or (listed is not None and file not in listed)


def how_to_supply(name: str, revision: str | None) -> str:
    return (
        f"On a machine with a network, run `hf download {name} --revision {revision or 'main'}`. Then copy its "
        "Hugging Face cache (~/.cache/huggingface) here, or point HF_HOME at the copy."
    )


def _commit(name: str, revision: str, timeout: float, hub_options: dict[str, Any]) -> str:
    """Unlike a download, this is not tried again for minutes while the Hub is down."""
    return str(hub.HfApi().model_info(name, revision=revision, timeout=timeout, token=hub_options.get("token")).sha)


def _warn_of_copy(name: str, doubt: str, error: Exception) -> None:
    logger.warning("Using the cached copy of %s, which %s: %s.", name, doubt, first_line(error))


def _cached(name: str, revision: str, cache_dir: Any) -> Path | None:
    found = (hub.try_to_load_from_cache(name, file, cache_dir, revision) for file in _FIRST_FILES)
    if (folder := next((Path(path).parent for path in found if isinstance(path, str)), None)) is None:
        return None
    listed = _listed(name, folder)
    is_whole = _looks_whole(folder) if listed is None else all((folder / file).is_file() for file in _needed(listed))
    return folder if is_whole else None


def _listed(name: str, snapshot: Path) -> list[str] | None:
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    try:
        return [
            file.path for file in hub.get_cached_repo_tree(name, revision=snapshot.name, cache_dir=snapshot.parents[2])
        ]
    except CachedRepoTreeNotFoundError:
        return None


def _looks_whole(folder: Path) -> bool:
    """For a copy that was cached file by file, with no list of what the repository holds."""
    held = [path.name for path in folder.iterdir() if path.is_file()]
    has_tokenizer = any(file in ("tokenizer.json", "vocab.txt", "vocab.json") or ".model" in file for file in held)
    modules = json.loads((folder / "modules.json").read_bytes()) if "modules.json" in held else []
    parts = [f"{module['path']}/config.json" for module in modules if module["type"].endswith(("Pooling", "Dense"))]
    parts += ["tokenizer_config.json", *["sentence_bert_config.json"] * bool(modules)]
    weights = _weights(held)
    shards = re.search(r"-of-(\d+)", "".join(weights))
    has_weights = len(weights) >= (int(shards[1]) if shards else 1)
    return has_weights and has_tokenizer and all(is_known(folder, part) for part in parts)


def _needed(files: Collection[str]) -> list[str]:
    folders: dict[PurePosixPath, list[str]] = {}
    for path in map(PurePosixPath, files):
        if _NEEDED_FOLDER.fullmatch(str(path.parent)):
            folders.setdefault(path.parent, []).append(path.name)
    return [
        str(folder / file)
        for folder, held in folders.items()
        for file in [*_weights(held), *(file for file in held if file.endswith(_SETTINGS))]
    ]


def _weights(held: list[str]) -> list[str]:
    patterns = [_GRAPHS] if "matchwise_export.json" in held else _WEIGHTS
    copies = ([file for file in held if re.fullmatch(pattern, file)] for pattern in patterns)
    return next(filter(None, copies), [])


def _download(name: str, commit: str, hub_options: dict[str, Any]) -> Path:
    token, cache_dir = hub_options.get("token"), hub_options.get("cache_dir")
    tree = hub.HfApi().list_repo_tree(name, recursive=True, revision=commit, token=token)
    sizes = {file.path: file.size for file in tree if isinstance(file, hub.RepoFile)}
    if not (needed := _needed(sizes)):
        raise MatchwiseError(f"Cannot load the model {name!r}: its repository on the Hub holds no model.")
    if new := [
        file for file in needed if not isinstance(hub.try_to_load_from_cache(name, file, cache_dir, commit), str)
    ]:
        logger.warning("Downloading %s, up to %s MB.", name, f"{max(1, sum(map(sizes.__getitem__, new)) / 1e6):,.0f}")
    patterns = list(map(glob.escape, needed))
    with writing_to(cache_dir or constants.HF_HUB_CACHE):
        return Path(
            hub.snapshot_download(name, revision=commit, allow_patterns=patterns, token=token, cache_dir=cache_dir)
        )


def _unavailable(name: str, revision: str, error: Exception) -> MatchwiseError:
    from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

    cause, fix = f"it is not cached, and the download failed ({first_line(error)})", how_to_supply(name, revision)
    if isinstance(error, RevisionNotFoundError):
        cause, fix = f"the Hub has no revision {revision!r} of it", "Give one of its branches, tags or commits."
    elif isinstance(error, RepositoryNotFoundError):
        cause = "it is no folder, and the Hub shows you no such model"
        fix = "Check the name. For a private or gated model, run `hf auth login`."
    if meant := similar_folder(Path(name)):
        fix = f"There is no folder of that name. Did you mean {meant!r}?"
    return MatchwiseError(f"Cannot load the model {name!r}: {cause}. {fix}")
