"""Keyword extractors for DC-Match (§4.2 of its paper), and the part-of-speech taggers behind them."""

import json
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from transformers.utils import cached_file

from matchwise._modeling.errors import reporting_load_errors
from matchwise._modeling.lexicon import read_lines, unquoted
from matchwise._modeling.negators import NEGATORS
from matchwise._modeling.segmenters import morphemes, sudachi_dictionary
from matchwise._modeling.words import Span, WordFinder, places, word_key
from matchwise.errors import MatchwiseError
from matchwise.lexicons.dictionaries import jieba_with_tags
from matchwise.lexicons.span_cache import cached_spans
from matchwise.storage.atomic import write_text
from matchwise.storage.cache import digest
from matchwise.text.languages import LANGUAGES

EXTRACTOR_FILE = "keyword_extractor.json"
TAGGER_LANGUAGES = {language.tagger: code for code, language in LANGUAGES.items()} | {"nltk": "en"}

_REMEMBERED_RUNS = 100_000
# jieba's log-probability for a character that a state never emits.
_UNSEEN = -3.14e100

# Raise a tagger's number whenever its output changes, so that a run which resumes across the change can warn.
RULE_VERSIONS = {"pattern": 2, "nltk": 2, "jieba": 1, "sudachi": 1}

# Penn Treebank tokens, with their offsets: "can't" is "ca" and "n't".
_ENGLISH_TOKEN = re.compile(
    r"\w+?(?=n['’]t\b)|n['’]t\b|['’](?:s|re|ve|d|ll|m)\b|\d+(?:[.,:]\d+)+|\w+|\S", re.IGNORECASE
)
_ENGLISH_CONTENT_TAGS = ("NN", "VB", "JJ", "CD")
# Auxiliaries and question words that taggers call nouns, verbs or adjectives.
_ENGLISH_INTENT = """
am is are was were be been being do does did done doing have has had having im ive
can could may might must shall should will would ought need i please
what whats which who whom whose when where why how
"""
# Part of the question after "how", and content elsewhere.
_AFTER_HOW = frozenset({"many", "much", "long", "often", "far", "old", "soon", "come"})

# jieba's nouns, verbs, adjectives, numbers, times, places, idioms, abbreviations and Latin words.
_CHINESE_CONTENT_TAGS = ("n", "v", "a", "b", "m", "t", "s", "i", "l", "j", "eng")
_CHINESE_INTENT = re.compile(
    "是|有|能|能够|会|要|需要|想|想要|可|可以|可能|应|应该|该|得|请|请问|必须|愿意|一下|[是能可有]否"
    "|(?:怎[么样]|什么|为[什啥何]|如何|多[少久长大远]|几|哪|啥|咋|何时).{0,2}"
)

# Sudachi's nouns, verbs and two kinds of adjective, but for those that also serve as auxiliaries, such as する.
_JAPANESE_CONTENT_TAGS = ("名詞", "動詞", "形容詞", "形状詞")
_JAPANESE_AUXILIARY_TAGS = ("非自立可能", "助動詞語幹")
_JAPANESE_INTENT = frozenset({"何", "幾", "幾ら", "こと", "事", "もの", "物"})


