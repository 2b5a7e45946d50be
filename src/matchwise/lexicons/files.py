"""Reading the text files that lexicons come in."""

from pathlib import Path

from matchwise.errors import MatchwiseError


def read_lines(path: Path, kind: str) -> list[str]:
    """The file's lines. `kind` says in an error what the file was wanted for."""
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise MatchwiseError(f"Cannot read the {kind} {path}: {error.strerror}. Check the path.") from error
