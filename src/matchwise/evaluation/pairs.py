"""Measures a matcher on labelled pairs."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from matchwise._modeling.text_bounds import count_tokens
from matchwise._modeling.words import unit_spans
from matchwise.errors import MatchwiseError
from matchwise.evaluation import statistics
from matchwise.evaluation.baselines import Baselines
from matchwise.evaluation.metrics import classification_metrics
from matchwise.evaluation.robustness import Robustness
from matchwise.evaluation.statistics import Figures, Flags, Scores
from matchwise.matcher.engine import Engine
from matchwise.matcher.explanation import Evidence, Explanation
from matchwise.matcher.notices import Notices, judge_aloud
from matchwise.tables.pairs import PairFile

logger = logging.getLogger(__name__)

_WORST_ERRORS = 20


@dataclass(frozen=True)
class Evaluation:
    """`figures` is what `--json` prints, and holds none of the user's texts. The rest is for the report's page."""

    figures: Figures
    scores: Scores
    is_match: Flags
    divergences: Scores | None
    # Each with its line in the file and its label.
    worst_errors: list[tuple[int, str, Explanation]]
    failed_edits: dict[str, list[tuple[str, str, float]]]


def evaluate_pairs(
    engine: Engine, file: PairFile, baselines: Baselines, *, robustness: bool = False, for_report: bool = False
) -> Evaluation:
    """The worst errors are listed only `for_report`, since explaining each costs another pass."""
    pairs, labels = list(zip(file.text_a, file.text_b, strict=True)), np.array(file.labels)
    names, calibration = engine.labels, engine.calibration
    verdicts = judge_aloud(engine, pairs)
    Notices(engine).about_pairs()
    scores, predictions = verdicts.probabilities[:, -1], verdicts.probabilities.argmax(axis=1)
    is_right, is_match = predictions == labels, labels == len(names) - 1
    if engine.main_model:
        lengths = count_tokens(engine.main_model.tokenizer, file.text_a, file.text_b)
    else:
        # A recipe of rules alone has no tokenizer.
        lengths = [len(unit_spans(f"{text_a} {text_b}")) for text_a, text_b in pairs]
    try:
        divergences = engine.evidence.divergences(list(map(engine.preparation.pair, statistics.sample(pairs))))
    except MatchwiseError as error:
        # Scores need no keyword extractor, so one that cannot be loaded costs only the figures that do.
        logger.warning("Going on without the views' divergence and the reasons. %s", error)
        engine, divergences = replace(engine, evidence=Evidence()), None

    figures = {
        **statistics.accuracy_of(is_right),
        **classification_metrics(predictions.tolist(), labels.tolist(), len(names)),
        "auc": statistics.auc(scores, is_match),
        "calibration_error": statistics.calibration_error(scores, is_match),
        "calibrated": calibration is not None,
        "target_precision": calibration.target_precision if calibration else None,
        "decisions": statistics.decision_figures(np.array(verdicts.decisions), is_match),
        "truncated": int(verdicts.truncated.sum()),
        "baselines": baselines.measure(engine, pairs, labels, predictions),
        "by_length": statistics.accuracy_by_length(is_right, np.array(lengths)),
        "reliability": statistics.reliability(scores, is_match),
        "kl_divergence": None if divergences is None else _spread(divergences),
        "promised": _promises(engine),
    }
    edits = Robustness(engine)
    if robustness:
        solved = [triple for triple, right in zip(file.triples(), is_right, strict=True) if right]
        edits.measure(list(dict.fromkeys([*file.text_a, *file.text_b])), solved, baselines)
        figures["robustness"] = edits.figures

    by_surprise = np.argsort(verdicts.probabilities[np.arange(len(labels)), labels], kind="stable")
    rows = by_surprise[~is_right[by_surprise]][: _WORST_ERRORS if for_report else 0].tolist()
    worst = [(file.lines[row], names[labels[row]], engine.explain(pairs[row], verdicts, row)) for row in rows]
    return Evaluation(figures, scores, is_match, divergences, worst, edits.failures)


def _promises(engine: Engine) -> Figures:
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


def _spread(values: Scores) -> Figures:
    median, p90, p99, most = np.quantile(values, [0.5, 0.9, 0.99, 1]).tolist()
    return {"pairs": len(values), "mean": float(values.mean()), "median": median, "p90": p90, "p99": p99, "max": most}