class KeywordExtractor:
    """Maps a text to the character spans of its keywords. The rest of the text is its intent.

    Args:
        name: `"pattern"` (English, no download), `"nltk"` (English, the paper's tagger), `"jieba"` (Chinese),
            `"sudachi"` (Japanese), or `"terms"` (no tagger: the terms alone).
        terms: Terms, or a file with one on each line. Beside a tagger they are its knowledge base: a term is a
            keyword if it holds a noun, verb or adjective, and of the other words only numbers are.
        share: Keep only this share of each text's keywords, the rarest. Below 1, call `fit` first.
    """

    def __init__(
        self, name: str = "pattern", *, terms: Iterable[str] | str | os.PathLike[str] | None = None, share: float = 1.0
    ) -> None:
        if name not in _EXTRACTOR_NAMES:
            raise MatchwiseError(f"There is no keyword extractor {name!r}. Choose from {', '.join(_EXTRACTOR_NAMES)}.")
        if name == "terms" and terms is None:
            raise MatchwiseError("The terms extractor needs a term list. Give --keyword_terms FILE, or terms=[...].")
        if not 0 < share <= 1:
            raise MatchwiseError(f"The keyword share is {share}. Give a share above 0 and at most 1.")
        self.name = name
        self.share = share
        # The terms, in the folded form in which they are compared.
        self.terms = None if terms is None else _term_keys(terms)
        self._finder = WordFinder(frozenset(self.terms or ()))
        self._prepared: dict[str, Sequence[Span]] = {}
        self._text_counts: dict[str, int] | None = None
        # A tagger that is not installed is reported now, not in the middle of a run.
        if name in _TAGGERS:
            _TAGGERS[name]()

    def __call__(self, text: str) -> list[Span]:
        """The keywords' `(start, end)` offsets into `text`, in order."""
        spans = self._candidates(text)
        if self.share == 1:
            return spans
        counts = self._text_counts
        if counts is None:
            raise MatchwiseError("With a share below 1 the extractor must know which words are rare. Call fit(texts).")
        spans.sort(key=lambda span: counts.get(text[slice(*span)].casefold(), 0))
        return sorted(spans[: math.ceil(self.share * len(spans))])

    def fit(self, texts: Iterable[str]) -> Self:
        """Count in how many distinct training texts each keyword occurs. Only a `share` below 1 needs this."""
        if self.share < 1:
            distinct = list(dict.fromkeys(texts))
            self._prepare(distinct)
            self._text_counts = Counter(
                word
                for text in distinct
                for word in {text[start:end].casefold() for start, end in self._candidates(text)}
            )
        return self

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write the extractor, with its terms and counts, beside a model."""
        state = {"name": self.name, "share": self.share, "terms": self.terms, "text_counts": self._text_counts}
        Path(folder).mkdir(parents=True, exist_ok=True)
        write_text(Path(folder, EXTRACTOR_FILE), json.dumps(state, ensure_ascii=False, sort_keys=True))

    @classmethod
    def from_pretrained(cls, name_or_path: str | os.PathLike[str], **hub_options: Any) -> Self:
        """Load the extractor that a model was trained with, from its folder or its id on the Hub."""
        with reporting_load_errors(name_or_path):
            path = cached_file(name_or_path, EXTRACTOR_FILE, **hub_options)
            state = json.loads(Path(str(path)).read_text(encoding="utf-8"))
        extractor = cls(state["name"], terms=state["terms"], share=state["share"])
        extractor._text_counts = state["text_counts"]
        return extractor

    def _prepare(self, texts: Iterable[str]) -> None:
        """Tag these texts now, or read what an earlier run found in them."""
        if unseen := [text for text in dict.fromkeys(texts) if text not in self._prepared]:
            found = cached_spans(unseen, self._candidates, digest([self.name, self.terms]), "Finding keywords")
            self._prepared.update(zip(unseen, found, strict=True))

    def _candidates(self, text: str) -> list[Span]:
        if text in self._prepared:
            return list(self._prepared[text])
        terms = None if self.terms is None else self._finder.find(text)
        if self.name not in _TAGGERS:
            return terms or []
        words = _TAGGERS[self.name]()(text)
        if terms is None:
            return [(word.start, word.end) for word in words]
        tagged = places((word.start, word.end) for word in words)
        known = [term for term in terms if not tagged.isdisjoint(range(*term))]
        taken = places(known)
        numbers = [(word.start, word.end) for word in words if word.is_number]
        return sorted(known + [number for number in numbers if taken.isdisjoint(range(*number))])


def _term_keys(terms: Iterable[str] | str | os.PathLike[str]) -> list[str]:
    if isinstance(terms, str | os.PathLike):
        path = terms
        # What follows a tab is ignored, so that a sense lexicon serves as a term list.
        terms = [unquoted(line.partition("\t")[0]) for _, line in read_lines(path, "term list")]
        if not any(map(word_key, terms)):
            raise MatchwiseError(f"The term list {path} is empty. Put one term on each line.")
    return sorted(set(map(word_key, terms)) - {""})


def stored_extractor(config: Any, **hub_options: Any) -> KeywordExtractor | None:
    """The extractor that a DC-Match config names. `None` where there was none, or the keywords were the user's own."""
    if config.keyword_extractor not in _EXTRACTOR_NAMES:
        return None
    if not config.keyword_data:
        return KeywordExtractor(config.keyword_extractor)
    try:
        return KeywordExtractor.from_pretrained(config.name_or_path, **hub_options)
    except MatchwiseError as error:
        raise MatchwiseError(
            f"The model was trained with terms or counts, but has no {EXTRACTOR_FILE}. Copy it beside the model, or "
            "choose other keywords."
        ) from error


