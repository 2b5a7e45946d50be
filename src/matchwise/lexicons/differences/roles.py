"""Finds who does what to whom, or what goes from where to where, the other way round.

Two things have swapped roles if each stands between the words that the other stood between. A part that has only moved,
such as "in Japan", takes no other's place.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice

from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences.alignment import MOST_TRIED, Alignment, Mismatch
from matchwise.lexicons.differences.chinese import are_turned_round
from matchwise.lexicons.differences.words import MEANINGFUL, THINGS, Token, joined

_ACTORS = THINGS | {"pronoun", "number"}
_PLACED = MEANINGFUL | {"pronoun"}
_LOOK_ALIKE = 0.6
_REACH = 3
# Of the four neighbours of two things, this many must have stayed where they were.
_NEIGHBOURS_KEPT = 3


def find_roles(alignment: Alignment, findings: list[Mismatch]) -> list[Mismatch]:
    """Adds swapped roles to `findings`, or drops an opposite that a swap undoes: "A before B" is "B after A"."""
    converse = next((finding for finding in findings if _is_converse(alignment, finding)), None)
    if converse and (any(_exchanges(alignment, converse)) or _is_the_other_side(alignment, converse)):
        return [finding for finding in findings if finding is not converse]
    swaps = _in_characters(alignment)
    if alignment.overlap() >= _LOOK_ALIKE:
        swaps = chain(_turned(alignment), _exchanges(alignment), _by_voice(alignment), _by_owner(alignment), swaps)
    return [*findings, *islice(swaps, 1)]


def _is_the_other_side(alignment: Alignment, converse: Mismatch) -> bool:
    """Whether the texts tell one deal from its two sides: "I borrow from you" and "you lend me"."""
    if not any(word.key in word_class("dealing") for word in converse.words_a):
        return False
    parties = [
        next((word for word in words[: verb[0].index] if word.sort in _ACTORS), None)
        for words, verb in ((alignment.a, converse.words_a), (alignment.b, converse.words_b))
    ]
    keys = {party.key for party in parties if party in alignment.partners and party}
    return len(keys) == 2


def _in_characters(alignment: Alignment) -> Iterator[Mismatch]:
    words, others = alignment.changed_parts()
    if are_turned_round(joined(words), joined(others)) and not _is_mutual(alignment.a):
        yield alignment.found("roles", words, others)


def _exchanges(alignment: Alignment, converse: Mismatch | None = None) -> Iterator[Mismatch]:
    stand_ins = dict.fromkeys(converse.words_a, converse.words_b[0]) if converse else {}
    for first, last in combinations(_runs(alignment)[:MOST_TRIED], 2):
        new_first, new_last = ([alignment.partners[word] for word in run] for run in (last, first))
        between = alignment.a[first[-1].index + 1 : last[0].index]
        new_between = alignment.b[new_first[-1].index + 1 : new_last[0].index]
        # A passive turns its verb's two things round, and they keep their roles.
        if not (between and new_between) or _has_agent(between) != _has_agent(new_between):
            continue
        neighbours = zip(_beside(alignment.a, first, last), _beside(alignment.b, new_first, new_last), strict=True)
        kept = [a is b or bool(a and b and alignment.are_partners(stand_ins.get(a, a), b)) for a, b in neighbours]
        if (
            sum(kept) >= _NEIGHBOURS_KEPT
            and _have_roles(alignment.a, first, last)
            and _have_roles(alignment.b, new_first, new_last)
        ):
            yield Mismatch("roles", first + last, new_first + new_last)


def _runs(alignment: Alignment) -> list[list[Token]]:
    """The runs of words that both texts have, leaving out those that hold only repeated words."""
    shared = [word for word in alignment.a if word.sort in _PLACED and word in alignment.partners]
    indices = sorted({alignment.partners[word].index for word in shared})
    places = {word: indices.index(alignment.partners[word].index) for word in shared}
    runs: list[list[Token]] = []
    for word in shared:
        if runs and places[word] - places[runs[-1][-1]] in (0, 1):
            runs[-1].append(word)
        else:
            runs.append([word])
    counts = Counter(word.key for word in alignment.a) | Counter(word.key for word in alignment.b)
    return [run for run in runs if any(counts[word.key] == 1 for word in run)]


def _beside(words: list[Token], first: list[Token], last: list[Token]) -> list[Token | None]:
    """The words before and after each of two runs, in their clause and without articles."""
    sides = []
    for run in (first, last):
        sides += [(run[0], words[: run[0].index][::-1]), (run[-1], words[run[-1].index + 1 :])]
    nearest = ((end, next((word for word in side if not _is(word, "article")), None)) for end, side in sides)
    return [word if word and (word.clause == end.clause or _is(word, "joining")) else None for end, word in nearest]


def _have_roles(words: list[Token], first: list[Token], last: list[Token]) -> bool:
    """Whether order matters. It does not between members of a list, the sides of "is", or things compared as equals."""
    before_first, after_first, before_last, after_last = _beside(words, first, last)
    if all(word is None or _is(word, "joining") for word in (after_first, before_last)):
        return False
    between = words[first[-1].index + 1 : last[0].index]
    is_equation = all(_is(word, "equating") or _is(word, "article") or word.sort == "question" for word in between)
    # But "I am his guarantor" has two, and so has "how many dollars is a euro".
    is_owner = after_last and _is(after_last, "possessive") and between[0].text in ("is", "是")
    # And "is a square a rectangle" names a class.
    is_class = [word.text for word in between] in (["a"], ["an"])
    if is_equation and not (is_owner or is_class or (before_first and before_first.text == "how many")):
        return False
    # "In Sweden in 1947" is two parts that may come in any order.
    if before_first and before_first.sort == "function" and [word.key for word in between] == [before_first.key]:
        return False
    near = words[max(first[0].index - _REACH, 0) : last[-1].index + 1 + _REACH]
    return not _is_mutual(near) and (len(between) > _REACH or not any(_is(word, "joining") for word in between))


def _is(word: Token, name: str) -> bool:
    return word.text in word_class(name)


def _has_agent(words: Sequence[Token]) -> bool:
    return any(_is(word, "agent") for word in words)


def _is_mutual(words: Sequence[Token]) -> bool:
    """Whether the words speak of a symmetric relation, such as a distance or a likeness."""
    return any(word.key in word_class("mutual") for word in words)


def _is_converse(alignment: Alignment, finding: Mismatch) -> bool:
    return finding.kind == "opposite" and (
        any(_is(word, "comparing") for word in alignment.a)
        or any(word.key in word_class("converse") for word in finding.words_a)
    )


def _turned(alignment: Alignment) -> Iterator[Mismatch]:
    """Finds a thing that is the source in one text and the goal in the other."""
    first, second = (_directions(words) for words in alignment.texts)
    turned = [
        ([first[word], word], [second[other], other])
        for word in first
        if (other := alignment.partners.get(word)) in second
        and _is(first[word], "source") != _is(second[other], "source")
    ]
    if turned and not _is_mutual(alignment.a + alignment.b):
        yield Mismatch("roles", turned[0][0] + turned[-1][0], turned[0][1] + turned[-1][1])


def _directions(words: list[Token]) -> dict[Token, Token]:
    """The things that a word such as "from" or 到 marks, each with that word."""
    markers = (word for word in words if _is(word, "source") or _is(word, "goal"))
    return {thing: marker for marker in markers if (thing := _actor_after(words, marker))}


def _actor_after(words: Sequence[Token], marker: Token) -> Token | None:
    after = words[marker.index + 1 : marker.index + 1 + _REACH]
    actor = next((word for word in after if word.sort != "adjective" and not _is(word, "article")), None)
    return actor if actor and actor.sort in _ACTORS else None


def _by_voice(alignment: Alignment) -> Iterator[Mismatch]:
    """Finds that the agent of one text's passive is the object of the other text's verb."""
    for words, others in alignment.both_ways:
        if (passive := _passive(words)) and not _passive(others):
            agent, verb = (alignment.partners.get(word) for word in passive)
            before = [word for word in others[: agent.index] if not _is(word, "article")][-2:] if agent else []
            if agent and verb and before and (before[-1].text in ("把", "了") or before[-1] is verb):
                yield alignment.found("roles", passive, [agent, verb])


def _by_owner(alignment: Alignment) -> Iterator[Mismatch]:
    """Finds a thing with another owner, whom both texts name: "my wife uses my card", "I use my wife's card"."""
    for words, others in alignment.both_ways:
        for owner, sign, thing in zip(words, words[1:], words[2:], strict=False):
            same_owner, same_thing = alignment.partners.get(owner), alignment.partners.get(thing)
            # After its thing, it is still the owner: "last month's bill" is "my bill for last month".
            if sign.text == "'s" and same_owner and same_thing and same_owner.index < same_thing.index:
                new_owner = others[same_thing.index - 1]
                if _is(new_owner, "own"):
                    yield alignment.found("roles", [owner, thing], [new_owner, same_thing])


def _passive(words: list[Token]) -> tuple[Token, Token] | None:
    """The agent and the verb of a passive, if the text has one."""
    for marker in (word for word in words[1:] if _is(word, "agent")):
        agent, before = _actor_after(words, marker), words[marker.index - 1]
        if agent and not marker.text.isascii():
            return agent, next((word for word in words[agent.index :] if word.sort == "verb"), words[-1])
        if agent and (before.sort == "verb" or before.text.endswith("ed")):
            return agent, before
    return None
