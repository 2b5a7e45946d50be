"""Fits the ready matchers' weights and thresholds, and measures them beside their embedder's cosine alone.

fit         writes the calibration that ships, from dev pairs only
fit-dedupe  writes only its last part, which English has: the threshold of a merge, and the calibration of tickets
measure     scores the test sets, or with --dev the sets that were fitted on
adapt       refits on a few pairs of one set, as `matchwise calibrate` does, and scores the rest of its dev pairs
dedupe      groups 1,500 QQP questions, or with --dev the three sets that gave the threshold of a merge
"""

import argparse
import json
import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from machine import add_data_option
from numpy.typing import NDArray
from ready_data import Bench, Labelled, by_cosine, load_set
from scipy.cluster.hierarchy import DisjointSet
from tickets import fit_tickets

from matchwise.calibration.calibration import Calibration
from matchwise.calibration.thresholds import Targets, Thresholds, most_accurate_threshold, pick_threshold
from matchwise.evaluation.statistics import auc, decision_figures
from matchwise.matcher.calibrate import fit_calibration, fit_weights, with_thresholds
from matchwise.matcher.engine import Engine, Verdicts
from matchwise.matcher.notices import Notices
from matchwise.matcher.recipe import CALIBRATION_FILE, SHIPPED, Recipe, load_calibration, save_calibration
from matchwise.matcher.search import Groups, dedupe
from matchwise.matcher.signals import FeaturesBySignal, scores_of
from matchwise.progress import progress
from matchwise.tables.pairs import read_pair_files

# How many times a pair of each set counts in the fit. The first set is of ordinary pairs, and gives the thresholds.
MIXES = {
    "en": {"qqp_dev": 1, "paws_en_dev": 0.25, "lookalikes_en_dev": 3, "near_misses_en": 1},
    "zh": {"lcqmc_dev": 1, "bq_dev": 0.1, "paws_zh_dev": 0.2, "lookalikes_zh_dev": 3, "near_misses_zh": 0.5},
}
ORDINARY = {"en": "pairs of Quora questions (QQP)", "zh": "pairs of search questions (LCQMC)"}
MEASURED = {"en": ["qqp", "lookalikes_en", "paws_en"], "zh": ["lcqmc", "bq", "lookalikes_zh", "paws_zh"]}
ADAPTED = {"en": ["qqp_dev", "mrpc_dev"], "zh": ["lcqmc_dev", "bq_dev"]}
TARGET_PRECISION = 0.88
MERGE_PRECISION = 0.9
# Each gives 1,500 questions. The ready matcher's weights were not fitted on them.
MERGE_SETS = ("qqp_merges_1", "qqp_merges_2", "qqp_merges_3")
SEEDS = range(20)


def fit(bench: Bench) -> Calibration:
    language = bench.engine.recipe.language
    sets = {name: load_set(name, bench.data) for name in MIXES[language]}
    features = bench.features([pair for part in sets.values() for pair in part.pairs])
    importance = np.repeat(list(MIXES[language].values()), [len(part.pairs) for part in sets.values()])
    fitted = fit_weights(features, np.concatenate([part.is_match for part in sets.values()]), importance=importance)
    ordinary = next(iter(sets.values()))
    scores = scores_of(fitted, features)[: len(ordinary.pairs)]
    fitted = with_thresholds(fitted, scores, ordinary.is_match, Targets.of(TARGET_PRECISION))
    origin = (
        f"The thresholds of ready-{language} were set for a precision of {TARGET_PRECISION:g} on {len(scores):,} "
        f"{ORDINARY[language]}. To fit them to your own texts, run `matchwise calibrate ready-{language} FILE "
        "--output_dir DIR`."
    )
    return replace(fitted, languages=[str(language)], origin=origin)


def fit_dedupe(bench: Bench, calibration: Calibration) -> Calibration:
    """A merge needs the lowest score at which the merges that QQP has a label for vouch for `MERGE_PRECISION`."""
    engine, scores, labels = replace(bench.engine, calibration=replace(calibration, merge_threshold=None)), [], []
    for texts in (_questions(bench, name) for name in MERGE_SETS):
        _, label_of = _qqp_labels(bench, texts)
        for row, member in enumerate(dedupe(engine, Notices(engine), texts, None, 5).members):
            if member.group != row and (label := label_of(member.text, member.representative)) is not None:
                scores.append(member.score)
                labels.append(label)
    found = pick_threshold(np.array(scores), np.array(labels), MERGE_PRECISION)
    return replace(calibration, merge_threshold=found and round(found.value, 4), tickets=_rounded(fit_tickets(bench)))


