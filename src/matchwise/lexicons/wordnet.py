"""WordNet, through NLTK's reader: senses for DASA (A.3.3 of its paper), and synonyms and antonyms."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from matchwise.errors import MatchwiseError

_WORDNET_FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# By the Penn Treebank tag of a word in its plain form.
_PARTS_OF_SPEECH = {"NN": "n", "VB": "v", "JJ": "a", "RB": "r"}
# WordNet lists a word's senses from the commonest down, and gives some verbs over fifty.
SENSES_PER_TAG = 4


class WordNet:
    """Synonyms and antonyms are those of a word's commonest sense only, since rarer senses make wrong labels."""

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
                senses[word] += [self._sememes(synset, part, data) for synset in found[:SENSES_PER_TAG]]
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
