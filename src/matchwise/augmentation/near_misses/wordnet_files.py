"""WordNet's synonyms and antonyms, for each word's commonest sense only: rarer senses make wrong labels."""

import re
from collections.abc import Iterator
from typing import Any

from matchwise.lexicons.wordnet_folder import find_wordnet

# By the Penn Treebank tag of a word in its plain form.
_FILE_SUFFIXES = {"NN": "noun", "VB": "verb", "JJ": "adj", "RB": "adv"}
_ANTONYM_POINTER = "!"


class WordNet:
    def __init__(self) -> None:
        folder = find_wordnet("This edit")
        self._data = {tag: _read(folder, f"data.{suffix}") for tag, suffix in _FILE_SUFFIXES.items()}
        self._first_senses = {
            tag: dict(_first_senses(_read(folder, f"index.{suffix}"))) for tag, suffix in _FILE_SUFFIXES.items()
        }

    def synonyms(self, word: str, tag: str) -> list[str]:
        offset = self._first_senses.get(tag, {}).get(word)
        members = [] if offset is None else self._synset(tag, offset)[0]
        return [member for member in members if member.lower() != word]

    def antonyms(self, word: str, tag: str) -> Iterator[str]:
        offset = self._first_senses.get(tag, {}).get(word)
        if offset is None:
            return
        members, pointers = self._synset(tag, offset)
        # A pointer ends with the places of its two words in their synsets: two hexadecimal digits each, from 1.
        for symbol, target, _, places in pointers:
            if symbol == _ANTONYM_POINTER and members[int(places[:2], 16) - 1] == word:
                yield self._synset(tag, int(target))[0][int(places[2:], 16) - 1]

    def _synset(self, tag: str, offset: int) -> tuple[list[str], list[list[str]]]:
        """Its words, and its pointers to other synsets."""
        data = self._data[tag]
        _, _, _, word_count, *rest = data[offset : data.index(b"|", offset)].decode().split()
        end = 2 * int(word_count, 16)
        # An adjective may carry its position in brackets, as in "galore(ip)".
        members = [re.sub(r"\(.*", "", member).replace("_", " ") for member in rest[:end:2]]
        return members, [rest[end + 1 + 4 * index : end + 5 + 4 * index] for index in range(int(rest[end]))]


def _first_senses(index: bytes) -> Iterator[tuple[str, int]]:
    for line in index.decode().splitlines():
        # The licence at the top is indented. The third field counts the synsets, whose offsets end the line.
        if line[:1].strip():
            fields = line.split()
            yield fields[0], int(fields[-int(fields[2])])


def _read(folder: Any, name: str) -> bytes:
    with folder.join(name).open() as file:
        return bytes(file.read())
