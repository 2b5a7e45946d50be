"""Word senses: from OpenHowNet, WordNet, another language's wordnet, or a file. Also sememe vectors."""

import io
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import redirect_stdout
from itertools import islice
from typing import Any

from matchwise._modeling.lexicon import Senses, read_lines, read_senses, unquoted
from matchwise.errors import MatchwiseError
from matchwise.text.languages import LANGUAGES

_SYNSET = re.compile(r"\d{8}-[nvasr]")
_OPENING_LINES = 20
_WORDNET_FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# By the Penn Treebank tag of a word in its plain form.
_PARTS_OF_SPEECH = {"NN": "n", "VB": "v", "JJ": "a", "RB": "r"}
# WordNet lists a word's senses from the commonest down, and gives some verbs over fifty.
_SENSES_PER_TAG = 4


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
        senses[word] += [sememes[synset] for synset in sorted(synsets, key=lambda name: -sizes[name])[:_SENSES_PER_TAG]]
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


class WordNet:
    """WordNet through NLTK's reader: senses for DASA (A.3.3 of its paper), and synonyms and antonyms for edits.

    Those two are of a word's commonest sense only, since rarer senses make wrong labels.
    """

    def __init__(self, needed_by: str = "This edit", alternative: str = "do without it") -> None:
        from nltk.corpus import LazyCorpusLoader, WordNetCorpusReader

        class EnglishReader(WordNetCorpusReader):
            def map_wn(self, version: str = "wordnet") -> None:
                """Only other languages need this map, which takes most of the time to start."""

        # Not `nltk.corpus.wordnet`, which would hold all that it has read for as long as the process lives.
        self._reader = LazyCorpusLoader("wordnet", EnglishReader, omw_reader=False)
        try:
            self._reader.ensure_loaded()
        except LookupError:
            raise MatchwiseError(
                f"{needed_by} needs WordNet, which is not installed. Run `python -m nltk.downloader wordnet`, set "
                f"NLTK_DATA to a folder that holds it, or {alternative}."
            ) from None
        self._files = {name: f"file.{number}" for number, name, _ in self._lines("lexnames")}

    def synonyms(self, word: str, tag: str) -> list[str]:
        return [name for name in self._commonest_sense(word, tag) if name.lower() != word]

    def antonyms(self, word: str, tag: str) -> list[str]:
        lemma = self._commonest_sense(word, tag).get(word)
        return list(_by_name(lemma.antonyms())) if lemma else []

    def senses(self) -> dict[str, list[tuple[str, ...]]]:
        """Synsets are the senses. Their sememes are their hypernyms and their lexicographer file."""
        senses: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for part, name in _WORDNET_FILES.items():
            data = self._reader.raw(f"data.{name}")
            synsets = {word: self._synsets(word, part) for word in sorted(self._reader.all_lemma_names(part))}
            for irregular, *bases in self._lines(f"{name}.exc"):
                synsets[irregular] = [synset for word in (irregular, *bases) for synset in synsets.get(word, ())]
            for word, found in synsets.items():
                senses[word] += [self._sememes(synset, part, data) for synset in found[:_SENSES_PER_TAG]]
        return {word: found for word, found in senses.items() if found}

    def sememes(self, synsets: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """The sememes of each synset, named like `00001740-n`. A synset that WordNet lacks is left out."""
        data, found = {part: self._reader.raw(f"data.{name}") for part, name in _WORDNET_FILES.items()}, {}
        for name in synsets:
            offset, part = name[:8], name[-1].replace("s", "a")
            if data[part].startswith(f"{offset} ", int(offset)):
                synset = self._reader.synset_from_pos_and_offset(part, int(offset))
                found[name] = self._sememes(synset, part, data[part])
        return found

    def _sememes(self, synset: Any, part: str, data: str) -> tuple[str, ...]:
        return self._files[synset.lexname()], *(_sememe_name(each, part) for each in _hypernyms(synset, data))

    def _lines(self, file: str) -> list[list[str]]:
        return [line.split() for line in self._reader.raw(file).splitlines()]

    def _synsets(self, word: str, part: str) -> list[Any]:
        """The synsets of this exact spelling. NLTK's `synsets` adds those of words that it may be an inflection of."""
        return list(dict.fromkeys(lemma.synset() for lemma in self._reader.lemmas(word, part)))

    def _commonest_sense(self, word: str, tag: str) -> dict[str, Any]:
        synsets = self._synsets(word, _PARTS_OF_SPEECH[tag]) if tag in _PARTS_OF_SPEECH and word == word.lower() else []
        return _by_name(synsets[0].lemmas()) if synsets else {}


def _by_name(lemmas: list[Any]) -> dict[str, Any]:
    return {lemma.name().replace("_", " "): lemma for lemma in lemmas}


def _hypernyms(synset: Any, data: str) -> list[Any]:
    # Adjectives have no hypernyms, so the head of their cluster stands in.
    if synset.pos() in "as":
        return [synset] if synset.pos() == "a" else synset.similar_tos()
    # In the order of the data file, since NLTK's changes from run to run, and the sememes' ids would follow it.
    parents = synset.hypernyms() + synset.instance_hypernyms()
    return sorted(parents, key=lambda parent: data.index(f" {parent.offset():08} ", synset.offset()))


def _sememe_name(synset: Any, part: str) -> str:
    first = synset.lemmas()[0]
    return f"{first.name()}{first.syntactic_marker() or ''}.{part}.{synset.offset():08}"
