"""A text that is cut into words, and the edits that are made to it."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate
from random import Random
from typing import NamedTuple

from matchwise._modeling.segmenters import jieba_tokenizer

_ENGLISH_WORD = re.compile(r"\w+(?:['’.-]\w+)*|\S")
_ARTICLE_BEFORE = re.compile(r"(?:\ba|^A)n? $")
_VOWEL_SOUND = re.compile(r"(?i:(?!uni|us[eu]|eu|one)[aeiou]|hour|honest)|[FHLMNRSX][A-Z]|8")
# Where a text is about its own words, a synonym or a typo asks something else.
_ABOUT_WORDS = re.compile(
    r"(?i)[\"“《「]|\b(?:means?|meaning|translat\w+|spell\w*|pronounc\w+|words?|sentences?|phrase|gramma\w+|differ\w*)\b"
    "|意思|含义|成语|词|字|翻译|英[语文]|怎么[写读说念]|拼音|句|生肖|打一|区别|繁体"
)


class WordSpan(NamedTuple):
    start: int
    end: int
    text: str


class Edit(NamedTuple):
    """The edited text. Edits with the same `rule` teach the same thing, so the generator rations them."""

    text: str
    rule: str


class EditableText:
    def __init__(self, text: str, language: str) -> None:
        self.text = text
        self.language = language

    @cached_property
    def words(self) -> list[WordSpan]:
        if self.language == "en":
            return [WordSpan(*word.span(), word[0]) for word in _ENGLISH_WORD.finditer(self.text)]
        pieces = jieba_tokenizer().lcut(self.text)
        ends = accumulate(map(len, pieces))
        return [WordSpan(end - len(piece), end, piece) for piece, end in zip(pieces, ends, strict=True)]

    @cached_property
    def boundaries(self) -> frozenset[int]:
        return frozenset({0, len(self.text), *(place for word in self.words for place in (word.start, word.end))})

    @cached_property
    def is_about_words(self) -> bool:
        return bool(_ABOUT_WORDS.search(self.text))

    def word_at(self, index: int) -> str:
        """The word in lower case, and an empty string beyond either end."""
        return self.words[index].text.lower() if 0 <= index < len(self.words) else ""

    def count(self, phrase: str) -> int:
        """How often `phrase` occurs, in any case. In English it must start a word."""
        if self.language == "en":
            return f" {self.text}".lower().count(f" {phrase.lower()}")
        return self.text.lower().count(phrase.lower())

    def replaced(self, start: int, end: int, new: str) -> str:
        """The text with `new` in the span. An opening capital stays, and "a" or "an" agrees with what follows."""
        before, after = self.text[:start], self.text[end:]
        if self.language == "en":
            if self.text[start:end][:1].isupper() and before.rstrip()[-1:] in ("", ".", "?", "!"):
                new = new[:1].upper() + new[1:]
            if article := _ARTICLE_BEFORE.search(before):
                before = before[: article.start() + 1] + ("n " if _VOWEL_SOUND.match(new) else " ")
        return before + new + after


Editor = Callable[[EditableText, Random], Iterator[Edit]]
