"""Names the file that a model's folder lacks, or holds only in part. transformers often goes on without it."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from .errors import MatchwiseError

TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
_LOADED_FILES = (
    *("*config*.json", "tokenizer.json", "special_tokens_map.json", "added_tokens.json", "vocab.json", "modules.json"),
    *("*.index.json", "*.safetensors", "[0-9]_*/*.json", "[0-9]_*/*.safetensors"),
)
_PROBE = "Where's Zoë's ORDER, no. 12? 如何修改密码"


def lacking(folder: Path, file: str) -> MatchwiseError:
    return MatchwiseError(f"{folder} lacks {file}. Copy the model's whole folder, or save the model again.")


def require_files(folder: Path, *files: str) -> None:
    for file in files:
        if not (folder / file).is_file():
            raise lacking(folder, file)


def damaged_file(folder: Path) -> Path | None:
    for path in (path for pattern in _LOADED_FILES for path in folder.glob(pattern)):
        try:
            json.loads(path.read_bytes()) if path.suffix == ".json" else safe_open(path, "np")
        except (OSError, ValueError, SafetensorError):
            return path
    return None


def require_own_tokenizer_files(folder: Path) -> None:
    """matchwise saves both with each of its models, and `directed` in the config. Other models may do without one."""
    config = folder / "config.json"
    if config.is_file() and "directed" in json.loads(config.read_bytes()):
        require_files(folder, *TOKENIZER_FILES)


def check_tokenizer(tokenizer: Any, folder: Path) -> None:
    """Refuse a tokenizer that transformers has made up, or has built with other settings than the saved one's."""
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise lacking(folder, "tokenizer.json, or any other file with its vocabulary")
    saved, settings = (folder / file for file in TOKENIZER_FILES)
    if saved.is_file() and not settings.is_file():
        original = Tokenizer.from_file(str(saved))
        original.no_padding()
        if original.encode(_PROBE).ids != tokenizer(_PROBE).input_ids:
            raise lacking(folder, settings.name)
