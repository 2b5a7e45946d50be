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
from matchwise.matcher.recipe import CALIBRATION_FILE, DIFFERENCES, MODEL, SHIPPED, load_calibration, save_calibration
from matchwise.matcher.search import Groups, dedupe
from matchwise.matcher.signals import FeaturesBySignal, scores_of
from matchwise.progress import progress
from matchwise.tables.pairs import read_pair_files

# How many times a pair of each set counts in the fit. The adapters saw none of them. The first gives the thresholds.
MIXES = {
    "en": {"qqp_dev": 1, "wordings_en_dev": 1, "paws_en_dev": 0.25, "lookalikes_en_dev": 3, "near_misses_en": 1}
    | {"stackfaq": 2, "covidqa_en": 2},
    "zh": {"lcqmc_dev": 1, "wordings_zh_dev": 0.25, "paws_zh_dev": 0.1, "lookalikes_zh_dev": 1, "near_misses_zh": 0.25},
}
# These were made to turn on one difference, and would give the rules more weight than other pairs can bear.
CONTRIVED = ("lookalikes", "near_misses", "paws")
ORDINARY = {"en": "pairs of Quora questions (QQP)", "zh": "pairs of search questions (LCQMC)"}
MEASURED = {
    "en": ["qqp", "mrpc", "everyday_en", "lookalikes_en", "paws_en"],
    "zh": ["lcqmc", "bq", "everyday_zh", "lookalikes_zh", "paws_zh"],
}
ADAPTED = {"en": ["qqp_dev", "mrpc_dev"], "zh": ["lcqmc_dev", "bq_dev"]}
# With no cross-encoder, no English threshold reaches 0.88.
TARGET_PRECISIONS = dict.fromkeys(SHIPPED, 0.88) | {"ready-en-fast": 0.8}
# What `match` must show on the validation pairs. QQP's labels are stricter than everyday use, so it gets no margin.
# LCQMC's validation pairs flatter every model that learned from its training pairs.
MATCH_PRECISIONS = {"ready-en": 0.88, "ready-zh": 0.92}
# The models notice nearly every changed number in the mix, which leaves these rules no weight. They miss "Orbit 6s" for
# "Orbit 6", and together the two weights part such look-alikes whatever a model says.
LEAST_WEIGHTS = {"number": -1.5, "code": -4.0}
MERGE_PRECISION = 0.9
# The best of five candidates often has a high score for its topic alone. On the dev sets, such merges lie under this.
MERGE_COSINE = 0.75
# Each gives 1,500 questions. The ready matcher's weights were not fitted on them.
MERGE_SETS = ("qqp_merges_1", "qqp_merges_2", "qqp_merges_3")
SEEDS = range(20)


def fit(bench: Bench) -> Calibration:
    name, language = bench.engine.name, bench.engine.recipe.language
    sets = {part: load_set(part, bench.data) for part in MIXES[language]}
    features = bench.features([pair for part in sets.values() for pair in part.pairs])
    sizes, is_match = [len(part.pairs) for part in sets.values()], np.concatenate([s.is_match for s in sets.values()])
    importance = np.repeat(list(MIXES[language].values()), sizes)
    is_ordinary = np.repeat([not part.startswith(CONTRIVED) for part in sets], sizes)
    fitted = fit_weights(features, is_match, importance=importance, is_ordinary=is_ordinary)
    rules = fitted.weights[DIFFERENCES]
    rules = {kind: min(weight, LEAST_WEIGHTS.get(kind, 0)) for kind, weight in rules.items()}
    fitted, ordinary = replace(fitted, weights={**fitted.weights, DIFFERENCES: rules}), next(iter(sets.values()))
    if fitted.shortcut:
        # Everyday paraphrases reach far lower cosines than the other sets' matches, and must not skip the model.
        wordings = sets[f"wordings_{language}_dev"]
        least = float(np.quantile(bench.cosines(wordings.pairs)[wordings.is_match], 0.02))
        fitted = replace(fitted, shortcut=replace(fitted.shortcut, cosine=least))
    scores = scores_of(fitted, features)[: len(ordinary.pairs)]
    fitted = with_thresholds(fitted, scores, ordinary.is_match, Targets.of(TARGET_PRECISIONS[name]))
    if name in MATCH_PRECISIONS:
        match: Any = pick_threshold(scores, ordinary.is_match, MATCH_PRECISIONS[name], "estimate")
        fitted = replace(fitted, thresholds=replace(fitted.thresholds, match=match.value))
    origin = (
        f"The thresholds of {name} were set for a precision of about {TARGET_PRECISIONS[name]:g} on {len(scores):,} "
        f"{ORDINARY[language]}. To fit them to your own texts, run `matchwise calibrate {name} FILE "
        "--output_dir DIR`."
    )
    return replace(fitted, languages=[str(language)], origin=origin)


