"""WordNet as a sense lexicon (A.3.3 of the DASA paper).

NLTK finds the files. They are read here, since its reader takes ten times as long to visit every synset.
"""

from collections import defaultdict
from collections.abc import Iterator

from matchwise.lexicons.wordnet_database import Synset, as_synset, find_wordnet, read_file, records, synset_offsets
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
        sememes = _sememes_by_synset(part, map(as_synset, records(read_file(folder, f"data.{name}"))))
        synsets = synset_offsets(read_file(folder, f"index.{name}"))
        for irregular, *bases in records(read_file(folder, f"{name}.exc")):
            synsets[irregular] = [offset for word in (irregular, *bases) for offset in synsets.get(word, ())]
        for word, offsets in synsets.items():
            senses[word] += [sememes[offset] for offset in offsets[:_SENSES_A_PART_OF_SPEECH]]
    return {word: found for word, found in senses.items() if found}


def _sememes_by_synset(part: str, synsets: Iterator[Synset]) -> dict[str, tuple[str, ...]]:
    names, files, broader = {}, {}, {}
    for offset, file, kind, words, pointers in synsets:
        names[offset], files[offset] = f"{words[0]}.{part}.{offset}", f"file.{file}"
        # Adjectives have no hypernyms, so the head of their cluster stands in.
        wanted = (_SIMILAR_POINTER,) if kind == "s" else _HYPERNYM_POINTERS
        broader[offset] = [offset] if kind == "a" else [target for symbol, target, *_ in pointers if symbol in wanted]
    return {offset: (files[offset], *(names[parent] for parent in parents)) for offset, parents in broader.items()}
