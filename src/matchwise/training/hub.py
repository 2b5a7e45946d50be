"""Uploads a model's files to the Hub, and nothing else from its folder."""

import json
import logging
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Self

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from transformers import TrainingArguments

from matchwise.errors import MatchwiseError
from matchwise.lexicons.keywords import EXTRACTOR_FILE
from matchwise.matcher.recipe import CALIBRATION_FILE, RECIPE_FILE, load_calibration
from matchwise.models.embedders import saved_folder
from matchwise.models.graphs import MANIFEST_FILE
from matchwise.models.runtime import CODE_FILES
from matchwise.training.model_card import with_model_id
from matchwise.training.output_folder import CARD_FILE, MODEL_PATTERNS, RECIPE_FOLDERS

logger = logging.getLogger(__name__)

_MAY_NAME_A_FOLDER = (CALIBRATION_FILE, "tokenizer_config.json", RECIPE_FILE)
_LOCAL_FOLDER = re.compile(r'"(embedder|name)": "(/|\w:)|"pkuseg=')
# A word that few training texts hold may be a name or an account number. Left out, it still counts as the rarest.
_MIN_DOCUMENT_FREQUENCY = 5


@dataclass(frozen=True)
class HubRepository:
    """A repository that exists, that the token may write to, and that is private if that was asked for."""

    repo_id: str
    token: str
    revision: str | None
    private: bool

    @classmethod
    def create(cls, repo_id: str, token: str | None, private: bool | None, revision: str | None) -> Self:
        token = require_token(token)
        with _reporting(f"Cannot make the repository {repo_id}", "Check the name, the network and the token's rights."):
            api = HfApi(token=token)
            full_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
            # If the repository exists, that call checks neither its visibility nor the token.
            is_exposed = private and not api.model_info(full_id).private
        if is_exposed:
            raise MatchwiseError(
                f"The repository {full_id} exists and is public, but a private one was asked for. Make it private in "
                "its settings on the Hub, or choose another name."
            )
        with _reporting(f"Cannot write to the repository {full_id}", "Give a token with write access to it."):
            api.auth_check(full_id, write=True)
            if revision not in (None, "main"):
                api.create_branch(full_id, branch=str(revision), exist_ok=True)
        return cls(full_id, token, revision, bool(private))

    @classmethod
    def from_arguments(
        cls, args: TrainingArguments, token: str | None, private: bool | None = None, revision: str | None = None
    ) -> Self:
        """Whatever is None comes from the `hub_*` arguments."""
        repo_id = args.hub_model_id or Path(str(args.output_dir)).absolute().name
        private = args.hub_private_repo if private is None else private
        return cls.create(repo_id, token or args.hub_token, private, revision or args.hub_revision)

    def upload(self, folder: Path, message: str | None = None, *, blocking: bool = True) -> CommitInfo:
        branch = ["--revision", self.revision] if self.revision else []
        retry = shlex.join(["matchwise", "push", str(folder), self.repo_id, *branch, *["--private"] * self.private])
        fix = f"The model in {folder} is whole. With a token in HF_TOKEN or from `hf auth login`, push it again with: "
        with _reporting("The push failed", fix + retry):
            api: Any = HfApi(token=self.token)
            local = [path.relative_to(folder).as_posix() for path in _model_files(folder)]
            remote = api.list_repo_files(self.repo_id, revision=self.revision)
            # An earlier model's calibration or export would be mistaken for this model's.
            patterns = [*MODEL_PATTERNS, *(f"{name}/*" for name in RECIPE_FOLDERS if RECIPE_FILE in remote)]
            patterns.append("embedders/copied--*")
            stale = [name for name in {*remote} - {*local, CARD_FILE} if any(fnmatch(name, one) for one in patterns)]
            additions = [CommitOperationAdd(name, self._public_content(folder / name)) for name in local]
            commit = api.create_commit(
                self.repo_id,
                [*additions, *map(CommitOperationDelete, stale)],
                commit_message=message or "Upload the model",
                revision=self.revision,
                run_as_future=not blocking,
            )
        logger.info("Pushed %d files to %s", len(local), self.repo_id)
        return commit

    def _public_content(self, path: Path) -> Path | bytes:
        """The file without this machine's paths and the training texts' rare words."""
        if path.name == CARD_FILE:
            return with_model_id(path.read_text(encoding="utf-8"), self.repo_id).encode()
        if path.name == "config.json":
            config = json.loads(path.read_bytes())
            config.get("encoder_config", {}).pop("_name_or_path", None)
            return json.dumps(config, indent=2).encode()
        if path.name == EXTRACTOR_FILE:
            extractor = json.loads(path.read_bytes())
            if counts := extractor["text_counts"]:
                extractor["text_counts"] = {word: n for word, n in counts.items() if n >= _MIN_DOCUMENT_FREQUENCY}
            return json.dumps(extractor, ensure_ascii=False).encode()
        if path.name in _MAY_NAME_A_FOLDER and _LOCAL_FOLDER.search(path.read_text(encoding="utf-8")):
            logger.warning("%s names a folder of this machine, an embedder or pkuseg's, which others will lack.", path)
        return path


def require_token(token: str | None) -> str:
    if not (token := token or get_token()):
        raise MatchwiseError("A push, as with --push_to_hub, needs a Hub token. Run `hf auth login`, or set HF_TOKEN.")
    return token


def check_can_be_pushed(folder: Path) -> None:
    """A stock classifier in an older format would load, but its weights or its vocabulary would not be uploaded."""
    if (folder / RECIPE_FILE).is_file():
        return
    if not (folder / "config.json").is_file():
        raise MatchwiseError(f"{folder} holds no model. Give the --output_dir of a finished run, or an export.")
    has_weights = any(folder.glob("*model*.safetensors")) or (folder / MANIFEST_FILE).exists()
    if not has_weights or not (folder / "tokenizer.json").exists():
        raise MatchwiseError(
            f"{folder} lacks {'tokenizer.json' if has_weights else 'model.safetensors'}, and no older format is "
            "pushed. Load the model and its tokenizer with transformers, and save them again."
        )


def _model_files(folder: Path) -> list[Path]:
    # Without a recipe, a saved embedder is only a local copy for offline search, and no part of the model.
    parts = [f"{name}/**/*" for name in RECIPE_FOLDERS] if (folder / RECIPE_FILE).exists() else []
    if (folder / CALIBRATION_FILE).exists():
        calibration, added = load_calibration(folder / CALIBRATION_FILE)
        for signal, source in added.items():
            # But if it was copied from a folder, others can get it nowhere else.
            if source.is_copied and signal in calibration.weights:
                parts.append(f"{saved_folder(Path(), source.name).as_posix()}/**/*")
            elif source.is_copied:
                logger.warning("The embedder of `search` came from a folder of this machine, which others will lack.")
    patterns = (*MODEL_PATTERNS, *CODE_FILES, *parts)
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})


@contextmanager
def _reporting(what: str, fix: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The errors of the Hub and of its HTTP client share no narrower class.
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise MatchwiseError(f"{what}: {cause:.400}. {fix}") from error
