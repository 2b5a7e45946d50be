"""Find what would mislead training or its scores: repeats, contradictions, long pairs and leaks between files.

Texts are compared as training cleans them, with no invisible character or spare space, but a change of case or
punctuation makes another text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from matchwise.tables.pairs import PairFile
from matchwise.text.cleaning import clean

# WordPiece keeps most words whole, cuts long words and numbers, and gives any other character a token of its own.
_TOKEN = re.compile(r"[A-Za-z\u00c0-\u024f]{1,9}|\d{1,3}|\S")
_SPECIAL_TOKENS = 3

# The lines of one finding: first the row at fault, then the rows that it repeats or contradicts.
Finding = tuple[int, ...]


def estimate_tokens(text_a: str, text_b: str) -> int:
    """About how many tokens BERT makes of a pair. No tokenizer is loaded, so that checking needs no model."""
    return len(_TOKEN.findall(f"{clean(text_a)} {clean(text_b)}")) + _SPECIAL_TOKENS


def audit_file(pairs: PairFile) -> dict[str, list[Finding]]:
    pairs, lines = pairs.cleaned(), pairs.lines
    exact, swapped = _repeats(pairs, pairs)
    return {
        "unlabelled": [(line,) for line, label in zip(lines, pairs.labels, strict=True) if label is None],
        "exact_repeats": exact,
        "swapped_repeats": swapped,
        "conflicting_labels": list(_conflicts(pairs, pairs)),
        "identical_no_match": [(lines[row],) for row, a, b in _texts(pairs) if a == b and pairs.labels[row] == 0],
        "broken_triangles": list(_broken_triangles(pairs)),
    }


def find_leaks(train: PairFile, other: PairFile) -> dict[str, list[Finding]]:
    """Pairs of `other` that `train` has too. A pair that is there in both orders counts as exact."""
    train, other = train.cleaned(), other.cleaned()
    exact, swapped = _repeats(other, train)
    return {"exact": exact, "swapped": swapped, "conflicting_labels": list(_conflicts(other, train))}


def count_leaks(train: PairFile, other: PairFile) -> int:
    """How many pairs of `other` are also in `train`, in either order."""
    return sum(map(len, _repeats(other.cleaned(), train.cleaned())))


def _texts(pairs: PairFile) -> Iterator[tuple[int, str, str]]:
    return zip(range(len(pairs)), pairs.text_a, pairs.text_b, strict=True)


def _repeats(pairs: PairFile, source: PairFile) -> tuple[list[Finding], list[Finding]]:
    """The rows that `source` has too, as they are and swapped; within one file, on an earlier row."""
    first: dict[tuple[str, str], int] = {}
    for row, a, b in _texts(source):
        first.setdefault((a, b), row)
    exact: list[Finding] = []
    swapped: list[Finding] = []
    for row, a, b in _texts(pairs):
        for other, found in ((first.get((a, b)), exact), (first.get((b, a)), swapped)):
            if other is not None and (source is not pairs or other < row):
                found.append((pairs.lines[row], source.lines[other]))
                break
    return exact, swapped


def _labelled(pairs: PairFile) -> Iterator[tuple[int, tuple[str, str], int]]:
    """Each labelled row, with its texts in one order unless order matters, as it may with more than two classes."""
    is_directed = pairs.scheme is not None and len(pairs.scheme.names) > 2
    for row, a, b in _texts(pairs):
        if (label := pairs.labels[row]) is not None:
            yield row, (a, b) if is_directed or a <= b else (b, a), label


def _conflicts(pairs: PairFile, source: PairFile) -> Iterator[Finding]:
    """Rows whose pair has another label in `source`; within one file, on an earlier row."""
    first_of_label: defaultdict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for row, texts, label in _labelled(source):
        first_of_label[texts].setdefault(label, row)
    for row, texts, label in _labelled(pairs):
        other = next((first for its, first in first_of_label.get(texts, {}).items() if its != label), None)
        if other is not None and (source is not pairs or other < row):
            yield pairs.lines[row], source.lines[other]


def _broken_triangles(pairs: PairFile) -> Iterator[Finding]:
    """The rows a≠c, a=b and b=c, once for each a≠c. With more than two classes, only the best counts as equal."""
    matches: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for row, a, b in _texts(pairs):
        if pairs.scheme and pairs.labels[row] == len(pairs.scheme.names) - 1 and a != b:
            matches[a].setdefault(b, pairs.lines[row])
            matches[b].setdefault(a, pairs.lines[row])
    for row, a, c in _texts(pairs):
        if pairs.labels[row] == 0 and a != c and a in matches and c in matches:
            fewer, more = sorted((matches[a], matches[c]), key=len)
            between = next((text for text in fewer if text in more), None)
            if between is not None:
                yield pairs.lines[row], matches[a][between], matches[c][between]