class ContentWord(NamedTuple):
    """A noun, verb, adjective or number, which is a candidate keyword."""

    start: int
    end: int
    is_number: bool


Tagger = Callable[[str], list[ContentWord]]


@cache
def pattern_tagger() -> Tagger:
    """textblob's bundled tagger, which needs no download and gives the same answer on every machine."""
    from textblob.en import parser

    with warnings.catch_warnings():
        # Its lexicon loads on first use, and leaves its file to the garbage collector.
        warnings.simplefilter("ignore", ResourceWarning)
        parser.find_tags(["load"])
    return _english_tagger(lambda tokens: [tag for _, tag in parser.find_tags(tokens)])


@cache
def nltk_tagger() -> Tagger:
    from nltk.tag import PerceptronTagger

    try:
        perceptron = PerceptronTagger()
    except LookupError as error:
        raise MatchwiseError(
            "The nltk keyword extractor needs NLTK's tagger, which is not installed. Run `python -m nltk.downloader "
            "averaged_perceptron_tagger_eng`, set NLTK_DATA to a folder that holds it, or use `--keywords pattern`."
        ) from error
    return _english_tagger(lambda tokens: [tag for _, tag in perceptron.tag(tokens)])


def _english_tagger(tag_tokens: Callable[[list[str]], list[str]]) -> Tagger:
    intent_words = frozenset(_ENGLISH_INTENT.split())

    def content_words(text: str) -> Iterator[ContentWord]:
        tokens = list(_ENGLISH_TOKEN.finditer(text))
        words = [token[0].replace("’", "'") for token in tokens]
        lowered, is_shouted = [word.lower() for word in words], text.isupper()
        for index, (token, tag) in enumerate(zip(tokens, tag_tokens(words), strict=True)):
            word = lowered[index]
            is_intent = (
                word in intent_words
                or lowered[index + 1 : index + 2] == ["n't"]
                or (word in _AFTER_HOW and lowered[index - 1 : index] == ["how"])
            )
            is_number = tag == "CD" or word[0].isdigit()
            # Taggers take US and IT for pronouns.
            is_acronym = len(word) > 1 and token[0].isupper() and not is_shouted
            is_content = is_number or is_acronym or tag.startswith(_ENGLISH_CONTENT_TAGS)
            if is_content and word[0].isalnum() and not is_intent:
                yield ContentWord(*token.span(), is_number)

    return lambda text: _without_negators(text, content_words(text))


@cache
def jieba_tagger() -> Tagger:
    posseg = jieba_with_tags()
    posseg._POSTokenizer__cut = JiebaViterbi().cut

    def content_words(text: str) -> Iterator[ContentWord]:
        start = 0
        for word, tag in posseg.cut(text):
            # jieba's dictionary holds no single Latin letter or digit, so it tags those as symbols.
            is_content = tag.startswith(_CHINESE_CONTENT_TAGS) or (tag == "x" and word.isalnum())
            if is_content and not _CHINESE_INTENT.fullmatch(word):
                yield ContentWord(start, start + len(word), tag.startswith("m") or word.isdigit())
            start += len(word)

    return lambda text: _without_negators(text, content_words(text))


