"""Standard output, for results."""

import json
import re

import typer

from matchwise.storage.disk import STANDARD_OUTPUT, writing_to
from matchwise.text.cleaning import CONTROLS, inert

_STYLE = re.compile(r"(\x1b\[[\d;]*m)")


def print_text(text: str) -> None:
    """Colours are the only escape sequences that pass, so a user's text goes through `harmless` or `inert` first."""
    text = "".join(part if _STYLE.fullmatch(part) else inert(part) for part in _STYLE.split(text))
    with writing_to(STANDARD_OUTPUT):
        # Bytes, because the locale's encoding may have no Chinese, and a path need not be valid in any encoding.
        typer.echo(text.encode(errors="surrogateescape"))


def print_json(content: object) -> None:
    print_text(json.dumps(content, ensure_ascii=False))


def harmless(text: str) -> str:
    """The text with a space for each control character, so that spans into it still hold."""
    return CONTROLS.sub(" ", text)
