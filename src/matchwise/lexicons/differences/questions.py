"""Finds that two texts ask different things of one subject: how against why, or its age against its height."""

from collections.abc import Iterator
from itertools import product

from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences.alignment import MOST_TRIED, Alignment, Mismatch
from matchwise.lexicons.differences.vocabulary import named_by
from matchwise.lexicons.differences.words import MEANINGFUL, THINGS, Token

# "What" may ask for anything, and a question for yes or no may be a polite form of any other.
_OPEN = frozenset({"what", "whether"})
_NOT_BY_YES_OR_NO = frozenset({"reason", "time", "duration", "frequency", "length", "price", "amount"})
_SAME_SUBJECT = 0.5


def pair_questions(alignment: Alignment) -> None:
    """Pairs a question form with the word that names what it asks for: "how heavy" and "weight"."""
    for words, others in alignment.both_ways:
        # 费用是多少 says no more than 多少, but it does say another thing than 满分是多少.
        askers = alignment.free(others, ["question"]) if alignment.free(others) else _askers(others)
        for word, asker in product(alignment.free(words, MEANINGFUL), askers):
            if named_by(word.key) & _asked([asker]):
                alignment.pair([word], [asker])


def find_questions(alignment: Alignment) -> Iterator[Mismatch]:
    first, second = _askers(alignment.a), _askers(alignment.b)
    if alignment.overlap() < _SAME_SUBJECT - 0.2 * bool(first and second):
        return
    # One text that asks what the other does, and something else, only says more.
    keys = [{asker.key for asker in askers} for askers in (first, second)]
    if first and second and (keys[0] <= keys[1] or keys[1] <= keys[0]):
        return
    pointed = [[word for word in askers if _asked([word])] for askers in (first, second)]
    if all(pointed):
        wanted = [_asked(askers) | _named_as_asked(alignment, askers[0]) for askers in pointed]
        if not wanted[0] & wanted[1] and pointed[0][0].text != pointed[1][0].text:
            yield alignment.found("question", pointed[0][:1], pointed[1][:1])
    for askers, other_askers, others in ((*pointed, alignment.b), (*pointed[::-1], alignment.a)):
        if askers and not other_askers and (instead := _asked_instead(alignment, askers, others)):
            yield alignment.found("question", askers[:1], instead[:1])


def asks_another_thing(alignment: Alignment, words_a: list[Token], words_b: list[Token]) -> bool:
    """Whether swapped words are what the questions ask for, and not what they ask about."""
    askers = [_askers(alignment.a), _askers(alignment.b)]
    if not all(askers):
        return False
    if all(_is_action(alignment, words) for words in (words_a, words_b)):
        return True
    if all(form.key == "whether" for side in askers for form in side):
        return _are_qualities(alignment, words_a, words_b)
    # Each has its own asker, with its own words beside it: 是什么原理 and 是谁发明的.
    if all(_is_beside_free_asker(alignment, words) for words in (words_a, words_b)):
        return askers[0][0].key != askers[1][0].key
    named = [_named(words) for words in (words_a, words_b)]
    # "How do I change my address" does not ask for a place.
    asks_for_a_thing = _asked(askers[0]) <= {"amount", "price"}
    is_at_an_end = all(
        None in (alignment.neighbour(some[0], -1), alignment.neighbour(some[-1], 1)) for some in (words_a, words_b)
    )
    return asks_for_a_thing and (all(named) or (any(named) and is_at_an_end))


def _asked_instead(alignment: Alignment, askers: list[Token], others: list[Token]) -> list[Token]:
    """The words by which `others`, which has only a "what" or asks for yes or no, asks for something else."""
    asked, forms = _asked(askers), _askers(others)
    if asked & _named(others):
        return []
    cues = [word for word in alignment.free(others, MEANINGFUL) if named_by(word.key) and word.sort != "light"]
    if cues and len(alignment.free(others)) <= 1 + bool(forms):
        return cues
    unshared = len(alignment.free(alignment.a + alignment.b))
    if all(form.key == "whether" for form in forms):
        return forms if unshared <= 1 and not _may_ask_politely(alignment, asked, forms, others) else []
    # "What is X" asks for none of the ways to do something to X.
    if (
        asked - {"reason"} == {"manner"}
        and not alignment.free(others, MEANINGFUL)
        and _asks_what_it_is(others, forms[0])
    ):
        return forms if len(alignment.free(alignment.text_of(askers[0]), MEANINGFUL)) == 1 else []
    if all(len(side) == 1 and side[0].text in ("how", "what") for side in alignment.changed_parts()):
        return forms
    is_as_open = asked & {"manner", "opinion"} or any("what" in asker.key for asker in askers)
    if is_as_open:
        return []
    has_unshared_things = any(alignment.free(words, THINGS) for words in alignment.texts)
    return forms if unshared <= 1 or (unshared == 2 and not has_unshared_things) else []


def _may_ask_politely(alignment: Alignment, asked: set[str], forms: list[Token], words: list[Token]) -> bool:
    """People ask "can I" for "how do I", and "is there" for "where is". But "must I" asks for yes or no alone."""
    said = {word.text for word in [*forms, *filter(alignment.is_free, words)]}
    if asked <= _NOT_BY_YES_OR_NO or said & word_class("duty"):
        return False
    return "manner" in asked or bool(said & word_class("inviting"))


def _asks_what_it_is(words: list[Token], form: Token) -> bool:
    return any(word.text in ("is", "是") for word in words[max(form.index - 1, 0) : form.index + 2])


def _askers(words: list[Token]) -> list[Token]:
    return [word for word in words if word.sort == "question"][:MOST_TRIED]


def _asked(askers: list[Token]) -> set[str]:
    return {wanted for asker in askers for wanted in asker.key.split()} - _OPEN


def _named(words: list[Token]) -> set[str]:
    return {wanted for word in words if word.sort != "question" for wanted in named_by(word.key)}


def _named_as_asked(alignment: Alignment, asker: Token) -> set[str]:
    """What the asker's text names in a word that is paired with a question form of the other text."""
    words = alignment.text_of(asker)
    return _named([word for word in words if alignment.partners.get(word, word).sort == "question"])


def _is_beside_free_asker(alignment: Alignment, words: list[Token]) -> bool:
    near = alignment.text_of(words[0])[max(words[0].index - 2, 0) : words[-1].index + 3]
    return bool(alignment.free(near, ["question"]))


def _are_qualities(alignment: Alignment, words_a: list[Token], words_b: list[Token]) -> bool:
    """Whether the words are what a question for yes or no asks of its subject: "is it legal" and "is it safe"."""
    sides = (words_a, words_b)
    sorts = {words[0].sort for words in sides}
    return ("adjective" in sorts or sorts == {"verb"}) and all(
        len(words) == 1
        and (alignment.neighbour(words[0], 1) is None or alignment.text_of(words[0])[words[0].index - 1].text == "it")
        for words in sides
    )


def _is_action(alignment: Alignment, words: list[Token]) -> bool:
    """Whether the words are the verb that follows "can I" or 怎么, or that ends "how is it"."""
    text, verb = alignment.text_of(words[0]), words[0]
    before = [word for word in text[: verb.index] if word.sort in MEANINGFUL or word.sort == "question"]
    if len(words) > 1 or verb.index == 0:
        return False
    if verb.text.endswith("ed") and verb is text[-1]:
        return bool(_asked(_askers(before)))
    if text[verb.index - 1].text in word_class("before a verb"):
        return (not before or before[-1].sort == "question") and (verb.text.isascii() or verb.sort == "verb")
    return verb.sort == "verb" and bool(_asked(_askers(before[-1:])))
