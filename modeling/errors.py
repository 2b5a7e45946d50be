"""The exception that the code inside a checkpoint raises for a user's mistake, and the errors in a model's files."""

import difflib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open

# These files also run where matchwise is not installed, so they cannot import its exception.
MatchwiseError: type[Exception] = getattr(sys.modules.get("matchwise"), "MatchwiseError", ValueError)

TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
_LOADED_FILES = (
    *("*config*.json", "tokenizer.json", "special_tokens_map.json", "added_tokens.json", "vocab.json", "modules.json"),
    *("*.index.json", "*.safetensors", "[0-9]_*/*.json", "[0-9]_*/*.safetensors"),
)


@contextmanager
def reporting_load_errors(name: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the many ways in which transformers fails to find or read a model into one message."""
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        files = (path for pattern in _LOADED_FILES for path in Path(name).glob(pattern))
        if Path(name).is_dir() and (damaged := next(filter(is_damaged, files), None)):
            raise MatchwiseError(f"{damaged} is damaged, or cannot be read. Copy it again, whole.") from error
        if Path(name).is_dir():
            fix = "The folder must hold a model as save_pretrained() writes it."
        elif meant := similar_folder(Path(name)):
            fix = f"There is no folder of that name. Did you mean {meant!r}?"
        else:
            fix = "Give a folder that holds a model, or a model's id on the Hugging Face Hub."
        raise MatchwiseError(f"Cannot load the model {os.fspath(name)!r}: {first_line(error)}. {fix}") from error


def first_line(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__).rstrip(".")


def similar_folder(path: Path) -> str | None:
    models = [config.parent.name for config in path.parent.glob("*/config.json")]
    return next(
        (str(path.parent / name) for name in difflib.get_close_matches(path.name, models, n=1, cutoff=0.8)), None
    )


def lacking(folder: Path, file: str) -> Exception:
    return MatchwiseError(f"{folder} lacks {file}. Copy the model's whole folder, or save the model again.")


def require_files(folder: Path, *files: str) -> None:
    for file in files:
        if not (folder / file).is_file():
            raise lacking(folder, file)


def is_damaged(path: Path) -> bool:
    """Whether a JSON or safetensors file cannot be read, as when it was cut short."""
    try:
        json.loads(path.read_bytes()) if path.suffix == ".json" else safe_open(path, "np")
    except (OSError, ValueError, SafetensorError):
        return True
    return False
