"""Finds entries that overlap, and phrasings that sit in the wrong entry.

It reads the untuned view alone, since tuning has learnt each phrasing's entry, the wrong ones too.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from matchwise.faq.index import rank_among
from matchwise.faq.profiles import Profile, Summary
from matchwise.faq.ranking import Query, Scorer
from matchwise.faq.results import Finding
from matchwise.tables.faq.entries import with_questions

_OVERLAPS_FROM = 0.75
# Another entry must be this near to a phrasing, and this much nearer than the rest of its own.
_MISPLACED_FROM = 0.4
_MISPLACED_BY = 0.2
_DIGITS = 6


def check(profiles: Sequence[Profile], scorer: Scorer) -> list[Finding]:
    """Of each kind, the clearest first."""
    if len(profiles) < 2:
        return []
    plain = [_untuned(profile, scorer.width) for profile in profiles]
    kinds = _overlaps(plain, scorer), _misplaced(plain, scorer)
    return [finding for kind in kinds for finding in sorted(kind, key=lambda finding: -finding.score)]


def _untuned(profile: Profile, width: int) -> Profile:
    summary = Summary(profile.summary.centre[:width], profile.summary.characters)
    return Profile(profile.entry, summary, profile.vectors[:, :width])


def _overlaps(profiles: Sequence[Profile], scorer: Scorer) -> Iterator[Finding]:
    centres = [Query("", profile.summary.centre, profile.summary.characters) for profile in profiles]
    seen = set()
    for own, ranking in zip(profiles, rank_among(scorer, centres, profiles), strict=True):
        for other, score in zip(ranking.profiles, ranking.scores.tolist(), strict=True):
            pair = frozenset((own.entry.id, other.entry.id))
            if score >= _OVERLAPS_FROM and other is not own and pair not in seen:
                seen.add(pair)
                cosines = own.vectors[: len(own.entry.questions)] @ other.vectors[: len(other.entry.questions)].T
                first, second = np.unravel_index(cosines.argmax(), cosines.shape)
                phrasings = own.entry.questions[first], other.entry.questions[second]
                yield Finding("overlap", own.entry.id, other.entry.id, round(score, _DIGITS), *phrasings)


def _misplaced(profiles: Sequence[Profile], scorer: Scorer) -> Iterator[Finding]:
    """A finding's score is how much nearer the other entry is."""
    places = [(own, at) for own in profiles if len(own.entry.questions) > 1 for at in range(len(own.entry.questions))]
    if not places:
        return
    texts, vectors = [own.entry.questions[at] for own, at in places], np.stack([own.vectors[at] for own, at in places])
    for (own, at), ranking in zip(places, rank_among(scorer, scorer.queries(texts, vectors), profiles), strict=True):
        rival = int(ranking.profiles[0] is own)
        other, score = ranking.profiles[rival], float(ranking.scores[rival])
        if score < _MISPLACED_FROM:
            continue
        gap = score - float(scorer.rank(ranking.query, [_without(own, at, scorer)]).scores[0])
        if gap >= _MISPLACED_BY:
            phrasings = ranking.query.text, scorer.phrasings(ranking.query, other)[0]
            yield Finding("misplaced", own.entry.id, other.entry.id, round(gap, _DIGITS), *phrasings)


def _without(profile: Profile, at: int, scorer: Scorer) -> Profile:
    questions = profile.entry.questions
    entry = with_questions(profile.entry, questions[:at] + questions[at + 1 :])
    return Profile.of(entry, np.delete(profile.vectors, at, axis=0), 1, scorer.rarity)
