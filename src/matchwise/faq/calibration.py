"""From a ranking to a confidence and a decision. It knows nothing of models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.decisions import Cuts
from matchwise.faq.ranking import Ranking
from matchwise.probabilities import expit, logsumexp
from matchwise.results import Decision

Numbers = NDArray[np.float64]

# These three are part of the stored format, since stored weights were fitted with them.
_TEMPERATURE = 0.03
_RIVALS = 5
_WIDEST_MARGIN = 0.25

_USUAL_SCORE = 0.55
# The spreads of the priors that keep a fit on a few queries near the defaults: of the bias, the score and the margin.
_SPREADS = np.array([1.0, 3.0, 6.0])
_REFUSED_IN_SCOPE = 0.05
# The default threshold of `no_match` counts for this many queries.
_WEIGHT_OF_THE_DEFAULT = 20
# An FAQ's phrasings may be far more alike than its users' queries will be.
_HIGHEST_ESTIMATED_NO_MATCH = 0.5


@dataclass(frozen=True)
class Calibration:
    """`match` is the lowest confidence of a match, and `no_match` the lowest score that is in scope.

    `source` says what they were fitted on. Only with `is_vouched` did labelled queries show the target precision.
    """

    weights: Sequence[float] = (-0.3, 6.0, 20.0)
    match: float = 0.7
    no_match: float = 0.3
    target_precision: float = 0.9
    source: Literal["defaults", "phrasings", "queries"] = "defaults"
    is_vouched: bool = False

    def confidence(self, ranking: Ranking) -> float:
        if ranking.is_phrasing or not ranking.profiles:
            return float(ranking.is_phrasing)
        return float(expit(_features(ranking) @ self.weights))

    def decide(self, ranking: Ranking) -> Decision:
        if not ranking.profiles or ranking.scores[0] < self.no_match:
            return "no_match"
        return "match" if self.confidence(ranking) >= self.match else "review"

    def summary(self) -> dict[str, Any]:
        """Its keys are public."""
        thresholds = {"match_confidence": self.match, "no_match_score": self.no_match}
        return thresholds | {
            "target_precision": self.target_precision,
            "source": self.source,
            "vouched": self.is_vouched,
        }

    def in_words(self) -> str:
        aim = f"a precision of {self.target_precision:g}"
        origin = {
            "defaults": "are defaults, since the FAQ has too few phrasings to estimate its own",
            "phrasings": f"are estimates for {aim}, from phrasings that were held out",
            "queries": f"were fitted on labelled queries, which {'show' if self.is_vouched else 'do not show'} {aim}",
        }[self.source]
        rules = f"`match` needs a confidence of {self.match:.2f}, and a score under {self.no_match:.2f} is `no_match`"
        return f"The thresholds {origin}: {rules}."


@dataclass(frozen=True)
class Sample:
    """Rankings of queries whose entry is known. An id is None where the query is out of scope."""

    rankings: Sequence[Ranking]
    ids: Sequence[str | None]

    @property
    def scores(self) -> Numbers:
        return np.array([ranking.scores[0] for ranking in self.rankings], dtype=np.float64)

    @property
    def is_in_scope(self) -> NDArray[np.bool_]:
        return np.array([id is not None for id in self.ids], dtype=bool)

    @property
    def is_right(self) -> NDArray[np.bool_]:
        return np.array([each.profiles[0].entry.id == id for each, id in zip(self.rankings, self.ids, strict=True)])


def estimated(sample: Sample, importance: Numbers, target: float) -> Calibration:
    """From phrasings that were held out. `importance` is how many queries each stands for."""
    no_match = min(_no_match_threshold(sample.scores[sample.is_in_scope]), _HIGHEST_ESTIMATED_NO_MATCH)
    weights = _fit_weights(sample, importance)
    confidences = np.array([Calibration(weights).confidence(ranking) for ranking in sample.rankings])
    is_open = sample.scores >= no_match
    match = _promised_threshold(confidences[is_open], importance[is_open], target)
    return Calibration(weights, match, no_match, target, "phrasings")


def fitted(sample: Sample, may_match: NDArray[np.bool_], target: float) -> Calibration:
    """From real queries. `may_match` is False for those that are held back whatever their confidence.

    A phrasing is answered under any threshold, so it is no evidence for one.
    """
    is_new = np.array([not ranking.is_phrasing for ranking in sample.rankings])
    no_match = _no_match_threshold(sample.scores[sample.is_in_scope & is_new])
    weights = _fit_weights(sample, is_new.astype(np.float64))
    is_open = is_new & may_match & (sample.scores >= no_match)
    confidences = np.array([Calibration(weights).confidence(ranking) for ranking in sample.rankings])[is_open]
    cuts = Cuts.find(confidences, sample.is_right[is_open])
    vouched = cuts.least_confidence(target) if cuts else None
    # With no proof, each answer must reach the target on its own.
    return Calibration(weights, vouched or target, no_match, target, "queries", vouched is not None)


def _features(ranking: Ranking) -> Numbers:
    """The margin is over the next few entries together, since three near rivals are worse than one."""
    best, *rivals = ranking.scores[: 1 + _RIVALS].tolist()
    margin = best - _TEMPERATURE * logsumexp(np.array(rivals or [0]) / _TEMPERATURE)
    return np.array([1, best - _USUAL_SCORE, min(margin, _WIDEST_MARGIN)])


def _fit_weights(sample: Sample, importance: Numbers) -> list[float]:
    """A logistic regression, in which a higher score or margin never lowers the confidence."""
    # Here, since asking has no use for the time that it takes to load.
    from scipy.optimize import minimize

    features, signs = np.array([_features(ranking) for ranking in sample.rankings]), 2 * sample.is_right - 1
    prior = np.array(Calibration.weights)

    def cost(weights: Numbers) -> float:
        losses = np.logaddexp(0, -signs * (features @ weights))
        return losses @ importance + np.square((weights - prior) / _SPREADS).sum() / 2

    return minimize(cost, prior, bounds=[(None, None), (0, None), (0, None)], tol=1e-12).x.tolist()


def _no_match_threshold(scores: Numbers) -> float:
    """From the scores of queries that are in scope."""
    if not len(scores):
        return Calibration.no_match
    trust = len(scores) / (len(scores) + _WEIGHT_OF_THE_DEFAULT)
    return float(trust * np.quantile(scores, _REFUSED_IN_SCOPE) + (1 - trust) * Calibration.no_match)


def _promised_threshold(confidences: Numbers, importance: Numbers, target: float) -> float:
    """The lowest down to which the mean confidence is the target. On so few, that is steadier than the share right."""
    order = np.argsort(-confidences)
    means = np.cumsum((confidences * importance)[order]) / np.cumsum(importance[order])
    return float(np.clip(confidences[order][means >= target].min(initial=1), 0.5, target))
