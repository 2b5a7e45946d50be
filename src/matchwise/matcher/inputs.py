"""Checks the texts, pairs and labels that a program hands to `Matcher`."""

import re
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchwise.errors import MatchwiseError
from matchwise.results import Pair
from matchwise.tables.formats.rows import Table, unique_names
from matchwise.tables.labels import LabelScheme
from matchwise.tables.options import NO_OPTIONS
from matchwise.tables.pairs import PairFile, read_pair_table
from matchwise.text.cleaning import clean

Pairs = Iterable[Pair | Mapping[str, Any]]

_SURROGATE = re.compile("[\ud800-\udfff]")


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
