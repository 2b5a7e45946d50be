"""From a ranking to a confidence and a decision. A build estimates this, and labelled queries fit it."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from matchwise.calibration.logistic import Prior, expit, fit_logistic, logsumexp
from matchwise.calibration.thresholds import DEFAULT_TARGET_PRECISION, Flags, Numbers, pick_threshold
from matchwise.errors import MatchwiseError
from matchwise.faq.folder import DualEmbedder
from matchwise.faq.ngrams import IDF
from matchwise.faq.ranking import Ranking, Scorer, rank_among, texts_of
from matchwise.faq.store import Transaction
from matchwise.results import Decision
from matchwise.tables.faq.entries import Entry, with_questions

logger = logging.getLogger(__name__)

# These four are part of the stored format, since stored weights were fitted with them.
_TEMPERATURE = 0.03
_RIVALS = 5
_WIDEST_MARGIN = 0.25
_USUAL_SCORE = 0.55

# The weights are those of the bias, the score and the margin. A higher score or margin never lowers the confidence.
_DEFAULT_WEIGHTS = (-0.3, 6.0, 20.0)
_PRIOR = Prior(_DEFAULT_WEIGHTS, spread=(1.0, 3.0, 6.0), lowest=np.array([-np.inf, 0, 0]))
_REFUSED_IN_SCOPE = 0.05
# The default threshold of `no_match` counts for this many queries.
_WEIGHT_OF_THE_DEFAULT = 20
# An FAQ's phrasings may be far more alike than its users' queries will be.
_HIGHEST_ESTIMATED_NO_MATCH = 0.5
# What a calibration counts for if it does not record its number of queries.
_USUAL_QUERIES = 200

_ONE_ENTRY_IN = 8
_ONE_PHRASING_IN = 5
_FEWEST_QUERIES = 8
_MOST_ENTRIES = 2000
# The share of queries that the estimate takes to be out of scope.
_OUT_OF_SCOPE = 0.2


@dataclass(frozen=True)
class FAQCalibration:
    """`match` is the lowest confidence of a match, and `no_match` the lowest score that is in scope.

    Attributes:
        source: What they were fitted on.
        is_vouched: Whether labelled queries showed the target precision.
        queries: How many labelled queries counted, where that is known.
        fingerprint: A digest of those queries, by which an evaluation recognises them.
    """

    weights: Sequence[float] = _DEFAULT_WEIGHTS
    match: float = 0.7
    no_match: float = 0.3
    target_precision: float = DEFAULT_TARGET_PRECISION
    source: Literal["defaults", "phrasings", "queries"] = "defaults"
    is_vouched: bool = False
    queries: int | None = None
    fingerprint: str | None = None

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
            "defaults": "are defaults, since the FAQ's phrasings are too few or too alike for an estimate",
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

    def fit(self, may_match: Flags, target: float) -> FAQCalibration:
        """For real queries. `may_match` is False for those that are held back whatever their confidence."""
        # A phrasing is answered under any threshold, so it is no evidence for one.
        is_new = np.array([not ranking.is_phrasing for ranking in self.rankings])
        no_match = _no_match_threshold(self.scores[self.is_in_scope & is_new])
        weights, confidence = self._fit_weights(is_new.astype(np.float64))
        is_open = is_new & may_match & (self.scores >= no_match)
        found = pick_threshold(confidence[is_open], self.is_right[is_open], target)
        # Where the labels vouch for no threshold, each answer must reach the target by itself.
        match = found.value if found else target
        return FAQCalibration(weights, match, no_match, target, "queries", found is not None, int(is_new.sum()))

    def report(self, fitted: FAQCalibration, earlier: FAQCalibration, may_match: Flags) -> dict[str, Any]:
        """Logs what the fitted thresholds do on these queries, and returns that."""

        def answers(calibration: FAQCalibration) -> tuple[int, int]:
            is_answered = may_match & [calibration.decide(ranking) == "match" for ranking in self.rankings]
            return int(is_answered.sum()), int((is_answered & self.is_right).sum())

        count, (answered, right) = len(self.rankings), answers(fitted)
        logger.info(fitted.in_words())
        logger.info("`match` is said of %d of the %d queries, and is right for %d.", answered, count, right)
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

    def estimate(self) -> FAQCalibration:
        """For phrasings that were held out. Those out of scope are weighted down to a fixed share."""
        inside, target = self.is_in_scope, DEFAULT_TARGET_PRECISION
        weight = _OUT_OF_SCOPE / (1 - _OUT_OF_SCOPE) * inside.sum() / (~inside).sum()
        # No phrasing counts more than once, or a single one could keep every query from being answered.
        importance = np.where(inside, 1, min(weight, 1))
        no_match = min(_no_match_threshold(self.scores[inside]), _HIGHEST_ESTIMATED_NO_MATCH)
        weights, confidence = self._fit_weights(importance)
        # An entry that was left out may be another's twin. The weights that this gives would answer no query at all.
        if expit(np.array([1, 1 - _USUAL_SCORE, _WIDEST_MARGIN]) @ weights) < target:
            return FAQCalibration()
        is_open = self.scores >= no_match
        found = pick_threshold(confidence[is_open], self.is_right[is_open], target, "confidence", importance[is_open])
        return FAQCalibration(weights, min(found.value, target) if found else target, no_match, target, "phrasings")

    def _fit_weights(self, importance: Numbers) -> tuple[list[float], Numbers]:
        """The weights, and the confidence that they give each query."""
        features = np.array([_features(ranking) for ranking in self.rankings])
        weights = fit_logistic(features, self.is_right, _PRIOR, importance)
        return weights.tolist(), expit(features @ weights)


@dataclass(frozen=True)
class Holdout:
    """Splits an FAQ into a smaller one, `kept`, and queries to estimate its thresholds on.

    Some entries lose a phrasing, which then stands for a query in scope. Others are left out whole, and their phrasings
    stand for queries that no entry answers, with the id None. The tuning must not have seen either.
    """

    kept: list[Entry]
    queries: list[str]
    ids: list[str | None]

    @classmethod
    def draw(cls, entries: Sequence[Entry], seed: int) -> Self | None:
        """None where the entries have too few phrasings to spare. Of a large FAQ it takes a sample."""
        random = np.random.default_rng(seed)
        shuffled = [entries[at] for at in random.permutation(len(entries))[:_MOST_ENTRIES]]
        left_out = max(1, len(shuffled) // _ONE_ENTRY_IN)
        out_of_scope = [question for entry in shuffled[:left_out] for question in entry.questions]
        kept, queries, ids = [], [], []
        for entry in shuffled[left_out:]:
            questions = [entry.questions[at] for at in random.permutation(len(entry.questions))]
            count = max(len(questions) > 1, len(questions) // _ONE_PHRASING_IN)
            kept.append(with_questions(entry, questions[count:]))
            queries += questions[:count]
            ids += [entry.id] * count
        if len(queries) < _FEWEST_QUERIES:
            return None
        return cls(kept, queries + out_of_scope, [*ids, *[None] * len(out_of_scope)])

    def calibration(self, embedder: DualEmbedder, scorer: Scorer) -> FAQCalibration:
        scorer = replace(scorer, idf=IDF.fit([texts_of(entry) for entry in self.kept]))
        queries = scorer.queries(self.queries, embedder.embed(self.queries))
        rankings = rank_among(scorer, queries, embedder.profiles(self.kept, scorer.idf))
        return LabelledRankings(list(rankings), self.ids).estimate()


def _features(ranking: Ranking) -> Numbers:
    """The margin is over the next few entries together, since three near rivals are worse than one."""
    best, *rivals = ranking.scores[: 1 + _RIVALS].tolist()
    margin = best - _TEMPERATURE * logsumexp(np.array(rivals or [0]) / _TEMPERATURE)
    return np.array([1, best - _USUAL_SCORE, min(margin, _WIDEST_MARGIN)])


def _no_match_threshold(scores: Numbers) -> float:
    """`scores` are those of queries that are in scope. With few of them, it stays near the default."""
    if not len(scores):
        return FAQCalibration.no_match
    trust = len(scores) / (len(scores) + _WEIGHT_OF_THE_DEFAULT)
    return float(trust * np.quantile(scores, _REFUSED_IN_SCOPE) + (1 - trust) * FAQCalibration.no_match)
