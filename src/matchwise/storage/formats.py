"""Reads and writes the JSON files beside a model, which carry a format number."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from matchwise.errors import MatchwiseError
from matchwise.storage.atomic import write_text

Stored = TypeVar("Stored")
Fields = dict[str, Any]


class DamagedFileError(MatchwiseError):
    """A command that replaces the file may go on after this. A file of a newer format is not damaged."""


def read_stored(
    path: Path, kind: type[Stored], newest_format: int, fix: str, migrate: Callable[[Fields, int], Fields] | None = None
) -> Stored:
    """The file's fields as a `kind`, which is a dataclass that pydantic checks.

    `migrate` turns the fields of an earlier format, whose number it is given, into today's. `fix` ends the message
    about a damaged file.
    """
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        refuse_newer(path, found := fields.pop("format"), newest_format)
        if migrate and found < newest_format:
            fields = migrate(fields, found)
        return TypeAdapter(kind).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise DamagedFileError(f"{path} is damaged ({cause}). {fix}.") from error
    except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise DamagedFileError(f"{path} is damaged ({type(error).__name__}: {error}). {fix}.") from error


def write_stored(path: Path, content: object, format_number: int) -> None:
    """Writes a dataclass for `read_stored`, without the fields that have their default value."""
    fields = TypeAdapter(type(content)).dump_python(content, exclude_defaults=True)
    write_text(path, json.dumps({"format": format_number} | fields, indent=2) + "\n")


def refuse_newer(path: Path, found: int, newest_format: int) -> None:
    if found > newest_format:
        raise MatchwiseError(f"{path} has format {found}, and this matchwise reads up to {newest_format}. Upgrade it.")
