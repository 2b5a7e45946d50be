"""Reads a tab file of the Open Multilingual Wordnet, whose lemmas belong to the synsets of WordNet 3.0."""

import re
from collections import Counter, defaultdict
from itertools import islice

from matchwise.errors import MatchwiseError
from matchwise.lexicons.wordnet import SENSES_A_PART_OF_SPEECH, WordNet
from matchwise.modeling.lexicon_files import Senses, read_lines, unquoted

_SYNSET = re.compile(r"\d{8}-[nvasr]")
_OPENING_LINES = 20


def is_omw_file(path: str) -> bool:
    """Its first lines may be comments."""
    rows = (line.split("\t") for _, line in islice(read_lines(path, "lexicon"), _OPENING_LINES))
    return any(len(cells) > 2 and _SYNSET.fullmatch(unquoted(cells[0])) for cells in rows)


def read_omw_senses(path: str) -> Senses:
    """A sense is a synset, with the sememes that it has in English."""
    synsets_of: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    first_lines: dict[str, int] = {}
    for number, line in read_lines(path, "lexicon"):
        synset, kind, word, *_ = map(unquoted, f"{line}\t\t".split("\t"))
        if synset.startswith("#"):
            continue
        if not (_SYNSET.fullmatch(synset) and word):
            raise MatchwiseError(
                f"{path}, line {number}: {line!r:.60} is not a row of a wordnet. Write a synset such as 00001740-n, "
                "the word lemma, and a word, with tabs between them."
            )
        # Other rows hold definitions and examples.
        if kind.rpartition(":")[2] == "lemma":
            # The Japanese WordNet writes a noun's use as a verb thus, and a segmenter gives the noun alone.
            synsets_of[word.removesuffix("+する"), synset[-1]][synset] = None
            first_lines.setdefault(synset, number)
    wordnet = WordNet(f"The lexicon {path}", "train with --no_senses")
    sememes = wordnet.sememes(first_lines)
    if unknown := [synset for synset in first_lines if synset not in sememes]:
        raise MatchwiseError(
            f"{path}, line {first_lines[unknown[0]]}: WordNet 3.0 has no synset {unknown[0]}. Give a file whose ids "
            "are that version's."
        )
    # The file does not say which senses are common. A synset with many words is more likely to be.
    sizes = Counter(synset for own in synsets_of.values() for synset in own)
    senses: Senses = defaultdict(list)
    for (word, _), own in synsets_of.items():
        senses[word] += [sememes[one] for one in sorted(own, key=lambda one: -sizes[one])[:SENSES_A_PART_OF_SPEECH]]
    return dict(senses)
