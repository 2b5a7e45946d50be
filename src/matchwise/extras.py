"""Imports the packages of an optional extra."""

from importlib import import_module
from typing import Any

from matchwise.errors import MatchwiseError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """`purpose` starts the error's sentence, as in "Search needs ..."."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MatchwiseError(
            f"{purpose} needs the {extra} extra, and {error.name or module} is not installed. In a clone of "
            f'matchwise, run: pip install ".[{extra}]". For a wheel, put its path in place of the dot.'
        ) from error
