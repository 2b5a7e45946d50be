"""WordNet as a sense lexicon (A.3.3 of the DASA paper).

NLTK finds the files. They are read here, since its reader takes ten times as long to visit every synset.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from matchwise.lexicons.wordnet_folder import find_wordnet
from matchwise.modeling.lexicon_files import Senses

_PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# WordNet lists a word's senses from the commonest down, and gives some verbs over fifty.
_SENSES_A_PART_OF_SPEECH = 4
_HYPERNYM_POINTERS = ("@", "@i")
_SIMILAR_POINTER = "&"


def wordnet_senses() -> Senses:
    """Synsets are the senses. Their sememes are their hypernyms and their lexicographer file."""
    folder = find_wordnet("English DASA", "give a lexicon of your own with --lexicon FILE")
    senses: Senses = defaultdict(list)
    for part, name in _PARTS_OF_SPEECH.items():
        sememes = _sememes_by_synset(part, _records(folder, f"data.{name}"))
        # An index line is a word, its part of speech, the number of its synsets, and at the end their offsets.
        synsets = {fields[0]: fields[-int(fields[2]) :] for fields in _records(folder, f"index.{name}")}
        for irregular, *bases in _records(folder, f"{name}.exc"):
            synsets[irregular] = [offset for word in (irregular, *bases) for offset in synsets.get(word, ())]
        for word, offsets in synsets.items():
            senses[word] += [sememes[offset] for offset in offsets[:_SENSES_A_PART_OF_SPEECH]]
    return {word: found for word, found in senses.items() if found}


def _sememes_by_synset(part: str, records: Iterator[list[str]]) -> dict[str, tuple[str, ...]]:
    names, files, broader = {}, {}, {}
    for offset, file, kind, word_count, *rest in records:
        names[offset], files[offset] = f"{rest[0]}.{part}.{offset}", f"file.{file}"
        # After the words, two fields each, come the number of pointers and then four fields for each.
        pointer_count, *fields = rest[2 * int(word_count, 16) :]
        pointers = [fields[4 * index : 4 * index + 2] for index in range(int(pointer_count))]
        # Adjectives have no hypernyms, so the head of their cluster stands in.
        wanted = (_SIMILAR_POINTER,) if kind == "s" else _HYPERNYM_POINTERS
        broader[offset] = [offset] if kind == "a" else [target for symbol, target in pointers if symbol in wanted]
    return {offset: (files[offset], *(names[parent] for parent in parents)) for offset, parents in broader.items()}


def _records(folder: Any, name: str) -> Iterator[list[str]]:
    with folder.join(name).open() as file:
        lines = file.read().decode("utf-8").splitlines()
    # The licence at the top is indented, and a definition follows a bar.
    return (line.partition(" | ")[0].split() for line in lines if line[:1].strip())
