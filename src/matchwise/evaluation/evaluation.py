"""Measures a matcher on labelled pairs."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from matchwise.augmentation.llm.backends import open_llm
from matchwise.augmentation.llm.translation import back_translate
from matchwise.augmentation.near_misses.wordnet_synonyms import replace_with_wordnet_synonyms
from matchwise.errors import MatchwiseError
from matchwise.evaluation import baselines, statistics
from matchwise.evaluation.metrics import classification_metrics
from matchwise.evaluation.robustness import Robustness, Triple, embedding_synonyms
from matchwise.matcher.calibrate import optional_retriever
from matchwise.matcher.engine import Engine
from matchwise.matcher.explanation import Evidence
from matchwise.matcher.loading import load_engine
from matchwise.matcher.notices import Notices, judge_aloud
from matchwise.matcher.recipe import SHIPPED, TUNED
from matchwise.modeling.text_bounds import count_tokens
from matchwise.models.embedders import Embedder
from matchwise.results import Pair
from matchwise.tables.pairs import PairFile
from matchwise.text.languages import LANGUAGES

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

# The views cost two more passes, and the attacks one each. A sample shows as much.
_PAIRS_A_SAMPLE = 1000
_WORST_ERRORS = 20


@dataclass(frozen=True)
class Helpers:
    """The other models that an evaluation may use. They are opened first, so that a wrong name costs no wait."""

    embedder: Embedder | None
    llm: Any
    llm_name: str
    llm_pairs: int
    ready: Engine | None = None
    ready_pairs: int = 0

    @classmethod
    def open(
        cls,
        engine: Engine,
        pairs: PairFile,
        embedder: str | None,
        llm: str | None,
        llm_url: str | None,
        llm_pairs: int,
        ready_pairs: int = 0,
    ) -> Self:
        untuned = (
            replace(engine, signals={}) if engine.cosine and str(engine.cosine.choice).startswith(TUNED) else engine
        )
        cosine, judge = optional_retriever(untuned, embedder, pairs.text_a), open_llm(llm, llm_url) if llm else None
        if judge and not (language := LANGUAGES[engine.language_of(pairs.text_a)]).has_rules:
            raise MatchwiseError(
                f"There are no prompts in {language.name} for an LLM to be judged by. Leave --llm out."
            )
        ready = _ready_matcher(engine, pairs) if ready_pairs else None
        return cls(cosine.embedder() if cosine else None, judge, llm or "", llm_pairs, ready, ready_pairs)


def _ready_matcher(engine: Engine, pairs: PairFile) -> Engine | None:
    if (name := f"ready-{engine.language_of(pairs.text_a)}") not in SHIPPED:
        logger.info("There is no ready matcher for this language to compare with.")
        return None
    try:
        return None if engine.name == name else load_engine(name)
    except MatchwiseError as error:
        logger.warning("Going on without %s, which only a baseline uses. %s", name, error)
        return None


@dataclass(frozen=True)
class Evaluation:
    """`figures` is what `--json` prints, and holds none of the texts. The rest is for the report."""

    figures: dict[str, Any]
    file_name: str
    scores: NDArray[np.float64]
    is_match: NDArray[np.bool_]
    divergences: NDArray[np.float32] | None
    worst_errors: list[dict[str, Any]]
    robustness_examples: dict[str, list[dict[str, Any]]]


def evaluate_engine(
    engine: Engine, file: PairFile, helpers: Helpers, *, robustness: bool = False, for_report: bool = False
) -> Evaluation:
    """Only `for_report` are the worst errors listed, since explaining each costs another pass."""
    pairs, labels = list(zip(file.text_a, file.text_b, strict=True)), np.array(file.labels)
    names, calibration = engine.labels, engine.calibration
    verdicts = judge_aloud(engine, pairs)
    Notices(engine).about_pairs()
    decisions = np.array(verdicts.decisions)
    scores, predictions = verdicts.probabilities[:, -1], verdicts.probabilities.argmax(axis=1)
    is_right, is_match = predictions == labels, labels == len(names) - 1
    lengths = np.array(count_tokens(engine.reader.tokenizer, file.text_a, file.text_b))
    try:
        divergences = engine.evidence.divergences(list(map(engine.preparation.pair, _sample(pairs, _PAIRS_A_SAMPLE))))
    except MatchwiseError as error:
        # Scores need no keyword extractor, so one that cannot be loaded costs only the figures that do.
        logger.warning("Going on without the views' divergence and the reasons. %s", error)
        engine, divergences = replace(engine, evidence=Evidence()), None

    figures = statistics.accuracy_of(is_right) | classification_metrics(
        predictions.tolist(), labels.tolist(), len(names)
    )
    figures |= {
        "auc": statistics.auc(scores, is_match),
        "calibration_error": statistics.calibration_error(scores, is_match),
        "calibrated": calibration is not None,
        "target_precision": calibration.target_precision if calibration else None,
        "decisions": statistics.decision_figures(decisions, is_match),
        "truncated": int(verdicts.truncated.sum()),
        "baselines": _baselines(engine, helpers, pairs, labels, predictions),
        "by_length": statistics.accuracy_by_length(is_right, lengths),
        "reliability": statistics.reliability(scores, is_match),
        "kl_divergence": None if divergences is None else _spread(divergences),
        "promised": _promises(engine),
    }
    edits = Robustness()
    if robustness:
        solved = [triple for triple, right in zip(file.triples(), is_right, strict=True) if right]
        _measure_edits(edits, engine, helpers, list(dict.fromkeys([*file.text_a, *file.text_b])), solved)
        figures["robustness"] = edits.figures

    by_surprise = np.argsort(verdicts.probabilities[np.arange(len(labels)), labels], kind="stable")
    worst = [
        {
            "line": file.lines[row],
            "label": names[labels[row]],
            "explanation": engine.explain(pairs[row], verdicts, row),
        }
        for row in by_surprise[~is_right[by_surprise]][: _WORST_ERRORS if for_report else 0].tolist()
    ]
    return Evaluation(figures, file.name, scores, is_match, divergences, worst, edits.examples)


def _promises(engine: Engine) -> dict[str, dict[str, Any]]:
    """For each decision that a calibrated engine makes, the precision to expect."""
    if engine.calibration is None:
        return {}
    thresholds = engine.calibration_for().thresholds
    return {
        name: {
            "precision": thresholds.estimates.get(name, engine.calibration.target(name)),
            "is_estimate": name in thresholds.estimates,
        }
        for name in ("match", "no_match")
        if name not in thresholds.never_made()
    }


def _baselines(
    engine: Engine, helpers: Helpers, pairs: list[Pair], labels: NDArray[np.int64], predictions: NDArray[np.int64]
) -> dict[str, dict[str, Any]]:
    best, is_right = len(engine.labels) - 1, predictions == labels
    found = {"majority": baselines.majority_baseline(labels, is_right)}
    if helpers.embedder is not None:
        found["embedder"] = baselines.embedder_baseline(helpers.embedder, pairs, labels, best, is_right)
    if helpers.ready is not None:
        rows = _sample(range(len(pairs)), helpers.ready_pairs)
        asked, is_match = [pairs[row] for row in rows], labels[rows] == best
        found["ready"] = baselines.ready_baseline(
            helpers.ready, asked, is_match, (predictions[rows] == best) == is_match
        )
    if helpers.llm is not None:
        rows = _sample(range(len(pairs)), helpers.llm_pairs)
        asked, is_match = [pairs[row] for row in rows], labels[rows] == best
        language = engine.language_of([a for a, _ in asked])
        model_is_right = (predictions[rows] == best) == is_match
        found["llm"] = baselines.judge_baseline(
            helpers.llm, helpers.llm_name, language, asked, is_match, model_is_right
        )
    return found


def _measure_edits(edits: Robustness, engine: Engine, helpers: Helpers, texts: list[str], solved: list[Triple]) -> None:
    language, attacked = engine.language_of(texts), _sample(solved, _PAIRS_A_SAMPLE)
    if LANGUAGES[language].has_rules:
        edits.add_near_misses(engine, texts, language)
    else:
        edits.skip("near_misses", f"There are no rules for {LANGUAGES[language].name}.")
    if language != "en":
        edits.skip("wordnet_synonym", "WordNet is English.")
    else:
        try:
            edits.add_attack("wordnet_synonym", engine, attacked, lambda some: replace_with_wordnet_synonyms(some, 0))
        except MatchwiseError as error:
            edits.skip("wordnet_synonym", str(error))
    if helpers.embedder is None:
        edits.skip("embedding_synonym", "It needs an embedder.")
    else:
        edits.add_attack("embedding_synonym", engine, attacked, embedding_synonyms(helpers.embedder, language, texts))
    if helpers.llm is None:
        edits.skip("back_translation", "It needs --llm.")
    else:
        few = _sample(solved, helpers.llm_pairs)
        edits.add_attack("back_translation", engine, few, lambda some: back_translate(some, helpers.llm, language))


def _spread(values: NDArray[np.float32]) -> dict[str, float]:
    quantiles = dict(
        zip(("median", "p90", "p99", "max"), np.quantile(values, [0.5, 0.9, 0.99, 1]).tolist(), strict=True)
    )
    return {"pairs": len(values), "mean": float(values.mean())} | quantiles


def _sample(items: Sequence[Item], most: int) -> list[Item]:
    return list(items) if len(items) <= most else random.Random(0).sample(items, most)
