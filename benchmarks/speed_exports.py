"""Times a ready matcher, an FAQ, a trained model and a cold start, each beside sentence-transformers on its weights.

Rivals take turns on the same texts. A figure is the median of the rounds, with their range, and above 1 is a win. With
OMP_NUM_THREADS=1 it is processor time, which other work disturbs less. The exports are kept in the work folder.
"""

import argparse
import csv
import json
import random
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from machine import add_data_option, commit, hardware
from product_time import product_seconds
from sentence_transformers import CrossEncoder, SentenceTransformer
from speed_cases import CASES
from timing import speedup, spread, time_in_turns

from matchwise import FAQ, Matcher, read_faq
from matchwise.faq.export import export as export_faq
from matchwise.matcher.folders import export_matcher
from matchwise.matcher.recipe import SHIPPED, Recipe
from matchwise.models.exports import Target
from matchwise.models.hub import fetch
from matchwise.storage.atomic import atomic_folder
from matchwise.tables.output import write_table

PEER = "sentence-transformers"
# The ways to run a source, each with its format and whether that is int8, or with its dtype.
EXPORTS = {"onnx": ("onnx", False), "onnx-int8": ("onnx", True), "openvino-int8": ("openvino", True)}
DTYPES = {"torch": None, "torch-bf16": "bfloat16"}
_RECIPE = Recipe.load(SHIPPED["ready-en"])
_FAQ_FILE, _QUERIES_FILE = "faq/banking77/faq.csv", "faq/banking77/dev.csv"
_REPORT_COST = """
import atexit, resource, sys, time
def report():
    # On Linux `ru_maxrss` starts from the peak of the parent process.
    print(time.process_time(), open("/proc/self/status").read().partition("VmHWM:")[2].split()[0], file=sys.stderr)
atexit.register(report)
"""

Row = dict[str, Any]
Run = Callable[[Sequence[Any]], Any]


def exported(source: str, name: str, arm: str, options: argparse.Namespace) -> str:
    """OpenVINO's scales come from the bundled pairs, as they do by default."""
    if arm not in EXPORTS:
        return source
    if not (folder := options.work / f"{name}-{arm}").exists():
        export(source, name, folder, *EXPORTS[arm])
    return str(folder)


def export(source: str, name: str, folder: Path, form: Any, int8: bool) -> None:
    if name == "faq":
        agreement = export_faq(source, folder, form, int8=int8)
    else:
        with atomic_folder(folder) as draft:
            agreement = export_matcher(source, draft, Target(form, int8))
    print(folder, agreement, file=sys.stderr)


def peer_embedder() -> str:
    return str(fetch(_RECIPE.signals["cosine"].name))


def peer_classifier(source: str, name: str, options: argparse.Namespace) -> str:
    if not (stock := options.work / f"{name}-stock").exists():
        export(source, name, stock, "stock", False)
    return str(stock)


def built_faq(options: argparse.Namespace) -> str:
    if not (folder := options.work / "faq").exists():
        FAQ.build(read_faq(options.data / _FAQ_FILE), folder)
    return str(folder)


def compared(loaders: dict[str, Callable[[], Run]], peer: Run, parts: Sequence[Any], turns: int = 1) -> Iterator[Row]:
    """The first part only warms up. With several `turns` a round, a round's time is the median of theirs."""
    runs, answers = {PEER: peer} | {arm: load() for arm, load in loaders.items()}, {}

    def timed(arm: str, turn: int) -> None:
        answers.setdefault(arm, []).append(runs[arm](parts[turn]))

    each = time_in_turns({arm: partial(timed, arm) for arm in runs}, len(parts) - 1)
    seconds = {arm: np.median(np.reshape(times, (-1, turns)), axis=1).tolist() for arm, times in each.items()}
    for arm in runs:
        row = {"arm": arm, "ms_an_item": spread([1000 * took / len(parts[1]) for took in seconds[arm]])}
        if arm != PEER:
            products = product_seconds(loaders[arm], parts[1 : 1 + turns])
            row["speed"] = speedup(seconds, arm, PEER)
            row["share_of_products"] = products and round(products / sum(each[arm][:turns]), 2)
        yield row | {"answers": [answer for part in answers[arm][1:] for answer in part]}


def on_pairs(source: str, name: str, peer: Run, options: argparse.Namespace) -> Iterator[Row]:
    """Accuracy is on the timed pairs and on more, and differences are from the first arm."""
    timed = options.pairs * options.rounds
    rows = CASES["qqp"].rows(options.data, "qqp/dev.tsv", max(timed, options.accuracy_pairs) + 8)
    pairs, labels = [(row["text_a"], row["text_b"]) for row in rows], np.array([row["label"] for row in rows[8:]])
    parts = [pairs[:8], *(pairs[8 + start : 8 + start + options.pairs] for start in range(0, timed, options.pairs))]

    def load(arm: str) -> Run:
        return Matcher.from_pretrained(exported(source, name, arm, options), dtype=DTYPES.get(arm)).score

    first = None
    for row in compared({arm: partial(load, arm) for arm in options.arms}, peer, parts):
        scores = np.array(row.pop("answers"))
        if row["arm"] != PEER:
            scores = np.append(scores, load(row["arm"])(rest) if (rest := pairs[8 + timed :]) else [])
            differences = np.abs(scores - (first := scores if first is None else first))
            row |= {
                "pairs": len(scores),
                "accuracy": round(100 * float(np.mean((scores > 0.5) == labels)), 2),
                "changed_predictions": int(np.sum((scores > 0.5) != (first > 0.5))),
                "difference": f"{differences.mean():.2g} on average, {differences.max():.2g} at most",
            }
        yield row


