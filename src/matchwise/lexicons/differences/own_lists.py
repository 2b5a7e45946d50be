"""Reads the lists that only the differences use. Each file says its format in its first lines."""

from functools import cache

from matchwise.lexicons.bundled import read_lines


def read_own(language: str, name: str) -> list[str]:
    return list(filter(None, read_lines(__package__, f"lists/{language}/{name}.txt")))


def members(listed: str) -> list[str]:
    """Words have spaces between them, and `_` joins those of a phrase."""
    return [member.replace("_", " ") for member in listed.split()]


@cache
def word_class(name: str) -> frozenset[str]:
    """The words of a class in `classes.txt`, of both languages."""
    lines = (line.partition(": ") for language in ("en", "zh") for line in read_own(language, "classes"))
    return frozenset(word for label, _, words in lines if label == name for word in words.split())
