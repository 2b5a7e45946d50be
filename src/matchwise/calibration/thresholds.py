"""Chooses the scores that give `match`, `review` or `no_match` at a target precision.

An FAQ's `match` comes from `pick_threshold` too. Its fallbacks and its `no_match` are in `faq/calibration.py`.
"""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matchwise.errors import MatchwiseError
from matchwise.results import Decision

logger = logging.getLogger(__name__)

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]

DEFAULT_TARGET_PRECISION = 0.9
_LOWEST_TARGET = 0.5
_RISK = 0.05
# In an estimate of a precision, the confidences themselves count for as much as the labels of this many rows.
_WEIGHT_OF_THE_CONFIDENCES = 50


class Threshold(NamedTuple):
    """A decision is made from the confidence `value` up, and is then right at about this `precision`."""

    value: float
    precision: float


def pick_threshold(
    confidence: Numbers,
    is_right: Flags,
    target: float,
    by: Literal["bound", "estimate", "confidence"] = "bound",
    importance: ArrayLike = 1.0,
) -> Threshold | None:
    """The lowest confidence at which a decision reaches the target precision, or None. It is never under 0.5.

    Args:
        by: How the precision is judged.
            `"bound"`: by its one-sided 95% lower bound, so the labels vouch for the threshold.
            `"estimate"`: by a blend of the labels and the confidences. At least half of the rows with a confidence
            of 0.5 or more get the decision, even if the precision then misses the target.
            `"confidence"`: by the mean confidence, which is steadier than the labels when there are few.
        importance: How many times each row counts.
    """
    curve = _PrecisionCurve.of(confidence, is_right, importance)
    if not len(curve.decided):
        return None
    if by == "bound":
        # The best of all thresholds would be one that passed by luck. So they are tested in a fixed sequence, which
        # ends at the first failure.
        precision, first = _lower_bound(curve.right, curve.decided), curve.first_to_test()
        passed = first + np.flatnonzero(np.logical_and.accumulate(precision[first:] >= target))
    elif by == "estimate":
        precision = curve.right + _WEIGHT_OF_THE_CONFIDENCES * curve.promised / curve.decided
        precision /= curve.decided + _WEIGHT_OF_THE_CONFIDENCES
        # A narrower decision would be of little use, and its precision would rest on a handful of rows.
        wide = np.flatnonzero(curve.decided >= curve.decided[-1] / 2)
        passed = np.append(wide[0], wide[precision[wide] >= target])
        passed = passed[precision[passed] > _LOWEST_TARGET]
    else:
        precision = curve.promised / curve.decided
        passed = np.flatnonzero(precision >= target)
    return Threshold(float(curve.thresholds[passed[-1]]), float(precision[passed[-1]])) if len(passed) else None


def most_accurate_threshold(scores: NDArray[Any], is_above: Flags) -> float:
    """For scores that are not probabilities, such as cosines: `scores > threshold` is right most often."""
    if not len(scores):
        return 0.0
    distinct, (gains,) = _totals_from_the_top(scores, np.where(is_above, 1, -1))
    thresholds = (np.append(np.inf, distinct) + np.append(distinct, -np.inf)) / 2
    # Of equally good ones, the lowest.
    return float(thresholds[::-1][np.append(0, gains)[::-1].argmax()])


class _PrecisionCurve(NamedTuple):
    """For each possible threshold, the highest first: the rows above it, the right ones, and their total confidence."""

    thresholds: Numbers
    decided: Numbers
    right: Numbers
    promised: Numbers

    @classmethod
    def of(cls, confidence: Numbers, is_right: Flags, importance: ArrayLike = 1.0) -> "_PrecisionCurve":
        # Sure rows could otherwise carry rows that are likelier wrong than right, and meet the target on average.
        leans = confidence >= 0.5
        counts, confidence = np.broadcast_to(importance, len(confidence))[leans], confidence[leans]
        distinct, totals = _totals_from_the_top(confidence, counts, counts * is_right[leans], counts * confidence)
        return cls(np.append((distinct[:-1] + distinct[1:]) / 2, 0.5), *totals)

    def first_to_test(self) -> int:
        """The threshold at which the confidences, and not the labels, promise the best bound."""
        return int(_lower_bound(self.promised, self.decided).argmax())


def _totals_from_the_top(scores: NDArray[Any], *columns: NDArray[Any]) -> tuple[Numbers, list[Numbers]]:
    """The distinct scores, the highest first, and each column's sum over the rows with that score or a higher one."""
    distinct, places = np.unique(-scores.astype(float), return_inverse=True)
    return -distinct, [np.bincount(places, column, len(distinct)).cumsum() for column in columns]


def _lower_bound(right: Any, decided: Any) -> Any:
    """The one-sided 95% lower bound of a precision, by Clopper and Pearson."""
    # Imported here, since scoring does not need SciPy and it is slow to load.
    from scipy.special import betaincinv

    return np.where(right > 0, betaincinv(np.maximum(right, 1e-9), decided - right + 1, _RISK), 0.0)


def check_target(target: Any) -> None:
    if not isinstance(target, Real) or not _LOWEST_TARGET <= float(target) < 1:
        raise MatchwiseError(f"The target precision is {target!r}. Give a share from 0.5 to below 1, such as 0.9.")


