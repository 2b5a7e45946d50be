"""Cuts a folded text into words, and gives each its sort, which is a coarse part of speech."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from matchwise._modeling.negators import NEGATORS
from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences import chinese
from matchwise.lexicons.differences.english import is_only_a_name, lemma, tag_of
from matchwise.lexicons.differences.folding import Folded
from matchwise.lexicons.differences.vocabulary import Vocabulary, find_question_forms
from matchwise.lexicons.quantities import find_quantities
from matchwise.text.languages import HAN, HAN_RANGE

# A `light` word says little by itself: "get", "thing", 东西. An `unknown` one is in no dictionary.
Sort = Literal[
    "noun", "name", "verb", "adjective", "unknown", "number", "negator", "question", "light", "pronoun", "function"
]
THINGS = frozenset({"noun", "name", "unknown"})
CONTENT = THINGS | {"verb", "adjective", "number"}
MEANINGFUL = CONTENT | {"light"}

# Python's \w lacks the vowel signs of Hebrew, Arabic and the scripts of South Asia.
_LETTER = rf"(?:[^\W\d_{HAN_RANGE}]|[\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0970-\u0eff\u102b-\u103e\u3099\u309a])"
_PIECE = re.compile(
    rf"[{HAN_RANGE}]+|(?<=\w)'s\b|{_LETTER}+(?:\+\+|(?<![a-z]{{2}})[+#](?!\w))?|[\U0001f1e6-\U0001f1ff]{{2}}|\S"
)
_UNSPACED = re.compile(r"\S+")
_WORD = re.compile(f"{_LETTER}|[{HAN_RANGE}]|'s")
_MID_SENTENCE = re.compile(r"[^\s.?!:\"'(]\s?[\"'(]?$")
_ENDS_A_CLAUSE = frozenset(",.;:?!")
_OPERATOR = re.compile(r"(?<=[\d)])\s?[*/^]\s?[\d(]|(?<=\d) - \d")
_ORDINAL_ENDING = re.compile(r"(?<=\d)(?:st|nd|rd|th|'?s)\b")
_ENGLISH_SORTS: dict[str, Sort] = {"NN": "noun", "VB": "verb", "JJ": "adjective", "RB": "adjective", "": "unknown"}


@dataclass(frozen=True, slots=True, eq=False)
class Token:
    """`start` and `end` are offsets in the user's string. `text` is folded. Words with equal keys are the same word."""

    index: int
    clause: int
    start: int
    end: int
    text: str
    key: str
    sort: Sort


class _Piece(NamedTuple):
    start: int
    end: int
    key: str
    sort: Sort


def joined(words: Iterable[Token]) -> str:
    return "".join([word.text for word in words])


def read_words(folded: Folded, vocabulary: Vocabulary) -> list[Token]:
    folded = _without_a_not_a(folded)
    text = "".join(character.lower()[0] for character in folded.text)
    spans = list(_spans(text, vocabulary))
    # Questions, negators and numbers are found whatever the segmenter made of them, and cut the words around them.
    taken = [False] * len(text)
    pieces = []
    for piece in _closed_pieces(text, spans, vocabulary):
        if not any(taken[piece.start : piece.end]):
            taken[piece.start : piece.end] = [True] * (piece.end - piece.start)
            pieces.append(piece)
    untaken = "".join(" " if is_taken else character for character, is_taken in zip(text, taken, strict=True))
    capitals_mark_names = _capitals_mark_names(folded.text)
    breaks = []
    for start, end in spans:
        for part in _UNSPACED.finditer(untaken, start, end):
            if part[0] in _ENDS_A_CLAUSE:
                breaks.append(part.start())
            elif sort := _sort(part[0], part.start(), folded, capitals_mark_names, vocabulary):
                pieces.append(_Piece(*part.span(), lemma(part[0]), sort))
    words, clause = [], 0
    for index, (start, end, key, sort) in enumerate(sorted(pieces)):
        while clause < len(breaks) and breaks[clause] < start:
            clause += 1
        words.append(Token(index, clause, folded.spans[start][0], folded.spans[end - 1][1], text[start:end], key, sort))
    return words