def measure(bench: Bench, engine: Engine, name: str, split: str) -> dict[str, Any]:
    """Each "dev threshold" is the best on that set's own dev pairs."""
    dev, test = (load_set(f"{name}_{part}", bench.data) for part in ("dev", split))
    verdicts = _judged(bench, engine, test)
    scores, cosines = verdicts.probabilities[:, -1], bench.cosines(test.pairs)
    own_cut = most_accurate_threshold(_judged(bench, engine, dev).probabilities[:, -1], dev.is_match)
    cosine_cut = most_accurate_threshold(bench.cosines(dev.pairs), dev.is_match)
    is_right, cosine_is_right = (scores >= 0.5) == test.is_match, (cosines >= cosine_cut) == test.is_match
    gains = is_right.astype(int) - cosine_is_right
    return {
        "pairs": len(scores),
        "accuracy": is_right.mean(),
        "accuracy_at_dev_threshold": np.mean((scores >= own_cut) == test.is_match),
        "auc": auc(scores, test.is_match),
        "cosine_accuracy_at_dev_threshold": cosine_is_right.mean(),
        "cosine_auc": auc(cosines, test.is_match),
        "standard_error_of_the_gain": gains.std() / np.sqrt(len(gains)),
        "decisions": decision_figures(np.array(verdicts.decisions), test.is_match),
    }


def adapt(bench: Bench, shipped: Calibration, name: str) -> dict[str, Any]:
    """For each number of pairs, the mean, the deviation and the least of each figure over the seeds."""
    labelled, figures = load_set(name, bench.data), {}
    features = bench.features(labelled.pairs)
    for size in (0, 20, 100, 300):
        runs = defaultdict(list)
        for seed in SEEDS:
            given, rest = np.split(np.random.default_rng(seed).permutation(len(labelled.pairs)), [size])
            fitted = shipped
            if size:
                fitted = fit_calibration(_rows(features, given), labelled.is_match[given], Targets(), shipped)
            scores, is_match = scores_of(fitted, _rows(features, rest)), labelled.is_match[rest]
            is_said = np.array([fitted.thresholds.decide(score) == "match" for score in scores])
            runs["accuracy"].append(np.mean((scores >= 0.5) == is_match))
            runs["auc"].append(auc(scores, is_match))
            runs["match_share"].append(is_said.mean())
            runs["match_precision"] += [is_match[is_said].mean()] if is_said.any() else []
        figures[size] = {figure: [np.mean(got), np.std(got), min(got)] for figure, got in runs.items() if got}
    return figures


def deduplicate(bench: Bench, engine: Engine, name: str) -> dict[str, Any]:
    """The questions of 750 pairs. A merge is right if a chain of QQP's matches joins its two questions.

    Many others are true duplicates that nobody was asked about, so those that QQP labels as no match are counted too.
    """
    texts = _questions(bench, name)
    duplicates, label_of = _qqp_labels(bench, texts)

    def counted(groups: Groups) -> dict[str, Any]:
        merged = [(one.text, one.representative) for row, one in enumerate(groups.members) if one.group != row]
        labels = [label_of(*pair) for pair in merged]
        return {
            "merged": len(merged),
            "right": labels.count(True),
            "labelled_wrong": labels.count(False),
            "precision": labels.count(True) / max(1, len(merged)),
        }

    figures: dict[str, Any] = {"duplicates": duplicates}
    for threshold in (None, 0.9, engine.calibration_for().thresholds.match):
        cut = replace(engine, threshold=threshold)
        figures[f"matcher at {threshold or 'its own threshold'}"] = counted(dedupe(cut, Notices(cut), texts, None, 5))
    for least in range(80, 100):
        figures[f"cosine at {least / 100}"] = counted(by_cosine(engine, texts, least / 100))
    return figures


def _questions(bench: Bench, name: str) -> list[str]:
    return list(dict.fromkeys(text for pair in load_set(name, bench.data).pairs for text in pair))[:1500]


