"""Accuracy, F1 and macro-F1, as an `evaluate` metric that needs no network."""

from collections.abc import Sequence

import datasets
import evaluate
from sklearn.metrics import accuracy_score, f1_score


class MatchingMetric(evaluate.Metric):
    """A subclass rather than `evaluate.load`, which fetches its code from the Hub."""

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Accuracy, the F1 of the last label (the best match), and the mean F1 of those that occur.",
            citation="",
            features=datasets.Features({"predictions": datasets.Value("int64"), "references": datasets.Value("int64")}),
        )

    def _compute(self, predictions: Sequence[int], references: Sequence[int], num_labels: int) -> dict[str, float]:
        return {
            "accuracy": float(accuracy_score(references, predictions)),
            "f1": float(f1_score(references, predictions, labels=[num_labels - 1], average="macro", zero_division=0)),
            "macro_f1": float(f1_score(references, predictions, average="macro", zero_division=0)),
        }


def classification_metrics(predictions: Sequence[int], references: Sequence[int], num_labels: int) -> dict[str, float]:
    # In memory, since the default cache file is locked and shared by every run on the machine.
    metric = MatchingMetric(keep_in_memory=True)
    return metric.compute(predictions=predictions, references=references, num_labels=num_labels)