def ready(options: argparse.Namespace) -> Iterator[Row]:
    encoder = SentenceTransformer(peer_embedder())
    verifier = CrossEncoder(peer_classifier("ready-en", "ready-en", options))

    def peer(pairs: Sequence[tuple[str, str]]) -> Any:
        vectors = encoder.encode([text for pair in pairs for text in pair], normalize_embeddings=True)
        verifier.predict(pairs)
        return (vectors[::2] * vectors[1::2]).sum(axis=1)

    return on_pairs("ready-en", "ready-en", peer, options)


def trained(options: argparse.Namespace) -> Iterator[Row]:
    peer = CrossEncoder(peer_classifier(str(options.trained), "trained", options))
    return on_pairs(str(options.trained), "trained", lambda pairs: peer.predict(pairs)[:, 1], options)


def faq(options: argparse.Namespace) -> Iterator[Row]:
    with (options.data / _QUERIES_FILE).open(encoding="utf-8", newline="") as file:
        asked = [(row["query"], row["intent"]) for row in csv.DictReader(file)]
    random.Random(0).shuffle(asked)
    source, encoder = built_faq(options), SentenceTransformer(peer_embedder())
    phrasings = [question for entry in FAQ.open(source).entries() for question in entry.questions]
    vectors = encoder.encode(phrasings, normalize_embeddings=True)

    def peer(queries: Sequence[str]) -> Any:
        return (encoder.encode(queries, normalize_embeddings=True) @ vectors.T).argmax(axis=1)

    def load(arm: str) -> Run:
        return FAQ.open(exported(source, "faq", arm, options)).ask

    parts = [[query] for query, _ in asked[: 1 + options.queries * options.rounds]]
    loaders = {arm: partial(load, arm) for arm in options.arms if not DTYPES.get(arm)}
    for row in compared(loaders, peer, parts, options.queries):
        del row["answers"]
        if row["arm"] != PEER:
            queries, ids = zip(*asked[: options.accuracy_pairs], strict=True)
            found = [reply.candidates[0].id for reply in load(row["arm"])(queries)]
            row |= {"queries": len(ids), "accuracy": round(100 * float(np.mean(np.array(found) == ids)), 2)}
        yield row


def start(options: argparse.Namespace) -> Iterator[Row]:
    """Processor time and peak memory of a whole process, on Linux. The peer's FAQ has its vectors at hand."""
    write_table(pair := options.work / "pair.csv", ["text_a", "text_b"], [["How do I pay?", "How can I pay?"]])
    write_table(query := options.work / "query.csv", ["query"], [["Where is my card?"]])
    embedder, classifier = peer_embedder(), peer_classifier("ready-en", "ready-en", options)
    embed = f"import sentence_transformers as s; s.SentenceTransformer({embedder!r}).encode(['How do I pay?'])"
    peers = {"ready-en": f"{embed}; s.CrossEncoder({classifier!r}).predict([('a', 'b')])", "faq": embed}
    commands = {
        "ready-en": ["predict", exported("ready-en", "ready-en", "onnx-int8", options), str(pair)],
        "faq": ["faq", "ask", exported(built_faq(options), "faq", "onnx-int8", options), str(query)],
    }
    for name, command in commands.items():
        programs = (f"from matchwise.cli import main; main({command!r})", peers[name])
        ours, theirs = np.array([list(map(_cost, programs)) for _ in range(options.rounds)]).transpose(1, 2, 0)
        yield {
            "arm": f"{name}, onnx-int8",
            "speed": spread(theirs[0] / ours[0]),
            "seconds": [round(statistics.median(runs[0]), 2) for runs in (ours, theirs)],
            "megabytes": [round(statistics.median(runs[1]) * 1024 / 1e6) for runs in (ours, theirs)],
        }


def _cost(program: str) -> list[float]:
    done = subprocess.run([sys.executable, "-c", _REPORT_COST + program], check=True, capture_output=True, text=True)
    return list(map(float, done.stderr.split()[-2:]))


PARTS = {"ready": ready, "faq": faq, "trained": trained, "start": start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add_data_option(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--arms", nargs="+", choices=[*DTYPES, *EXPORTS], default=[*DTYPES, *EXPORTS])
    parser.add_argument("--trained", type=Path, help="a DC-Match model that was trained on QQP")
    parser.add_argument("--work", type=Path, default=Path("runs", "speed_exports"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--pairs", type=int, default=128, help="pairs in a round")
    parser.add_argument("--queries", type=int, default=50, help="queries in a round, asked one at a time")
    parser.add_argument("--accuracy_pairs", type=int, default=1000, help="pairs or queries for the accuracy")
    options = parser.parse_args()
    if "trained" in options.parts and not options.trained:
        parser.error("the part `trained` needs --trained")
    options.work.mkdir(parents=True, exist_ok=True)
    print(json.dumps(hardware() | {"commit": commit(), "rounds": options.rounds}))
    for part in options.parts:
        for row in PARTS[part](options):
            print(json.dumps({"part": part} | row, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
