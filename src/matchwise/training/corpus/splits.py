"""Holds out dev pairs that share no text with the training pairs."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterator

from matchwise.errors import MatchwiseError
from matchwise.tables.messages import at_lines, counted
from matchwise.tables.pairs import PairFile, generated_rows
from matchwise.text.cleaning import clean

logger = logging.getLogger(__name__)

DEV_SHARE = 0.15
# If whole components fill less than this part of the dev set, the largest component is cut.
_MIN_FILL = 0.8
# The pairs across that cut are lost. If they are over this share, the user had better split the data by its meaning.
_MAX_SHARE_DROPPED = 0.25


def hold_out(pairs: PairFile, seed: int) -> tuple[PairFile, PairFile]:
    """The training and dev pairs. No dev pair is an LLM's, and what an LLM made from a dev text is not trained on."""
    generated = generated_rows(pairs)
    train, dropped, dev = _split(pairs, [row for row in range(len(pairs)) if row not in generated], seed)
    logger.info("Held out %s that share no text with the %d left to train on.", counted(len(dev), "pair"), len(train))
    if dropped:
        logger.warning(
            "%s: %s not used, for sharing a text with both parts (%s). --validation_file avoids this.",
            *(pairs.name, counted(len(dropped), "pair"), at_lines([pairs.lines[row] for row in dropped], pairs.unit)),
        )
    if generated:
        dev_texts = {side[row] for side in (pairs.text_a, pairs.text_b) for row in dev}
        kept = [row for row in generated if dev_texts.isdisjoint((pairs.text_a[row], pairs.text_b[row]))]
        logger.info("%s made from dev texts left out.", counted(len(generated) - len(kept), "augmented pair"))
        train = sorted(train + kept)
    return pairs.select(train), pairs.select(dev)


def _split(pairs: PairFile, rows: list[int], seed: int) -> tuple[list[int], ...]:
    """The rows with no held-out text, with one, and with two. Texts are a graph's nodes, and pairs are its edges."""
    # Texts count as equal where an uncased model reads them alike. `sameness_key` would give another split, with which
    # the unfinished runs of earlier releases could not be resumed.
    edges = [(clean(pairs.text_a[row]).casefold(), clean(pairs.text_b[row]).casefold()) for row in rows]
    neighbours: dict[str, list[str]] = defaultdict(list)
    for a, b in edges:
        neighbours[a].append(b)
        if a != b:
            neighbours[b].append(a)
    texts = list(neighbours)
    random.Random(seed).shuffle(texts)
    components = list(_components(texts, neighbours))
    # A random text is likely to be in a large component. Taking those first would fill dev with a few subjects.
    random.Random(seed).shuffle(components)

    target, size, held = max(1, round(DEV_SHARE * len(edges))), 0, set[str]()
    for component in components:
        component_size = sum(other <= text for text in component for other in neighbours[text])
        if size + component_size <= target:
            held.update(component)
            size += component_size
    if size < _MIN_FILL * target:
        for text in max(components, key=lambda component: (component[0] not in held, len(component))):
            held.add(text)
            size += sum(other in held for other in neighbours[text])
            if size >= target:
                break

    train, dropped, dev = parts = list[int](), list[int](), list[int]()
    for row, (a, b) in zip(rows, edges, strict=True):
        parts[(a in held) + (b in held)].append(row)
    if not train or not dev or len(dropped) > _MAX_SHARE_DROPPED * len(rows):
        raise MatchwiseError(
            f"{pairs.name}: cannot hold out {DEV_SHARE:.0%} of {len(rows):,} pairs. They are too few, or too many "
            "share texts. Give dev pairs with --validation_file, or train on everything, unmeasured, with --do_train."
        )
    return parts


def _components(texts: list[str], neighbours: dict[str, list[str]]) -> Iterator[list[str]]:
    """The connected components, each in breadth-first order, so that any prefix of one is connected too."""
    seen: set[str] = set()
    for first in texts:
        if first not in seen:
            component = [first]
            seen.add(first)
            # The list is the queue, and grows while it is read.
            for text in component:
                unseen = [other for other in dict.fromkeys(neighbours[text]) if other not in seen]
                seen.update(unseen)
                component += unseen
            yield component
