"""Tunes an embedder on an FAQ's own phrasings, with a supervised contrastive loss (Khosla et al. 2020)."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import nn

from matchwise.faq.characters import UNSPACED
from matchwise.faq.encoding import model_of
from matchwise.models.embedders import Embedder
from matchwise.models.tuning import Descent
from matchwise.progress import Advance

# Each entry's texts.
Groups = Sequence[Sequence[str]]

_ENTRIES_A_STEP = 32
_TEXTS_AN_ENTRY = 2
_TEMPERATURE = 0.1
_RATE = 1.5e-4
# The chance that a title is drawn before the phrasings, since it says what they have in common.
_TITLE_FIRST = 0.3
_FEWEST_ENTRIES = 3
_PASSES = 16
_MOST_STEPS = 150
_LONGEST_TEXT = 300
# Leaving words out takes the place of dropout, which is slow on a CPU. A Chinese character counts as a word.
_WORD = re.compile(rf"[{UNSPACED}]\s*|[^\s{UNSPACED}]+\s*")
_WORDS_LEFT_OUT = 0.1
_FEWEST_WORDS = 4


def steps_for(groups: Groups) -> int:
    """None where too few entries have two texts, which are the only ones that teach anything."""
    sizes = [len(group) for group in groups if len(group) > 1]
    texts = sum(sizes) if len(sizes) >= _FEWEST_ENTRIES else 0
    return min(_MOST_STEPS, math.ceil(_PASSES * texts / (_ENTRIES_A_STEP * _TEXTS_AN_ENTRY)))


class Tuner:
    """One schedule of `steps`, which may be run in parts and on other texts each time."""

    def __init__(
        self, embedder: Embedder, names: Sequence[str], steps: int, seed: int, titles: Collection[str] = ()
    ) -> None:
        self._descent, self._seed = Descent(model_of(embedder), names, steps, _RATE), seed
        self._random, self._titles = np.random.default_rng(seed), titles

    def run(self, groups: Groups, steps: int, advance: Advance) -> None:
        with self._descent.training(self._seed, dropout=False):
            for texts, owners in islice(self._batches(groups), steps):
                self._descent.step(contrastive_loss(self._descent.embed(texts), torch.tensor(owners)))
                advance(1)

    def _batches(self, groups: Groups) -> Iterator[tuple[list[str], list[int]]]:
        count = min(len(groups), _ENTRIES_A_STEP)
        each = _ENTRIES_A_STEP * _TEXTS_AN_ENTRY // count
        while True:
            owners = self._random.choice(len(groups), count, replace=False)
            chosen = [(text, int(own)) for own in owners for text in self._drawn(groups[own], each)]
            yield [text for text, _ in chosen], [own for _, own in chosen]

    def _drawn(self, group: Sequence[str], count: int) -> list[str]:
        texts = [group[at] for at in self._random.permutation(len(group))]
        if self._random.random() < _TITLE_FIRST:
            texts.sort(key=lambda text: text not in self._titles)
        return [(text if text in self._titles else self._noised(text))[:_LONGEST_TEXT] for text in texts[:count]]

    def _noised(self, text: str) -> str:
        words = _WORD.findall(text)
        kept = [word for word in words if self._random.random() >= _WORDS_LEFT_OUT]
        return "".join(kept).strip() if len(words) >= _FEWEST_WORDS and kept else text


def contrastive_loss(vectors: torch.Tensor, owners: torch.Tensor) -> torch.Tensor:
    """A text that is alone of its entry serves only as the others' negative."""
    vectors, owners = nn.functional.normalize(vectors.float(), dim=1), owners.to(vectors.device)
    is_self = torch.eye(len(owners), dtype=torch.bool, device=vectors.device)
    logits = (vectors @ vectors.T / _TEMPERATURE).masked_fill(is_self, -math.inf)
    is_positive = (owners[:, None] == owners) & ~is_self
    totals = -logits.log_softmax(dim=1).masked_fill(~is_positive, 0).sum(dim=1)
    return (totals / is_positive.sum(dim=1).clamp(min=1)).sum() / is_positive.any(dim=1).sum().clamp(min=1)
