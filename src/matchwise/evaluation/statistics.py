"""Intervals, AUC, and figures of calibration and decisions. Each is a plain number, or `None` where undefined.

scipy and scikit-learn are imported late, since an FAQ loads this file, and asking it needs neither.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Scores = NDArray[np.floating]

_BINS = 10
_LENGTH_GROUPS = 5


def accuracy_of(right: Flags) -> dict[str, Any]:
    """With Wilson's 95% interval."""
    from scipy.stats import binomtest

    if not len(right):
        return {"pairs": 0, "accuracy": None, "accuracy_interval": None}
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return {"pairs": len(right), "accuracy": float(right.mean()), "accuracy_interval": [float(low), float(high)]}


def auc(scores: Scores, is_match: Flags) -> float | None:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(is_match, scores)) if 0 < is_match.sum() < len(is_match) else None


def reliability(scores: Scores, is_match: Flags) -> list[dict[str, Any]]:
    """The mean score and the share of matches in each of ten bins of equal width that holds a pair."""
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    members = (bins == index for index in np.unique(bins))
    return [
        {"pairs": int(own.sum()), "score": float(scores[own].mean()), "matches": float(is_match[own].mean())}
        for own in members
    ]


def calibration_error(scores: Scores, is_match: Flags) -> float:
    return sum(row["pairs"] * abs(row["score"] - row["matches"]) for row in reliability(scores, is_match)) / len(scores)


def decision_figures(decisions: NDArray[np.str_], is_match: Flags) -> dict[str, dict[str, Any]]:
    """`review` claims nothing, so it has no precision."""
    figures = {}
    for name, is_right in (("match", is_match), ("review", None), ("no_match", ~is_match)):
        own = decisions == name
        precision = float(is_right[own].mean()) if is_right is not None and own.any() else None
        figures[name] = {"pairs": int(own.sum()), "share": float(own.mean()), "precision": precision}
    return figures


def accuracy_by_length(right: Flags, lengths: NDArray[np.int64]) -> list[dict[str, Any]]:
    """In up to five groups of about equal size."""
    edges = np.quantile(lengths, np.linspace(0, 1, _LENGTH_GROUPS + 1)[1:-1], method="lower")
    groups = np.searchsorted(edges, lengths)
    members = (groups == group for group in np.unique(groups))
    return [{"tokens": [int(lengths[own].min()), int(lengths[own].max())]} | accuracy_of(right[own]) for own in members]


def paired_p_value(first_is_right: Flags, second_is_right: Flags) -> float:
    """McNemar's exact test: the chance of so uneven a split of the pairs that only one of two systems gets right."""
    from scipy.stats import binomtest

    differ = first_is_right != second_is_right
    return float(binomtest(int(first_is_right[differ].sum()), int(differ.sum())).pvalue) if differ.any() else 1.0
