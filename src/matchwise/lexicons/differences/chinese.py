"""The words of a Chinese text, and what their characters say about them."""

from collections.abc import Iterator
from typing import Literal

from matchwise._modeling.segmenters import jieba_tokenizer
from matchwise.lexicons.dictionaries import dictionary_tags, word_class
from matchwise.lexicons.differences.vocabulary import Vocabulary, named_by
from matchwise.lexicons.spans import shared_ends

_MOST_PIECES = 5
_NAME_TAGS = ("nr", "ns", "nt")
_FUNCTION_TAGS = frozenset("cdeopuyhk")
_BEFORE_AN_ORDINAL = ("第", "周", "星期", "礼拜", "初", "高")


def cut(text: str, vocabulary: Vocabulary) -> Iterator[str]:
    """Cuts as jieba does, except that a listed name, thing or verb stays whole, and a long compound is split."""
    # Without its HMM, jieba leaves what its dictionary lacks as single characters.
    pieces = [part for piece in jieba_tokenizer().cut(text, HMM=False) for part in _parts(piece, vocabulary)]
    start = 0
    while start < len(pieces):
        ends = range(min(start + _MOST_PIECES, len(pieces)), start + 1, -1)
        end = next((end for end in ends if _is_one_word("".join(pieces[start:end]), vocabulary)), start + 1)
        yield "".join(pieces[start:end])
        start = end


def sort_of(word: str, vocabulary: Vocabulary) -> Literal["name", "noun", "verb", "adjective", "unknown", "function"]:
    tag = tag_of(word)
    if vocabulary.is_name(word):
        return "name"
    if word in word_class("verb"):
        return "verb"
    if word in vocabulary.groups["subject"]:
        return "verb" if tag == "v" else "noun"
    if word in word_class("ordinary"):
        return "noun"
    # jieba takes many ordinary words for names, so those in any other list are not.
    if tag.startswith(_NAME_TAGS) and len(word) > 1 and not vocabulary.has(word):
        return "name"
    if tag[:1] in _FUNCTION_TAGS and len(word) > 1 and not vocabulary.has(word) and not named_by(word):
        return "function"
    if tag.startswith("v"):
        return "verb"
    return "adjective" if tag.startswith(("a", "b", "z", "d")) else "noun" if tag else "unknown"


def tag_of(word: str) -> str:
    return dictionary_tags("zh").get(word, "")


def negates(word: str, place: int, vocabulary: Vocabulary) -> bool:
    """Whether a negator's character negates in this word. It does not in a name, nor at the end of 派别."""
    return not _is_listed_thing(word, vocabulary) and not (place and word[place] in "别莫弗否非")


def counts(before: str, numeral: str, after: str, vocabulary: Vocabulary) -> bool:
    """Whether a numeral is a number in its word. It is in 三天 and 周三, and not in 三星 or 一起."""
    word = before + numeral + after
    if _is_listed_thing(word, vocabulary) or (word != numeral and word in word_class("function")):
        return False
    starts_well = (
        not before
        or before.endswith(_BEFORE_AN_ORDINAL)
        or before in word_class("measure")
        or before in "大每近前后上下这那"
    )
    if numeral != "一" and after[:1] in word_class("measure"):
        return True
    return starts_well and (not after or after in word_class("measure") or tag_of(word) in ("m", "mq", "t"))


def is_ordinal(before: str) -> bool:
    return before.endswith(_BEFORE_AN_ORDINAL)


def cores(word: str, other: str) -> tuple[str, str]:
    """Two words without the prefix and the suffix that they share: 淡 and 旺 of 淡季 and 旺季."""
    opening, ending = shared_ends(word, other)
    return word[opening : len(word) - ending], other[opening : len(other) - ending]


def are_reversals(word: str, other: str) -> bool:
    """Whether a prefix makes one verb undo the other, as with 锁 and 解锁."""
    short, long = sorted((word, other), key=len)
    return long.endswith(short) and long.removesuffix(short) in word_class("undoing") and tag_of(short)[:1] == "v"


def narrows(word: str, other: str) -> bool:
    """Whether a word is another with a noun before it: 学生票 and 票."""
    return len(word) - len(other) > 1 and word.endswith(other) and tag_of(word.removesuffix(other))[:1] == "n"


def differ_by_surname(text: str, other: str) -> bool:
    """Whether two texts differ only as 陈老师 and 孙老师 do, or 小李 and 小张."""
    opening, _ = shared_ends(text, other)
    is_a_person = text[:opening].endswith(("小", "老")) or text[opening + 1 :].startswith(tuple(word_class("title")))
    return is_a_person and set(cores(text, other)) <= word_class("surname")


def are_turned_round(text: str, other: str) -> bool:
    """Whether two texts differ only as 中译英 and 英译中 do, however they were cut."""
    # The two things may end alike, as 男生 and 女生 do, so the texts are tried whole too.
    return _is_turned(*cores(text, other)) or _is_turned(text, other)


def _is_turned(core: str, other_core: str) -> bool:
    return any(
        core[place + 1 :] + character + core[:place] == other_core
        and _relates(core[:place], character, core[place + 1 :])
        for place, character in enumerate(core[1:-1], 1)
    )


def _relates(first: str, character: str, last: str) -> bool:
    is_verb = character == "被" or (tag_of(character) == "v" and character not in word_class("function"))
    return character in word_class("relation") or (
        is_verb and all(tag_of(side)[:1] in ("n", "r") for side in (first, last))
    )


def _is_one_word(word: str, vocabulary: Vocabulary) -> bool:
    return word in word_class("verb") or _is_listed_thing(word, vocabulary)


def _is_listed_thing(word: str, vocabulary: Vocabulary) -> bool:
    return len(word) > 1 and (vocabulary.is_name(word) or word in vocabulary.groups["subject"])


def _parts(word: str, vocabulary: Vocabulary) -> list[str]:
    if vocabulary.has(word):
        return [word]
    if word[0] in word_class("degree") and (
        tag_of(word[1:]).startswith("a") or word[1:] in vocabulary.groups["opposite"]
    ):
        return [word[0], word[1:]]
    if len(word) < 3 or (len(word) == 3 and tag_of(word).startswith(_NAME_TAGS)):
        return [word]
    for middle in (2, 1, 3):
        parts = [word[:middle], word[middle:]]
        are_words = min(map(len, parts)) > 1 and all(map(tag_of, parts))
        has_grammar = any(part in word_class("function") or part in word_class("pronoun") for part in parts)
        if are_words or (has_grammar and all(map(tag_of, parts))):
            return parts
    return [word]


def may_be_person(text: str) -> bool:
    """Whether the text starts with a surname, like 张伟 or 小王. The dictionary lacks most people's names."""
    return len(text) <= 3 and text.lstrip("小老")[:1] in word_class("surname")
