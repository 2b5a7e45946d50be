"""Finds entries that overlap, and phrasings that sit in the wrong entry.

It reads the untuned embedder alone, since tuning has learnt each phrasing's entry, the wrong ones too.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from matchwise.faq.answerer import SCORE_DIGITS
from matchwise.faq.folder import Build
from matchwise.faq.ranking import Profile, Query, Scorer, rank_among
from matchwise.tables.faq.entries import Entry, with_questions

_OVERLAPS_FROM = 0.75
# Another entry must be this near to a phrasing, and this much nearer than the rest of the phrasing's entry.
_MISPLACED_FROM = 0.4
_MISPLACED_BY = 0.2
# Every phrasing is checked, but against a sample of each entry, so that the time is linear in the phrasings.
_PHRASINGS_COMPARED = 32


@dataclass(frozen=True, slots=True)
class Finding:
    """At `overlap` the two entries ask much the same. At `misplaced`, `phrasing` is nearer to the other entry."""

    kind: Literal["overlap", "misplaced"]
    entry: str
    other_entry: str
    score: float
    phrasing: str
    other_phrasing: str


def check(entries: Sequence[Entry], build: Build) -> list[Finding]:
    """The overlaps and then the misplaced phrasings, each with the clearest first."""
    if len(entries) < 2:
        return []
    untuned = build.untuned()
    profiles, scorer = untuned.profiles(entries), untuned.scorer
    samples = list(map(_sample, profiles))
    kinds = _overlaps(samples, scorer), _misplaced(profiles, samples, scorer)
    return [finding for kind in kinds for finding in sorted(kind, key=lambda finding: -finding.score)]


def _sample(profile: Profile) -> Profile:
    entry, count = profile.entry, len(profile.entry.questions)
    step = math.ceil(count / _PHRASINGS_COMPARED)
    vectors = profile.vectors[[*range(0, count, step), *range(count, len(profile.vectors))]]
    return Profile(with_questions(entry, entry.questions[::step]), profile.centroid, vectors)


def _overlaps(samples: Sequence[Profile], scorer: Scorer) -> Iterator[Finding]:
    centroids = [Query("", sample.centroid.vector, sample.centroid.ngrams) for sample in samples]
    seen = set()
    for one, ranking in zip(samples, rank_among(scorer, centroids, samples), strict=True):
        for other, score in zip(ranking.profiles, ranking.scores.tolist(), strict=True):
            pair = frozenset((one.entry.id, other.entry.id))
            if score >= _OVERLAPS_FROM and other is not one and pair not in seen:
                seen.add(pair)
                cosines = one.vectors[: len(one.entry.questions)] @ other.vectors[: len(other.entry.questions)].T
                first, second = np.unravel_index(cosines.argmax(), cosines.shape)
                phrasings = one.entry.questions[first], other.entry.questions[second]
                yield Finding("overlap", one.entry.id, other.entry.id, round(score, SCORE_DIGITS), *phrasings)


def _misplaced(profiles: Sequence[Profile], samples: Sequence[Profile], scorer: Scorer) -> Iterator[Finding]:
    """A finding's score is how much nearer the other entry is."""
    homes, queries = [], []
    for profile, sample in zip(profiles, samples, strict=True):
        if (count := len(profile.entry.questions)) > 1:
            homes += [sample] * count
            queries += scorer.queries(profile.entry.questions, profile.vectors[:count])
    for home, ranking in zip(homes, rank_among(scorer, queries, samples) if queries else (), strict=True):
        rival, query = int(ranking.profiles[0] is home), ranking.query
        other, score = ranking.profiles[rival], float(ranking.scores[rival])
        if score < _MISPLACED_FROM:
            continue
        rest = _without(home, query.text, scorer)
        gap = score - float(scorer.rank(query, [rest], query.ngrams.overlaps([rest.centroid.ngrams])).scores[0])
        if gap >= _MISPLACED_BY:
            phrasings = query.text, scorer.phrasings(query, other)[0]
            yield Finding("misplaced", home.entry.id, other.entry.id, round(gap, SCORE_DIGITS), *phrasings)


def _without(sample: Profile, phrasing: str, scorer: Scorer) -> Profile:
    if phrasing not in (questions := sample.entry.questions):
        return sample
    at = questions.index(phrasing)
    entry = with_questions(sample.entry, questions[:at] + questions[at + 1 :])
    return scorer.profile(entry, np.delete(sample.vectors, at, axis=0))