@dataclass(frozen=True)
class Targets:
    """The precision that the user asked of each decision. None aims at the default, which may be missed."""

    match: float | None = None
    no_match: float | None = None

    @classmethod
    def of(cls, both: float | None = None, match: float | None = None, no_match: float | None = None) -> Self:
        for given in (both, match, no_match):
            if given is not None:
                check_target(given)
        return cls(*(target and float(target) for target in (match or both, no_match or both)))

    def aim(self, decision: str) -> float:
        return getattr(self, decision) or DEFAULT_TARGET_PRECISION


@dataclass(frozen=True)
class Thresholds:
    """A score from `match` up is a match, and one below `no_match` is none. None is a decision that is never made.

    Attributes:
        estimates: The precision to expect of each decision whose threshold the labels do not vouch for.
    """

    match: float | None
    no_match: float | None
    estimates: Mapping[str, float] = field(default_factory=dict)

    def matching_from(self, score: float) -> Self:
        return replace(self, match=score, no_match=None if self.no_match is None else min(self.no_match, score))

    def never_made(self) -> list[str]:
        return [decision for decision in ("match", "no_match") if getattr(self, decision) is None]

    def vouched(self) -> list[str]:
        return [name for name in ("match", "no_match") if name not in (*self.never_made(), *self.estimates)]

    def decide(self, score: float) -> Decision:
        if self.match is not None and score >= self.match:
            return "match"
        return "no_match" if self.no_match is not None and score < self.no_match else "review"


AT_EVEN_ODDS = Thresholds(0.5, 0.5)


def fit_thresholds(
    scores: Numbers, is_match: Flags, targets: Targets, earlier: Thresholds | None = None, where: str = ""
) -> tuple[Thresholds, list[str]]:
    """Each decision's threshold, and the decisions that kept the `earlier` one. It logs what they cover.

    A threshold that the pairs vouch for comes first. Next is an earlier one that was vouched for, if these pairs do
    not rule it out. Last is an estimate, but only if the user named no target.

    Args:
        where: What the thresholds are for, in the log: " in search".
    """
    values: dict[str, Any] = {}
    estimates, kept = {}, []
    for decision, confidence, is_right in (("match", scores, is_match), ("no_match", 1 - scores, ~is_match)):
        target = targets.aim(decision)
        found = pick_threshold(confidence, is_right, target)
        if not found and earlier and decision in earlier.vouched():
            is_decided = _decided(earlier, decision, scores)
            if _is_plausible(confidence[is_decided], is_right[is_decided], target):
                values[decision] = getattr(earlier, decision)
                kept.append(decision)
                continue
        is_estimate = not found and getattr(targets, decision) is None
        if is_estimate:
            found = pick_threshold(confidence, is_right, target, "estimate")
        values[decision] = found and (found.value if decision == "match" else 1 - found.value)
        if found:
            right = is_right[_decided(Thresholds(values["match"], values.get("no_match")), decision, scores)]
            if is_estimate:
                # By Laplace's rule of succession, a few right decisions do not show that none will be wrong.
                estimates[decision] = round(min(found.precision, (len(right) + 1) / (len(right) + 2)), 3)
            message = "`%s`%s is said of %d of the %d calibration pairs, and is right for %d."
            logger.info(message, decision, where, len(right), len(scores), right.sum())
        else:
            message = "The %d calibration pairs cannot vouch for a precision of %g for `%s`%s. %s"
            logger.warning(message, len(scores), target, decision, where, _shortfall(confidence, is_right, target))
    return Thresholds(**values, estimates=estimates), kept


def _decided(thresholds: Thresholds, decision: str, scores: Numbers) -> Flags:
    return np.array([thresholds.decide(score) == decision for score in scores])


def _is_plausible(confidence: Numbers, is_right: Flags, target: float) -> bool:
    """Whether the confidences of the decided rows promise the target, and their labels do not show it to be missed."""
    # The promise is rough, so it is held to the target only as closely as a small sample could be.
    is_promised = len(confidence) == 0 or 1 - confidence.mean() <= 2 * (1 - target)
    return bool(is_promised and _lower_bound((~is_right).sum(), len(is_right)) < 1 - target)


def _shortfall(confidence: Numbers, is_right: Flags, target: float) -> str:
    """Why the labels vouch for no threshold, and what would help."""
    curve = _PrecisionCurve.of(confidence, is_right)
    if not len(curve.decided):
        return "The model finds it likely for none of them, so it needs more or better training."
    right, decided = curve.right[curve.first_to_test()], curve.decided[curve.first_to_test()]
    if right >= target * decided:
        cause = "That is too few to be sure: calibrate on more pairs"
    else:
        cause = "The model is not precise enough: train it on more pairs"
    # Rounded down, so that the figure passes when it is typed.
    highest = math.floor(_lower_bound(right, decided) * 100) / 100
    other_way = f", or accept --target_precision {highest:g}" if highest >= _LOWEST_TARGET else ""
    return f"Of the {decided:.0f} surest, {right:.0f} are right. {cause}{other_way}."
