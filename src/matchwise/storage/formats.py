"""Reads the JSON files beside a model, which carry a format number."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from matchwise.errors import MatchwiseError

Stored = TypeVar("Stored")
Fields = dict[str, Any]


def read_stored(
    path: Path, kind: type[Stored], newest_format: int, fix: str, migrate: Callable[[Fields, int], Fields] | None = None
) -> Stored:
    """The file's fields as a `kind`, which is a dataclass or a model that pydantic checks.

    `migrate` turns the fields of an earlier format, whose number it is given, into today's. `fix` ends the message
    about a damaged file.
    """
    from pydantic import TypeAdapter, ValidationError

    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        refuse_newer(path, found := fields.pop("format"), newest_format)
        if migrate and found < newest_format:
            fields = migrate(fields, found)
        return TypeAdapter(kind).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise MatchwiseError(f"{path} is damaged ({cause}). {fix}.") from error
    except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise MatchwiseError(f"{path} is damaged ({type(error).__name__}: {error}). {fix}.") from error


def refuse_newer(path: Path, found: int, newest_format: int) -> None:
    if found > newest_format:
        raise MatchwiseError(f"{path} has format {found}, and this matchwise reads up to {newest_format}. Upgrade it.")
