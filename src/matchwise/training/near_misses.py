"""Mixes near misses into the training pairs."""

import logging
from array import array
from collections import Counter
from dataclasses import replace

from matchwise.augmentation.near_misses import NearMiss, make_near_misses
from matchwise.data_collators.dcmatch import NO_TARGET
from matchwise.errors import MatchwiseError
from matchwise.text.cleaning import clean
from matchwise.text.languages import is_in_the_other_language
from matchwise.training.corpus.corpus import Corpus
from matchwise.training.flags import DataFlags

logger = logging.getLogger(__name__)


def with_near_misses(corpus: Corpus, flags: DataFlags, language: str, seed: int) -> Corpus:
    train = corpus.train
    if train is None or not flags.near_misses:
        return corpus
    if len(corpus.scheme.names) != 2:
        raise MatchwiseError(
            f"A near miss is a match or none, but {train.name} has {len(corpus.scheme.names)} classes. Leave "
            "--near_misses out, or make two classes with --label_threshold."
        )
    measured = {
        clean(text) for pairs in filter(None, (corpus.dev, corpus.test)) for text in (*pairs.text_a, *pairs.text_b)
    }
    wanted = max(2, round(flags.near_misses * len(train)))
    texts = [text for text in corpus.texts if text not in measured]
    misses = make_near_misses(texts, language, count=wanted, seed=seed, frames=True, **flags.antonym_resources())
    # Frames need no text, and digits are edited in any language, so neither shows that the language is right.
    sources = [miss.text for miss in misses if miss.row is not None and not miss.is_match]
    if all(is_in_the_other_language(text, language) for text in sources):
        raise MatchwiseError(f"No near miss could be made from {train.name}. Check --language, or leave them out.")
    kinds = ", ".join(f"{kind} {count}" for kind, count in Counter(miss.kind for miss in misses).most_common())
    logger.info("Near misses: %d of the %d asked for (%s)", len(misses), wanted, kinds)

    grown = replace(
        train,
        text_a=[*train.text_a, *(miss.text for miss in misses)],
        text_b=[*train.text_b, *(clean(miss.edited) for miss in misses)],
        labels=[*train.labels, *(int(miss.is_match) for miss in misses)],
        lines=array("q", [*train.lines, *[0] * len(misses)]),
        cells=[[*column, *[None] * len(misses)] for column in train.cells],
    )
    targets = [(NO_TARGET, NO_TARGET)] * len(train) + [_view_targets(miss) for miss in misses]
    return replace(corpus, train=grown, view_targets=targets, near_misses=len(misses))


def _view_targets(miss: NearMiss) -> tuple[int, int]:
    """What the keyword view and the intent view should each say."""
    if miss.is_match:
        return 1, 1
    # Swapped roles change the intent by moving keywords, which the intent view cannot see.
    if miss.breaks is None or miss.kind == "role":
        return NO_TARGET, NO_TARGET
    return (0, 1) if miss.breaks == "subject" else (1, 0)
