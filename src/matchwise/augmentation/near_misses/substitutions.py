"""Edits that replace one word or number: from a bundled list, the texts themselves, WordNet or HowNet.

A list has one group a line, with commas between its members. A member that starts with `+` is written but never
replaced, because it has other senses. An English line may start with a part of speech: `noun:` adds the plurals, and
`verb:` adds the -ing forms and replaces the plain ones only where a verb must stand.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from matchwise._modeling.lexicon import read_lines, read_senses
from matchwise.augmentation.near_misses.sentences import Edit, EditableText, WordSpan
from matchwise.errors import MatchwiseError
from matchwise.lexicons.dictionaries import dictionary_tags, read_bundled, read_groups
from matchwise.lexicons.senses import WordNet

_LONGEST_PHRASE = 4
BEFORE_A_VERB = re.compile(r"to|i|you|we|they|people|one|can|could|should|will|would|must|not|\w+n't|please")
_DOUBLES_ITS_LAST_LETTER = re.compile(r"\+?(?:[^aeiou]*[aeiou][^aeiouwxy]|begin|forget|forbid|permit|quit)")

# A long run of digits is an id, and one that touches a letter or another number may be part of a name.
_NUMBER = re.compile(r"(?<![A-Za-z0-9.,:/])([1-9][0-9]{0,5})(st|nd|rd|th)?(?![0-9]|[.:/][0-9])")
_YEARS = range(1900, 2100)

# A word's tag and the words on either side. Words seen in one slot can stand in for each other.
Slot = tuple[str, str, str]

NAME_TAGS = frozenset({"NNP", "ns", "nr", "nrt", "nt"})
NOUN_TAGS = frozenset({"NN", "NNS", "n", "nz"})
# A slot that holds only a few words tends to hold synonyms.
_FEWEST_IN_A_SLOT = 5
# An English noun after one of these is surely no verb.
_BEFORE_A_NOUN = frozenset({"a", "an", "the", "my", "your", "of", "for", "about", "in", "on", "with", "best", "good"})

# The opposites of nouns and adverbs are mostly rare words, or of another sense.
_ENGLISH_ANTONYM_TAGS = ("JJ", "VB")
_CHINESE_ANTONYM_TAGS = ("a", "v")


class Choices(NamedTuple):
    words: list[str]
    is_verb: bool


WordTable = dict[str, Choices]


def read_table(language: str, name: str) -> WordTable:
    """Maps each word of a bundled list, in lower case, to the words that may replace it."""
    table: WordTable = {}
    for part_of_speech, group in read_groups(language, name):
        _add_group(table, group, is_verb=part_of_speech == "verb")
        if part_of_speech:
            inflect = {"noun": _plural, "verb": _ing_form}[part_of_speech]
            _add_group(table, [inflect(member) for member in group], is_verb=False)
    return table


def swap_keeping(table: WordTable, sentence: EditableText, random: Random) -> Iterator[Edit]:
    """Swaps for words that mean the same. Titles, and words that the text talks about, stay."""
    if sentence.is_about_words:
        return
    for start, end, choices in _find(table, sentence):
        old = sentence.text[start:end]
        if not (start and old.istitle()):
            yield Edit(sentence.replaced(start, end, random.choice(choices)), old.lower())


def swap_breaking(table: WordTable, sentence: EditableText, random: Random) -> Iterator[Edit]:
    """Swaps for words that mean something else. A word that comes twice stays, since the other would still say it."""
    for start, end, choices in _find(table, sentence):
        old, new = sentence.text[start:end], random.choice(choices)
        if sentence.count(old) == 1 and not sentence.count(new):
            yield Edit(sentence.replaced(start, end, new.lower() if old.islower() else new), old.lower())


def _find(table: WordTable, sentence: EditableText) -> Iterator[tuple[int, int, list[str]]]:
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


def change_number(sentence: EditableText, random: Random) -> Iterator[Edit]:
    for number in _NUMBER.finditer(sentence.text):
        value = _nearby_value(int(number[1]), random)
        new = _ordinal(value) if number[2] else str(value)
        if sentence.text.count(number[1]) == 1 and str(value) not in sentence.text:
            yield Edit(sentence.replaced(*number.span(), new), number[0])


def _nearby_value(value: int, random: Random) -> int:
    """A value of the same sort: a year for a year, and a round number for a round one."""
    if value in _YEARS and value % 100:
        return value + random.choice((-10, -5, -3, -2, -1, 1, 2, 3))
    step = 10 ** (len(str(value)) - len(str(value).rstrip("0")))
    nearby = (value + steps * step for steps in (-3, -2, -1, 1, 2, 3, 4))
    # Never 1, which would need a singular noun.
    return random.choice([other for other in nearby if other > 1])


def _ordinal(value: int) -> str:
    suffix = "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
    return f"{value}{suffix}"


class CorpusWords:
    """Names and topic nouns that are mined from the texts, so that edits reach the user's own field."""

    def __init__(self, sentences: Sequence[EditableText], language: str, synonyms: WordTable) -> None:
        self._tags = dictionary_tags(language)
        self._synonyms = synonyms
        self._vague = frozenset(" ".join(read_bundled(f"lexicons/lists/{language}/vague_nouns.txt")).split())
        # Dictionaries stand in for sets, whose order differs between processes.
        seen: dict[Slot, dict[str, None]] = defaultdict(dict)
        for sentence in sentences:
            for word, slot in self._slots(sentence):
                seen[slot][word.text] = None
        self._fillers = {slot: list(words) for slot, words in seen.items() if len(words) >= _FEWEST_IN_A_SLOT}

    def swap(self, tags: frozenset[str], sentence: EditableText, random: Random) -> Iterator[Edit]:
        """Replaces a word that has one of `tags` with another that the corpus has in the same slot."""
        for (start, end, old), slot in self._slots(sentence):
            if slot[0] in tags and slot in self._fillers and sentence.count(old) == 1:
                new = random.choice(self._fillers[slot])
                if not sentence.count(new) and not self._may_mean_the_same(old.lower(), new.lower()):
                    yield Edit(sentence.replaced(start, end, new), f"after {slot[1]}")

    def _slots(self, sentence: EditableText) -> Iterator[tuple[WordSpan, Slot]]:
        for index, word in enumerate(sentence.words):
            before, after = sentence.word_at(index - 1), sentence.word_at(index + 1)
            tag = self._english_tag(sentence, index) if sentence.language == "en" else self._tags.get(word.text, "")
            is_vague = len(word.text) < 2 or not self._vague.isdisjoint({word.text, word.text.removesuffix("s")})
            if (tag in NAME_TAGS or tag in NOUN_TAGS) and not is_vague:
                yield word, (tag, before, after)

    def _english_tag(self, sentence: EditableText, index: int) -> str:
        word = sentence.words[index].text
        if word.islower():
            tag = self._tags.get(word, "")
            return tag if tag in NOUN_TAGS and sentence.word_at(index - 1) in _BEFORE_A_NOUN else ""
        # Half of a longer name is left alone.
        stands_alone = sum(near.text[0].isupper() for near in sentence.words[max(index - 1, 0) : index + 2]) == 1
        is_name = index and word.isalpha() and word.istitle() and word.lower() not in self._tags
        return "NNP" if is_name and stands_alone and self._tags.get(word, "NNP") == "NNP" else ""

    def _may_mean_the_same(self, word: str, other: str) -> bool:
        if word in self._synonyms and other in self._synonyms[word].words:
            return True
        # Chinese synonyms mostly share a character, and English words of one family share their start.
        return word[:4] == other[:4] if word.isascii() else not set(word).isdisjoint(other)


