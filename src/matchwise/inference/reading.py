"""Asks an engine's signals about pairs, and the costly one only where a rule needs it."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from matchwise.inference.calibration.rules import Regression, Rule
from matchwise.inference.signals.base import ENTAILMENT, Reading, Signal
from matchwise.progress import Advance
from matchwise.results import Pair

_SHARE_OF_ENTAILMENT_IN_THE_TIME = 0.9


def read(signals: Mapping[str, Signal], pairs: Sequence[Pair], advance: Advance) -> dict[str, Reading]:
    """Each signal has an equal share of the progress."""
    readings = {}
    for name, signal in signals.items():
        told: list[float] = []

        def tell(done: float, told: list[float] = told) -> None:
            told.append(done)
            advance(done / len(signals))

        readings[name] = signal.read(pairs, tell)
        tell(len(pairs) - sum(told))
    return readings


def read_for(rule: Rule, signals: Mapping[str, Signal], pairs: Sequence[Pair], advance: Advance) -> dict[str, Reading]:
    if not isinstance(rule, Regression) or rule.shortcut is None or ENTAILMENT not in signals:
        return read(signals, pairs, advance)
    share = _SHARE_OF_ENTAILMENT_IN_THE_TIME
    cheap = {name: signal for name, signal in signals.items() if name != ENTAILMENT}
    readings = read(cheap, pairs, lambda done: advance(done * (1 - share)))
    is_open, whole = ~rule.is_settled(readings), rule.shortcut.stand_in(len(pairs))
    advance(share * int((~is_open).sum()))
    if is_open.any():
        asked = list(compress(pairs, is_open))
        found = read({ENTAILMENT: signals[ENTAILMENT]}, asked, lambda done: advance(done * share))
        whole = _filled_in(whole, found[ENTAILMENT], is_open)
    return readings | {ENTAILMENT: whole}


def _filled_in(whole: Reading, part: Reading, rows: NDArray[np.bool_]) -> Reading:
    features = {name: values.copy() for name, values in whole.features.items()}
    for name, values in features.items():
        values[rows] = part.features[name]
    truncated = np.zeros(len(rows), dtype=bool)
    truncated[rows] = False if part.truncated is None else part.truncated
    unread = iter(part.unread or ())
    return Reading(features, None, truncated, [next(unread, None) if is_read else None for is_read in rows])
