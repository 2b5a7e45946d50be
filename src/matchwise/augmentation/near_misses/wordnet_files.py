"""WordNet's synonyms and antonyms, for each word's commonest sense only: rarer senses make wrong labels."""

import re
from collections.abc import Iterator

from matchwise.lexicons.wordnet_database import as_synset, find_wordnet, read_file, synset_offsets

# By the Penn Treebank tag of a word in its plain form.
_FILE_SUFFIXES = {"NN": "noun", "VB": "verb", "JJ": "adj", "RB": "adv"}
_ANTONYM_POINTER = "!"


class WordNet:
    def __init__(self) -> None:
        folder = find_wordnet("This edit")
        self._data = {tag: read_file(folder, f"data.{suffix}") for tag, suffix in _FILE_SUFFIXES.items()}
        self._first_senses = {
            tag: {
                word: int(first) for word, (first, *_) in synset_offsets(read_file(folder, f"index.{suffix}")).items()
            }
            for tag, suffix in _FILE_SUFFIXES.items()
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
        synset = as_synset(data[offset : data.index(b"|", offset)].decode().split())
        # An adjective may carry its position in brackets, as in "galore(ip)".
        return [re.sub(r"\(.*", "", word).replace("_", " ") for word in synset.words], synset.pointers
