"""Finds who does what to whom, or what goes from where to where, the other way round."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from matchwise.lexicons.differences.alignment import Alignment, Finding
from matchwise.lexicons.differences.own_lists import word_class
from matchwise.lexicons.differences.words import CONTENT, THINGS, Word

_ACTORS = THINGS | {"pronoun", "number"}
_LOOK_ALIKE = 0.7
_REACH = 3


def find_roles(alignment: Alignment, findings: list[Finding]) -> list[Finding]:
    """`findings` with the swapped roles, if any. A swap undoes a converse: "A before B" is "B after A"."""
    if alignment.overlap() < _LOOK_ALIKE - 0.2 * any(finding.kind == "opposite" for finding in findings):
        return findings
    converses = [finding for finding in findings if _is_converse(alignment, finding)]
    if converses and (any(_exchanges(alignment, converses[0]))):
        return [finding for finding in findings if finding is not converses[0]]
    swapped = next(_swapped(alignment), None)
    return [*findings, swapped] if swapped else findings


def _swapped(alignment: Alignment) -> Iterator[Finding]:
    agents = [_agent(words) for words in (alignment.a, alignment.b)]
    if agents.count(None) == 1:
        yield from _swapped_by_voice(alignment, next(filter(None, agents)))
        return
    directions = [_directions(alignment, words) for words in (alignment.a, alignment.b)]
    shared = [(word, alignment.partners[word]) for word in directions[0] if alignment.partners[word] in directions[1]]
    turned = [(word, other) for word, other in shared if directions[0][word][0] != directions[1][other][0]]
    if turned and not _is_mutual(alignment):
        words_a, words_b = zip(*turned, strict=True)
        yield Finding(
            "roles",
            [*words_a, *(directions[0][word][1] for word in words_a)],
            [*words_b, *(directions[1][word][1] for word in words_b)],
        )
    for first, middle, last in _exchanges(alignment, None):
        if _have_roles(alignment, first, middle, last):
            words = [*first, *middle, *last]
            are_counts = all(word.sort == "number" for word in [*first, *last]) and middle[0].sort in CONTENT
            yield Finding("number" if are_counts else "roles", words, [alignment.partners[word] for word in words])


def _exchanges(alignment: Alignment, pivot: Finding | None) -> Iterator[tuple[list[Word], list[Word], list[Word]]]:
    """Each three runs of the first text that the second has in the reverse order. `pivot` counts as a shared word."""
    partners = {word: other for word in alignment.a if (other := alignment.partners.get(word)) and _has_a_place(word)}
    if pivot and pivot.words_a and pivot.words_b:
        partners[pivot.words_a[0]] = pivot.words_b[0]
    rank = {index: place for place, index in enumerate(sorted({other.index for other in partners.values()}))}
    places = {word: rank[partners[word].index] for word in alignment.a if word in partners}
    runs: list[list[Word]] = []
    for word, place in places.items():
        if runs and place - places[runs[-1][-1]] in (0, 1):
            runs[-1].append(word)
        else:
            runs.append([word])
    for first, middle, last in zip(runs, runs[1:], runs[2:], strict=False):
        if all(places[left[0]] == places[right[-1]] + 1 for left, right in pairwise((first, middle, last))):
            yield first, middle, last


def _has_a_place(word: Word) -> bool:
    is_linking = word.text in word_class("linking") or word.text in word_class("joining")
    return is_linking or word.sort in CONTENT or word.sort in ("pronoun", "light")


def _have_roles(alignment: Alignment, first: list[Word], middle: list[Word], last: list[Word]) -> bool:
    between = alignment.a[first[-1].index + 1 : last[0].index]
    if any(word.text in word_class("linking") for word in (first[0], last[0], first[-1], last[-1])):
        return False
    sorts = [{word.sort for word in run} for run in (first, middle, last)]
    if any(word.text in word_class("joining") for word in between):
        # "Two cats and three dogs" is not "three cats and two dogs".
        return (
            bool(sorts[1] & CONTENT)
            and sorts[0] == sorts[2]
            and (sorts[0] <= {"number", "adjective"} or "verb" in sorts[1])
        )
    if _is_mutual(alignment) or (
        any(word.text in word_class("equating") for word in between)
        and not sorts[1] & {"verb", "adjective"}
        and not any(word.text in word_class("ordering") for word in middle)
    ):
        return False
    if any(word.text in word_class("ordering") for word in middle):
        return True
    has_link = "verb" in sorts[1] or any(word.sort != "name" for word in middle)
    is_one_clause = first[-1].clause == last[0].clause
    return (
        has_link
        and (is_one_clause or len(middle) > 1)
        and bool(sorts[0] & _ACTORS)
        and bool(sorts[2] & _ACTORS)
        and not any(word.sort == "question" for word in between if not _is_in_place(alignment, word, middle))
    )


def _is_in_place(alignment: Alignment, word: Word, middle: list[Word]) -> bool:
    other = alignment.partners.get(word)
    return other is not None and other.index - alignment.partners[middle[0]].index == word.index - middle[0].index


def _is_mutual(alignment: Alignment) -> bool:
    """A distance or a likeness is the same both ways."""
    return any(word.key in word_class("mutual") or word.key == "distance" for word in alignment.a + alignment.b)


def _is_converse(alignment: Alignment, finding: Finding) -> bool:
    return finding.kind == "opposite" and (
        any(word.text in word_class("comparing") for word in alignment.a)
        or any(word.key in word_class("converse") for word in finding.words_a)
    )


def _directions(alignment: Alignment, words: list[Word]) -> dict[Word, tuple[str, Word]]:
    """The shared things that a word such as "from" or 到 marks, with which end they are and that word."""
    directions = {}
    for marker in words:
        end = "source" if marker.text in word_class("source") else "goal" if marker.text in word_class("goal") else None
        if end and (thing := _first_actor(words, marker)) and thing in alignment.partners:
            directions[thing] = (end, marker)
    return directions


def _first_actor(words: Sequence[Word], marker: Word) -> Word | None:
    after = (
        word
        for word in words[marker.index + 1 : marker.index + 1 + _REACH]
        if word.sort != "function" or word.text in word_class("linking")
    )
    actor = next((word for word in after if word.sort != "adjective"), None)
    return actor if actor and actor.sort in _ACTORS else None


def _agent(words: list[Word]) -> tuple[Word, Word, Word] | None:
    """Of a passive: the word that marks it, who acts, and the verb."""
    for marker in (word for word in words if word.text in ("by", "被")):
        agent = _first_actor(words, marker)
        if agent and marker.text == "被":
            verb = (
                next((word for word in words[agent.index + 1 :] if word.sort in ("verb", "adjective")), None)
                or words[-1]
            )
            return marker, agent, verb
        before = [word for word in words[: marker.index] if word.sort in CONTENT or word.sort == "light"][-1:]
        if agent and before and (before[0].sort == "verb" or before[0].text.endswith("ed")):
            return marker, agent, before[0]
    return None


def _swapped_by_voice(alignment: Alignment, passive: tuple[Word, Word, Word]) -> Iterator[Finding]:
    """One text is passive. The roles differ if its agent is the object of the other."""
    _, agent, verb = passive
    other_agent, other_verb = alignment.partners.get(agent), alignment.partners.get(verb)
    if other_agent and other_verb:
        others = alignment.text_of(other_agent)
        marked = [word for word in others[max(other_agent.index - 2, 0) : other_agent.index] if word.text == "把"]
        follows = 0 < other_agent.index - other_verb.index <= _REACH and other_verb.sort != "noun"
        is_direct = not any(word.text in word_class("linking") for word in others[other_verb.index : other_agent.index])
        if marked or (follows and is_direct):
            yield alignment.found("roles", passive, [*marked, other_agent, other_verb])
