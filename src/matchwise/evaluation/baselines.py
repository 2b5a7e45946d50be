"""What a model must beat to be worth its training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.augmentation.llm.judge import judge
from matchwise.evaluation.statistics import Flags, accuracy_of, auc, paired_p_value
from matchwise.matcher.engine import Engine
from matchwise.models.embedders import Embedder
from matchwise.progress import progress
from matchwise.results import Pair

Labels = NDArray[np.int64]


def majority_baseline(labels: Labels, model_is_right: Flags) -> dict[str, Any]:
    return _beside(labels == np.bincount(labels).argmax(), model_is_right)


def embedder_baseline(
    embedder: Embedder, pairs: Sequence[Pair], labels: Labels, best_label: int, model_is_right: Flags
) -> dict[str, Any]:
    """Each half of the pairs is classed by the cosine's best thresholds on the other half."""
    cosines = embedder.cosines(pairs)
    is_first_half = np.random.default_rng(0).permutation(len(labels)) % 2 == 0
    predictions = np.zeros_like(labels)
    for half in (is_first_half, ~is_first_half):
        # The labels are ordered, so a class is the number of thresholds that the cosine passes.
        for label in range(1, best_label + 1):
            predictions[half] += cosines[half] > best_threshold(cosines[~half], labels[~half] >= label)
    figures = {"name": embedder.name, "auc": auc(cosines, labels == best_label)}
    return figures | _beside(predictions == labels, model_is_right)


def ready_baseline(ready: Engine, pairs: Sequence[Pair], is_match: Flags, model_is_right: Flags) -> dict[str, Any]:
    with progress(len(pairs), f"Asking {ready.name}") as advance:
        scores = ready.judge(pairs, advance).probabilities[:, -1]
    return {"name": ready.name, "auc": auc(scores, is_match)} | _beside((scores >= 0.5) == is_match, model_is_right)


def judge_baseline(
    llm: Any, name: str, language: str, pairs: Sequence[Pair], is_match: Flags, model_is_right: Flags
) -> dict[str, Any]:
    """Both systems are compared on the pairs whose answer could be read. The rest are counted."""
    answers = judge(pairs, llm, language)
    is_read = np.array([answer is not None for answer in answers])
    is_right = np.array([answer == 1 for answer in answers]) == is_match
    return {"name": name, "unparsed": int((~is_read).sum())} | _beside(is_right[is_read], model_is_right[is_read])


def _beside(is_right: Flags, model_is_right: Flags) -> dict[str, Any]:
    return accuracy_of(is_right) | {
        "model_accuracy": accuracy_of(model_is_right)["accuracy"],
        "wins": bool(is_right.sum() > model_is_right.sum()),
        "p_value": paired_p_value(is_right, model_is_right),
    }


def best_threshold(cosines: NDArray[np.float32], is_above: Flags) -> float:
    order = np.argsort(cosines)
    ranked = np.concatenate([[-np.inf], cosines[order], [np.inf]])
    # Right answers gained by putting the cut after each pair, over putting it before them all.
    gains = np.concatenate([[0], np.where(is_above[order], -1, 1).cumsum()]).astype(float)
    gains[ranked[:-1] == ranked[1:]] = -np.inf
    cut = int(gains.argmax())
    return float(ranked[cut : cut + 2].mean()) if len(cosines) else 0.0
