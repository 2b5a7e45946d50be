"""Finds a model's files: in a folder, in the Hugging Face cache, or by downloading only those that are needed."""

import glob
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

# It loads its parts at their first use, and a folder needs none of them.
import huggingface_hub as hub
from huggingface_hub import constants

from matchwise._modeling.errors import first_line, reporting_load_errors, similar_folder
from matchwise.errors import MatchwiseError
from matchwise.storage.atomic import write_text
from matchwise.storage.disk import writing_to

logger = logging.getLogger(__name__)

# Every default model, at the commit that its thresholds were fitted with. All commands share one download of each.
PINNED_REVISIONS = {
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-deberta-v3-small": "fa2804872c3b4bd748f38c0185cc85775361e735",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli": "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}

# The folder of a model or of a model that is saved inside it, and the folders of sentence-transformers' modules.
_NEEDED_FOLDER = re.compile(r"\.|model|entailment|embedders/[^/]+(/.+)?|\w*\d_[A-Z]\w*(/.+)?")
_SETTINGS = (".json", ".txt", ".model", ".codes", ".spm", ".tokenizer", ".tiktoken", ".jinja")
# One copy of the weights is enough: the first of these that a folder has.
_WEIGHTS = (
    r"(adapter_)?model\.safetensors",
    r"model-\d+-of-\d+\.safetensors",
    r"(pytorch|adapter)_model(-\d+-of-\d+)?\.bin",
)
_GRAPHS = r"model\.onnx(\.data)?|openvino_model\.(xml|bin)"
_SECONDS_TO_WAIT_WITH_A_COPY = 3


def fetch(
    name: str, revision: str | None = None, *, optional: Collection[str] = (), follow: bool = False, **hub_options: Any
) -> Path:
    """The model's folder. A model that was downloaded whole costs no request, and any copy serves in an outage.

    Args:
        revision: By default the pinned commit, or `main` for a model that has none.
        optional: Files that change a model's answers where it has them. A copy that may lack one is refused.
        follow: Ask the Hub whether the branch has moved since it was cached.
        hub_options: `token` and `cache_dir`.
    """
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub.utils import httpx, validate_repo_id

    with reporting_load_errors(name):
        validate_repo_id(name)
    token, cache_dir = hub_options.get("token"), hub_options.get("cache_dir")
    wanted = revision or PINNED_REVISIONS.get(name, "main")
    cached = _cached(name, wanted, cache_dir)
    if cached and is_complete(cached) and (not follow or cached.name == wanted):
        return cached
    # `hf download` and other programs cache `main`, which stands in for a pinned commit that cannot be downloaded.
    copy = cached or _cached(name, revision or "main", cache_dir)
    try:
        folder = _download(name, _commit(name, wanted, token, has_copy=bool(copy)), token, cache_dir)
    except (OSError, RuntimeError, httpx.HTTPError) as error:
        if copy is None:
            raise _unavailable(name, wanted, "it is not cached", error) from error
        # Other programs cache only the files that they read, and a mark for each that they found absent.
        unknown = [file for file in optional if hub.try_to_load_from_cache(name, file, cache_dir, copy.name) is None]
        if unknown and not is_complete(copy):
            raise _unavailable(name, wanted, f"the cached copy may lack {unknown[0]}", error) from error
        _warn_of_copy(name, error)
        return copy
    if wanted != folder.name and folder != cached:
        # The library would move the branch before it downloads, and a broken download would lose the last whole copy.
        with suppress(OSError, MatchwiseError):
            (reference := folder.parents[1] / "refs" / wanted).parent.mkdir(parents=True, exist_ok=True)
            write_text(reference, folder.name)
    return folder


def pretrained_options(name: str, **options: Any) -> dict[str, Any]:
    """The options with which transformers loads a model by its name: the pinned commit, and the cache in an outage.

    Left to itself, transformers would ask a silent Hub about each file for minutes.
    """
    from huggingface_hub.utils import httpx

    if Path(name).is_dir():
        return options
    revision, cache_dir = options.get("revision"), options.get("cache_dir")
    wanted = revision or PINNED_REVISIONS.get(name)
    # transformers reports a name that is not valid.
    with suppress(ValueError):
        if copy := _cached(name, wanted or "main", cache_dir) or _cached(name, revision or "main", cache_dir):
            try:
                _commit(name, wanted or "main", options.get("token"), has_copy=True)
            except (OSError, RuntimeError, httpx.HTTPError) as error:
                _warn_of_copy(name, error)
                return options | {"revision": copy.name, "local_files_only": True}
    return options | ({"revision": wanted} if wanted else {})


def is_complete(folder: Path) -> bool:
    """Whether the cache's list of the repository shows that this folder has every file that is needed."""
    listed = _listed(folder)
    return listed is not None and all((folder / file).is_file() for file in _needed(listed))


def _commit(name: str, revision: str, token: Any, *, has_copy: bool) -> str:
    """Unlike `snapshot_download`, this gives up on a silent Hub within seconds."""
    timeout = _SECONDS_TO_WAIT_WITH_A_COPY if has_copy else constants.HF_HUB_ETAG_TIMEOUT
    return str(hub.HfApi().model_info(name, revision=revision, timeout=timeout, token=token).sha)


def _cached(name: str, revision: str, cache_dir: Any) -> Path | None:
    """A copy that another program cached file by file has no list to be checked against, so its loader checks it."""
    with suppress(FileNotFoundError):
        options = {"revision": revision, "cache_dir": cache_dir, "allow_patterns": []}
        folder = Path(hub.snapshot_download(name, local_files_only=True, **options))
        has_weights = _weights([path.name for path in folder.iterdir()])
        return folder if is_complete(folder) or (has_weights and _listed(folder) is None) else None
    return None


def _download(name: str, commit: str, token: Any, cache_dir: Any) -> Path:
    if (cached := _cached(name, commit, cache_dir)) and is_complete(cached):
        return cached
    tree = hub.HfApi().list_repo_tree(name, recursive=True, revision=commit, token=token)
    sizes = {file.path: file.size for file in tree if isinstance(file, hub.RepoFile)}
    if not (needed := _needed(sizes)):
        raise MatchwiseError(f"Cannot load the model {name!r}: its repository on the Hub holds no model.")
    new = [file for file in needed if not isinstance(hub.try_to_load_from_cache(name, file, cache_dir, commit), str)]
    if new:
        logger.warning("Downloading %s, up to %s MB.", name, f"{max(1, sum(sizes[file] for file in new) / 1e6):,.0f}")
    options = {"revision": commit, "token": token, "cache_dir": cache_dir}
    with writing_to(cache_dir or constants.HF_HUB_CACHE):
        return Path(hub.snapshot_download(name, allow_patterns=list(map(glob.escape, needed)), **options))


def _listed(folder: Path) -> list[str] | None:
    """The repository's files, which `snapshot_download` records in the cache. None where there is no record."""
    if not folder.match("models--*/snapshots/*"):
        return None
    name = folder.parents[1].name.removeprefix("models--").replace("--", "/")
    with suppress(hub.errors.CachedRepoTreeNotFoundError):
        return [file.path for file in hub.get_cached_repo_tree(name, revision=folder.name, cache_dir=folder.parents[2])]
    return None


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


def _warn_of_copy(name: str, error: Exception) -> None:
    if not constants.HF_HUB_OFFLINE:
        logger.warning("Using the cached copy of %s, which may not be the newest: %s.", name, first_line(error))


def _unavailable(name: str, revision: str, state: str, error: Exception) -> MatchwiseError:
    cause = f"{state}, and the download failed ({first_line(error)})"
    fix = (
        f"On a machine with a network, run `hf download {name} --revision {revision}`. Then copy its Hugging Face "
        "cache (~/.cache/huggingface) here, or point HF_HOME at the copy."
    )
    if isinstance(error, hub.errors.RevisionNotFoundError):
        cause, fix = f"the Hub has no revision {revision!r} of it", "Give one of its branches, tags or commits."
    elif isinstance(error, hub.errors.RepositoryNotFoundError):
        cause = "it is no folder, and the Hub shows you no such model"
        fix = "Check the name. For a private or gated model, run `hf auth login`."
    if meant := similar_folder(Path(name)):
        fix = f"There is no folder of that name. Did you mean {meant!r}?"
    return MatchwiseError(f"Cannot load the model {name!r}: {cause}. {fix}")
