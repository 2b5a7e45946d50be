"""Scoring from raw text, beside sentence-transformers' `CrossEncoder` on the same weights."""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from memory import measured
from sentence_transformers import CrossEncoder
from speed_cases import Case
from timing import speedup, spread, time_in_turns
from transformers import AutoTokenizer

from matchwise import Matcher
from matchwise._modeling.text_bounds import count_tokens
from matchwise.matcher.folders import export_matcher
from matchwise.models.exports import Target
from matchwise.storage.atomic import atomic_folder
from matchwise.tables.output import write_table

Pairs = list[tuple[str, str]]

BATCH_SIZES = (8, 16, 32, 64)
INT8 = ("onnx", "openvino")
PEER = "CrossEncoder"


def prepare(case: Case, trained: Path | None, folder: Path, data: Path) -> None:
    """The model in each form. They are kept, so remove the folder to measure another model."""
    if not (folder / "torch").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if trained:
            (folder / "torch").symlink_to(trained.resolve())
        else:
            case.dcmatch().save_pretrained(folder / "torch")
            AutoTokenizer.from_pretrained(case.encoder, model_max_length=128).save_pretrained(folder / "torch")
    sample = _pairs(case.rows(data, case.train_file, 228))
    for form in ("stock", *INT8):
        if not (folder / form).exists():
            with atomic_folder(folder / form) as draft:
                export_matcher(str(folder / "torch"), draft, Target(form, form in INT8), sample)


def scorer(folder: Path, form: str, batch_size: int = 32) -> Callable[[Pairs], np.ndarray]:
    if form != PEER:
        return Matcher.from_pretrained(folder / form, calibrated=False, order="given").score
    peer = CrossEncoder(str(folder / "stock"))
    return lambda pairs: peer.predict(pairs, batch_size=batch_size, apply_softmax=True, show_progress_bar=False)[:, 1]


def time_scoring(case: Case, folder: Path, options: argparse.Namespace) -> dict[str, str]:
    pairs = _pairs(case.rows(options.data, case.test_file, options.pairs * options.rounds + 16))
    # New pairs in each round, so that nothing that DASA remembers of a text helps it.
    parts = [pairs[:16], *(pairs[16 + turn :: options.rounds] for turn in range(options.rounds))]

    def on_parts(score: Callable[[Pairs], object]) -> Callable[[int], object]:
        return lambda turn: score(parts[turn])

    trials = time_in_turns({str(size): on_parts(scorer(folder, PEER, size)) for size in BATCH_SIZES}, rounds=1)
    best = int(min(trials, key=lambda size: trials[size]))
    scorers = {form: scorer(folder, form, best) for form in (PEER, "torch", *INT8)}
    dasa, tokenizer = case.dasa(options.data)
    arms = {name: on_parts(score) for name, score in (scorers | {"dasa": Matcher(dasa, tokenizer).score}).items()}
    square = torch.randn(2048, 2048)
    seconds = time_in_turns(arms | {"peak": lambda _: square @ square}, options.rounds)
    difference = np.abs(scorers["torch"](parts[0]) - scorers[PEER](parts[0])).max()
    single = time_in_turns({form: lambda turn, form=form: scorers[form]([pairs[turn]]) for form in scorers}, rounds=15)

    rates = [options.pairs / took for took in seconds[PEER]]
    peak = 2 * len(square) ** 3 / min(seconds["peak"])
    shares = [
        _operations(dasa, tokenizer, part) / took / peak for part, took in zip(parts[1:], seconds["torch"], strict=True)
    ]
    return {
        "`CrossEncoder.predict`, pairs a second": f"{spread(rates)}, batch {best}",
        "`Matcher.score`, fp32, against `CrossEncoder`": speedup(seconds, "torch", PEER),
        "Largest difference between their scores": f"{difference:.0e}",
        "ONNX int8, against `CrossEncoder`": speedup(seconds, "onnx", PEER),
        "OpenVINO int8, against `CrossEncoder`": speedup(seconds, "openvino", PEER),
        "DASA, against `CrossEncoder`": speedup(seconds, "dasa", PEER),
        "DASA, against `Matcher` on a plain classifier": speedup(seconds, "dasa", "torch"),
        "One pair, ms: `CrossEncoder` / fp32 / ONNX / OpenVINO": " / ".join(
            f"{1000 * statistics.median(took):.0f}" for took in single.values()
        ),
        "fp32 share of the matrix-product peak": f"{statistics.median(shares):.0%} of {peak / 1e9:.0f} GFLOPS",
    }


def int8_accuracy(case: Case, folder: Path, options: argparse.Namespace) -> dict[str, str]:
    rows = case.rows(options.data, case.test_file, options.accuracy_pairs)
    labels = [row["label"] for row in rows]
    found = (np.mean((scorer(folder, form)(_pairs(rows)) > 0.5) == labels) for form in ("torch", *INT8))
    return {"Accuracy: fp32 / ONNX int8 / OpenVINO int8": " / ".join(f"{100 * share:.1f}" for share in found)}


def scoring_memory(case: Case, folder: Path, options: argparse.Namespace) -> dict[str, str]:
    pairs = _pairs(case.rows(options.data, case.test_file, 64))
    peaks = (measured(_score_once, folder, form, pairs).gigabytes for form in (PEER, "torch", *INT8))
    return {"Peak GB in scoring: `CrossEncoder` / fp32 / ONNX / OpenVINO": " / ".join(f"{gb:.1f}" for gb in peaks)}


def time_start(folder: Path) -> dict[str, str]:
    write_table(folder / "pair.tsv", ["text_a", "text_b"], [["How do I pay?", "How can I pay?"]])
    peer = (
        f"from sentence_transformers import CrossEncoder; CrossEncoder({str(folder / 'stock')!r}).predict([('a', 'b')])"
    )
    commands = {
        "ours": ["-m", "matchwise", "predict", str(folder / "torch"), str(folder / "pair.tsv")],
        PEER: ["-c", peer],
    }
    arms = {
        name: lambda _, command=command: subprocess.run([sys.executable, *command], check=True, capture_output=True)
        for name, command in commands.items()
    }
    seconds = time_in_turns(arms, rounds=1, wall=True)
    return {"Start-up, seconds: `predict` / `CrossEncoder`": f"{seconds['ours'][0]:.1f} / {seconds[PEER][0]:.1f}"}


def _score_once(folder: Path, form: str, pairs: Pairs) -> None:
    scorer(folder, form)(pairs)


def _pairs(rows: list[dict]) -> Pairs:
    return [(row["text_a"], row["text_b"]) for row in rows]


def _operations(model: torch.nn.Module, tokenizer: object, pairs: Pairs) -> float:
    """Those that the encoder's linear layers need: in the last layer, only keys and values for all but one token."""
    config = model.config.encoder_config
    tokens = sum(count_tokens(tokenizer, *map(list, zip(*pairs, strict=True))))
    keys_and_values = 2 * config.hidden_size**2
    layer = 2 * keys_and_values + 2 * config.hidden_size * config.intermediate_size
    return 2 * (
        tokens * ((config.num_hidden_layers - 1) * layer + keys_and_values) + len(pairs) * (layer - keys_and_values)
    )
