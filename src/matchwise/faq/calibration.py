"""From a ranking to a confidence and a decision. A build sets defaults, and labelled queries fit them."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np

from matchwise.calibration.logistic import Prior, expit, fit_logistic, logsumexp
from matchwise.calibration.thresholds import DEFAULT_TARGET_PRECISION, Flags, Numbers, pick_threshold
from matchwise.errors import MatchwiseError
from matchwise.faq.ranking import Ranking
from matchwise.faq.store import Transaction
from matchwise.results import Decision
from matchwise.tables.faq.entries import Entry

logger = logging.getLogger(__name__)

# These are part of the stored format, since stored weights were fitted with them.
_TEMPERATURE = 0.03
_RIVALS = 5
_WIDEST_MARGIN = 0.25
_CLOSE_MARGIN = 0.05
_USUAL_SCORE, _USUAL_NGRAM_COSINE = 0.55, 0.3

# The weights of `_features`, fitted on the dev queries of the benchmarks. None but the bias may be negative.
_WEIGHTS_FOR_PHRASINGS = (-0.3, 4.5, 6.0, 20.0, 3.0)
_WEIGHTS_FOR_ANSWERS = (-0.1, 4.5, 16.0, 5.0, 0.0)
_SPREADS, _LOWEST = (1.0, 3.0, 6.0, 6.0, 1.5), np.array([-np.inf, 0, 0, 0, 0])
_REFUSED_IN_SCOPE = 0.05
# The default threshold of `no_match` counts for this many queries.
_WEIGHT_OF_THE_DEFAULT = 20
# What a calibration counts for if it does not record its number of queries.
_USUAL_QUERIES = 200
_FEW_PHRASINGS = 2


@dataclass(frozen=True)
class FAQCalibration:
    """`match` is the lowest confidence of a match, and `no_match` the lowest score that is in scope.

    Attributes:
        source: What they were fitted on.
        is_vouched: Whether labelled queries showed the target precision.
        queries: How many labelled queries counted, where that is known.
        fingerprint: A digest of those queries, by which an evaluation recognises them.
    """

    weights: Sequence[float] = _WEIGHTS_FOR_PHRASINGS
    match: float = 0.82
    no_match: float = 0.35
    target_precision: float = DEFAULT_TARGET_PRECISION
    source: Literal["defaults", "phrasings", "queries"] = "defaults"
    is_vouched: bool = False
    queries: int | None = None
    fingerprint: str | None = None

    @classmethod
    def default_for(cls, entries: Sequence[Entry]) -> Self:
        """Fixed values, since an FAQ's own phrasings say too little about its users' queries to estimate any from.

        Where most entries are a question and its answer, scores are lower, and a margin says more than after tuning.
        """
        count = sum(bool(entry.answer) and len(entry.questions) <= _FEW_PHRASINGS for entry in entries)
        return cls(_WEIGHTS_FOR_ANSWERS, 0.75, 0.25) if 2 * count > len(entries) else cls()

    @classmethod
    def read(cls, stored: Transaction) -> Self:
        return cls(**stored.setting("calibration"))

    def write(self, stored: Transaction) -> None:
        stored.set("calibration", asdict(self))

    def require_enough_to_replace(self, earlier: Self) -> None:
        count, earlier_count = self.queries or 0, _USUAL_QUERIES if earlier.queries is None else earlier.queries
        if earlier.source == "queries" and 2 * count < earlier_count:
            raise MatchwiseError(
                f"The present thresholds were fitted on {earlier.queries or 'earlier'} labelled queries, and only "
                f"{count} of these count, so they were kept. Calibrate on all of them together, or pass --replace."
            )

    def confidence(self, ranking: Ranking) -> float:
        if ranking.is_phrasing or not ranking.profiles:
            return float(ranking.is_phrasing)
        return float(expit(_features(ranking) @ self.weights))

    def decide(self, ranking: Ranking) -> Decision:
        if not ranking.profiles or ranking.scores[0] < self.no_match:
            return "no_match"
        return "match" if self.confidence(ranking) >= self.match else "review"

    def summary(self) -> dict[str, Any]:
        """The keys are documented, so they must stay."""
        thresholds = {"match_confidence": self.match, "no_match_score": self.no_match}
        return thresholds | {
            "target_precision": self.target_precision,
            "source": self.source,
            "vouched": self.is_vouched,
        }

    def in_words(self) -> str:
        aim = f"a precision of {self.target_precision:g}"
        origin = {
            "defaults": "are defaults, which promise no precision",
            "phrasings": f"are estimates for {aim}, from phrasings that were held out",
            "queries": f"were fitted on labelled queries, which {'show' if self.is_vouched else 'do not show'} {aim}",
        }[self.source]
        rules = f"`match` needs a confidence of {self.match:.2f}, and a score under {self.no_match:.2f} is `no_match`"
        return f"The thresholds {origin}: {rules}."


@dataclass(frozen=True)
class LabelledRankings:
    """Rankings of queries whose entry is known. An id is None where the query is out of scope."""

    rankings: Sequence[Ranking]
    ids: Sequence[str | None]

    @property
    def scores(self) -> Numbers:
        return np.array([ranking.scores[0] for ranking in self.rankings], dtype=np.float64)

    @property
    def is_in_scope(self) -> Flags:
        return np.array([id is not None for id in self.ids], dtype=bool)

    @property
    def is_right(self) -> Flags:
        return np.array([each.profiles[0].entry.id == id for each, id in zip(self.rankings, self.ids, strict=True)])

    def fit(self, may_match: Flags, target: float, default: FAQCalibration) -> FAQCalibration:
        """Few queries leave it near the `default`. `may_match` is False for those that are held back anyway."""
        # A phrasing is answered under any threshold, so it is no evidence for one.
        is_new = np.array([not ranking.is_phrasing for ranking in self.rankings])
        no_match = _no_match_threshold(self.scores[self.is_in_scope & is_new], default.no_match)
        features = np.array([_features(ranking) for ranking in self.rankings])
        weights = fit_logistic(features, self.is_right, Prior(default.weights, _SPREADS, _LOWEST), is_new.astype(float))
        confidence = expit(features @ weights)
        is_open = is_new & may_match & (self.scores >= no_match)
        found = pick_threshold(confidence[is_open], self.is_right[is_open], target)
        # Where the labels vouch for no threshold, each answer must reach the target by itself.
        match = found.value if found else target
        return FAQCalibration(weights.tolist(), match, no_match, target, "queries", bool(found), int(is_new.sum()))

    def report(self, fitted: FAQCalibration, earlier: FAQCalibration, may_match: Flags) -> dict[str, Any]:
        """What the fitted thresholds do on these queries. It logs what the earlier ones did, and any doubts."""

        def answers(calibration: FAQCalibration) -> tuple[int, int]:
            is_answered = may_match & [calibration.decide(ranking) == "match" for ranking in self.rankings]
            return int(is_answered.sum()), int((is_answered & self.is_right).sum())

        count, (answered, right) = len(self.rankings), answers(fitted)
        logger.info("The earlier thresholds answered %d, and were right for %d.", *answers(earlier))
        if not fitted.is_vouched:
            logger.warning(
                "These queries cannot vouch for a precision of %g, so `match` needs that confidence of each answer. "
                "Label more queries, add phrasings to the FAQ, or lower --target_precision.",
                fitted.target_precision,
            )
        if self.is_in_scope.all():
            logger.warning(
                "No query is out of scope. If real ones will be, add some with no id, or precision will fall."
            )
        if (repeats := sum(ranking.is_phrasing for ranking in self.rankings)) * 2 > count:
            logger.warning("%d of the queries are the FAQ's own phrasings, which say nothing about new ones.", repeats)
        return fitted.summary() | {"queries": count, "answered": answered, "right": right}


def _features(ranking: Ranking) -> Numbers:
    """The margin is over the next few entries together, since three near rivals are worse than one."""
    best, *rivals = ranking.scores[: 1 + _RIVALS].tolist()
    margin = best - _TEMPERATURE * logsumexp(np.array(rivals or [0]) / _TEMPERATURE)
    # A tie is a toss-up however high its score, so a close margin counts a second time.
    margins = min(margin, _WIDEST_MARGIN), min(margin - _CLOSE_MARGIN, 0)
    return np.array([1, best - _USUAL_SCORE, *margins, ranking.ngram_cosine - _USUAL_NGRAM_COSINE])


def _no_match_threshold(scores: Numbers, default: float) -> float:
    """`scores` are those of queries that are in scope. With few of them, it stays near the default."""
    if not len(scores):
        return default
    trust = len(scores) / (len(scores) + _WEIGHT_OF_THE_DEFAULT)
    return float(trust * np.quantile(scores, _REFUSED_IN_SCOPE) + (1 - trust) * default)
