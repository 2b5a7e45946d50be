"""Intervals, AUC, and figures of calibration and decisions. Each is a plain number, or `None` where undefined.

scipy and scikit-learn are imported late, since an FAQ loads this file, and asking it needs neither.
"""

import random
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Figures = dict[str, Any]
Flags = NDArray[np.bool_]
Scores = NDArray[np.floating]

_Item = TypeVar("_Item")

_BINS = 10
_LENGTH_GROUPS = 5


def accuracy_of(right: Flags) -> Figures:
    """The number of pairs, the accuracy, and Wilson's 95% interval for it."""
    from scipy.stats import binomtest

    if not len(right):
        return {"pairs": 0, "accuracy": None, "accuracy_interval": None}
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return {"pairs": len(right), "accuracy": float(right.mean()), "accuracy_interval": [float(low), float(high)]}


def auc(scores: Scores, is_match: Flags) -> float | None:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(is_match, scores)) if 0 < is_match.sum() < len(is_match) else None


def reliability(scores: Scores, is_match: Flags) -> list[Figures]:
    """The mean score and the share of matches in each of ten bins of equal width that holds a pair."""
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    members = (bins == index for index in np.unique(bins))
    return [
        {"pairs": int(rows.sum()), "score": float(scores[rows].mean()), "matches": float(is_match[rows].mean())}
        for rows in members
    ]


def calibration_error(scores: Scores, is_match: Flags) -> float:
    """The expected calibration error."""
    return sum(row["pairs"] * abs(row["score"] - row["matches"]) for row in reliability(scores, is_match)) / len(scores)


def decision_figures(decisions: NDArray[np.str_], is_match: Flags) -> dict[str, Figures]:
    """Each decision's count, share and precision. `review` claims nothing, so it has no precision."""
    figures = {}
    for name, is_right in (("match", is_match), ("review", None), ("no_match", ~is_match)):
        rows = decisions == name
        precision = float(is_right[rows].mean()) if is_right is not None and rows.any() else None
        figures[name] = {"pairs": int(rows.sum()), "share": float(rows.mean()), "precision": precision}
    return figures


def accuracy_by_length(right: Flags, lengths: NDArray[np.int64]) -> list[Figures]:
    """The accuracy in each of up to five groups of about equal size."""
    edges = np.quantile(lengths, np.linspace(0, 1, _LENGTH_GROUPS + 1)[1:-1], method="lower")
    groups = np.searchsorted(edges, lengths)
    members = (groups == group for group in np.unique(groups))
    return [{"tokens": np.sort(lengths[rows])[[0, -1]].tolist()} | accuracy_of(right[rows]) for rows in members]


def paired_p_value(first_is_right: Flags, second_is_right: Flags) -> float:
    """McNemar's exact test: the chance of so uneven a split of the pairs that only one of two systems gets right."""
    from scipy.stats import binomtest

    differ = first_is_right != second_is_right
    return float(binomtest(int(first_is_right[differ].sum()), int(differ.sum())).pvalue) if differ.any() else 1.0


def sample(items: Sequence[_Item], most: int = 1000) -> list[_Item]:
    """The same sample in every run, for a figure that costs another pass over the pairs."""
    return list(items) if len(items) <= most else random.Random(0).sample(items, most)
