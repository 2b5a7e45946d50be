"""Word segmenters. Each gives one path through a sentence, as character spans."""

import importlib
import io
import warnings
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from .errors import MatchwiseError
from .words import Span, WordFinder, unit_spans

Segmenter = Callable[[str], list[Span]]

LEXICON_SEGMENTERS = ("forward", "backward")
SPLIT_MODES = {"sudachi-a": "A", "sudachi-b": "B", "sudachi-c": "C"}
_NAMES = "jieba, forward, backward, words, pkuseg, pkuseg=FOLDER, thulac, snownlp and sudachi-a, -b and -c"
# Sudachi refuses 64 kB, and its normalization can make one character 33 bytes.
_CHARACTERS_AT_ONCE = 1500
# Particles, auxiliaries and signs.
_GRAMMAR = ("助詞", "助動詞", "補助記号")


def load_segmenter(name: str, finder: WordFinder) -> Segmenter:
    """`forward` and `backward` are longest match over the lexicon that `finder` knows."""
    if name in LEXICON_SEGMENTERS:
        return lambda text: [span for span, _ in finder.cut(text, backward=name == "backward")]
    if name == "words":
        return unit_spans
    if name in SPLIT_MODES:
        sudachi_dictionary()
        return lambda text: [(word.start, word.end) for word in morphemes(text, SPLIT_MODES[name])]
    cut = _library_segmenter(name)
    return lambda text: _realigned(text, cut(text))


@cache
def jieba_tokenizer() -> Any:
    """A jieba tokenizer of our own, so that words which a program adds to the global one change no model's input."""
    tokenizer = _imported("jieba", "pip install jieba").Tokenizer()
    # Built directly: initialize() is no faster, talks on standard error, and trusts a cache in the shared temp folder.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


class Morpheme(NamedTuple):
    """`tags` is the part of speech, from coarse to fine. `standard` is `base` in its usual spelling."""

    start: int
    end: int
    base: str
    standard: str
    tags: tuple[str, ...]


@lru_cache(maxsize=64)
def morphemes(text: str, mode: str) -> tuple[Morpheme, ...]:
    """A Japanese text's words by SudachiPy, whose modes A, B and C go from short words to long ones."""
    # Each call makes a tokenizer, since threads cannot share one.
    tokenizer, text = sudachi_dictionary().tokenizer(mode=mode), text.encode(errors="replace").decode()
    return tuple(
        Morpheme(at + one.begin(), at + one.end(), one.dictionary_form(), one.normalized_form(), one.part_of_speech())
        for at in range(0, len(text), _CHARACTERS_AT_ONCE)
        for one in tokenizer.tokenize(text[at : at + _CHARACTERS_AT_ONCE])
        if one.surface().strip()
    )


def dictionary_forms(text: str) -> dict[Span, tuple[str, ...]]:
    """What to look each word up as. A particle has no form, or it would get the senses of a noun like it."""
    return {
        (word.start, word.end): () if word.tags[0] in _GRAMMAR else (word.base, word.standard)
        for mode in SPLIT_MODES.values()
        for word in morphemes(text, mode)
    }


@cache
def sudachi_dictionary() -> Any:
    install = 'pip install ".[ja]" in the matchwise folder, or pip install sudachipy sudachidict-core'
    _imported("sudachidict_core", install)
    return _imported("sudachipy", install).Dictionary(dict="core")


@cache
def _library_segmenter(name: str) -> Callable[[str], Iterable[str]]:
    install = 'pip install ".[segmenters]" in the matchwise folder, or pip install spacy-pkuseg thulac snownlp'
    if name == "jieba":
        return jieba_tokenizer().cut
    if name == "snownlp":
        return _imported("snownlp.seg", install).seg
    if name == "thulac":
        # It announces itself on standard output, which is for results.
        with redirect_stdout(io.StringIO()):
            thulac = _imported("thulac", install).thulac(seg_only=True)
        return lambda text: [word for word, _ in thulac.cut(text)]
    if name.partition("=")[0] == "pkuseg":
        return _pkuseg(_imported("spacy_pkuseg", install), name.partition("=")[2])
    raise MatchwiseError(f"There is no segmenter {name!r}. The segmenters are {_NAMES}.")


def _pkuseg(package: Any, folder: str) -> Callable[[str], Iterable[str]]:
    if folder and not Path(folder, "weights.npz").is_file():
        raise MatchwiseError(f"{folder} holds no pkuseg model (weights.npz). Give the model's folder as pkuseg=FOLDER.")
    try:
        return (package.pkuseg(folder) if folder else package.pkuseg()).cut
    except OSError as error:
        raise MatchwiseError(
            f"pkuseg could not get its model ({type(error).__name__}). Give a model's folder as pkuseg=FOLDER."
        ) from error


def _imported(module: str, install: str) -> Any:
    # Not an import statement, which transformers would demand of everyone who loads the checkpoint.
    try:
        with warnings.catch_warnings():
            # These packages are old enough to warn about their own imports and patterns.
            warnings.simplefilter("ignore")
            return importlib.import_module(module)
    except ImportError as error:
        raise MatchwiseError(
            f"Finding this text's words needs {module}, which is not installed. Run {install}."
        ) from error


def _realigned(text: str, words: Iterable[str]) -> list[Span]:
    """The words' spans in `text`. Segmenters drop white space, even inside a word, so it is skipped on both sides."""
    places = [place for place, character in enumerate(text) if not character.isspace()]
    solid = "".join(text[place] for place in places)
    spans, done = [], 0
    for word in filter(None, ("".join(word.split()) for word in words)):
        start = solid.find(word, done)
        if start < 0:
            continue
        # Whatever else a segmenter dropped or rewrote is a word too, so that the path stays unbroken.
        spans += [(done, start)] * (start > done) + [(start, start + len(word))]
        done = start + len(word)
    spans += [(done, len(solid))] * (done < len(solid))
    return [(places[start], places[end - 1] + 1) for start, end in spans]
