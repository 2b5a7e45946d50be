"""Measures `dedupe` on tickets. `ready.py fit-dedupe ready-en` fits their calibration with `fit_tickets`.

dev, test  merges the model-labelled tickets of help_desks/, one product at a time, beside the cosine alone
hadoop     counts the marked duplicates of a real tracker that are among the five suggestions, and the merges
"""

import argparse
import csv
import json
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, combinations, groupby
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from machine import add_data_option
from ready_data import Bench, by_cosine, load_set

from matchwise.calibration.calibration import Calibration
from matchwise.calibration.thresholds import AT_EVEN_ODDS, Thresholds, pick_threshold
from matchwise.matcher.calibrate import fit_weights
from matchwise.matcher.dedupe import dedupe_rows
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.matcher.recipe import MODEL
from matchwise.matcher.search import Grouping, Groups
from matchwise.matcher.sentences import SENTENCES, Sentences
from matchwise.matcher.signals import scores_of
from matchwise.results import Prediction
from matchwise.tables.texts import TextList, read_texts_or_tickets, row_ids
from matchwise.text.cleaning import clean

HELP_DESKS = Path(__file__).with_name("help_desks")
TARGET_PRECISION = 0.9
# Pairs that are further apart are never candidates.
_LEAST_COSINE = 0.4
_ORDERS = 10


def desks(split: str, seed: int = 0) -> list[tuple[TextList, list[str]]]:
    """Each product's tickets in a fixed random order, with their faults."""
    listed, found = read_texts_or_tickets(HELP_DESKS / f"en_{split}.tsv"), []
    for _, group in groupby(range(len(listed)), lambda row: listed.cells[row][0]):
        Random(seed).shuffle(rows := list(group))
        parts = {name: [getattr(listed, name)[row] for row in rows] for name in ("texts", "titles", "lines", "cells")}
        found.append((replace(listed, **parts), list(map(itemgetter(1), parts["cells"]))))
    return found


def fit_tickets(bench: Bench) -> Calibration:
    """Look-alike questions join the fit, so that a "not" or another number parts two tickets from one template.

    The model reads only sentences. On whole tickets, it adds nothing to the cosine and the rules.
    """
    labels = {
        (a, b): fault_a == fault_b
        for tickets, faults in desks("dev")
        for (a, fault_a), (b, fault_b) in combinations(zip(tickets.texts, faults, strict=True), 2)
    }
    embedder = bench.engine.retriever(None, []).embedder()
    pairs = [pair for pair, cosine in zip(labels, embedder.cosines([*labels]), strict=True) if cosine >= _LEAST_COSINE]
    lookalikes = load_set("lookalikes_en_dev", bench.data)
    signals = dict(bench.engine.signals)
    if model := signals.pop(MODEL, None):
        signals[SENTENCES] = Sentences(model, bench.engine.retriever(None, []))
    features = replace(bench.engine, signals=signals).measure(pairs + lookalikes.pairs)
    fitted = fit_weights(features, np.append([labels[pair] for pair in pairs], lookalikes.is_match))
    scores, is_match = scores_of(fitted, features)[: len(pairs)], np.array([labels[pair] for pair in pairs])
    no_match: Any = pick_threshold(1 - scores, ~is_match, TARGET_PRECISION, "estimate")
    # A ticket joins only the best of the earlier ones, so this threshold is set on merges, in several orders.
    score_of = {frozenset(map(clean, pair)): score for pair, score in zip(pairs, scores.tolist(), strict=True)}

    def verify(cosines: Any, _: Any) -> list[Prediction]:
        found = (score_of.get(frozenset(pair), 0.0) for pair in cosines)
        return [Prediction(score, 1, AT_EVEN_ODDS.decide(score), False) for score in found]

    def with_known_scores(_: Engine, grouping: Grouping) -> Grouping:
        return replace(grouping, verify=verify)

    engine, merged = replace(bench.engine, calibration=fitted), []
    for tickets, faults in chain.from_iterable(desks("dev", seed) for seed in range(_ORDERS)):
        members = enumerate(dedupe_rows(engine, tickets, None, share_out=with_known_scores).groups.members)
        merged += [(one.score, faults[row] == faults[one.group]) for row, one in members if one.group != row]
    match: Any = pick_threshold(*map(np.array, zip(*merged, strict=True)), TARGET_PRECISION, "estimate")
    origin = (
        f"The rows are tickets, for which the thresholds were set for a precision of about {TARGET_PRECISION:g} on "
        "model-labelled help desk tickets. To fit them to your own, label the pairs of --review and run `matchwise "
        "calibrate`."
    )
    return replace(fitted, thresholds=Thresholds(match.value, 1 - no_match.value), languages=["en"], origin=origin)


def merges(split: str, group: Callable[[TextList], Groups]) -> dict[str, Any]:
    counts = Counter[str]()
    for tickets, faults in desks(split):
        merged = [(row, member.group) for row, member in enumerate(group(tickets).members) if member.group != row]
        right = sum(faults[a] == faults[b] for a, b in merged)
        counts.update(tickets=len(faults), duplicates=len(faults) - len(set(faults)), merged=len(merged), right=right)
    return {**counts, "precision": round(counts["right"] / max(1, counts["merged"]), 3)}


def measure(engine: Engine, split: str) -> dict[str, Any]:
    figures = {"dedupe": merges(split, lambda tickets: dedupe_rows(engine, tickets, None).groups)}
    for least in (0.55, 0.6, 0.65, 0.7, 0.75, 0.8):
        figures[f"cosine at {least}"] = merges(split, lambda tickets, at=least: by_cosine(engine, tickets.texts, at))
    return figures


def hadoop(engine: Engine, folder: Path) -> dict[str, Any]:
    tickets = read_texts_or_tickets(folder / "tickets.csv")
    ids: Any = row_ids(tickets, "id")
    found, row_of = dedupe_rows(engine, tickets, ids), {id: row for row, id in enumerate(ids)}
    with (folder / "duplicates.csv").open() as file:
        marked = [(row_of[row["id"]], row_of[row["duplicate_of"]]) for row in csv.DictReader(file)]
    members = found.groups.members
    return {
        "tickets": len(tickets),
        "marked": len(marked),
        "suggested first": sum(earlier in found.suggestions[row][:1] for row, earlier in marked),
        "among five": sum(earlier in found.suggestions[row] for row, earlier in marked),
        "merged": sum(member.group != row for row, member in enumerate(members)),
        "marked and merged": sum(members[row].group == members[earlier].group for row, earlier in marked),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["dev", "test", "hadoop"])
    add_data_option(parser)
    options = parser.parse_args()
    logging.getLogger("matchwise").setLevel(logging.ERROR)
    engine, tracker = load_engine("ready-en"), options.data / "tickets/hadoop"
    print(json.dumps(hadoop(engine, tracker) if options.task == "hadoop" else measure(engine, options.task), indent=1))


if __name__ == "__main__":
    main()
