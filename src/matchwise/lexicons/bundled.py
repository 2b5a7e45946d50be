"""Reads the word lists that come with the package."""

from importlib.resources import files


def read_lines(package: str, path: str) -> list[str]:
    """The lines of a bundled file, without its comments."""
    text = files(package).joinpath(path).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]


def read_list(language: str, name: str) -> list[str]:
    return read_lines(__package__, f"lists/{language}/{name}.txt")


def read_groups(language: str, name: str) -> list[tuple[str, list[str]]]:
    """Each line's part of speech, which may be empty, and its members."""
    lines = (line.rpartition(": ") for line in read_list(language, name) if line)
    return [(part_of_speech, [member.strip() for member in listed.split(",")]) for part_of_speech, _, listed in lines]
