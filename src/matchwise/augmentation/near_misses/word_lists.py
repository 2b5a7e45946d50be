"""Edits that put one word of a listed group in the place of another.

A list has one group a line, with commas between its members. A member that starts with `+` is written but never
replaced, because it has other senses. An English line may start with a part of speech: `noun:` adds the plurals, and
`verb:` adds the -ing forms and replaces the plain ones only where a verb must stand.
"""

import re
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

from matchwise.augmentation.near_misses.sentences import Edit, Sentence
from matchwise.lexicons.dictionaries import read_bundled, read_groups

_LONGEST_PHRASE = 4
BEFORE_A_VERB = re.compile(r"to|i|you|we|they|people|one|can|could|should|will|would|must|not|\w+n't|please")
_DOUBLES_ITS_LAST_LETTER = re.compile(r"\+?(?:[^aeiou]*[aeiou][^aeiouwxy]|begin|forget|forbid|permit|quit)")


class Choices(NamedTuple):
    words: list[str]
    is_verb: bool


WordTable = dict[str, Choices]


def read_data(language: str, name: str) -> list[str]:
    """The lines of a file of patterns or sentences."""
    return read_bundled(f"augmentation/near_misses/{language}/{name}.txt")


def read_table(language: str, name: str) -> WordTable:
    """What may replace each listed word, which is given in lower case."""
    table: WordTable = {}
    for part_of_speech, group in read_groups(language, name):
        _add_group(table, group, is_verb=part_of_speech == "verb")
        if part_of_speech:
            inflect = {"noun": _plural, "verb": _ing_form}[part_of_speech]
            _add_group(table, [inflect(member) for member in group], is_verb=False)
    return table


def table_of_pairs(pairs: Iterable[tuple[str, str]]) -> WordTable:
    table: WordTable = {}
    for word, other in pairs:
        _add_group(table, [word, f"+{other}"], is_verb=False)
    return table


def swap_keeping(table: WordTable, sentence: Sentence, random: Random) -> Iterator[Edit]:
    """Swaps for words that mean the same. Titles, and words that the text talks about, stay."""
    if sentence.is_about_words:
        return
    for start, end, choices in _find(table, sentence):
        old = sentence.text[start:end]
        if not (start and old.istitle()):
            yield Edit(sentence.replaced(start, end, random.choice(choices)), old.lower())


def swap_breaking(table: WordTable, sentence: Sentence, random: Random) -> Iterator[Edit]:
    """Swaps for words that mean something else. A word that comes twice stays, since the other would still say it."""
    for start, end, choices in _find(table, sentence):
        old, new = sentence.text[start:end], random.choice(choices)
        if sentence.count(old) == 1 and not sentence.count(new):
            yield Edit(sentence.replaced(start, end, new.lower() if old.islower() else new), old.lower())


def _find(table: WordTable, sentence: Sentence) -> Iterator[tuple[int, int, list[str]]]:
    """The spans of the longest listed phrases, each with what may replace it."""
    words, covered = sentence.words, 0
    for index, first in enumerate(words):
        if first.start < covered:
            continue
        for last in reversed(words[index : index + _LONGEST_PHRASE]):
            choices = table.get(sentence.text[first.start : last.end].lower())
            if choices and (not choices.is_verb or BEFORE_A_VERB.fullmatch(sentence.word_at(index - 1))):
                covered = last.end
                yield first.start, last.end, choices.words
                break


def _add_group(table: WordTable, group: list[str], *, is_verb: bool) -> None:
    for member in group:
        if not member.startswith("+"):
            choices = table.setdefault(member.lower(), Choices([], is_verb))
            choices.words.extend(other.removeprefix("+") for other in group if other != member)


def _plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def _ing_form(phrase: str) -> str:
    verb, space, particle = phrase.partition(" ")
    stem = verb + verb[-1] if _DOUBLES_ITS_LAST_LETTER.fullmatch(verb) else re.sub("(?<!e)e$", "", verb)
    return f"{stem}ing{space}{particle}"
