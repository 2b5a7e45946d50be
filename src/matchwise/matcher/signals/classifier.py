"""A trained model's own probabilities."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matchwise.errors import MatchwiseError
from matchwise.matcher.signals.base import Reading
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.probabilities import log_softmax, logsumexp
from matchwise.progress import Advance
from matchwise.results import Pair
from matchwise.tables.spellings import spelling, two_class_id

logger = logging.getLogger(__name__)

_NO_MATCH_IN_NLI = ("contradiction", "neutral")


@dataclass(frozen=True)
class Classifier:
    """`labels` run from no match to the best match. The model's own run the other way where it `is_reversed`."""

    model: CrossEncoder
    labels: tuple[str, ...]
    is_reversed: bool
    is_directed: bool
    averages_orders: bool

    @classmethod
    def of(cls, model: CrossEncoder, *, averages_orders: bool = False) -> Self:
        names = model.labels
        is_directed = getattr(model.config, "directed", len(names) > 2)
        if is_directed and averages_orders:
            raise MatchwiseError("The model is directed, so its two orders cannot be averaged. Leave the order out.")
        # A config that says whether it is directed comes from matchwise, and has its labels in order.
        is_stock = not hasattr(model.config, "directed")
        # A stock classifier's labels are often in alphabetical order, with "duplicate" before "not_duplicate".
        is_reversed = is_stock and [two_class_id(spelling(name)) for name in names] == [1, 0]
        if is_reversed:
            logger.warning("The model's first label is the match, so its labels are reversed: here 1 is the match.")
        if len(names) > 2 and is_stock and (two_class_id(last := spelling(names[-1])) == 0 or last in _NO_MATCH_IN_NLI):
            logger.warning("The score is that of the last label, %s, which does not look like a match.", names[-1])
        labels = ("no_match", "match") if len(names) == 1 else names[::-1] if is_reversed else names
        return cls(model, labels, is_reversed, is_directed, averages_orders)

    def read(self, pairs: Sequence[Pair], advance: Advance) -> Reading:
        logits, truncated, unread = (self.model.run_both_ways if self.averages_orders else self.model.run)(
            pairs, advance
        )
        classes = log_softmax(logits[..., ::-1] if self.is_reversed else as_classes(logits), axis=-1)
        if self.averages_orders:
            classes = np.logaddexp(*classes) - np.log(2)
        log_odds = classes[:, -1] - logsumexp(classes[:, :-1], axis=1)
        return Reading({"log_odds": log_odds}, classes, truncated, unread)


def as_classes(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """A cross-encoder with one output gives the log-odds of a match."""
    return np.concatenate([np.zeros_like(logits), logits], axis=-1) if logits.shape[-1] == 1 else logits
