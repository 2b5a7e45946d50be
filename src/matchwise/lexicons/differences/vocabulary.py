"""The word lists as tables: synonyms, opposites, things of one kind, and what question words ask for.

The lists that the near misses also use stay short, because any change to them alters what a seed generates. Longer
lists for the differences alone come on top of them.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import TypeVar

from matchwise.lexicons.dictionaries import read_groups, read_rules
from matchwise.lexicons.differences.english import lemma
from matchwise.lexicons.differences.results import Kind

_Label = TypeVar("_Label")

# For each kind of contrast, the list that is shared with the near misses, and the longer one.
_GROUP_LISTS: dict[Kind, tuple[str, str]] = {
    "opposite": ("antonyms", "opposites"),
    "number": ("numbers", "amounts"),
    "name": ("names", "names"),
    "subject": ("subjects", "subjects"),
}


@dataclass(frozen=True)
class Vocabulary:
    """Tables that are looked up by `phrase_key`.

    Attributes:
        meanings: The synonym sets that each phrase is in, as indices into `wordings`.
        wordings: The phrases of each synonym set.
        groups: For each kind, the groups that a phrase is in. Two phrases of one group contrast.
        poles: The poles that each phrase is in, such as that of "open" and "start". Pole -n is the opposite of n.
    """

    meanings: dict[str, set[int]]
    wordings: list[list[str]]
    groups: dict[Kind, dict[str, set[int]]]
    poles: dict[str, set[int]]

    def are_synonyms(self, key: str, other: str) -> bool:
        return not self.meanings.get(key, set()).isdisjoint(self.meanings.get(other, ()))

    def contrast(self, key: str, other: str) -> Kind | None:
        if key == other or self.are_synonyms(key, other):
            return None
        shared = (kind for kind, groups in self.groups.items() if groups.get(key, set()) & groups.get(other, set()))
        return next(shared, None)

    def opposes_a_synonym(self, key: str, other: str) -> bool:
        """Whether `key` is the opposite of a word that may say what `other` does."""
        synonyms = self._synonyms_of(other)
        is_apart = synonyms.isdisjoint(self._synonyms_of(key))
        return is_apart and any(self.contrast(key, one) == "opposite" for one in synonyms)

    def are_poles_apart(self, key: str, other: str) -> bool:
        poles, others = self.poles.get(key, set()), self.poles.get(other, set())
        return any(-pole in others for pole in poles) and poles.isdisjoint(others) and not self.are_synonyms(key, other)

    def is_name(self, key: str) -> bool:
        return key in self.groups["name"]

    def has(self, key: str) -> bool:
        return key in self.meanings

    def _synonyms_of(self, key: str) -> set[str]:
        return {synonym for meaning in self.meanings.get(key, ()) for synonym in self.wordings[meaning]}


def members(listed: str) -> list[str]:
    """The members of a list's line. Spaces separate them, and `_` joins the words of a phrase."""
    return [member.replace("_", " ") for member in listed.split()]


def phrase_key(phrase: str) -> str:
    """The dictionary forms of its words with nothing between them, so that "log in" and "login" are one."""
    return "".join(map(lemma, re.split("[ '.-]", phrase.lower()))) if phrase.isascii() else phrase.lower()


@cache
def load_vocabulary(with_chinese: bool) -> Vocabulary:
    """The English lists are always loaded, since Chinese texts hold English words too."""
    languages = ("en", "zh") if with_chinese else ("en",)
    groups = {kind: [group for language in languages for group in _groups(language, kind)] for kind in _GROUP_LISTS}
    synonyms = [names for language in languages for names in _synonyms(language)]
    synonyms += [names for listed in groups.values() for group in listed for names in group]
    poles = (
        (sign * number, members(listed))
        for number, line in enumerate(read_rules("poles", *languages), 1)
        for sign, listed in zip((1, -1), line.split("|"), strict=True)
    )
    return Vocabulary(
        meanings=_index(enumerate(synonyms)),
        wordings=[list(map(phrase_key, names)) for names in synonyms],
        groups={kind: _index(enumerate(map(chain.from_iterable, listed))) for kind, listed in groups.items()},
        poles=_index(poles),
    )


def _index(entries: Iterable[tuple[_Label, Iterable[str]]]) -> dict[str, set[_Label]]:
    """Inverts (label, phrases) entries into the labels of each phrase's key."""
    index: dict[str, set[_Label]] = {}
    for label, phrases in entries:
        for key in map(phrase_key, phrases):
            index.setdefault(key, set()).add(label)
    return index


def _synonyms(language: str) -> Iterator[list[str]]:
    yield from _shared(language, "synonyms")
    yield from _shared(language, "typos")
    yield from (members(listed) for line in read_rules("synonyms", language) for listed in line.split(";"))


def _groups(language: str, kind: Kind) -> Iterator[list[list[str]]]:
    """Groups of things that exclude each other. Each thing is the list of its names."""
    shared, longer = _GROUP_LISTS[kind]
    yield from ([[name] for name in names] for names in _shared(language, shared))
    for listed in ";".join(read_rules(longer, language)).split(";"):
        yield [member.split("/") for member in members(listed)]


def _shared(language: str, name: str) -> Iterable[list[str]]:
    return ([member.removeprefix("+") for member in group] for _, group in read_groups(language, name))


def find_question_forms(text: str) -> Iterator[tuple[int, int, str]]:
    """The offsets of each question form in a lower-case text, and what it may ask for, like "duration length"."""
    for language in ("en",) if text.isascii() else ("en", "zh"):
        pattern, asked = _forms(language)
        for form in pattern.finditer(text):
            if wanted := asked[(form.lastindex or 1) - 1]:
                yield *form.span(), wanted


def named_by(key: str) -> set[str]:
    """The things that a word such as "price" or 原因 names, among those that a question form may ask for."""
    return _cues().get(key, set())


@cache
def _forms(language: str) -> tuple[re.Pattern[str], list[str]]:
    rules = [line.partition("= ") for line in read_rules("questions", language) if "= " in line]
    forms = "|".join(f"({form})" for _, _, form in rules)
    return re.compile(rf"\b(?:{forms})\b" if language == "en" else forms), [asked.strip() for asked, _, _ in rules]


@cache
def _cues() -> dict[str, set[str]]:
    lines = (line.partition(": ") for line in read_rules("questions") if "= " not in line)
    return _index((wanted, members(listed)) for asked, _, listed in lines for wanted in asked.split())
