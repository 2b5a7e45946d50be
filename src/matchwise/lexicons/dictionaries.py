"""The word lists that come with this package, and the dictionaries that come with textblob and jieba."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any

from matchwise._modeling.segmenters import jieba_tokenizer


def read_bundled(path: str) -> list[str]:
    """The lines of a file in the package, without its comments."""
    lines = (files("matchwise") / path).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def read_groups(language: str, name: str) -> list[tuple[str, list[str]]]:
    """A list that the differences and the near misses share: each line's part of speech, or "", and its members."""
    lines = (line.rpartition(": ") for line in read_bundled(f"lexicons/lists/{language}/{name}.txt") if line)
    return [(part_of_speech, [member.strip() for member in listed.split(",")]) for part_of_speech, _, listed in lines]


def read_rules(name: str, *languages: str) -> list[str]:
    """The lines of a list that only the differences use. Each English file starts by describing its format."""
    paths = (f"lexicons/differences/lists/{language}/{name}.txt" for language in languages or ("en", "zh"))
    return [line for path in paths for line in read_bundled(path) if line]


@cache
def word_class(name: str) -> frozenset[str]:
    """The English and Chinese words that `classes.txt` lists under this name, such as `pronoun`."""
    lines = (line.partition(": ") for line in read_rules("classes"))
    return frozenset(word for label, _, words in lines if label == name for word in words.split())


@cache
def dictionary_tags(language: str) -> Mapping[str, str]:
    """Each known word's usual part of speech: a Penn Treebank tag, or one of jieba's."""
    if language == "zh":
        return jieba_with_tags().word_tag_tab
    # textblob's lexicon is read as a file, since importing textblob takes seconds.
    path = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    lexicon = path.read_text(encoding="utf-8")
    entries = (line.split() for line in lexicon.splitlines() if line and not line.startswith(";;;"))
    return {word: tag for word, tag, *_ in entries}


@cache
def jieba_with_tags() -> Any:
    """jieba's `POSTokenizer`, which takes a second to read its dictionary."""
    tokenizer = jieba_tokenizer()
    from jieba.posseg import POSTokenizer

    return POSTokenizer(tokenizer)
