"""Pairs the words of two texts that say the same, and keeps track of those that are still to be explained."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from matchwise.lexicons.differences.english import lemma
from matchwise.lexicons.differences.own_lists import word_class
from matchwise.lexicons.differences.results import Kind
from matchwise.lexicons.differences.vocabulary import Vocabulary
from matchwise.lexicons.differences.words import CONTENT, Word
from matchwise.lexicons.spans import shared_ends

_LONGEST_PHRASE = 4
# With fewer digits, "2 3" is not "23". With more, it is a code with spaces in it.
_SHORTEST_CODE = 6
# Rules that try each word of one text with each of the other's stop at this many.
MOST_TRIED = 40


class Finding(NamedTuple):
    kind: Kind
    words_a: Sequence[Word]
    words_b: Sequence[Word]


class Phrase(NamedTuple):
    key: str
    words: Sequence[Word]


class Alignment:
    """A word is free until it is paired with one that says the same, or a rule explains it."""

    def __init__(self, a: list[Word], b: list[Word], vocabulary: Vocabulary) -> None:
        self.a, self.b, self.vocabulary = a, b, vocabulary
        self.partners: dict[Word, Word] = {}
        self._explained: set[Word] = set()
        self._in_a = frozenset(a)

    def pair(self, words_a: Sequence[Word], words_b: Sequence[Word]) -> None:
        for words, others in ((words_a, words_b), (words_b, words_a)):
            for word in words:
                self.partners.setdefault(word, others[0])

    def explain(self, *groups: Iterable[Word]) -> None:
        self._explained.update(*groups)

    def found(self, kind: Kind, words: Sequence[Word], others: Sequence[Word] = ()) -> Finding:
        """Explains the words by a difference. `words` may be of either text, and `others` are of the other."""
        self.explain(words, others)
        return Finding(kind, words, others) if words[0] in self._in_a else Finding(kind, others, words)

    def is_free(self, word: Word) -> bool:
        return word not in self.partners and word not in self._explained

    def free(self, words: Iterable[Word], sorts: Iterable[str] = CONTENT) -> list[Word]:
        return [word for word in words if word.sort in sorts and self.is_free(word)]

    def both_ways(self) -> list[tuple[list[Word], list[Word]]]:
        return [(self.a, self.b), (self.b, self.a)]

    def text_of(self, word: Word) -> list[Word]:
        return self.a if word in self._in_a else self.b

    def overlap(self) -> float:
        content = [word for word in self.a + self.b if word.sort in CONTENT] or self.a + self.b
        keys = [{word.key for word in words} for words in (self.a, self.b)]
        shared = [word in self.partners or (word.key in keys[0] and word.key in keys[1]) for word in content]
        return sum(shared) / len(shared) if shared else 1.0

    def change(self) -> tuple[list[Word], list[Word]]:
        """What is left of each text without the opening and the ending that they share."""
        opening, ending = shared_ends(*([word.text for word in words] for words in (self.a, self.b)))
        return self.a[opening : len(self.a) - ending], self.b[opening : len(self.b) - ending]

    def shared_sides(self, words_a: Sequence[Word], words_b: Sequence[Word]) -> int:
        """On how many of their two sides the nearest content words are partners, or both texts end."""
        sides = [
            (self.neighbour(words_a[end], step), self.neighbour(words_b[end], step)) for end, step in ((0, -1), (-1, 1))
        ]
        return sum(a is b or (a is not None and b is not None and self.are_partners(a, b)) for a, b in sides)

    def neighbour(self, word: Word, step: int) -> Word | None:
        """The nearest content word before or after."""
        words = self.text_of(word)
        places = range(word.index + step, len(words) if step > 0 else -1, step)
        return next((words[place] for place in places if words[place].sort in CONTENT), None)

    def phrases(self, words: list[Word]) -> Iterator[Phrase]:
        """Each word, and before them each run of a few with a free one in it, the longest first.

        A run may pass over a negator, or reach from a verb to its particle.
        """
        free = set(filter(self.is_free, words))
        plain = [word for word in words if word.sort != "negator"]
        for size in range(_LONGEST_PHRASE, 1, -1):
            runs = list(_runs(words, size))
            if len(plain) < len(words):
                runs += [run for run in _runs(plain, size) if run[-1].index - run[0].index >= size]
            if size == 2:
                for particle in (word for word in words if word.text in word_class("particle")):
                    runs += [[verb, particle] for verb in words[max(particle.index - 5, 0) : particle.index][:-1]]
            for run in runs:
                if not free.isdisjoint(run):
                    yield from _keyed(run)
        for word in words:
            yield from _keyed([word])

    def are_partners(self, word: Word, other: Word) -> bool:
        return word.key == other.key or self.partners.get(word) is other or self.partners.get(other) is word


def pair_same_words(alignment: Alignment) -> None:
    """A word that comes twice is paired by its neighbours. Negators are left to their own rule."""
    keys = [["", *(word.key for word in words), ""] for words in (alignment.a, alignment.b)]
    first, second = ([word for word in words if word.sort != "negator"] for words in (alignment.a, alignment.b))
    for start, end in ((0, 3), (1, 3), (0, 2), (1, 2)):
        waiting: dict[Hashable, deque[Word]] = defaultdict(deque)
        for word in second:
            waiting[tuple(keys[1][word.index + start : word.index + end])].append(word)
        for word in first:
            if same := waiting.get(tuple(keys[0][word.index + start : word.index + end])):
                alignment.pair([word], [same.popleft()])
        first, second = ([word for word in words if word not in alignment.partners] for words in (first, second))


def pair_synonyms(alignment: Alignment, phrases: Sequence[list[Phrase]]) -> None:
    """Pairs phrases that are written apart in one text and together in the other, and then listed synonyms."""
    _pair_phrases(alignment, phrases, lambda key: (key,))
    _pair_phrases(alignment, phrases, lambda key: alignment.vocabulary.meanings.get(key, ()))


def _pair_phrases(
    alignment: Alignment, phrases: Sequence[list[Phrase]], meanings: Callable[[str], Iterable[Hashable]]
) -> None:
    by_meaning: dict[Hashable, list[Phrase]] = defaultdict(list)
    for phrase in phrases[1]:
        for meaning in meanings(phrase.key):
            by_meaning[meaning].append(phrase)
    candidates = [
        (phrase.words, other.words)
        for phrase in phrases[0]
        for meaning in meanings(phrase.key)
        for other in by_meaning.get(meaning, ())[:4]
        if [word.key for word in phrase.words] != [word.key for word in other.words]
    ]
    for words, others in candidates:
        if any(map(alignment.is_free, words)) and any(map(alignment.is_free, others)):
            alignment.pair(words, others)
    # A phrase may hold its own synonym: "laptop computer" and "laptop".
    for words, others in candidates:
        if any(alignment.partners.get(word) in others for word in words):
            alignment.pair(words, others)


def _runs(words: list[Word], size: int) -> Iterator[list[Word]]:
    return (words[start : start + size] for start in range(len(words) - size + 1))


def _keyed(run: list[Word]) -> Iterator[Phrase]:
    written = "".join([word.text for word in run])
    key = "".join([word.text if word.sort in ("question", "negator") else word.key for word in run])
    if len(run) > 1 and key.isdigit() and len(key) < _SHORTEST_CODE:
        return
    yield Phrase(key, run)
    if written != key and (len(run) > 1 or run[0].sort == "number"):
        yield Phrase(lemma(written) if len(run) == 2 and len(written) < 15 else written, run)