def _qqp_labels(bench: Bench, texts: list[str]) -> tuple[int, Callable[[str, str], bool | None]]:
    """How many of the texts are duplicates, and what QQP says of any two."""
    files = read_pair_files([bench.data / "qqp/train.csv", bench.data / "qqp/dev.tsv"])
    known, chains = [triple for file in files for triple in file.cleaned().triples()], DisjointSet(texts)
    refuted = {frozenset((a, b)): False for a, b, label in known if not label}
    for a, b, _ in filter(itemgetter(2), known):
        chains.add(a)
        chains.add(b)
        chains.merge(a, b)
    duplicates = len(texts) - len({chains[text] for text in texts})
    return duplicates, lambda a, b: chains.connected(a, b) or refuted.get(frozenset((a, b)))


def _judged(bench: Bench, engine: Engine, labelled: Labelled) -> Verdicts:
    cosines = dict(zip(labelled.pairs, bench.cosines(labelled.pairs), strict=True))
    with progress(len(labelled.pairs)) as advance:
        return engine.judge(labelled.pairs, advance, cosines=cosines)


def _rows(features: FeaturesBySignal, rows: NDArray[np.intp]) -> FeaturesBySignal:
    return {signal: measured.at(rows) for signal, measured in features.items()}


def _rounded(fitted: Calibration) -> Calibration:
    """A weight that the fit holds at 0 is left out."""
    weights = {
        signal: {name: round(weight, 4) for name, weight in by_name.items() if round(weight, 4)}
        for signal, by_name in fitted.weights.items()
    }
    match, no_match = (edge and round(edge, 4) for edge in (fitted.thresholds.match, fitted.thresholds.no_match))
    least, shortcut = fitted.least_cosine and round(fitted.least_cosine, 4), fitted.shortcut
    if shortcut:
        features = {name: round(value, 4) for name, value in shortcut.features.items()}
        shortcut = replace(shortcut, cosine=round(shortcut.cosine, 4), features=features)
    return replace(
        fitted,
        weights=weights,
        bias=round(fitted.bias, 4),
        thresholds=Thresholds(match, no_match),
        least_cosine=least,
        shortcut=shortcut,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["fit", "fit-dedupe", "measure", "adapt", "dedupe"])
    parser.add_argument("language", choices=["en", "zh"])
    parser.add_argument("--dev", action="store_true", help="measure on dev pairs")
    parser.add_argument("--sets", nargs="+", help="measure only these, such as qqp")
    parser.add_argument("--embedder", help="measure with this model, and with weights that are fitted for it")
    parser.add_argument("--entailment", help="the same, for an NLI model")
    parser.add_argument("--work", type=Path, default=Path("runs/ready"), help="where the models' answers are kept")
    add_data_option(parser)
    options = parser.parse_args()
    logging.getLogger("matchwise").setLevel(logging.ERROR)
    folder = SHIPPED[f"ready-{options.language}"]
    others = options.embedder or options.entailment
    if others and options.task != "measure":
        parser.error("other models can only be measured. To ship one, put it in the recipe.")
    bench = Bench(Recipe.load(folder).with_models(options.embedder, options.entailment), options.data, options.work)

    calibration = fit(bench) if options.task == "fit" or others else load_calibration(folder / CALIBRATION_FILE)[0]
    engine = replace(bench.engine, calibration=calibration)
    if options.task in ("fit", "fit-dedupe"):
        calibration = fit_dedupe(bench, calibration) if options.language == "en" else calibration
        save_calibration(_rounded(calibration), folder / CALIBRATION_FILE)
        figures: Any = json.loads((folder / CALIBRATION_FILE).read_text())
    elif options.task == "measure":
        names, split = options.sets or MEASURED[options.language], "dev" if options.dev else "test"
        figures = {name: measure(bench, engine, name, split) for name in names}
    elif options.task == "adapt":
        figures = {name: adapt(bench, calibration, name) for name in ADAPTED[options.language]}
    else:
        figures = {name: deduplicate(bench, engine, name) for name in (MERGE_SETS if options.dev else ["qqp_test"])}
    print(json.dumps(json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4)), indent=1))


if __name__ == "__main__":
    main()
