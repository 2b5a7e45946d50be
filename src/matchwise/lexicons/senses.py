"""Where DASA's senses come from: OpenHowNet, WordNet, another language's wordnet, or a file. Also sememe vectors."""

import io
import math
import re
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from itertools import islice

from matchwise._modeling.lexicon import Senses, read_lines, read_senses, unquoted
from matchwise.errors import MatchwiseError
from matchwise.lexicons.wordnet import SENSES_PER_TAG, WordNet
from matchwise.text.languages import LANGUAGES

_SYNSET = re.compile(r"\d{8}-[nvasr]")
_OPENING_LINES = 20


def default_lexicon(language: str) -> str:
    if (lexicon := LANGUAGES[language].lexicon) is None:
        raise MatchwiseError(
            f"DASA needs a sense lexicon for {LANGUAGES[language].name}. Give the language's tab file of the Open "
            "Multilingual Wordnet, such as wn-data-jpn.tab, with --lexicon FILE; or train with --no_senses."
        )
    return lexicon


def load_senses(source: str) -> Senses:
    """`source` is `hownet`, `wordnet`, or the path of a lexicon file."""
    if source == "wordnet":
        return WordNet("English DASA", "give a lexicon of your own with --lexicon FILE").senses()
    if source == "hownet":
        return _open_hownet()
    return _read_omw_senses(source) if _is_omw_file(source) else read_senses(source)


def _open_hownet() -> Senses:
    import OpenHowNet

    # It reports on standard output, and without its data it returns a broken object instead of raising.
    with redirect_stdout(io.StringIO()):
        hownet = OpenHowNet.HowNetDict()
    if not getattr(hownet, "zh_map", None):
        raise MatchwiseError(
            "DASA needs a sense lexicon, and OpenHowNet's data is not installed. Get it with `python -c \"import "
            'OpenHowNet; OpenHowNet.download()"`, or give a file with --lexicon FILE: on each line a word, a tab and '
            "its sememes. To do without senses, pass --no_senses --segmenters jieba."
        )
    # A sememe is "English|中文". The files and the vectors know it by the second name.
    return {
        word: [tuple(str(sememe).rpartition("|")[2] for sememe in sense.sememes) for sense in senses]
        for word, senses in hownet.zh_map.items()
    }


def _is_omw_file(path: str) -> bool:
    """Whether it is a tab file of the Open Multilingual Wordnet, whose first lines may be comments."""
    rows = (line.split("\t") for _, line in islice(read_lines(path, "lexicon"), _OPENING_LINES))
    return any(len(cells) > 2 and _SYNSET.fullmatch(unquoted(cells[0])) for cells in rows)


def _read_omw_senses(path: str) -> Senses:
    """The file's lemmas belong to synsets of WordNet 3.0, so a sense gets the sememes that it has in English."""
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
    sizes = Counter(synset for synsets in synsets_of.values() for synset in synsets)
    senses: Senses = defaultdict(list)
    for (word, _), synsets in synsets_of.items():
        senses[word] += [sememes[synset] for synset in sorted(synsets, key=lambda name: -sizes[name])[:SENSES_PER_TAG]]
    return dict(senses)


def read_vectors(path: str) -> dict[str, list[float]]:
    """Reads word2vec's text format: a name and its numbers on each line, under an optional line of two counts."""
    vectors: dict[str, list[float]] = {}
    width = None
    for number, line in read_lines(path, "file of sememe vectors"):
        name, *fields = line.split()
        if width is None and len(fields) == 1 and name.isdecimal() and fields[0].isdecimal():
            width = int(fields[0])
            continue
        width = width or len(fields)
        try:
            vector = [float(field) for field in fields]
        except ValueError:
            vector = []
        if not vector or len(vector) != width or not all(map(math.isfinite, vector)):
            raise MatchwiseError(
                f"{path}, line {number}: {line!r:.40} is not a sememe and {width or 'its'} finite numbers. Give "
                "word2vec's text format."
            )
        vectors[name.rpartition("|")[2]] = vector
    return vectors
