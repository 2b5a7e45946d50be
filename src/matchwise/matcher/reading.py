"""Asks an engine's signals about pairs, and the costly one only where a rule needs it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.rules import Regression, Rule
from matchwise.matcher.signals.base import ENTAILMENT, Reading, Signal
from matchwise.matcher.signals.entailment import Entailment
from matchwise.progress import Advance
from matchwise.results import Pair

_SHARE_OF_ONE_WAY_IN_THE_TIME = 0.45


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
    entailment = signals.get(ENTAILMENT)
    if not isinstance(rule, Regression) or rule.shortcut is None or not isinstance(entailment, Entailment):
        return read(signals, pairs, advance)
    cheap = {name: signal for name, signal in signals.items() if name != ENTAILMENT}
    readings = read(cheap, pairs, lambda done: advance(done * (1 - 2 * _SHARE_OF_ONE_WAY_IN_THE_TIME)))

    def one_way(done: float) -> None:
        advance(done * _SHARE_OF_ONE_WAY_IN_THE_TIME)

    whole, is_open = rule.shortcut.stand_in(len(pairs)), ~rule.is_settled(readings)
    one_way(int((~is_open).sum()))
    if is_open.any():
        first = entailment.read_first_way(list(compress(pairs, is_open)), one_way)
        whole = _with_losses(_filled_in(whole, rule.shortcut.mirrored(first), is_open), first, is_open)
        is_open &= rule.needs_second_way(readings | {ENTAILMENT: whole})
    one_way(int((~is_open).sum()))
    if is_open.any():
        both = entailment.add_second_way(whole.features_at(is_open), list(compress(pairs, is_open)), one_way)
        whole = _filled_in(whole, both, is_open)
    return readings | {ENTAILMENT: whole}


def _filled_in(whole: Reading, part: Reading, rows: NDArray[np.bool_]) -> Reading:
    features = {name: values.copy() for name, values in whole.features.items()}
    for name, values in features.items():
        values[rows] = part.features[name]
    return replace(whole, features=features)


def _with_losses(whole: Reading, part: Reading, rows: NDArray[np.bool_]) -> Reading:
    """Adds what the model did not read of the pairs at `rows`."""
    truncated = np.zeros(len(rows), dtype=bool)
    truncated[rows] = False if part.truncated is None else part.truncated
    unread = iter(part.unread or ())
    return replace(whole, truncated=truncated, unread=[next(unread, None) if is_read else None for is_read in rows])
