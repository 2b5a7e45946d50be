"""The signal of tickets: what a model that was trained on short texts says of their likest sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean

import numpy as np

from matchwise.lexicons.dictionaries import word_class
from matchwise.matcher.inputs import canonical_order
from matchwise.matcher.signals import Cosine, Features, Signal
from matchwise.progress import Advance, unwatched
from matchwise.results import Pair

SENTENCES = "sentences"
# A ticket states its fault first. Later come details and a signature.
_READ, _SCORED, _FEWEST_WORDS = 3, 3, 3
_OPENINGS = {"i", "we", "hi", "hello", "hey", "dear"}


@dataclass(frozen=True)
class Sentences:
    """The classifier's mean log-odds for the pairs of sentences that have the highest cosines."""

    classifier: Signal
    cosine: Cosine

    def measure(self, pairs: Sequence[Pair], advance: Advance) -> Features:
        options = list(map(_sentence_pairs, pairs))
        distinct = list(dict.fromkeys(pair for found in options for pair in found))
        cosines = dict(zip(distinct, self.cosine.embedder().cosines(distinct), strict=True))
        likest = [sorted(found, key=cosines.__getitem__)[-_SCORED:] for found in options]
        asked = list(dict.fromkeys(pair for found in likest for pair in found))
        log_odds = dict(zip(asked, self.classifier.measure(asked, unwatched).values["log_odds"], strict=True))
        advance(len(pairs))
        return Features({"log_odds": np.array([fmean(log_odds[pair] for pair in found) for found in likest])})


def _sentence_pairs(pair: Pair) -> list[Pair]:
    """A sentence that both tickets have is left out, since it is often a form's or a mail program's."""
    a, b = map(_sentences, pair)
    own = ([sentence for sentence in these if sentence not in those][:_READ] for these, those in ((a, b), (b, a)))
    return [canonical_order(*sentences) for sentences in product(*own)] or [pair]


def _sentences(ticket: str) -> list[str]:
    """Cleaning has removed the line break after the title, so the body is taken to start at a word like "The"."""
    first, *later = re.split(r"(?<=[.?!]) ", ticket)
    capitalized, openings = re.finditer(r"(?<= )[A-Z][a-z]*\b", first), word_class("function") | _OPENINGS
    body = next((word.start() for word in capitalized if word[0].lower() in openings), 0)
    return [text for text in (first[:body].strip(), first[body:], *later) if len(text.split()) >= _FEWEST_WORDS]
