"""The one way from pairs to decisions: signals, then a calibration. Every command goes through here."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from matchwise.calibration.decisions import Thresholds
from matchwise.calibration.rules import Calibration, Rule, Scaling
from matchwise.errors import MatchwiseError
from matchwise.matcher.explain.differences import with_differences
from matchwise.matcher.explain.evidence import Evidence, Extractor
from matchwise.matcher.explain.explanation import Explanation
from matchwise.matcher.preparing import Preparation
from matchwise.matcher.reading import read_for
from matchwise.matcher.signals.base import COSINE, Signal
from matchwise.matcher.signals.cosine import Cosine
from matchwise.matcher.verdicts import Verdicts
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder, EmbedderChoice, Embedders, resolved
from matchwise.progress import Advance, unwatched
from matchwise.results import Pair
from matchwise.text.cleaning import sameness_key
from matchwise.text.languages import detect_language

logger = logging.getLogger(__name__)

Order = Literal["canonical", "given", "average"]


@dataclass(frozen=True)
class Traits:
    """What an engine's user may need to know of its models. `name` is the folder or the id that they came from."""

    name: str
    labels: tuple[str, ...]
    language: str | None
    is_directed: bool
    tokenizer: Any
    max_length: int


@dataclass(frozen=True)
class Engine:
    """
    Attributes:
        partner: The embedder whose cosine the calibration weighs, where it weighs one.
        is_raw: Whether the user asked for the model's own scores, which nothing then overrules.
        threshold: The user's lowest score of a `match`, in place of the calibration's.
    """

    signals: Mapping[str, Signal]
    traits: Traits
    calibration: Calibration | None = None
    partner: EmbedderChoice | None = None
    order: Order = "canonical"
    is_raw: bool = False
    threshold: float | None = None
    evidence: Evidence = field(default_factory=Evidence)
    embedders: Embedders = field(default_factory=Embedders)

    @property
    def preparation(self) -> Preparation:
        """A calibration is fitted and applied on cleaned texts only, as a model is trained."""
        cleans = self.order != "given" or self.calibration is not None
        keeps_order = self.order == "given" or self.traits.is_directed
        return Preparation(cleans, keeps_order, trims=not self.is_raw)

    @property
    def pair_rule(self) -> Rule:
        own_answer = Scaling(1.0, [0.0] * len(self.traits.labels), Thresholds())
        return self._overruled(self.calibration.pair_rule if self.calibration else own_answer)

    def search_rule(self, embedder: EmbedderChoice) -> Rule:
        """A combination holds only for the embedder that it was fitted with."""
        if self.calibration is None:
            return self.pair_rule
        combination = self.calibration.combination
        return self._overruled(combination.rule if combination and embedder == self.partner else self.calibration.rule)

    def _overruled(self, rule: Rule) -> Rule:
        return (
            rule if self.threshold is None else replace(rule, thresholds=rule.thresholds.matching_from(self.threshold))
        )

    def language_of(self, texts: Sequence[str]) -> str:
        return self.traits.language or detect_language(texts)

    def choose_embedder(self, choice: EmbedderChoice | None, texts: Sequence[str]) -> EmbedderChoice:
        """The user's, or else the calibration's, or else the language's."""
        if choice is None or choice == "":
            choice = DEFAULT_EMBEDDERS[self.language_of(texts)] if self.partner is None else self.partner
        return resolved(choice)

    def embedder(self, choice: EmbedderChoice) -> Embedder:
        try:
            return self.embedders.get(choice)
        except MatchwiseError as error:
            if choice != self.partner:
                raise
            raise MatchwiseError(f"{error} The calibration names it; `matchwise calibrate` fits another.") from error

    def judge(
        self,
        pairs: Sequence[Pair],
        advance: Advance = unwatched,
        *,
        rule: Rule | None = None,
        cosines: Mapping[Pair, float] | None = None,
    ) -> Verdicts:
        """`cosines` are the partner's, for pairs that a search has compared already."""
        rule = rule or self.pair_rule
        is_same = [not self.is_raw and sameness_key(a) == sameness_key(b) for a, b in pairs]
        advance(sum(is_same))
        prepare = self.preparation.pair
        prepared = [prepare(pair) for pair, same in zip(pairs, is_same, strict=True) if not same]
        # A cosine of two whole texts does not hold for what is left of them once they are trimmed.
        known = {replace(self.preparation, trims=False).pair(pair): cosine for pair, cosine in (cosines or {}).items()}
        used = {name: signal for name, signal in self.signals.items() if name in rule.signals}
        if self.partner is not None and COSINE in rule.signals:
            used[COSINE] = Cosine(self.embedder(self.partner), known)

        readings = read_for(rule, used, prepared, advance) if prepared else {}
        probabilities = rule.probabilities(readings) if prepared else np.empty((0, len(self.traits.labels)))
        verdicts = Verdicts.of(probabilities, rule.thresholds, readings.values(), keeps_scores=self.is_raw)
        return verdicts.among_same_texts(is_same)

    def explain(self, pair: Pair, verdicts: Verdicts, row: int = 0, extractor: Extractor | None = None) -> Explanation:
        """`verdicts` has the pair's at `row`."""
        plain, preparation = Explanation(*pair, **asdict(verdicts.prediction(row))), self.preparation.for_pair(pair)
        return self.evidence.add_to(with_differences(plain, preparation, verdicts.unread[row]), preparation, extractor)

    def with_search_score(self, explanation: Explanation) -> Explanation:
        """Adds what `search` says of the pair, where that has a rule of its own."""
        if self.partner is None or (rule := self.search_rule(self.partner)) == self.pair_rule:
            return explanation
        scores_alike = replace(rule, thresholds=self.pair_rule.thresholds, estimates=self.pair_rule.estimates)
        if scores_alike == self.pair_rule and not explanation.unread and explanation.score < 1:
            decision = rule.thresholds.decide(explanation.score)
            return replace(explanation, search_score=explanation.score, search_decision=decision)
        try:
            found = self.judge([(explanation.text_a, explanation.text_b)], rule=rule).prediction(0)
        except MatchwiseError as error:
            logger.warning("Going on without the score that search gives. %s", error)
            return explanation
        return replace(explanation, search_score=found.score, search_decision=found.decision)
