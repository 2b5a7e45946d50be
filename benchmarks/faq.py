"""Builds FAQ bots from public sets, and measures them beside nearest neighbour.

A run is named SET-ARM-SEED, such as banking77-default-42. It leaves a record and is not repeated, so a killed benchmark
resumes. Its bot is kept too, so empty the work folder after a change to the build. The arms:

  default, untuned, mpnet  `FAQ.build` as it is, with tune=False, and with all-mpnet-base-v2
  single                   one phrasing an entry, and no title
  titled                   one phrasing an entry, with the intent's name as its title
  added                    every fifth entry is left out of the build, and added afterwards

Choose defaults with --dev. It reads the dev queries, or every second test query of a set that has none, and a test
record of such a set has the `other_half` too. `faq_figures.py` averages the records over seeds.
"""

import argparse
import csv
import json
import random
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from faq_negations import negated
from machine import add_data_option, commit, hardware

from matchwise import FAQ, read_faq
from matchwise.models.embedders import Embedder, Vectors
from matchwise.tables.faq.entries import Entry

ARMS: dict[str, dict[str, Any]] = {
    "default": {},
    "untuned": {"tune": False},
    "mpnet": {"embedder": "sentence-transformers/all-mpnet-base-v2"},
    "single": {},
    "titled": {},
    "added": {},
}
_FIGURES = (
    *("accuracy", "precision", "coverage", "answered_rightly", "in_scope_refused"),
    *("out_of_scope_recall", "out_of_scope_unanswered", "out_of_scope_auc"),
)
_CALIBRATION_QUERIES = 500
# These arms are about the ranking, so they spare the time of a calibration.
_UNCALIBRATED = ("single", "titled", "added", "mpnet")

Labelled = list[tuple[str, str | None]]

_untuned_vectors: dict[str, dict[str, Vectors]] = {}


@dataclass(frozen=True)
class Run:
    set: str
    arm: str
    seed: int

    @classmethod
    def named(cls, name: str) -> "Run":
        dataset, arm, seed = name.split("-")
        if arm not in ARMS:
            raise ValueError(arm)
        return cls(dataset, arm, int(seed))

    def __str__(self) -> str:
        return f"{self.set}-{self.arm}-{self.seed}"


def labelled(path: Path) -> Labelled:
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["query"], row.get("intent") or row.get("id") or None) for row in csv.DictReader(file)]


def entries_of(run: Run, folder: Path) -> list[Entry]:
    entries = read_faq(folder / "faq.csv")
    if run.arm not in ("single", "titled"):
        return entries
    generator = np.random.default_rng(run.seed)
    kept = [replace(entry, questions=[str(generator.choice(entry.questions))]) for entry in entries]
    # A title that repeats the phrasing adds nothing, and keeps the id from being searched.
    return kept if run.arm == "titled" else [replace(entry, title=entry.questions[0]) for entry in kept]


def remember_vectors(embedder: Embedder, known: dict[str, Vectors]) -> None:
    """The same queries are asked several times, and embedding them is most of the work."""
    embed = embedder.embed

    def remembering(texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, embed(new), strict=True))
        return np.stack([known[text] for text in texts])

    embedder.embed = remembering


def evaluation(faq: FAQ, queries: Labelled) -> dict[str, Any]:
    figures = faq.evaluate(queries)
    return {name: figures[name] for name in ("queries", *_FIGURES, "held_by_guard", "thresholds")} | {
        "nearest_neighbour": {name: figures["nearest_neighbour"][name] for name in _FIGURES}
    }


def accuracy_by_age(faq: FAQ, queries: Labelled, late: set[str]) -> dict[str, float]:
    """`late` are the entries that the arm `added` adds after the build."""
    asked = [(text, id) for text, id in queries if id]
    replies = faq.ask([text for text, _ in asked], top_k=1)
    is_right = np.array([reply.candidates[0].id == id for reply, (_, id) in zip(replies, asked, strict=True)])
    is_late = np.array([id in late for _, id in asked])
    return {
        "accuracy_of_every_fifth": is_right[is_late].mean(),
        "accuracy_of_the_others": is_right[~is_late].mean(),
    }


