"""What can be done with a run's command line before torch and transformers are imported, which takes seconds."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from matchwise.errors import MatchwiseError
from matchwise.training.artifacts.output_folder import check_output_folder


def as_flags(arguments: Sequence[str]) -> list[str]:
    """`arguments` are flags, or a settings file and then any flags that override it."""
    if arguments and not arguments[0].startswith("-"):
        return [*_flags_in_file(Path(arguments[0])), *arguments[1:]]
    return list(arguments)


def refuse_used_folder(flags: Sequence[str]) -> None:
    """The run checks the folder again, once it knows its checkpoint. A wrong flag is the full parser's to report."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--output_dir", "--output-dir", nargs="?")
    parser.add_argument("--resume_from_checkpoint", "--resume-from-checkpoint", nargs="?", const="", default="false")
    known, others = parser.parse_known_args(flags)
    if known.output_dir is not None and {"-h", "--help"}.isdisjoint(others):
        resumes = known.resume_from_checkpoint.lower() != "false"
        check_output_folder(Path(known.output_dir).expanduser(), resumes=resumes)


def _flags_in_file(path: Path) -> list[str]:
    """The file's settings as flags, so that they get the same types and checks as typed ones."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        # Every YAML value stays a string, as on a command line: a bare `no` may be a label or a strategy.
        settings = json.loads(text) if path.suffix.lower() == ".json" else yaml.load(text, yaml.BaseLoader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        cause = error.strerror if isinstance(error, OSError) else " ".join(str(error).split())
        raise MatchwiseError(
            f"Cannot read the settings file {path}: {cause}. Give JSON or YAML here, and pairs with --train_file."
        ) from error
    if not isinstance(settings, dict):
        raise MatchwiseError(f"{path} does not map flags to values. If it holds pairs, give it with --train_file.")
    flags = []
    for name, value in settings.items():
        if isinstance(value, list):
            flags += [f"--{name}", *map(str, value)] if value else []
        elif value not in (None, "", "null", "~"):
            flags.append(f"--{name}={json.dumps(_with_numbers(value)) if isinstance(value, dict) else value}")
    return flags


def _with_numbers(value: Any) -> Any:
    """Inside a mapping no flag gives a type, and transformers would leave 1e-6 or -1 a string."""
    if isinstance(value, dict):
        return {name: _with_numbers(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