def fit_dedupe(bench: Bench, calibration: Calibration) -> Calibration:
    """A merge needs the lowest score at which the merges that QQP has a label for vouch for `MERGE_PRECISION`."""
    calibration = replace(calibration, merge_threshold=None, merge_cosine=MERGE_COSINE)
    engine, scores, labels = _merging_only(replace(bench.engine, calibration=calibration)), [], []
    for texts in (_questions(bench, name) for name in MERGE_SETS):
        _, label_of = _qqp_labels(bench, texts)
        for row, member in enumerate(dedupe(engine, Notices(engine), texts, None, 5).members):
            if member.group != row and (label := label_of(member.text, member.representative)) is not None:
                scores.append(member.score)
                labels.append(label)
    found = pick_threshold(np.array(scores), np.array(labels), MERGE_PRECISION)
    return replace(calibration, merge_threshold=found and round(found.value, 4), tickets=_rounded(fit_tickets(bench)))


def measure(bench: Bench, engine: Engine, name: str, split: str) -> dict[str, Any]:
    """The matcher and its model are split at 0.5. The cosine gets the threshold that is best on the set's dev pairs."""
    dev = load_set(f"{name.replace('everyday', 'wordings')}_dev", bench.data)
    test = load_set(f"{name}_{split}", bench.data)
    verdicts, cosines = _judged(bench, engine, test), bench.cosines(test.pairs)
    margins = {
        "matcher": verdicts.probabilities[:, -1] - 0.5,
        "cosine": cosines - most_accurate_threshold(bench.cosines(dev.pairs), dev.is_match),
    }
    if model := engine.signals.get(MODEL):
        margins["model"] = replace(engine, signals={MODEL: model}).measure(test.pairs)[MODEL].values["log_odds"]
    decisions = np.array(verdicts.decisions)
    return {
        "pairs": len(cosines),
        **{f"{part}_accuracy": np.mean((margin >= 0) == test.is_match) for part, margin in margins.items()},
        **{f"{part}_auc": auc(margin, test.is_match) for part, margin in margins.items()},
        "matches_that_get_match": np.mean(decisions[test.is_match] == "match"),
        "decisions": decision_figures(decisions, test.is_match),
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
    figures["dedupe"] = counted(dedupe(_merging_only(engine), Notices(engine), texts, None, 5))
    for least in range(80, 100):
        figures[f"cosine at {least / 100}"] = counted(by_cosine(engine, texts, least / 100))
    return figures


def _merging_only(engine: Engine) -> Engine:
    """Skips the candidates that could only be undecided, which are most of them. The merges are the same."""
    calibration = engine.calibration_for()
    return replace(engine, calibration=replace(calibration, least_cosine=calibration.merge_cosine))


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
    parser.add_argument("name", choices=list(SHIPPED))
    parser.add_argument("--dev", action="store_true", help="measure on dev pairs")
    parser.add_argument("--sets", nargs="+", help="measure only these, such as qqp")
    parser.add_argument("--work", type=Path, default=Path("runs/ready"), help="where the models' answers are kept")
    parser.add_argument("--bf16", action="store_true", help="run the cross-encoder in mixed precision")
    add_data_option(parser)
    options = parser.parse_args()
    logging.getLogger("matchwise").setLevel(logging.ERROR)
    folder, bench = SHIPPED[options.name], Bench(options.name, options.data, options.work, options.bf16)
    language = str(bench.engine.language)

    calibration = fit(bench) if options.task == "fit" else load_calibration(folder / CALIBRATION_FILE)[0]
    engine = replace(bench.engine, calibration=calibration)
    if options.task in ("fit", "fit-dedupe"):
        calibration = fit_dedupe(bench, calibration) if language == "en" else calibration
        save_calibration(_rounded(calibration), folder / CALIBRATION_FILE)
        figures: Any = json.loads((folder / CALIBRATION_FILE).read_text())
    elif options.task == "measure":
        names, split = options.sets or MEASURED[language], "dev" if options.dev else "test"
        figures = {name: measure(bench, engine, name, split) for name in names}
    elif options.task == "adapt":
        figures = {name: adapt(bench, calibration, name) for name in ADAPTED[language]}
    else:
        figures = {name: deduplicate(bench, engine, name) for name in (MERGE_SETS if options.dev else ["qqp_test"])}
    print(json.dumps(json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4)), indent=1))


if __name__ == "__main__":
    main()
