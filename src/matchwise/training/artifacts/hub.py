"""Uploads a model's own files to the Hub, and nothing else of its folder."""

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
from transformers.tokenization_utils_base import TOKENIZER_CONFIG_FILE

from matchwise.calibration.storing import CALIBRATION_FILE
from matchwise.errors import MatchwiseError
from matchwise.lexicons.keywords import EXTRACTOR_FILE
from matchwise.matcher.ready.recipe import RECIPE_FILE
from matchwise.training.artifacts.card import CARD_FILE, with_model_id
from matchwise.training.artifacts.model_files import JOINED_FOLDERS, MODEL_PATTERNS, model_files

logger = logging.getLogger(__name__)

_MAY_NAME_A_FOLDER = (CALIBRATION_FILE, TOKENIZER_CONFIG_FILE, RECIPE_FILE)
_FOLDER = re.compile(r'"(embedder|name)": "(/|\w:)|"pkuseg=')
# A word that few training texts hold may be a name or an account number. Left out, it still counts as the rarest.
_LEAST_TEXTS_FOR_A_WORD = 5


@dataclass(frozen=True)
class Destination:
    """A repository that exists, and that the token may write to, and that is private if that was asked for."""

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
            # Where the repository exists, that call checks neither its visibility nor the token.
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
    def of_run(
        cls, args: TrainingArguments, token: str | None, private: bool | None = None, revision: str | None = None
    ) -> Self:
        """What is not given comes from the `hub_*` arguments."""
        repo_id = args.hub_model_id or Path(str(args.output_dir)).absolute().name
        private = args.hub_private_repo if private is None else private
        return cls.create(repo_id, token or args.hub_token, private, revision or args.hub_revision)

    def upload(self, folder: Path, message: str | None = None, *, blocking: bool = True) -> CommitInfo:
        branch = ["--revision", self.revision] if self.revision else []
        again = ["matchwise", "push", str(folder), self.repo_id, *branch, *["--private"] * self.private]
        with _reporting(
            "The push failed",
            f"The model in {folder} is whole. With a token in HF_TOKEN or from `hf auth login`, "
            f"push it again with: {shlex.join(again)}",
        ):
            files = [
                CommitOperationAdd(path.relative_to(folder).as_posix(), self._content(path))
                for path in model_files(folder)
            ]
            api: Any = HfApi(token=self.token)
            # An earlier model's calibration or export would be taken for this one's.
            there = set(api.list_repo_files(self.repo_id, revision=self.revision)) - {CARD_FILE}
            patterns = [*MODEL_PATTERNS, *(f"{name}/*" for name in JOINED_FOLDERS if RECIPE_FILE in there)]
            stale = [
                name for name in there if not (folder / name).exists() and any(fnmatch(name, own) for own in patterns)
            ]
            commit = api.create_commit(
                self.repo_id,
                [*files, *map(CommitOperationDelete, stale)],
                commit_message=message or "Upload the model",
                revision=self.revision,
                run_as_future=not blocking,
            )
        logger.info("Pushed %d files to %s", len(files), self.repo_id)
        return commit

    def _content(self, path: Path) -> Path | bytes:
        if path.name == CARD_FILE:
            return with_model_id(path.read_text(encoding="utf-8"), self.repo_id).encode()
        if path.name == "config.json":
            config = json.loads(path.read_bytes())
            # Where the encoder came from may be a path on this machine. The card names it.
            config.get("encoder_config", {}).pop("_name_or_path", None)
            return json.dumps(config, indent=2).encode()
        if path.name in _MAY_NAME_A_FOLDER and _FOLDER.search(path.read_text(encoding="utf-8")):
            logger.warning("%s names a folder of this machine, an embedder or pkuseg's, which others will lack.", path)
        if path.name != EXTRACTOR_FILE:
            return path
        extractor = json.loads(path.read_bytes())
        if counts := extractor["text_counts"]:
            extractor["text_counts"] = {word: n for word, n in counts.items() if n >= _LEAST_TEXTS_FOR_A_WORD}
        return json.dumps(extractor, ensure_ascii=False).encode()


def require_token(token: str | None) -> str:
    if not (token := token or get_token()):
        raise MatchwiseError("A push, as with --push_to_hub, needs a Hub token. Run `hf auth login`, or set HF_TOKEN.")
    return token


@contextmanager
def _reporting(what: str, fix: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The Hub's errors and its HTTP client's share no narrower class.
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise MatchwiseError(f"{what}: {cause:.400}. {fix}") from error
