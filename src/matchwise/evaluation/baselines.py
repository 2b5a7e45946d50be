"""What a model must beat to be worth its training: the majority class, an embedder, a ready matcher and an LLM."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matchwise.augmentation.llm.client import Client, open_llm
from matchwise.augmentation.llm.judge import judge
from matchwise.calibration.thresholds import most_accurate_threshold
from matchwise.errors import MatchwiseError
from matchwise.evaluation.statistics import Figures, Flags, accuracy_of, auc, paired_p_value, sample
from matchwise.matcher.calibrate import optional_retriever
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.matcher.recipe import SHIPPED, TUNED
from matchwise.models.embedders import Embedder
from matchwise.progress import progress
from matchwise.results import Pair
from matchwise.text.languages import LANGUAGES

logger = logging.getLogger(__name__)

Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Baselines:
    """The other models of an evaluation. The ready matcher and the LLM are slow, so each gets a sample of the pairs."""

    embedder: Embedder | None
    ready: Engine | None
    ready_pairs: int
    llm: Client | None
    llm_name: str | None
    llm_pairs: int

    @classmethod
    def load(
        cls,
        engine: Engine,
        texts: Sequence[str],
        embedder: str | None,
        ready_pairs: int,
        llm: str | None,
        llm_url: str | None,
        llm_pairs: int,
    ) -> Self:
        """Call this before any scoring, so that a wrong name costs no wait."""
        # An embedder that was tuned with the model is no baseline, so the language's default stands in for it.
        is_tuned = engine.cosine and str(engine.cosine.choice).startswith(TUNED)
        cosine = optional_retriever(replace(engine, signals={}) if is_tuned else engine, embedder, texts)
        if llm and not (language := LANGUAGES[engine.language_of(texts)]).has_rules:
            raise MatchwiseError(f"There are no prompts in {language.name} for the LLM judge. Leave --llm out.")
        client = open_llm(llm, llm_url) if llm else None
        ready = _ready_matcher(engine, texts) if ready_pairs else None
        return cls(cosine.embedder() if cosine else None, ready, ready_pairs, client, llm, llm_pairs)

    def measure(self, engine: Engine, pairs: Sequence[Pair], labels: Labels, predictions: Labels) -> Figures:
        """Each baseline's accuracy, beside that of the model's `predictions` on the same pairs."""
        best, is_right = len(engine.labels) - 1, predictions == labels
        figures = {"majority": _compared(labels == np.bincount(labels).argmax(), is_right)}
        if self.embedder:
            figures["embedder"] = embedder_baseline(self.embedder, pairs, labels, best, is_right)
        # The other two say only whether a pair is a match, so the model is held to no more than that.
        is_match = labels == best
        is_right = (predictions == best) == is_match
        if self.ready:
            rows = sample(range(len(pairs)), self.ready_pairs)
            with progress(len(rows), f"Asking {self.ready.name}") as advance:
                scores = self.ready.judge([pairs[row] for row in rows], advance).probabilities[:, -1]
            compared = _compared((scores >= 0.5) == is_match[rows], is_right[rows])
            figures["ready"] = {"name": self.ready.name, "auc": auc(scores, is_match[rows])} | compared
        if self.llm:
            rows = sample(range(len(pairs)), self.llm_pairs)
            language = engine.language_of([pairs[row][0] for row in rows])
            answers = judge([pairs[row] for row in rows], self.llm, language)
            # Both are compared on the pairs whose answer could be read. The rest are counted.
            verdicts = {row: answer for row, answer in zip(rows, answers, strict=True) if answer is not None}
            compared = _compared(is_match[list(verdicts)] == list(verdicts.values()), is_right[list(verdicts)])
            figures["llm"] = {"name": self.llm_name, "unparsed": answers.count(None)} | compared
        return figures


def embedder_baseline(
    embedder: Embedder, pairs: Sequence[Pair], labels: Labels, best_label: int, model_is_right: Flags
) -> Figures:
    """Each half of the pairs is classified by the cosine's most accurate thresholds on the other half."""
    cosines = embedder.cosines(pairs)
    is_first_half = np.random.default_rng(0).permutation(len(labels)) % 2 == 0
    predictions = np.zeros_like(labels)
    for half in (is_first_half, ~is_first_half):
        # The labels are ordered, so a class is the number of thresholds that the cosine passes.
        for label in range(1, best_label + 1):
            predictions[half] += cosines[half] > most_accurate_threshold(cosines[~half], labels[~half] >= label)
    figures = {"name": embedder.name, "auc": auc(cosines, labels == best_label)}
    return figures | _compared(predictions == labels, model_is_right)


def _ready_matcher(engine: Engine, texts: Sequence[str]) -> Engine | None:
    if (name := f"ready-{engine.language_of(texts)}") not in SHIPPED:
        logger.info("There is no ready matcher for this language to compare with.")
        return None
    try:
        return None if engine.name == name else load_engine(name)
    except MatchwiseError as error:
        logger.warning("Going on without %s, which only a baseline uses. %s", name, error)
        return None


def _compared(is_right: Flags, model_is_right: Flags) -> Figures:
    return accuracy_of(is_right) | {
        "model_accuracy": accuracy_of(model_is_right)["accuracy"],
        "wins": bool(is_right.sum() > model_is_right.sum()),
        "p_value": paired_p_value(is_right, model_is_right),
    }
