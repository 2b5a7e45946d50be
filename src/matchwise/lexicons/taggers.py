"""Part-of-speech taggers that find a text's candidate keywords: its nouns, verbs, adjectives and numbers."""

import re
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from matchwise.errors import MatchwiseError
from matchwise.lexicons.unknown_words import UnknownWords
from matchwise.modeling.japanese import dictionary, morphemes
from matchwise.modeling.negators import NEGATORS
from matchwise.modeling.segmenters import jieba_tokenizer
from matchwise.modeling.words import places


class Candidate(NamedTuple):
    start: int
    end: int
    is_number: bool


Tagger = Callable[[str], list[Candidate]]

# Raised whenever a tagger comes to find other words, so that a run which resumes across the change can say so.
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

    def content_words(text: str) -> Iterator[Candidate]:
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
                yield Candidate(*token.span(), is_number)

    return lambda text: _without_negators(text, content_words(text))


@cache
def jieba_with_tags() -> Any:
    """jieba's `POSTokenizer`, which takes a second to read its dictionary."""
    tokenizer = jieba_tokenizer()
    from jieba.posseg import POSTokenizer

    posseg = POSTokenizer(tokenizer)
    posseg._POSTokenizer__cut = UnknownWords().cut
    return posseg


@cache
def jieba_tagger() -> Tagger:
    posseg = jieba_with_tags()

    def content_words(text: str) -> Iterator[Candidate]:
        start = 0
        for word, tag in posseg.cut(text):
            # jieba's dictionary holds no single Latin letter or digit, so it tags those as symbols.
            is_content = tag.startswith(_CHINESE_CONTENT_TAGS) or (tag == "x" and word.isalnum())
            if is_content and not _CHINESE_INTENT.fullmatch(word):
                yield Candidate(start, start + len(word), tag.startswith("m") or word.isdigit())
            start += len(word)

    return lambda text: _without_negators(text, content_words(text))


@cache
def sudachi_tagger() -> Tagger:
    dictionary()

    def content_words(text: str) -> list[Candidate]:
        negated = places(NEGATORS.find_japanese(text))
        return [
            Candidate(start, end, tags[1] == "数詞")
            for start, end, _, standard, tags in morphemes(text, "A")
            if tags[0] in _JAPANESE_CONTENT_TAGS and tags[1] not in _JAPANESE_AUXILIARY_TAGS
            if standard not in _JAPANESE_INTENT and start not in negated
        ]

    return content_words


def _without_negators(text: str, candidates: Iterator[Candidate]) -> list[Candidate]:
    """Negators and question forms are intent even inside a word: of 打不开, 打 and 开 remain."""
    negated = places(NEGATORS.find(text) + NEGATORS.find_question_forms(text))
    if not negated:
        return list(candidates)
    pieces = []
    for start, end, is_number in candidates:
        runs = [list(run) for is_negated, run in groupby(range(start, end), negated.__contains__) if not is_negated]
        pieces += [Candidate(run[0], run[-1] + 1, is_number) for run in runs]
    return pieces
