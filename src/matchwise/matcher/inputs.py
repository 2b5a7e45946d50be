"""From what a program hands to `Matcher` to the pairs that the signals read: checks, cleaning and languages."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from matchwise.errors import MatchwiseError
from matchwise.lexicons.spans import shared_ends
from matchwise.results import Pair
from matchwise.tables.labels import LabelScheme
from matchwise.tables.options import NO_OPTIONS
from matchwise.tables.pairs import PairFile, read_pair_table
from matchwise.tables.table import Table, unique_names
from matchwise.text.chinese import simplified
from matchwise.text.cleaning import clean, origins
from matchwise.text.languages import HAN, HAN_RANGE, identify_language

Pairs = Iterable[Pair | Mapping[str, Any]]

_SURROGATE = re.compile("[\ud800-\udfff]")
# In words, or in Chinese characters. A longer shared part drowns what differs, or pushes it past a model's limit.
_LONG, _CONTEXT = 32, 12
_WORD = re.compile(rf"[{HAN_RANGE}]|[^\s{HAN_RANGE}]+")
_SENTENCE_END = re.compile(r"[.!?:](?= )|[。！？：]")
_TEXTS_TO_SAMPLE = 1000
# A model has learnt little from a language with a smaller share, and some of those texts are only misidentified.
_LEAST_SHARE_OF_A_LANGUAGE = 0.1


def checked_pairs(pairs: Any) -> list[Pair]:
    if _is_data_frame(pairs):
        table = _read_data_frame(pairs, None) if len(pairs) else None
        pairs = zip(table.text_a, table.text_b, strict=True) if table else []
    checked = []
    for position, pair in enumerate(_listed(pairs, "pairs", "[(text_a, text_b), ...]")):
        texts = (pair.get("text_a"), pair.get("text_b")) if isinstance(pair, Mapping) else pair
        if not isinstance(texts, tuple | list | np.ndarray) or len(texts) != 2:
            raise MatchwiseError(f"Pair {position} is {pair!r:.80}, not two texts. Pass [(text_a, text_b), ...].")
        first = _checked_text(texts[0], f"The first text of pair {position}")
        checked.append((first, _checked_text(texts[1], f"The second text of pair {position}")))
    return checked


def checked_texts(texts: Any, argument: str, noun: str) -> list[str]:
    """`noun` names one of them, as in "Query"."""
    if isinstance(texts, Set):
        raise MatchwiseError(f"Got a set where {argument} belong. Results go by position, so pass a list.")
    if hasattr(texts, "columns") or hasattr(texts, "column_names"):
        raise MatchwiseError(f"Got a table where {argument} belong. Pass one of its columns, such as table['text'].")
    listed = _listed(texts, argument, "[text, ...]")
    return [_checked_text(text, f"{noun} {position}") for position, text in enumerate(listed)]


def checked_labelled_pairs(rows: Any, names: tuple[str, ...]) -> tuple[list[Pair], NDArray[np.int64]]:
    """Rows with `text_a`, `text_b` and `label`, or triples. `names` are the model's labels."""
    if _is_data_frame(rows):
        table = _read_data_frame(rows, LabelScheme(names))
        rows = zip(table.text_a, table.text_b, table.labels, strict=True)
    pairs, labels, classes = [], [], len(names)
    for position, row in enumerate(_listed(rows, "labelled pairs", "[(text_a, text_b, label), ...]")):
        is_triple = isinstance(row, tuple | list) and len(row) == 3
        label = row[2] if is_triple else row.get("label") if isinstance(row, Mapping) else None
        if not isinstance(label, Integral) or not 0 <= int(label) < classes:
            raise MatchwiseError(f"The label of pair {position} is {label!r:.40}. Give an id from 0 to {classes - 1}.")
        pairs.append(row[:2] if is_triple else row)
        labels.append(int(label))
    return checked_pairs(pairs), np.array(labels, dtype=np.int64)


def checked_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise MatchwiseError(f"{name} is {value!r}. Give a whole number, 1 or more.")
    return int(value)


def checked_threshold(value: Any) -> float | None:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise MatchwiseError(f"The threshold is {value!r}. Give the lowest score of a match, from 0 to 1.")
    return None if value is None else float(value)


def _is_data_frame(value: Any) -> bool:
    return hasattr(value, "itertuples")


def _read_data_frame(frame: Any, scheme: LabelScheme | None) -> PairFile:
    """Its columns are found as a file's are."""
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    table = Table("The DataFrame", "pandas", unique_names(list(map(str, frame.columns))), enumerate(cells))
    try:
        return read_pair_table(table, NO_OPTIONS, scheme, labels=scheme is not None)
    except MatchwiseError as error:
        # A file's message goes on to name flags.
        cause = re.sub(
            r"\. [^.]*--.*", ". Pass only the two text columns, and a `label` column to calibrate.", str(error)
        )
        raise MatchwiseError(cause) from error