def negations(faq: FAQ, seed: int) -> dict[str, float]:
    asked = [(text, entry.id) for entry in faq.entries() for text in negated(entry.questions, seed)]
    replies = faq.ask([text for text, _ in asked], top_k=1)
    found = [reply for reply, (_, id) in zip(replies, asked, strict=True) if reply.entry and reply.entry.id == id]
    answered, count = sum(reply.decision == "match" for reply in found), max(len(asked), 1)
    held = sum(reply.reason is not None for reply in found)
    return {"asked": len(asked), "answered": answered / count, "unguarded": (answered + held) / count}


def fresh_bot(run: Run, entries: list[Entry], bot: Path) -> tuple[FAQ, dict[str, Any]]:
    """Builds it once. A later call undoes its calibration and its additions."""
    note, store, as_built = bot / "build.json", bot / "faq.sqlite", bot / "as_built.sqlite"
    if not note.exists():
        shutil.rmtree(bot, ignore_errors=True)
        start = time.process_time()
        FAQ.build(entries, bot, seed=run.seed, **ARMS[run.arm])
        seconds = time.process_time() - start
        shutil.copyfile(store, as_built)
        write_record(note, {"build_cpu_seconds": seconds})
    shutil.copyfile(as_built, store)
    return FAQ.open(bot), json.loads(note.read_text("utf-8"))


def measure(run: Run, data: Path, bot: Path, is_dev: bool) -> dict[str, Any]:
    folder = data / "faq" / run.set
    entries = entries_of(run, folder)
    late = entries[4::5]
    first = [entry for entry in entries if entry not in late] if run.arm == "added" else entries
    faq, record = fresh_bot(run, first, bot)
    if run.arm == "added":
        faq.add(late)

    untuned, *tuned = faq._answerer.build.embedder.models
    remember_vectors(untuned, _untuned_vectors.setdefault(untuned.name, {}))
    for embedder in tuned:
        remember_vectors(embedder, {})
    if has_dev := (folder / "dev.csv").exists():
        dev = labelled(folder / "dev.csv")
        fitting, queries = (dev[::2], dev[1::2]) if is_dev else (dev, labelled(folder / "test.csv"))
    else:
        fitting, queries = [], labelled(folder / "test.csv")[:: 2 if is_dev else 1]
    record["uncalibrated"] = evaluation(faq, queries)
    if not (has_dev or is_dev):
        record["other_half"] = evaluation(faq, queries[1::2])
    if run.arm == "default":
        record["negations"] = negations(faq, run.seed)
    if fitting and run.arm not in _UNCALIBRATED:
        faq.calibrate(random.Random(0).sample(fitting, min(len(fitting), _CALIBRATION_QUERIES)), target_precision=0.9)
        record["calibrated"] = evaluation(faq, queries)
    if run.arm == "added":
        record |= accuracy_by_age(faq, queries, {entry.id for entry in late})
    return record


def write_record(path: Path, record: dict[str, Any]) -> None:
    rounded = json.loads(json.dumps(record), parse_float=lambda digits: round(float(digits), 4))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(rounded | {"commit": commit(), "hardware": hardware()}, indent=1) + "\n", "utf-8")
    draft.replace(path)


def add_work_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work", type=Path, default=Path("runs/faq-benchmark"), help="the folder of bots and records")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+", type=Run.named, metavar="SET-ARM-SEED")
    parser.add_argument("--dev", action="store_true", help="calibrate on half of dev, and score the other half")
    add_data_option(parser)
    add_work_option(parser)
    options = parser.parse_args()
    for run in options.runs:
        path = options.work / "records" / ("dev" if options.dev else "test") / f"{run}.json"
        if not path.exists():
            write_record(path, measure(run, options.data, options.work / "bots" / str(run), options.dev))
        print(path, flush=True)


if __name__ == "__main__":
    main()
