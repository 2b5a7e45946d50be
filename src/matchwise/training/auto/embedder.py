"""Tunes an embedder so that its cosine tells matching pairs from the others."""

import math
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from matchwise.errors import MatchwiseError
from matchwise.evaluation.baselines import best_threshold
from matchwise.modeling.text_bounds import bounded
from matchwise.models.embedders import Embedder
from matchwise.models.tuning import Descent, tunable_weights
from matchwise.progress import progress
from matchwise.tables.pairs import PairFile

_PAIRS_A_STEP = 32
# Log-odds for each unit of cosine.
_SCALE = 15
_PAIRS_FOR_THE_CENTRE = 500


def tune(embedder: Embedder, train: PairFile, epochs: int, rate: float, seed: int, *, bf16: bool = False) -> None:
    """In place, by binary cross-entropy on the cosine."""
    encoder: Any = embedder.encoder
    if not (names := tunable_weights(encoder.model)):
        raise MatchwiseError(f"{embedder.name} has only word embeddings, which are not tuned. Add --embedder_epochs 0.")
    random, is_match = np.random.default_rng(seed), np.array(train.labels) == 1
    # Even odds stay where the untuned cosine has them, so that the steps go to the pairs that it gets wrong.
    sample = random.permutation(len(train))[:_PAIRS_FOR_THE_CENTRE]
    cosines = embedder.cosines([(train.text_a[row], train.text_b[row]) for row in sample])
    centre = float(np.clip(best_threshold(cosines, is_match[sample]), *np.quantile(cosines, [0.1, 0.9])))

    steps = math.ceil(len(train) / _PAIRS_A_STEP)
    descent = Descent(encoder.model, names, epochs * steps, rate)
    with descent.training(seed), progress(epochs * len(train), "Tuning the embedder") as advance:
        for _ in range(epochs):
            for rows in np.array_split(random.permutation(len(train)), steps):
                texts = [side[row] for side in (train.text_a, train.text_b) for row in rows]
                if embedder.max_length:
                    texts = bounded(embedder.tokenizer, texts, embedder.max_length)
                with torch.autocast(encoder.model.device.type, torch.bfloat16, enabled=bf16):
                    first, second = descent.embed(texts).float().chunk(2)
                logits = _SCALE * (functional.cosine_similarity(first, second) - centre)
                labels = torch.tensor(is_match[rows]).to(logits)
                loss = functional.binary_cross_entropy_with_logits(logits, labels)
                if not loss.isfinite():
                    raise MatchwiseError("Tuning the embedder diverged. Lower --embedder_learning_rate.")
                descent.step(loss)
                advance(len(rows))
