"""The one way from pairs to decisions: signals, then a calibration. Every command goes through here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from matchwise.data.language import detect_language
from matchwise.errors import MatchwiseError
from matchwise.inference.calibration.decisions import Thresholds
from matchwise.inference.calibration.fitting import fit_rule
from matchwise.inference.calibration.rules import Calibration, Combination, Rule, Scaling
from matchwise.inference.explain.evidence import Evidence, Extractor
from matchwise.inference.explain.explanation import Explanation
from matchwise.inference.preparing import Preparation
from matchwise.inference.signals.base import COSINE, Reading, Signal
from matchwise.inference.signals.cosine import Cosine
from matchwise.progress import Advance, progress, unwatched
from matchwise.results import Pair, Prediction
from matchwise.retrieval.embedders import DEFAULT_EMBEDDERS, Embedder, EmbedderChoice, Embedders, resolved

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
class Verdicts:
    probabilities: NDArray[np.float64]  # (pairs, classes)
    truncated: NDArray[np.bool_]
    thresholds: Thresholds

    def predictions(self) -> list[Prediction]:
        columns = (self.probabilities[:, -1], self.probabilities.argmax(axis=1), self.truncated)
        values = zip(*(column.tolist() for column in columns), strict=True)
        return [Prediction(score, label, self.thresholds.decide(score), cut) for score, label, cut in values]


@dataclass(frozen=True)
class Engine:
    """
    Attributes:
        partner: The embedder whose cosine the calibration weighs, where it weighs one.
        is_raw: Whether the user asked for the model's own scores, and so needs no advice to calibrate it.
    """

    signals: Mapping[str, Signal]
    traits: Traits
    calibration: Calibration | None = None
    partner: EmbedderChoice | None = None
    order: Order = "canonical"
    is_raw: bool = False
    evidence: Evidence = field(default_factory=Evidence)
    embedders: Embedders = field(default_factory=Embedders)

    @property
    def preparation(self) -> Preparation:
        """A calibration is fitted and applied on cleaned texts only, as a model is trained."""
        cleans = self.order != "given" or self.calibration is not None
        return Preparation(cleans, keeps_order=self.order == "given" or self.traits.is_directed)

    @property
    def pair_rule(self) -> Rule:
        own_answer = Scaling(1.0, [0.0] * len(self.traits.labels), Thresholds())
        return self.calibration.pair_rule if self.calibration else own_answer

    def search_rule(self, embedder: EmbedderChoice) -> Rule:
        """A combination holds only for the embedder that it was fitted with."""
        if self.calibration is None:
            return self.pair_rule
        combination = self.calibration.combination
        return combination.rule if combination and embedder == self.partner else self.calibration.rule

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
        if not pairs:
            return Verdicts(np.empty((0, len(self.traits.labels))), np.empty(0, dtype=bool), rule.thresholds)
        prepare, signals = self.preparation.pair, dict(self.signals)
        if self.partner is not None and COSINE in rule.signals:
            known = {prepare(pair): cosine for pair, cosine in (cosines or {}).items()}
            signals[COSINE] = Cosine(self.embedder(self.partner), known)
        used = {name: signal for name, signal in signals.items() if name in rule.signals}
        readings = _read(used, [prepare(pair) for pair in pairs], advance)
        cuts = [reading.truncated for reading in readings.values() if reading.truncated is not None]
        return Verdicts(rule.probabilities(readings), np.any([np.zeros(len(pairs)), *cuts], axis=0), rule.thresholds)

    def explain(self, pair: Pair, prediction: Prediction, extractor: Extractor | None = None) -> Explanation:
        return self.evidence.add_to(Explanation(*pair, **asdict(prediction)), self.preparation, extractor)

    def calibrated(
        self,
        pairs: Iterable[Pair],
        labels: NDArray[np.int64],
        target_precision: float,
        partner: EmbedderChoice | None = None,
        *,
        scores_pairs: bool = False,
    ) -> Self:
        """The same signals, fitted to these pairs. With a `partner`, a combination with its cosine is fitted too."""
        prepared = list(map(replace(self.preparation, cleans=True).pair, pairs))
        with progress(len(prepared), "Calibrating") as advance:
            readings = _read(self.signals, prepared, advance)
        fit = labels, len(self.traits.labels), target_precision
        calibration = Calibration(fit_rule(readings, *fit), target_precision, len(prepared))
        if partner is not None:
            readings[COSINE] = Cosine(self.embedder(partner)).read(prepared, unwatched)
            rule: Any = fit_rule(readings, *fit, " with the embedder" if scores_pairs else " in search")
            name = partner if isinstance(partner, str) else None
            calibration = replace(calibration, combination=Combination(name, rule, scores_pairs))
        return replace(self, calibration=calibration, partner=partner, is_raw=False)


def _read(signals: Mapping[str, Signal], pairs: Sequence[Pair], advance: Advance) -> dict[str, Reading]:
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
