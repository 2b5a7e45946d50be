"""Edits in which two words change places. That keeps the meaning only where a word such as "and" joins them.

Few real texts have roles to swap, and a model needs hundreds to learn it, so pairs also come from frames: stock
sentences with two slots, in `en/frames.txt` and `zh/frames.txt`. A line is one of:

    {} = WORD, WORD, ...       what fills `{a}` and `{b}` in the frames below
    WORDING | WORDING | ...    a frame whose slots have roles, in wordings that mean the same
    = WORDING | ...            a frame whose slots are equals
"""

import re
from collections.abc import Iterator
from itertools import combinations, groupby
from random import Random
from typing import NamedTuple

from matchwise.augmentation.near_misses.sentences import Edit, EditableText
from matchwise.augmentation.near_misses.substitutions import BEFORE_A_VERB
from matchwise.lexicons.dictionaries import dictionary_tags, read_bundled
from matchwise.text.languages import HAN_RANGE

_MOST_WORDS_BETWEEN = 4
_LONGEST_TEXT = {"en": 90, "zh": 20}
_JOINS = re.compile(r" (?:and|or|vs\.?|versus) |和|与|跟|或者?|还是|、")
# Where these stand in a text, its parts may be equals, whose order says nothing.
_EQUALS = re.compile(
    r"(?i)\b(?:and|or|vs|versus|between|compar\w+|differ\w*|same|similar|relat\w+|equal\w*|distance|far|vice)\b|[/&+=]"
    r"|\b(?:with|like|near|marr\w+|meet\w*)\b"
    "|[和与跟或及同、]|还是|区别|一样|距离|多远|公里|等于|对比|多长"
)
# What may stand between two parts that have roles. Across a word such as "of", an exchange mostly gives nonsense.
_LINKS = {
    "en": re.compile(r"(?!.*\b(?:of|in|at|as|about|that|which|who|when|if|all)\b)[A-Za-z' ]+"),
    "zh": re.compile(f"(?!.*[的是有])[{HAN_RANGE}]*[到给对比被把向替][{HAN_RANGE}]*"),
}
_IN_ORDER = re.compile(r"(?i)respectively|分别")
_ENGLISH_SORTS = {"NN": "noun", "NNS": "nouns"}
# A part before one of these starts a new clause: "I live in Paris and London is my office".
_OPENS_A_PREDICATE = re.compile(r"is|was|has|does")
_CHINESE_SORTS = {"n": "noun", "nz": "noun", "ns": "place", "nr": "person", "nrt": "person", "eng": "name"}

# Most non-matches keep their wording, so that the order is all that differs.
_CHANCE_OF_ANOTHER_WORDING = 0.25


class _Part(NamedTuple):
    start: int
    end: int
    sort: str
    first: int
    last: int


def exchange_roles(sentence: EditableText, random: Random) -> Iterator[Edit]:
    if len(sentence.text) > _LONGEST_TEXT[sentence.language] or _EQUALS.search(sentence.text):
        return
    for one, other, between in _like_parts(sentence):
        if 0 < other.first - one.last - 1 <= _MOST_WORDS_BETWEEN and _LINKS[sentence.language].fullmatch(between):
            yield Edit(_exchanged(sentence, one, other), one.sort)


def exchange_equals(sentence: EditableText, random: Random) -> Iterator[Edit]:
    if _IN_ORDER.search(sentence.text):
        return
    for one, other, between in _like_parts(sentence):
        # Of a longer run, it is unclear how much the word joins: "acid or alkaline food".
        is_clear = (one.first, other.first) == (one.last, other.last)
        if (
            is_clear
            and _JOINS.fullmatch(between)
            and not _OPENS_A_PREDICATE.fullmatch(sentence.word_at(other.last + 1))
        ):
            yield Edit(_exchanged(sentence, one, other), one.sort)


def _like_parts(sentence: EditableText) -> Iterator[tuple[_Part, _Part, str]]:
    text = sentence.text
    for one, other in combinations(_parts(sentence), 2):
        if one.sort == other.sort and text[one.start : one.end].lower() != text[other.start : other.end].lower():
            yield one, other, text[one.end : other.start]


def _parts(sentence: EditableText) -> Iterator[_Part]:
    """Each run of names or nouns, whose last word gives its sort."""
    words, tags = sentence.words, dictionary_tags(sentence.language)
    sorts = [_sort(sentence, index) for index in range(len(words))]
    for has_sort, run in groupby(range(len(words)), key=lambda index: bool(sorts[index])):
        first, *_, last = [*run] * 2
        # An adjective would stay behind, and describe the wrong thing.
        if has_sort and not tags.get(sentence.word_at(first - 1), "").startswith("JJ"):
            yield _Part(words[first].start, words[last].end, sorts[last], first, last)


def _sort(sentence: EditableText, index: int) -> str:
    word, tags = sentence.words[index].text, dictionary_tags(sentence.language)
    if sentence.language == "zh":
        tag = "eng" if word.isascii() and word.isalpha() else tags.get(word, "")
        return _CHINESE_SORTS.get(tag, "") if len(word) > 1 else ""
    before = sentence.word_at(index - 1)
    if word[0].isupper():
        opens_a_sentence = before in ("", ".", "?", "!", ":")
        is_plain = (
            opens_a_sentence or word.startswith(("I'", "I’")) or tags.get(word.lower(), "NN")[:2] not in ("NN", "JJ")
        )
        return "" if is_plain or word == "I" else "name"
    return "" if not before or BEFORE_A_VERB.fullmatch(before) else _ENGLISH_SORTS.get(tags.get(word, ""), "")


def _exchanged(sentence: EditableText, one: _Part, other: _Part) -> str:
    text = sentence.text
    halfway = EditableText(sentence.replaced(other.start, other.end, text[one.start : one.end]), sentence.language)
    return halfway.replaced(one.start, one.end, text[other.start : other.end])


class Frame(NamedTuple):
    wordings: list[str]
    fillers: list[str]
    has_roles: bool


def read_frames(language: str) -> list[Frame]:
    frames, fillers = [], []
    for line in filter(None, read_bundled(f"augmentation/near_misses/{language}/frames.txt")):
        if line.startswith("{} = "):
            fillers = line.removeprefix("{} = ").split(", ")
        else:
            frames.append(Frame(line.removeprefix("= ").split(" | "), fillers, not line.startswith("= ")))
    return frames


def framed_pairs(language: str, random: Random, *, is_match: bool) -> Iterator[tuple[str, str]]:
    """Yields pairs without end. A non-match has its roles swapped, and a match has another order that keeps them."""
    frames = [
        frame
        for frame in read_frames(language)
        if (len(frame.wordings) > 1 or not frame.has_roles if is_match else frame.has_roles)
    ]
    while True:
        for wordings, fillers, has_roles in random.sample(frames, len(frames)):
            a, b = random.sample(fillers, 2)
            first, *others = random.sample(wordings, len(wordings))
            if is_match and has_roles:
                yield _filled(first, a, b), _filled(others[0], a, b)
            else:
                second = others[0] if others and random.random() < _CHANCE_OF_ANOTHER_WORDING else first
                yield _filled(first, a, b), _filled(second, b, a)


def _filled(wording: str, a: str, b: str) -> str:
    text = wording.format(a=a, b=b)
    return text[0].upper() + text[1:] if text.split()[0].islower() else text