def read_antonyms(sources: Sequence[str], vocabulary: Iterable[str], language: str) -> WordTable:
    is_wordnet = list(sources) == ["wordnet"]
    if is_wordnet != (language == "en"):
        raise MatchwiseError("WordNet's antonyms are English, and HowNet's are Chinese. Give the other, or neither.")
    table: WordTable = {}
    for word, other in _wordnet_antonyms(vocabulary) if is_wordnet else _hownet_antonyms(vocabulary, *sources):
        _add_group(table, [word, f"+{other}"], is_verb=False)
    return table


def _wordnet_antonyms(vocabulary: Iterable[str]) -> Iterator[tuple[str, str]]:
    wordnet, tags = WordNet(), dictionary_tags("en")
    for word in vocabulary:
        if (tag := tags.get(word)) in _ENGLISH_ANTONYM_TAGS:
            yield from ((word, antonym) for antonym in wordnet.antonyms(word, tag) if tags.get(antonym) == tag)


def _hownet_antonyms(vocabulary: Iterable[str], lexicon: str, relations: str) -> Iterator[tuple[str, str]]:
    """Pairs a word whose only sememe has an opposite with that opposite's name, if the name is such a word too.

    Any looser reading pairs words that are not opposites, since hundreds of words share a sememe.
    """
    opposites: dict[str, list[str]] = {}
    for _, line in read_lines(relations, "file of HowNet relations"):
        # Sememes go by their Chinese names, as in the lexicon.
        match [field.rpartition("|")[2] for field in line.split()]:
            case [name, "antonym" | "converse", opposite]:
                opposites.setdefault(name, []).append(opposite)
    if not opposites:
        raise MatchwiseError(f"{relations} holds no antonyms. Give HowNet's lines, like `dried|干 antonym wet|湿`.")
    senses, tags = read_senses(lexicon), dictionary_tags("zh")

    def only_sememe(word: str) -> str | None:
        sememes = {sememe for sense in senses.get(word, ()) for sememe in sense}
        return sememes.pop() if len(sememes) == 1 and len(word) > 1 else None

    for word in vocabulary:
        if tags.get(word) in _CHINESE_ANTONYM_TAGS and (sememe := only_sememe(word)):
            for opposite in opposites.get(sememe, ()):
                if only_sememe(opposite) == opposite and tags.get(opposite) == tags[word]:
                    yield word, opposite