@cache
def sudachi_tagger() -> Tagger:
    sudachi_dictionary()

    def content_words(text: str) -> list[ContentWord]:
        negated = places(NEGATORS.find_japanese(text))
        return [
            ContentWord(start, end, tags[1] == "数詞")
            for start, end, _, standard, tags in morphemes(text, "A")
            if tags[0] in _JAPANESE_CONTENT_TAGS and tags[1] not in _JAPANESE_AUXILIARY_TAGS
            if standard not in _JAPANESE_INTENT and start not in negated
        ]

    return content_words


def _without_negators(text: str, candidates: Iterator[ContentWord]) -> list[ContentWord]:
    """Cuts negators and question forms out of the candidates, since they are intent: of 打不开, 打 and 开 remain."""
    negated = places(NEGATORS.find(text) + NEGATORS.find_question_forms(text))
    if not negated:
        return list(candidates)
    pieces = []
    for start, end, is_number in candidates:
        runs = [list(run) for is_negated, run in groupby(range(start, end), negated.__contains__) if not is_negated]
        pieces += [ContentWord(run[0], run[-1] + 1, is_number) for run in runs]
    return pieces


class JiebaViterbi:
    """Cuts and tags the Chinese that jieba's dictionary lacks, by jieba's own hidden Markov model.

    jieba decodes that model in pure Python, which takes most of its tagging time. This finds the same path with arrays.
    A state is a character's place in its word (B, M, E, or S for alone) and that word's tag.
    """

    def __init__(self) -> None:
        from jieba import posseg

        self._posseg = posseg
        # In descending order, since jieba breaks a tie for the greatest state, and argmax for the first.
        self._states = sorted(posseg.trans_P, reverse=True)
        self._start = np.array([posseg.start_P[state] for state in self._states])
        self._moves = np.array([[posseg.trans_P[a].get(b, -np.inf) for b in self._states] for a in self._states])
        self._is_move = np.array([[b in posseg.trans_P[a] for b in self._states] for a in self._states])
        self._leads_on: Any = self._is_move.any(axis=1)
        self._character = cache(self._states_and_emissions)
        self.cut = lru_cache(_REMEMBERED_RUNS)(self._cut)

    def _states_and_emissions(self, character: str) -> tuple[Any, Any]:
        possible = set(self._posseg.char_state_tab_P.get(character, self._states))
        emissions = [self._posseg.emit_P[state].get(character, _UNSEEN) for state in self._states]
        return np.array([state in possible for state in self._states]), np.array(emissions)

    def _best_path(self, run: str) -> list[tuple[str, str]]:
        is_possible, emissions = self._character(run[0])
        states = np.flatnonzero(is_possible)
        scores, steps = (self._start + emissions)[states], []
        for character in run[1:]:
            before, scores = states[self._leads_on[states]], scores[self._leads_on[states]]
            is_possible, emissions = self._character(character)
            is_reached = self._is_move[before].any(axis=0)
            states = np.flatnonzero(is_reached & is_possible if (is_reached & is_possible).any() else is_reached)
            totals = scores[:, None] + self._moves[before][:, states] + emissions[states]
            scores = totals.max(axis=0)
            steps.append(dict(zip(states.tolist(), before[totals.argmax(axis=0)].tolist(), strict=True)))
        path = [int(states[scores.argmax()])]
        for came_from in reversed(steps):
            path.append(came_from[path[-1]])
        return [self._states[state] for state in reversed(path)]

    def _cut(self, run: str) -> tuple[Any, ...]:
        path, words = self._best_path(run), []
        start = done = 0
        for position, (place, tag) in enumerate(path):
            start = position if place == "B" else start
            if place in "ES":
                words.append(self._posseg.pair(run[start if place == "E" else position : position + 1], tag))
                done = position + 1
        if done < len(run):
            words.append(self._posseg.pair(run[done:], path[done][1]))
        return tuple(words)


_TAGGERS = {"pattern": pattern_tagger, "nltk": nltk_tagger, "jieba": jieba_tagger, "sudachi": sudachi_tagger}
_EXTRACTOR_NAMES = (*_TAGGERS, "terms")
