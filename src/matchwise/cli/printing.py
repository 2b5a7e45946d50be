"""Standard output, for results."""

import json
import re

import typer

# In a terminal, these would let a user's text move the cursor or turn the line around.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def print_text(text: str) -> None:
    # Bytes, because the locale's encoding may have no Chinese, and a path need not be valid in any encoding.
    typer.echo(text.encode(errors="surrogateescape"))


def print_json(content: object) -> None:
    print_text(json.dumps(content, ensure_ascii=False))


def harmless(text: str) -> str:
    """The text with a space for each control character, so that spans into it still hold."""
    return _CONTROLS.sub(" ", text)
