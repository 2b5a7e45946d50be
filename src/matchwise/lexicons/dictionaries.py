"""The dictionaries that come with textblob and jieba."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any


@cache
def dictionary_tags(language: str) -> Mapping[str, str]:
    """Each known word's usual part of speech: a Penn Treebank tag, or one of jieba's."""
    if language == "zh":
        return dict(_jieba().word_tag_tab)
    # textblob's lexicon is read as a file, since importing textblob takes seconds.
    path = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    lexicon = path.read_text(encoding="utf-8")
    entries = (line.split() for line in lexicon.splitlines() if line and not line.startswith(";;;"))
    return {word: tag for word, tag, *_ in entries}


def cut_chinese(text: str, *, guess_words: bool = True) -> list[str]:
    """Without `guess_words`, what the dictionary lacks is left as single characters."""
    return list(_jieba().tokenizer.cut(text, HMM=guess_words))


def chinese_frequency(word: str) -> int:
    return int(_jieba().tokenizer.FREQ.get(word, 0))


@cache
def _jieba() -> Any:
    # Imported late: English does without the taggers.
    from matchwise.lexicons.taggers import jieba_with_tags

    return jieba_with_tags()
