"""Sets a rule's thresholds from its scores on labelled pairs, and logs what they cover."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.decisions import RISK, Cuts, Thresholds, cuts_by_decision
from matchwise.calibration.rules import Calibration, Regression, Rule, Scaling
from matchwise.errors import MatchwiseError

logger = logging.getLogger(__name__)

DEFAULT_TARGET_PRECISION = 0.9
_LOWEST_TARGET = 0.5
# In an estimate of a precision, the scores' own promise counts for as much as the labels of this many pairs.
_WEIGHT_OF_THE_SCORES = 50

AnyRule = TypeVar("AnyRule", bound=Scaling | Regression)


def check_target(target: Any) -> None:
    if not isinstance(target, Real) or not _LOWEST_TARGET <= float(target) < 1:
        raise MatchwiseError(f"The target precision is {target!r}. Give a share from 0.5 to below 1, such as 0.9.")


@dataclass(frozen=True)
class Targets:
    """The precision that the user asked of each decision. One that nobody asked for may be missed."""

    match: float | None = None
    no_match: float | None = None

    @classmethod
    def of(cls, both: float | None = None, match: float | None = None, no_match: float | None = None) -> Self:
        for given in (both, match, no_match):
            if given is not None:
                check_target(given)
        return cls(*(own and float(own) for own in (match or both, no_match or both)))

    def aim(self, decision: str) -> float:
        return getattr(self, decision) or DEFAULT_TARGET_PRECISION

    def calibration(self, rule: Rule, pairs: int, origin: str | None = None) -> Calibration:
        match, no_match = self.aim("match"), self.aim("no_match")
        return Calibration(rule, match, pairs, None, origin, None if no_match == match else no_match)


def shown_thresholds(scores: NDArray[np.float64], is_match: NDArray[np.bool_], targets: Targets) -> Thresholds:
    """Those at which the pairs show the targets with 95% confidence."""
    cuts = cuts_by_decision(scores, is_match)
    match, no_match = (own.least_confidence(targets.aim(name)) if own else None for name, own in cuts.items())
    return Thresholds(match, None if no_match is None else 1 - no_match)


def with_thresholds(
    rule: AnyRule,
    scores: NDArray[np.float64],
    is_match: NDArray[np.bool_],
    targets: Targets,
    where: str = "",
    kept: Mapping[str, float | None] | None = None,
) -> AnyRule:
    """`kept` are thresholds that are settled already. `where` says in the log what the rule is for: " in search"."""
    thresholds, estimates = replace(shown_thresholds(scores, is_match, targets), **kept or {}), {}
    sides = {"match": (scores, is_match), "no_match": (1 - scores, ~is_match)}
    for decision in thresholds.never_made():
        if getattr(targets, decision) is None and (found := _estimate(*sides[decision], targets.aim(decision))):
            least, estimates[decision] = found
            thresholds = replace(thresholds, **{decision: least if decision == "match" else 1 - least})

    decisions = np.array([thresholds.decide(score) for score in scores])
    for decision, (confidence, is_right) in sides.items():
        if decision in thresholds.never_made():
            target = targets.aim(decision)
            logger.warning(
                "The %d calibration pairs cannot vouch for a precision of %g for `%s`%s. %s",
                *(len(scores), target, decision, where, _shortfall(Cuts.find(confidence, is_right), target)),
            )
        elif decision not in (kept or {}):
            message, right = "`%s`%s is said of %d of the %d calibration pairs, and is right for %d.", is_right
            right = right[decisions == decision]
            logger.info(message, decision, where, len(right), len(scores), right.sum())
    return replace(rule, thresholds=thresholds, estimates=estimates)


def is_plausible(
    earlier: Thresholds, decision: str, scores: NDArray[np.float64], is_match: NDArray[np.bool_], target: float
) -> bool:
    """Whether the scores promise the target at an earlier threshold, and the labels do not show them wrong."""
    is_decided = np.array([earlier.decide(score) == decision for score in scores])
    confidence = (scores if decision == "match" else 1 - scores)[is_decided]
    right = (is_match[is_decided] == (decision == "match")).sum()
    # The promise is rough, so it is held to the target only as closely as a small sample could be.
    promised = len(confidence) == 0 or 1 - confidence.mean() <= 2 * (1 - target)
    # Here, since scoring has no use for the time that it takes to load.
    from scipy.stats import binom

    return bool(promised and binom.cdf(right, len(confidence), target) > RISK)


def _estimate(
    confidence: NDArray[np.float64], is_right: NDArray[np.bool_], target: float
) -> tuple[float, float] | None:
    """The lowest confidence whose precision is likely to reach the target, and that precision.

    At least the surer half of the pairs that lean to the decision get it. A narrower one would be of little use, and
    its precision would rest on a handful of pairs.
    """
    order = np.argsort(-confidence, kind="stable")[: int((confidence >= 0.5).sum())]
    if not len(order):
        return None
    ranked, decided = confidence[order], np.arange(1, len(order) + 1)
    promised = ranked.cumsum() / decided
    expected = (is_right[order].cumsum() + _WEIGHT_OF_THE_SCORES * promised) / (decided + _WEIGHT_OF_THE_SCORES)
    cuts = np.flatnonzero(np.append(ranked[:-1] > ranked[1:], True) & (decided >= len(order) / 2))
    cut = max(cuts[expected[cuts] >= target], default=cuts[0])
    if expected[cut] <= _LOWEST_TARGET:
        return None
    return float(ranked[cut : cut + 2].mean()) if cut + 1 < len(order) else 0.5, round(float(expected[cut]), 3)


def _shortfall(cuts: Cuts | None, target: float) -> str:
    if cuts is None:
        return "The model finds it likely for none of them, so it needs more or better training."
    right, decided = cuts.right[0], cuts.decided[0]
    if right >= target * decided:
        cause = "That is too few to be sure: calibrate on more pairs"
    else:
        cause = "The model is not precise enough: train it on more pairs"
    # Rounded down, so that the figure passes when it is typed.
    highest = math.floor(cuts.highest_target * 100) / 100
    other_way = f", or accept --target_precision {highest:g}" if highest >= _LOWEST_TARGET else ""
    return f"Of the {decided} surest, {right} are right. {cause}{other_way}."
