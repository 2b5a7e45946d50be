"""From matching pairs to the texts that the stages prompt with, and their known paraphrases."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from random import Random

from matchwise.augmentation.llm.backends import tally
from matchwise.augmentation.llm.filters import form_fault, meaning_fault, text_fault
from matchwise.augmentation.llm.prompts import Prompts
from matchwise.augmentation.llm.texts import wording
from matchwise.errors import MatchwiseError
from matchwise.tables.formats.messages import counted
from matchwise.tables.pairs import PairFile
from matchwise.text.languages import language_of
from matchwise.training.corpus.groups import connected

logger = logging.getLogger(__name__)

# A group of thousands would otherwise cost the square of its size.
_MATCHES_TRIED = 20
# Six letters, or two Chinese characters.
_OPENING_BYTES = 6


@dataclass(frozen=True)
class Example:
    text: str
    paraphrases: list[str]


def prompts_for(text: str, prompts: Mapping[str, Prompts]) -> Prompts:
    return prompts[language_of(text) or "en"]


def examples_of(pairs: PairFile, prompts: Mapping[str, Prompts], seed: int) -> list[Example]:
    """In the order in which to use them: full answers, a text of every group before a second of any, the nearest.

    A match of a match is a paraphrase too. One that `augment` would drop is not taught.
    """
    best = len(pairs.scheme.names) - 1 if pairs.scheme and set(pairs.labels) != {None} else None
    matches = [(a, b) for a, b, label in zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True) if label == best]
    texts = list(dict.fromkeys(text for pair in matches for text in pair))
    position = {text: index for index, text in enumerate(texts)}
    groups = connected(len(texts), [(position[a], position[b]) for a, b in matches]) if matches else []
    random, placed, left_out = Random(seed), [], Counter[str]()
    for members in groups:
        group, own = [texts[index] for index in random.sample(members, len(members))], []
        for index, text in enumerate(group):
            wanted = prompts_for(text, prompts).paraphrases
            others = (group[(index + step) % len(group)] for step in range(1, min(len(group), _MATCHES_TRIED)))
            if fault := text_fault(text):
                left_out[fault] += 1
            elif paraphrases := list(islice(_usable(text, list(others)), wanted)):
                own.append((len(paraphrases) < wanted, -likeness(text, paraphrases[-1]), Example(text, paraphrases)))
            else:
                left_out["no match that opens in another way and passes augment's filters"] += 1
        for turn, (is_short, distance, example) in enumerate(sorted(own, key=lambda entry: entry[:2])):
            placed.append(((is_short, turn, distance), example))
    if not placed:
        raise MatchwiseError(
            f"{pairs.name} has no matching pair to learn from (texts left out: {tally(left_out)}). Give short English "
            "or Chinese texts that mean the same in other words."
        )
    logger.info("%s can be taught. Left out: %s.", counted(len(placed), "text"), tally(left_out))
    return [example for _, example in sorted(placed, key=lambda entry: entry[0])]


def _usable(text: str, others: Sequence[str]) -> Iterator[str]:
    """The nearest first, since pairs are often labelled more loosely than a paraphrase must be.

    Each opens in a new way. Greedy decoding goes on to copy a text once it has begun as that text does.
    """
    openings = {_opening(text)}
    for other in sorted(others, key=lambda other: -likeness(text, other)):
        other = " ".join(other.split())
        if _opening(other) in openings or text_fault(other) or form_fault(text, other) or meaning_fault(text, other):
            continue
        openings.add(_opening(other))
        yield other


def _opening(text: str) -> bytes:
    return wording(text).encode()[:_OPENING_BYTES]


def likeness(text: str, other: str) -> float:
    """From 0 to 1, by their characters."""
    return SequenceMatcher(None, wording(text), wording(other)).ratio()
