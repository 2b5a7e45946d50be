"""The one way from pairs to decisions: signals, then a calibration. Every command goes through here."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Literal, cast

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.calibration import Calibration
from matchwise.calibration.thresholds import AT_EVEN_ODDS, DEFAULT_TARGET_PRECISION
from matchwise.errors import MatchwiseError
from matchwise.matcher.explanation import Evidence, Explanation, Extractor, with_differences
from matchwise.matcher.inputs import Preparation, foreign_language
from matchwise.matcher.recipe import COSINE, Recipe
from matchwise.matcher.signals import Cosine, Features, Signal, measure, measure_for, probabilities_of
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder, EmbedderChoice
from matchwise.models.unread import Extent, Unread
from matchwise.progress import Advance, progress, unwatched
from matchwise.results import Decision, Pair, Prediction
from matchwise.text.cleaning import sameness_key
from matchwise.text.languages import detect_language

if TYPE_CHECKING:
    from matchwise.matcher.loading import Loader

logger = logging.getLogger(__name__)

Order = Literal["canonical", "given", "average"]

# A model that saw no difference has no evidence either way, and a text that it cannot read matches only itself.
_HIGHEST_SCORES = {Extent.EVERY_DIFFERENCE: 0.5, Extent.A_WHOLE_TEXT: 0.0}


@dataclass(frozen=True)
class Verdicts:
    """What an engine says of some pairs. `probabilities` is (pairs, classes)."""

    probabilities: NDArray[np.float64]
    decisions: list[Decision]
    truncated: NDArray[np.bool_]
    unread: list[Unread | None]

    def prediction(self, row: int) -> Prediction:
        classes, flags = self.probabilities[row], (bool(self.truncated[row]), bool(self.unread[row]))
        return Prediction(float(classes[-1]), int(classes.argmax()), self.decisions[row], *flags)

    def predictions(self) -> list[Prediction]:
        return list(map(self.prediction, range(len(self.decisions))))


@dataclass(frozen=True)
class Engine:
    """A recipe's loaded signals, and their calibration. `loading.load_engine` builds one.

    Attributes:
        signals: The recipe's, and the cosine if the calibration adds one.
        main_model: Its classifier, or else its embedder. Reports and warnings count in this model's tokens.
        labels: From no match to the best match.
        needs_calibration: Whether its features mean nothing without a calibration.
        is_raw: Whether the user asked for the models' scores, which nothing then overrules.
        threshold: The user's lowest score of a `match`, in place of the calibration's.
    """

    loader: "Loader"
    recipe: Recipe
    signals: Mapping[str, Signal]
    language: str | None
    main_model: CrossEncoder | Embedder | None
    labels: tuple[str, ...] = ("no_match", "match")
    is_directed: bool = False
    needs_calibration: bool = True
    trained_languages: tuple[str, ...] = ()
    evidence: Evidence = field(default_factory=Evidence)
    calibration: Calibration | None = None
    is_raw: bool = False
    threshold: float | None = None

    @property
    def name(self) -> str:
        return self.loader.name

    @property
    def cross_encoders(self) -> dict[str, CrossEncoder]:
        """The `model` of each signal that has one, by the signal's name."""
        return {name: signal.model for name, signal in self.signals.items() if hasattr(signal, "model")}

    @property
    def pads_on_cpu(self) -> bool:
        """Whether a batch of pairs of unlike lengths wastes time on padding."""
        return any(model.backend.device == "cpu" for model in self.cross_encoders.values())

    @property
    def cosine(self) -> Cosine | None:
        return cast(Cosine | None, self.signals.get(COSINE))

    @property
    def preparation(self) -> Preparation:
        """A calibration is fitted and applied on cleaned texts only, as a model is trained."""
        as_given = self.loader.order == "given"
        cleans = not as_given or bool(self.calibration)
        simplifies = self.recipe.language == "zh" and not self.recipe.keeps_traditional
        return Preparation(cleans, as_given or self.is_directed, not self.is_raw, simplifies)

    def calibration_for(self, retriever: Cosine | None = None) -> Calibration:
        """The calibration of pair scores, or that of a search whose candidates come from the `retriever`."""
        if self.calibration is None and self.needs_calibration:
            raise MatchwiseError(
                f"{self.name or 'The model'} gives a grade or several signals, and not the probability of a match, so "
                "it needs a calibration. Fit one on labelled pairs with `matchwise calibrate MODEL FILE`."
            )
        unchanged = Calibration(AT_EVEN_ODDS, 0, DEFAULT_TARGET_PRECISION, biases=[0.0] * len(self.labels))
        calibration = self.calibration or unchanged
        # That of search holds only for the embedder that it was fitted with.
        if retriever and retriever is self.cosine:
            calibration = calibration.search or calibration
        if self.threshold is None:
            return calibration
        return replace(calibration, thresholds=calibration.thresholds.matching_from(self.threshold))

    def language_of(self, texts: Sequence[str]) -> str:
        return self.language or detect_language(texts)

    def retriever(self, choice: EmbedderChoice | None, texts: Sequence[str]) -> Cosine:
        """The embedder that proposes candidates: the user's, or else the calibration's, or else the language's."""
        if choice is None or choice == "":
            return self.cosine or self.loader.cosine(DEFAULT_EMBEDDERS[self.language_of(texts)])
        chosen = self.loader.cosine(choice)
        return self.cosine if self.cosine and self.cosine.choice == chosen.choice else chosen

    def foreign_language(self, text: str) -> str | None:
        """The text's language, if the matcher was neither made for it nor trained or calibrated on it."""
        if self.language is None:
            return None
        calibrated_on = (self.calibration and self.calibration.languages) or ()
        return foreign_language(text, {self.language, *self.trained_languages, *calibrated_on})

    @property
    def reviews_foreign_texts(self) -> bool:
        """A calibration that does not record its languages may have been fitted on any."""
        return not self.is_raw and (self.calibration is None or self.calibration.languages is not None)

    def measure(self, pairs: Sequence[Pair]) -> dict[str, Features]:
        """Every signal's features in full, for a fit."""
        prepared = list(map(replace(self.preparation, cleans=True, trims=True).pair, pairs))
        with progress(len(pairs), "Calibrating") as advance:
            return measure(self.signals, prepared, advance)

    def judge(
        self,
        pairs: Sequence[Pair],
        advance: Advance = unwatched,
        *,
        calibration: Calibration | None = None,
        cosines: Mapping[Pair, float] | None = None,
    ) -> Verdicts:
        """`cosines` are those that a search has found already, with the embedder of the cosine signal."""
        calibration, preparation, count = calibration or self.calibration_for(), self.preparation, len(pairs)
        # Equal texts stay as they start: a sure match.
        sure = np.eye(len(self.labels))[[-1] * count]
        verdicts = Verdicts(sure, ["match"] * count, np.zeros(count, dtype=bool), [None] * count)
        rows = [row for row, (a, b) in enumerate(pairs) if self.is_raw or sameness_key(a) != sameness_key(b)]
        advance(count - len(rows))
        if not rows:
            return verdicts

        signals = dict(self.signals)
        if cosines and self.cosine:
            # The cosine of two whole texts does not hold once they are trimmed or simplified.
            whole = replace(preparation, trims=False, simplifies=False).pair
            signals[COSINE] = replace(self.cosine, known={whole(pair): cosine for pair, cosine in cosines.items()})
        features = measure_for(calibration, signals, [preparation.pair(pairs[row]) for row in rows], advance)
        verdicts.probabilities[rows] = probabilities_of(calibration, features)
        texts = {text for row in rows for text in pairs[row]} if self.reviews_foreign_texts else ()
        foreign = set(filter(self.foreign_language, texts))
        for place, row in enumerate(rows):
            verdicts.truncated[row] = any(m.truncated[place] for m in features.values() if m.truncated is not None)
            lost = filter(None, (measured.unread[place] for measured in features.values() if measured.unread))
            verdicts.unread[row] = unread = max(lost, key=lambda unread: unread.extent, default=None)
            decision = self._decide(calibration, verdicts.probabilities[row], unread)
            verdicts.decisions[row] = decision if foreign.isdisjoint(pairs[row]) else "review"
        return verdicts

    def _decide(self, calibration: Calibration, classes: NDArray[np.float64], unread: Unread | None) -> Decision:
        """Texts that differ in a part that was not read are never a match. Their score is lowered in place."""
        if unread is None:
            return calibration.thresholds.decide(classes[-1])
        if not self.is_raw and classes[-1] > (highest := _HIGHEST_SCORES.get(unread.extent, 1)):
            classes[:] = [1 - highest, *[0] * (len(classes) - 2), highest]
        is_low = unread.extent == Extent.A_WHOLE_TEXT or calibration.thresholds.decide(classes[-1]) == "no_match"
        return "no_match" if is_low else "review"

    def explain(self, pair: Pair, verdicts: Verdicts, row: int = 0, extractor: Extractor | None = None) -> Explanation:
        """`verdicts` has the pair's at `row`."""
        plain, preparation = Explanation(*pair, **asdict(verdicts.prediction(row))), self.preparation.for_pair(pair)
        foreign = next(filter(None, map(self.foreign_language, pair)), None) if self.reviews_foreign_texts else None
        explanation = with_differences(plain, preparation, verdicts.unread[row], foreign)
        return self.evidence.add_to(explanation, preparation, extractor)

    def with_search_score(self, explanation: Explanation) -> Explanation:
        """Adds what `search` says of the pair, if it has a separate calibration."""
        if self.calibration is None or self.calibration.search is None:
            return explanation
        search, score = self.calibration_for(self.cosine), explanation.score
        is_overruled = explanation.unread or explanation.unknown_language or score == 1
        if search.weights == self.calibration.weights and not is_overruled:
            return replace(explanation, search_score=score, search_decision=search.thresholds.decide(score))
        try:
            found = self.judge([(explanation.text_a, explanation.text_b)], calibration=search).prediction(0)
        except MatchwiseError as error:
            logger.warning("Going on without the score that search gives. %s", error)
            return explanation
        return replace(explanation, search_score=found.score, search_decision=found.decision)
