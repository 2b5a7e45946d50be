"""What a record says of an experiment: its metrics, its losses, and which test pairs it got right, for paired tests."""

import base64
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from experiment_plan import Flags
from numpy.typing import NDArray

from matchwise import Matcher
from matchwise.calibration.thresholds import most_accurate_threshold
from matchwise.evaluation.metrics import classification_metrics
from matchwise.evaluation.statistics import auc
from matchwise.models.embedders import Embedder
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files
from matchwise.training.output_folder import PREDICTIONS_FILE, RESULTS_FILE

_CURVES = {"loss_sm", "loss_ds", "loss_dc", "eval_accuracy"}
_PAIRS_TO_CHECK = 200
_PIPELINE_SCRIPT = """
import json, sys
sys.modules["matchwise"] = None
from transformers import AutoModel, pipeline
label_ids = AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True).config.label2id
classify = pipeline("text-classification", sys.argv[1], trust_remote_code=True)
results = classify([{"text": a, "text_pair": b} for a, b in json.load(sys.stdin)], truncation=True)
print(json.dumps([label_ids[result["label"]] for result in results]))
"""


def of_run(folder: Path, flags: Flags, is_the_papers: bool) -> dict[str, Any]:
    results = json.loads((folder / RESULTS_FILE).read_text(encoding="utf-8"))
    metrics = {name: value for name, value in results.items() if name.endswith(("accuracy", "f1", "samples"))}
    (predicted,) = read_pair_files([folder / PREDICTIONS_FILE], labels=False)
    pairs, labels, rows = _labelled(flags, "test_file")
    predictions, scores = (
        np.array(predicted.cells[predicted.columns.index(name)], dtype=float)[rows] for name in ("prediction", "score")
    )
    if count := flags.get("best_checkpoints"):
        accuracies = [_accuracy(checkpoint, pairs, labels) for checkpoint in _best_checkpoints(folder, count)]
        metrics["test_accuracy_of_best_checkpoints"] = float(np.mean(accuracies))
    if is_the_papers:
        metrics["test_accuracy_at_dev_threshold"] = float(np.mean((scores > _dev_threshold(folder, flags)) == labels))
        metrics |= _without_matchwise(folder, pairs[:_PAIRS_TO_CHECK], labels, predictions)
    return _outcome(metrics, predictions, scores, labels) | {"curves": _curves(folder)}


def _dev_threshold(folder: Path, flags: Flags) -> float:
    """With it, a model that ranks badly can be told from one that only says `match` too often."""
    pairs, labels, _ = _labelled(flags, "validation_file")
    return most_accurate_threshold(Matcher.from_pretrained(folder).score(pairs), labels == 1)


def _history(folder: Path) -> list[dict[str, float]]:
    return json.loads((folder / "trainer_state.json").read_text(encoding="utf-8"))["log_history"]


def _curves(folder: Path) -> dict[str, dict[str, float]]:
    """Each training loss and the dev accuracy, by the epoch at which it was logged."""
    curves: dict[str, dict[str, float]] = {}
    for log in _history(folder):
        for name in log.keys() & _CURVES:
            curves.setdefault(name, {})[f"{log['epoch']:.2f}"] = round(log[name], 5)
    return curves


def _without_matchwise(folder: Path, pairs: list[tuple[str, str]], labels: NDArray, predicted: NDArray) -> dict:
    """The accuracy on the first test pairs through `pipeline` and the checkpoint's own code, beside the run's."""
    command = [sys.executable, "-c", _PIPELINE_SCRIPT, folder]
    printed = subprocess.run(command, input=json.dumps(pairs), stdout=subprocess.PIPE, text=True, check=True).stdout
    first = slice(len(pairs))
    return {
        "first_pairs_accuracy": float(np.mean(predicted[first] == labels[first])),
        "first_pairs_pipeline_accuracy": float(np.mean(json.loads(printed.splitlines()[-1]) == labels[first])),
    }


def of_embedder(flags: Flags) -> dict[str, Any]:
    """The untuned encoder's cosine, with the threshold that is best on dev."""
    embedder = Embedder.load(flags["model_name_or_path"])
    (dev, dev_labels, _), (test, labels, _) = (_labelled(flags, name) for name in ("validation_file", "test_file"))
    dev_cosines, cosines = embedder.cosines(dev), embedder.cosines(test)
    threshold = most_accurate_threshold(dev_cosines, dev_labels == 1)
    metrics: dict[str, float] = {}
    for split, found, truth in (("eval", dev_cosines, dev_labels), ("test", cosines, labels)):
        figures = classification_metrics((found > threshold).astype(int).tolist(), truth.tolist(), 2)
        metrics |= {f"{split}_{name}": value for name, value in (figures | {"samples": len(truth)}).items()}
    return _outcome(metrics, cosines > threshold, cosines, labels)


def pairs_right(record: dict[str, Any]) -> NDArray[np.bool_]:
    packed = np.frombuffer(base64.b64decode(record["test_pairs_right"]), dtype=np.uint8)
    return np.unpackbits(packed, count=record["test_pairs_scored"]).astype(bool)


def _outcome(metrics: dict[str, float], predictions: NDArray, scores: NDArray, labels: NDArray) -> dict[str, Any]:
    figures = metrics | {"test_auc": auc(scores, labels == labels.max())}
    return {
        "metrics": {name: round(value, 5) for name, value in figures.items() if value is not None},
        "test_pairs_scored": len(labels),
        "test_pairs_right": base64.b64encode(np.packbits(predictions == labels).tobytes()).decode(),
    }


def _labelled(flags: Flags, name: str) -> tuple[list[tuple[str, str]], NDArray[np.int64], list[int]]:
    """The pairs that have a label, with their labels and their rows."""
    (file,) = read_pair_files([flags[name]], ReadOptions(label_threshold=flags.get("label_threshold")))
    rows = [row for row, label in enumerate(file.labels) if label is not None]
    return [(file.text_a[row], file.text_b[row]) for row in rows], np.array([file.labels[row] for row in rows]), rows


def _best_checkpoints(folder: Path, count: int) -> list[Path]:
    on_dev = {log["step"]: log["eval_accuracy"] for log in _history(folder) if "eval_accuracy" in log}
    return [folder / f"checkpoint-{step}" for step in sorted(on_dev, key=on_dev.__getitem__, reverse=True)[:count]]


def _accuracy(checkpoint: Path, pairs: list[tuple[str, str]], labels: NDArray[np.int64]) -> float:
    predictions = Matcher.from_pretrained(checkpoint).predict(pairs)
    return float(np.mean([found.prediction for found in predictions] == labels))
