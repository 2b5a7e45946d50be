"""Finds that two texts ask different things of one subject: how against why, or its age against its height."""

from collections.abc import Iterator

from matchwise.lexicons.differences.alignment import Alignment, Finding
from matchwise.lexicons.differences.own_lists import word_class
from matchwise.lexicons.differences.question_forms import named_by
from matchwise.lexicons.differences.words import CONTENT, Word

# "What" may ask for anything, and a question for yes or no may be a polite form of any other.
_OPEN = frozenset({"what", "whether"})
_NOT_BY_YES_OR_NO = frozenset({"reason", "time", "duration", "frequency"})
_SAME_SUBJECT = 0.5
_SORTS = CONTENT | {"light"}


def pair_questions(alignment: Alignment) -> None:
    """ "How heavy" asks for what "weight" names."""
    for words, others in alignment.both_ways():
        askers = {asked: word for word in others if word.sort == "question" for asked in word.key.split()}
        for word in alignment.free(words, _SORTS):
            if asked := sorted(named_by(word.key) & askers.keys()):
                alignment.pair([word], [askers[asked[0]]])


def find_questions(alignment: Alignment) -> Iterator[Finding]:
    askers = [[word for word in words if word.sort == "question"] for words in (alignment.a, alignment.b)]
    if alignment.overlap() < _SAME_SUBJECT - 0.2 * all(askers):
        return
    pointed = [[word for word in words if not _OPEN.issuperset(word.key.split())] for words in askers]
    asked = [{wanted for word in words for wanted in word.key.split()} - _OPEN for words in pointed]
    named = [{wanted for word in words for wanted in named_by(word.key)} for words in (alignment.a, alignment.b)]
    if all(pointed):
        own = [
            {
                wanted
                for word in words
                if word in alignment.partners and alignment.partners[word].sort == "question"
                for wanted in named_by(word.key)
            }
            for words in (alignment.a, alignment.b)
        ]
        if not (asked[0] | own[0]) & (asked[1] | own[1]):
            yield alignment.found("question", pointed[0][:1], pointed[1][:1])
        return
    for side, others in enumerate((alignment.b, alignment.a)):
        if not pointed[side] or asked[side] & named[1 - side]:
            continue
        cues = [word for word in alignment.free(others, _SORTS) if named_by(word.key)]
        is_plain = not alignment.free(others) and not alignment.free(alignment.text_of(pointed[side][0]))
        forms = askers[1 - side]
        if cues and (forms or len(alignment.free(others)) <= 1):
            yield alignment.found("question", pointed[side][:1], cues[:1])
        elif (
            forms
            and is_plain
            and all(word.key == "whether" for word in forms)
            and asked[side] <= _NOT_BY_YES_OR_NO | {"length"}
        ) or (
            forms
            and any(word.key == "what" for word in forms)
            and not asked[side] & {"manner", "opinion", "what"}
            and _is_worded_alike(alignment)
            and not any("what" in word.key for word in pointed[side])
        ):
            yield alignment.found("question", pointed[side][:1], forms[:1])


def asks_another_thing(alignment: Alignment, words_a: list[Word], words_b: list[Word]) -> bool:
    """Whether swapped words are what the questions ask for, and not what they ask about."""
    if not all(any(word.sort == "question" for word in words) for words in (alignment.a, alignment.b)):
        return False
    named = [{wanted for word in words for wanted in named_by(word.key)} for words in (words_a, words_b)]
    if all(named) or (any(named) and all(_is_asked_for(alignment, words) for words in (words_a, words_b))):
        return True
    return all(_is_action(alignment, words) for words in (words_a, words_b))


def _is_worded_alike(alignment: Alignment) -> bool:
    return len(alignment.free(alignment.a + alignment.b)) <= 1


def _is_asked_for(alignment: Alignment, words: list[Word]) -> bool:
    return any(alignment.neighbour(word, step) is None for word, step in ((words[0], -1), (words[-1], 1)))


def _is_action(alignment: Alignment, words: list[Word]) -> bool:
    """Whether the words are the verb that follows "how do I" or 怎么."""
    text = alignment.text_of(words[0])
    asker = next(
        (word for word in reversed(text[: words[0].index]) if word.sort in _SORTS or word.sort == "question"), None
    )
    is_verb = words[0].sort == "verb" or text[words[0].index - 1].text in word_class("subject")
    return asker is not None and asker.sort == "question" and asker.key != "whether" and is_verb and len(words) == 1