def _without_a_not_a(folded: Folded) -> Folded:
    """Rewrites Chinese yes-or-no forms with 吗, so that their negator does not count: 能不能 becomes 吗能."""
    if not folded.is_chinese:
        return folded
    forms = ((start, end, folded.text[start:end]) for start, end in NEGATORS.find_question_forms(folded.text))
    return folded.edited(
        (start, end, "吗" + (form[: len(form) // 2] if len(form) > 2 else "")) for start, end, form in forms
    )


def _spans(text: str, vocabulary: Vocabulary) -> Iterator[tuple[int, int]]:
    for piece in _PIECE.finditer(text):
        start = piece.start()
        for word in chinese.cut(piece[0], vocabulary) if HAN.match(piece[0]) else [piece[0]]:
            yield start, start + len(word)
            start += len(word)


def _closed_pieces(text: str, spans: list[tuple[int, int]], vocabulary: Vocabulary) -> Iterator[_Piece]:
    """The question forms, negators and numbers. Where two overlap, the one that comes first here counts."""
    around = {place: span for span in spans for place in range(*span)}
    for start, end, asked in find_question_forms(text):
        yield _Piece(start, end, asked, "question")
    for start, end in NEGATORS.find(text):
        first, last = around[start]
        if text[start].isascii() or chinese.negates(text[first:last], start - first, vocabulary):
            yield _Piece(start, end, "not", "negator")
    for start, end, value, may_be_article in find_quantities(text):
        before, after = text[around[start][0] : start], text[end : around[end - 1][1]]
        if not HAN.search(text, start, end) or chinese.counts(before, text[start:end], after, vocabulary):
            ending = _ORDINAL_ENDING.match(text, end)
            is_article = may_be_article and not chinese.is_ordinal(text[:start])
            key = f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
            yield _Piece(start, ending.end() if ending else end, key, "function" if is_article else "number")


def _capitals_mark_names(text: str) -> bool:
    """Capitals do not mark names in a title, or in a text that is all capitals."""
    words = re.findall(r"\b[A-Za-z]{2,}", text)[1:]
    return any(word.islower() for word in words) or not any(word.lower() in word_class("function") for word in words)


def _sort(word: str, start: int, folded: Folded, capitals_mark_names: bool, vocabulary: Vocabulary) -> Sort | None:
    """The word's sort, or None for punctuation."""
    if not _WORD.match(word):
        return _sort_of_sign(word, start, folded.text)
    is_chinese = bool(HAN.match(word))
    if word in word_class("common"):
        return "noun"
    if not is_chinese and folded.is_chinese:
        return "name"
    written = folded.text[start : start + len(word)]
    is_marked = capitals_mark_names and written not in ("I", word)
    if is_marked and written.istitle():
        is_marked = bool(_MID_SENTENCE.search(folded.text, max(start - 3, 0), start))
    if is_marked and written.isupper() and word not in ("ok", "am") and not folded.text.isupper():
        return "name"
    if is_marked and written.istitle() and lemma(word) in word_class("light"):
        return "name"
    for sort in ("pronoun", "function", "light"):
        if word in word_class(sort) or (sort == "light" and lemma(word) in word_class(sort)):
            return sort
    if is_chinese:
        return chinese.sort_of(word, vocabulary)
    tag = tag_of(word) or tag_of(lemma(word))
    if is_marked or is_only_a_name(word) or (not tag and vocabulary.is_name(lemma(word))):
        return "name"
    return _ENGLISH_SORTS.get(tag[:2], "noun")


def _sort_of_sign(sign: str, start: int, text: str) -> Sort | None:
    if sign == "&":
        return "function"
    is_operator = _OPERATOR.match(text, start) or (start and _OPERATOR.match(text, start - 1))
    # What Unicode does not know yet is most likely a new emoji.
    is_symbol = unicodedata.category(sign[0]) in ("So", "Sc", "Sm", "Co", "Cn", "No", "Nd") and sign not in "~|"
    return "noun" if is_symbol or is_operator or sign == "%" else None
