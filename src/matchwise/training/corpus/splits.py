"""Holds out dev pairs that share no text with the training pairs."""

import random
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matchwise.errors import MatchwiseError
from matchwise.text.cleaning import clean

# A split is taken once it reaches this part of the size that was asked for.
_ENOUGH = 0.8
# Cutting a web of pairs loses those on the cut. Past this share, the user had better split the data by its meaning.
_MOST_SET_ASIDE = 0.25


@dataclass(frozen=True)
class Split:
    """Row numbers, each in order. A pair with one text on each side is in neither part, but in `set_aside`."""

    train: list[int]
    dev: list[int]
    set_aside: list[int]


def hold_out(text_a: Sequence[str], text_b: Sequence[str], share: float, seed: int) -> Split:
    """Split the pairs so that no text, whatever its case and spacing, is on both sides."""
    pairs = [(_fold(a), _fold(b)) for a, b in zip(text_a, text_b, strict=True)]
    partners: dict[str, list[str]] = defaultdict(list)
    for a, b in pairs:
        partners[a].append(b)
        if a != b:
            partners[b].append(a)
    texts = list(partners)
    random.Random(seed).shuffle(texts)
    webs = list(_webs(texts, partners))
    # Texts in random order find the large webs first, which would fill dev with a few subjects.
    random.Random(seed).shuffle(webs)

    target = max(1, round(share * len(pairs)))
    held: set[str] = set()
    size = 0
    for web in webs:
        web_size = sum(partner <= text for text in web for partner in partners[text])
        if size + web_size <= target:
            held.update(web)
            size += web_size
    if size < _ENOUGH * target:
        for text in max(webs, key=lambda web: (web[0] not in held, len(web))):
            held.add(text)
            size += sum(partner in held for partner in partners[text])
            if size >= target:
                break

    rows: tuple[list[int], ...] = ([], [], [])
    for row, (a, b) in enumerate(pairs):
        rows[(a in held) + (b in held)].append(row)
    split = Split(train=rows[0], set_aside=rows[1], dev=rows[2])
    if not split.train or not split.dev or len(split.set_aside) > _MOST_SET_ASIDE * len(pairs):
        raise MatchwiseError(
            f"Cannot hold out {share:.0%} of these {len(pairs):,} pairs: they are too few, or too many of them share "
            "texts. Give dev pairs with --validation_file, or train on everything, unmeasured, with --do_train."
        )
    return split


def _webs(texts: list[str], partners: dict[str, list[str]]) -> Iterator[list[str]]:
    """The groups of texts that pairs connect, each in breadth-first order, so that any prefix hangs together."""
    seen: set[str] = set()
    for first in texts:
        if first in seen:
            continue
        seen.add(first)
        web, queue = [], deque([first])
        while queue:
            web.append(queue.popleft())
            for partner in partners[web[-1]]:
                if partner not in seen:
                    seen.add(partner)
                    queue.append(partner)
        yield web


def _fold(text: str) -> str:
    return clean(text).casefold()
