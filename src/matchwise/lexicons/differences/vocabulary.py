"""Which words say the same, which are opposites, and which are two of a kind.

It joins the lists that the near misses also use, whose every change alters what a seed generates, with longer ones.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from matchwise.lexicons.bundled import read_groups
from matchwise.lexicons.differences.english import lemma
from matchwise.lexicons.differences.own_lists import members, read_own
from matchwise.lexicons.differences.results import Kind

# A member is one thing, under any of its names.
_Group = list[list[str]]
_SHARED_LISTS: dict[Kind, str] = {"opposite": "antonyms", "number": "numbers", "name": "names", "subject": "subjects"}
_OWN_LISTS: dict[Kind, str] = {"opposite": "opposites", "number": "amounts", "name": "names", "subject": "subjects"}


@dataclass(frozen=True)
class Vocabulary:
    """Each table is by `phrase_key`. Phrases with a meaning in common are synonyms, and those in one group contrast.

    `wordings` has the phrases of each meaning. `poles` numbers each pole, and its opposite has the negative number.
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


def phrase_key(phrase: str) -> str:
    """The dictionary forms of its words with nothing between them, so that "log in" and "login" are one."""
    return "".join(map(lemma, re.split("[ '.-]", phrase.lower()))) if phrase.isascii() else phrase.lower()


@cache
def load_vocabulary(with_chinese: bool) -> Vocabulary:
    """Chinese texts hold English words too."""
    languages = ("en", "zh") if with_chinese else ("en",)
    meanings: dict[str, set[int]] = defaultdict(set)
    groups: dict[Kind, dict[str, set[int]]] = {kind: defaultdict(set) for kind in _OWN_LISTS}
    synonyms = [names for language in languages for names in _synonyms(language)]
    for kind, table in groups.items():
        for number, group in enumerate(group for language in languages for group in _groups(language, kind)):
            synonyms += group
            for name in (name for names in group for name in names):
                table[phrase_key(name)].add(number)
    wordings = [list(map(phrase_key, names)) for names in synonyms]
    for number, keys in enumerate(wordings):
        for key in keys:
            meanings[key].add(number)
    return Vocabulary(
        dict(meanings), wordings, {kind: dict(table) for kind, table in groups.items()}, _poles(languages)
    )


def _poles(languages: Iterable[str]) -> dict[str, set[int]]:
    poles: dict[str, set[int]] = {}
    for number, line in enumerate((line for language in languages for line in read_own(language, "poles")), 1):
        for pole, listed in zip((number, -number), line.split("|"), strict=True):
            for key in map(phrase_key, members(listed)):
                poles.setdefault(key, set()).add(pole)
    return poles


def _synonyms(language: str) -> Iterator[list[str]]:
    yield from _shared(language, "synonyms")
    yield from _shared(language, "typos")
    yield from (members(listed) for line in read_own(language, "synonyms") for listed in line.split(";"))


def _groups(language: str, kind: Kind) -> Iterator[_Group]:
    yield from ([[name] for name in names] for names in _shared(language, _SHARED_LISTS[kind]))
    for listed in (listed for line in read_own(language, _OWN_LISTS[kind]) for listed in line.split(";")):
        yield [member.split("/") for member in members(listed)]


def _shared(language: str, name: str) -> Iterable[list[str]]:
    return ([member.removeprefix("+") for member in group] for _, group in read_groups(language, name))
