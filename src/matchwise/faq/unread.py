"""Tells where the embedder missed the part in which a query and a phrasing differ, so that its score says nothing."""

from collections.abc import Sequence

from matchwise.matcher.preparing import Preparation
from matchwise.matcher.signals.cosine import Cosine
from matchwise.models.embedders import Embedder
from matchwise.progress import unwatched
from matchwise.results import Pair
from matchwise.text.cleaning import clean

_TRIMMING = Preparation(cleans=False, keeps_order=True, trims=True)


def differ_unread(embedder: Embedder, given: Sequence[Pair]) -> list[bool]:
    """It is past the limit, drowned by a long shared opening or ending, or outside the vocabulary in both texts.

    An emoji that only one of the two has is an ornament.
    """
    pairs = [(clean(query), clean(phrasing)) for query, phrasing in given]
    # With every cosine known, it only tokenizes.
    reading = Cosine(embedder, dict.fromkeys(pairs, 0.0)).read(pairs, unwatched)
    missed = [_TRIMMING.pair(pair) != pair for pair in pairs]
    if reading.unread is not None and reading.truncated is not None:
        for at, unread in enumerate(reading.unread):
            missed[at] |= unread is not None and bool(reading.truncated[at] or all(unread.spans))
    return missed
