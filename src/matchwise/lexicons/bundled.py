"""Reads the word lists that come with the package."""

from importlib.resources import files


def read_lines(package: str, path: str) -> list[str]:
    """The lines of a bundled file, without its comments."""
    text = files(package).joinpath(path).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]


def read_list(language: str, name: str) -> list[str]:
    return read_lines(__package__, f"lists/{language}/{name}.txt")