def _listed(values: Any, what: str, example: str) -> Iterable[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise MatchwiseError(f"Got a {type(values).__name__} where {what} belong. Pass a list: {example}.")
    return values


def _checked_text(text: Any, place: str) -> str:
    if not isinstance(text, str) or not clean(text) or _SURROGATE.search(text):
        raise MatchwiseError(f"{place} is {text!r:.80}. Give a string of valid Unicode, not empty.")
    return str(text)


def languages_in(texts: Sequence[str]) -> list[str]:
    """The languages that a model knows once it is trained or calibrated on these texts."""
    # An odd step meets both texts of the pairs.
    counts = Counter(filter(None, map(identify_language, texts[:: len(texts) // _TEXTS_TO_SAMPLE | 1])))
    return sorted(name for name, count in counts.items() if count >= _LEAST_SHARE_OF_A_LANGUAGE * counts.total())


def foreign_language(text: str, known: Set[str]) -> str | None:
    """The text's language, unless it is one of those `known`. A single Latin word is a name, in any language."""
    if (language := identify_language(text)) in known or (language == "en" and " " not in text.strip()):
        return None
    # A Chinese text may be mostly a Latin name, and a short Japanese one may have no kana.
    return None if language != "ja" and known & {"zh", "ja"} and HAN.search(text) else language


@dataclass(frozen=True)
class Preparation:
    """How a user's pair becomes the one that the signals read.

    Attributes:
        trims: Whether a long opening or ending that both texts share is left out.
        simplifies: Whether traditional Chinese characters become simplified ones.
        margins: How many characters are left out at the start and at the end of each text. `for_pair` sets them.
        others: For each text of the pair the other one, whose words guide the simplifying. `for_pair` sets them too.
    """

    cleans: bool
    keeps_order: bool
    trims: bool = False
    simplifies: bool = False
    margins: tuple[int, int] = (0, 0)
    others: Mapping[str, str] = field(default_factory=dict)

    def for_pair(self, pair: Pair) -> Self:
        """A preparation whose `text` and `origins` hold for the texts of this pair."""
        paired = replace(self, others=dict([pair, pair[::-1]])) if self.simplifies else self
        if not self.trims or min(map(len, pair)) <= _LONG:
            return paired
        a, b = map(paired.text, pair)
        opening = _spare_opening(a, b)
        return replace(paired, trims=False, margins=(opening, _spare_ending(a[opening:], b[opening:])))

    def text(self, text: str) -> str:
        whole = clean(text) if self.cleans else text
        whole = simplified(whole, self.others.get(text, "")) if self.simplifies else whole
        return whole[self.margins[0] : len(whole) - self.margins[1]]

    def pair(self, pair: Pair) -> Pair:
        a, b = map(self.for_pair(pair).text, pair)
        return (a, b) if self.keeps_order else canonical_order(a, b)

    def origins(self, text: str) -> Sequence[int]:
        """For each character that is read, its position in the user's text."""
        whole = origins(text) if self.cleans else range(len(text))
        return whole[self.margins[0] : len(whole) - self.margins[1]]


def canonical_order(text_a: str, text_b: str) -> Pair:
    return (text_a, text_b) if text_a <= text_b else (text_b, text_a)


def _spare_opening(a: str, b: str) -> int:
    """How many characters to cut: up to the sentence in which the texts first differ, or to a few words before."""
    shared = a[: shared_ends(a[:-1], b[:-1])[0]]
    starts = [word.start() for word in _WORD.finditer(shared)] if len(shared) > _LONG else []
    if len(starts) <= _LONG:
        return 0
    start = max((end.end() for end in _SENTENCE_END.finditer(shared, starts[-_CONTEXT])), default=starts[-_CONTEXT])
    return start + (shared[start : start + 1] == " ")


def _spare_ending(a: str, b: str) -> int:
    """How many characters to cut: from the end of the sentence in which the texts last differ, or a few words on."""
    shared = a[len(a) - shared_ends(a[:0:-1], b[:0:-1])[0] :]
    ends = [word.end() for word in _WORD.finditer(shared)] if len(shared) > _LONG else []
    if len(ends) <= _LONG:
        return 0
    if all(_SENTENCE_END.match(text, len(text) - len(shared) - 1) for text in (a, b)):
        return len(shared)
    end = _SENTENCE_END.search(shared, 0, ends[_CONTEXT])
    return len(shared) - (end.end() if end else ends[_CONTEXT - 1])
