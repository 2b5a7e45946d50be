"""Finds WordNet's folder, and parses the lines of its files."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from matchwise.errors import MatchwiseError


def find_wordnet(user: str, alternative: str = "do without it") -> Any:
    import nltk

    for place in ("corpora/wordnet", "corpora/wordnet.zip/wordnet/"):
        with suppress(LookupError):
            return nltk.data.find(place)
    raise MatchwiseError(
        f"{user} needs WordNet, which is not installed. Run `python -m nltk.downloader wordnet`, set NLTK_DATA to a "
        f"folder that holds it, or {alternative}."
    )


class Synset(NamedTuple):
    offset: str
    lexicographer_file: str
    kind: str
    words: list[str]
    # Each is a symbol, the target's offset, its part of speech, and the places of the two words that it joins.
    pointers: list[list[str]]


def read_file(folder: Any, name: str) -> bytes:
    with folder.join(name).open() as file:
        return bytes(file.read())


def records(content: bytes) -> Iterator[list[str]]:
    """The fields of each line. The licence at the top is indented, and a definition follows a bar."""
    return (line.partition(" | ")[0].split() for line in content.decode().splitlines() if line[:1].strip())


def synset_offsets(index: bytes) -> dict[str, list[str]]:
    """Each word's synsets, from the commonest down. A line's third field counts them, and they end it."""
    return {fields[0]: fields[-int(fields[2]) :] for fields in records(index)}


def as_synset(fields: list[str]) -> Synset:
    offset, file, kind, word_count, *rest = fields
    # After the words, two fields each, come the number of pointers and then four fields for each.
    end = 2 * int(word_count, 16)
    pointers = [rest[start : start + 4] for start in range(end + 1, end + 1 + 4 * int(rest[end]), 4)]
    return Synset(offset, file, kind, rest[:end:2], pointers)
