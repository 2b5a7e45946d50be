"""Pairs words that no list joins, but whose spelling shows that they say much the same."""

from matchwise.lexicons.differences import chinese
from matchwise.lexicons.differences.alignment import MOST_TRIED, Alignment
from matchwise.lexicons.differences.english import roots
from matchwise.lexicons.differences.own_lists import word_class
from matchwise.lexicons.differences.spelling import slips_between
from matchwise.lexicons.differences.words import CONTENT, THINGS, Word
from matchwise.text.languages import HAN

_SORTS = (CONTENT | {"light"}) - {"number"}
_SHORTEST_CLIPPING = 4


def pair_like_words(alignment: Alignment) -> None:
    first, second = (alignment.free(words, _SORTS)[:MOST_TRIED] for words in (alignment.a, alignment.b))
    _pair_initials(alignment)
    for word in first:
        for other in second:
            if _are_alike_in_chinese(alignment, word, other) if HAN.match(word.text) else _are_alike(word, other):
                alignment.pair([word], [other])
    _pair_recut(alignment)


def _are_alike(word: Word, other: Word) -> bool:
    if word.sort == other.sort == "name" and min(len(word.text), len(other.text)) <= _SHORTEST_CLIPPING:
        return False
    if roots(word.key) & roots(other.key):
        return True
    # Two letters in the wrong order are a slip even where they make another word: "trail" for "trial".
    is_anagram = len(word.text) > 3 and sorted(word.text) == sorted(other.text)
    return is_anagram and slips_between(word.text, other.text, 1)


def _are_alike_in_chinese(alignment: Alignment, word: Word, other: Word) -> bool:
    if set(word.text).isdisjoint(other.text):
        return False
    short, long = sorted((word, other), key=lambda some: len(some.text))
    if set(short.text) <= set(long.text):
        # With a word of its own where the longer has its rest, it is half of another compound: 偏 and 高 for 偏低.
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
    """The segmenter may have cut the same characters in two ways."""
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
        for word in alignment.free(words, _SORTS):
            content = [character for character in word.text if character not in word_class("function")]
            holding = {holders.get(character) for character in content}
            if word.sort == "name" and len(holding) == 1:
                continue
            if (
                HAN.match(word.text)
                and content
                and None not in holding
                and (len(holding) > 1 or len(content) < len(word.text))
            ):
                alignment.pair([word], [holders[character] for character in content])


def _pair_initials(alignment: Alignment) -> None:
    """Initials say what they stand for: "ML" and "machine learning"."""
    for words, others in alignment.both_ways():
        spelled_out = [word for word in others if word.sort in _SORTS]
        initials = "".join(word.text[0] for word in spelled_out)
        for word in alignment.free(words, ("name", "unknown")):
            start = initials.find(word.text) if len(word.text) > 1 and word.text.isascii() else -1
            if start >= 0 and alignment.free(run := spelled_out[start : start + len(word.text)], _SORTS):
                alignment.pair([word], run)
