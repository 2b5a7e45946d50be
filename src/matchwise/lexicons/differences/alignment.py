"""Pairs the words of two texts that say the same, and keeps track of those that are still to be explained."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences import chinese
from matchwise.lexicons.differences.english import lemma, roots, tag_of
from matchwise.lexicons.differences.folding import within_edits
from matchwise.lexicons.differences.results import Kind
from matchwise.lexicons.differences.vocabulary import Vocabulary
from matchwise.lexicons.differences.words import CONTENT, MEANINGFUL, THINGS, Token, joined
from matchwise.lexicons.spans import shared_ends
from matchwise.text.languages import HAN

_LONGEST_PHRASE = 4
# With fewer digits, "2 3" is not "23". With more, it is a code with spaces in it.
_SHORTEST_CODE = 6
# Rules that try each word of one text with each of the other's stop at this many.
MOST_TRIED = 40

_WORD_SORTS = MEANINGFUL - {"number"}
_SHORTEST_CLIPPING = 4


class Mismatch(NamedTuple):
    """A difference while the rules are at work, in tokens rather than in spans of the user's texts."""

    kind: Kind
    words_a: Sequence[Token]
    words_b: Sequence[Token]


class Phrase(NamedTuple):
    key: str
    words: Sequence[Token]


class Alignment:
    """The words of two texts, and which of them are partners.

    A word is free until it is paired with one that says the same, or until a rule explains it by a difference.
    """

    def __init__(self, a: list[Token], b: list[Token], vocabulary: Vocabulary) -> None:
        self.a, self.b, self.vocabulary = a, b, vocabulary
        self.texts, self.both_ways = (a, b), ((a, b), (b, a))
        self.partners: dict[Token, Token] = {}
        self._explained: set[Token] = set()
        self._in_a = frozenset(a)

    def pair(self, words_a: Sequence[Token], words_b: Sequence[Token]) -> None:
        for words, others in ((words_a, words_b), (words_b, words_a)):
            for word in words:
                self.partners.setdefault(word, others[0])

    def explain(self, *groups: Iterable[Token]) -> None:
        self._explained.update(*groups)

    def found(self, kind: Kind, words: Sequence[Token], others: Sequence[Token] = ()) -> Mismatch:
        """Marks the words as explained by a difference. `words` may be of either text, and `others` of the other."""
        self.explain(words, others)
        return Mismatch(kind, words, others) if words[0] in self._in_a else Mismatch(kind, others, words)

    def is_free(self, word: Token) -> bool:
        return word not in self.partners and word not in self._explained

    def free(self, words: Iterable[Token], sorts: Iterable[str] = CONTENT) -> list[Token]:
        return [word for word in words if word.sort in sorts and self.is_free(word)]

    def candidates(self, sorts: Iterable[str]) -> list[list[Token]]:
        """Each text's free words of these sorts, for a rule that tries each of one text with each of the other."""
        return [self.free(words, sorts)[:MOST_TRIED] for words in self.texts]

    def text_of(self, word: Token) -> list[Token]:
        return self.a if word in self._in_a else self.b

    def overlap(self) -> float:
        content = [word for word in self.a + self.b if word.sort in CONTENT] or self.a + self.b
        keys = [{word.key for word in words} for words in self.texts]
        shared = [word in self.partners or (word.key in keys[0] and word.key in keys[1]) for word in content]
        return sum(shared) / len(shared) if shared else 1.0

    def changed_parts(self) -> tuple[list[Token], list[Token]]:
        """The words of each text without the prefix and the suffix that both share."""
        opening, ending = shared_ends(*([word.text for word in words] for words in self.texts))
        return self.a[opening : len(self.a) - ending], self.b[opening : len(self.b) - ending]

    def shared_sides(self, words_a: Sequence[Token], words_b: Sequence[Token]) -> int:
        """On how many sides, from 0 to 2, the phrases have the same neighbour, or both reach the end of the text."""
        sides = [
            (self.neighbour(words_a[end], step), self.neighbour(words_b[end], step)) for end, step in ((0, -1), (-1, 1))
        ]
        return sum(a is b or (a is not None and b is not None and self.are_partners(a, b)) for a, b in sides)

    def neighbour(self, word: Token, step: int) -> Token | None:
        """The nearest content word before `word` if `step` is -1, or after it if `step` is 1."""
        words = self.text_of(word)
        places = range(word.index + step, len(words) if step > 0 else -1, step)
        return next((words[place] for place in places if words[place].sort in CONTENT), None)

    def phrases(self, words: list[Token]) -> Iterator[Phrase]:
        """The runs of a few words that hold a free one, the longest first, and then each single word.

        A run may skip a negator, or reach from a verb to its particle.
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

    def are_partners(self, word: Token, other: Token) -> bool:
        return word.key == other.key or self.partners.get(word) is other or self.partners.get(other) is word


def pair_same_words(alignment: Alignment) -> None:
    """Pairs equal words, those with equal neighbours first. Negators are left to their own rule."""
    keys = [["", *(word.key for word in words), ""] for words in alignment.texts]
    first, second = ([word for word in words if word.sort != "negator"] for words in alignment.texts)
    for start, end in ((0, 3), (1, 3), (0, 2), (1, 2)):
        waiting: dict[Hashable, deque[Token]] = defaultdict(deque)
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
        and not (phrase.key == other.key and _spacing_negates(phrase.words, other.words))
    ]
    for words, others in candidates:
        if any(map(alignment.is_free, words)) and any(map(alignment.is_free, others)):
            alignment.pair(words, others)
    # A phrase may hold its own synonym: "laptop computer" and "laptop".
    for words, others in candidates:
        if any(alignment.partners.get(word) in others for word in words):
            alignment.pair(words, others)


def _spacing_negates(words: Sequence[Token], others: Sequence[Token]) -> bool:
    """Whether a space makes or unmakes a negator among real English words: "nowhere" and "now here"."""
    # "Non profit" and "with out" are only other spellings.
    negators = [word for word in (*words, *others) if word.sort == "negator" and word.text not in ("non", "without")]
    return len(negators) == 1 and all(tag_of(word.text) for word in (*words, *others))


def _runs(words: list[Token], size: int) -> Iterator[list[Token]]:
    return (words[start : start + size] for start in range(len(words) - size + 1))


def _keyed(run: list[Token]) -> Iterator[Phrase]:
    written = joined(run)
    key = "".join([word.text if word.sort in ("question", "negator") else word.key for word in run])
    if len(run) > 1 and key.isdigit() and len(key) < _SHORTEST_CODE:
        return
    yield Phrase(key, run)
    if written != key and (len(run) > 1 or run[0].sort == "number"):
        yield Phrase(lemma(written) if len(run) == 2 and len(written) < 15 else written, run)


def pair_like_words(alignment: Alignment) -> None:
    """Pairs words that no list joins, but whose spelling shows that they say much the same."""
    first, second = alignment.candidates(_WORD_SORTS)
    _pair_initials(alignment)
    for word, other in product(first, second):
        if _are_alike_in_chinese(alignment, word, other) if HAN.match(word.text) else _are_alike(word, other):
            alignment.pair([word], [other])
    _pair_recut(alignment)


def _are_alike(word: Token, other: Token) -> bool:
    if word.sort == other.sort == "name" and min(len(word.text), len(other.text)) <= _SHORTEST_CLIPPING:
        return False
    if roots(word.key) & roots(other.key):
        return True
    # Two letters in the wrong order are a typo even where they make another word: "trail" for "trial".
    is_anagram = len(word.text) > 3 and sorted(word.text) == sorted(other.text)
    return is_anagram and within_edits(word.text, other.text, 1)


def _are_alike_in_chinese(alignment: Alignment, word: Token, other: Token) -> bool:
    if set(word.text).isdisjoint(other.text):
        return False
    short, long = sorted((word, other), key=lambda some: len(some.text))
    if set(short.text) <= set(long.text):
        # The shorter word may be half of another compound that was cut in two, as 偏 and 高 are beside 偏低.
        place = short.index + (1 if long.text.startswith(short.text) else -1)
        beside = alignment.free(alignment.text_of(short)[max(place, 0) : place + 1])
        if beside and set(beside[0].text).isdisjoint(long.text):
            return False
        # The last character of a noun says what it is: a 火车票 is no 火车.
        is_another_thing = long.sort == short.sort == "noun" and long.text[-1] not in short.text
        return not is_another_thing or long.text[-1] in word_class("suffix")
    cores = chinese.cores(word.text, other.text)
    if alignment.vocabulary.are_synonyms(*cores):
        return True
    if "name" in (word.sort, other.sort):
        return False
    if cores[0] == word.text:
        return not {word.sort, other.sort} <= THINGS
    if word.text[-1] == other.text[-1] in word_class("head"):
        return False
    # Beside a noun, a word is one too if it is built as nouns are: 跳舞 beside 跳绳, and 牙刷 beside 牙膏.
    opens_with_a_noun = word.text[0] == other.text[0] and chinese.tag_of(word.text[0]) == "n"
    if "noun" in (word.sort, other.sort) and (opens_with_a_noun or not word_class("head").isdisjoint(cores)):
        return False
    # 退货 and 退款 differ in their objects, while 查询 and 查看 say one action twice.
    return not {word.sort, other.sort} <= THINGS and not all(
        chinese.tag_of(core).startswith(("n", "q")) for core in cores
    )


def _pair_recut(alignment: Alignment) -> None:
    """Pairs Chinese words where the segmenter cut the same characters in two ways."""
    loose = [
        {
            character: word
            for word in words
            if alignment.is_free(word) or word.sort not in CONTENT or alignment.partners.get(word, word).key != word.key
            if word.sort != "question"
            for character in word.text
        }
        for words in (alignment.b, alignment.a)
    ]
    for words, holders in zip((alignment.a, alignment.b), loose, strict=True):
        for word in alignment.free(words, _WORD_SORTS):
            content = [character for character in word.text if character not in word_class("function")]
            holding = {holders.get(character) for character in content}
            is_recut = len(holding) > 1 or (word.sort != "name" and 0 < len(content) < len(word.text))
            if is_recut and None not in holding and HAN.match(word.text):
                alignment.pair([word], [holders[character] for character in content])


def _pair_initials(alignment: Alignment) -> None:
    """Pairs initials with what they stand for: "ML" and "machine learning"."""
    for words, others in alignment.both_ways:
        spelled_out = [word for word in others if word.sort in _WORD_SORTS]
        initials = "".join(word.text[0] for word in spelled_out)
        for word in alignment.free(words, ("name", "unknown")):
            start = initials.find(word.text) if len(word.text) > 1 and word.text.isascii() else -1
            if start >= 0 and alignment.free(run := spelled_out[start : start + len(word.text)], _WORD_SORTS):
                alignment.pair([word], run)
