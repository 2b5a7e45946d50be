"""Find what would mislead training or its scores: repeats, contradictions, long pairs and leaks between files.

Texts are compared as they were read, so a change of case or punctuation makes another text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matchwise.data.pairs import PairFile

# WordPiece keeps most words whole, cuts long words and numbers, and gives any other character a token of its own.
_TOKEN = re.compile(r"[A-Za-z\u00c0-\u024f]{1,9}|\d{1,3}|\S")
_SPECIAL_TOKENS = 3

# The lines of one finding: first the row at fault, then the rows that it repeats or contradicts.
Finding = tuple[int, ...]


@dataclass(frozen=True)
class Spread:
    median: int
    p95: int
    max: int


@dataclass(frozen=True)
class FileAudit:
    label_counts: dict[str, int]
    text_characters: Spread
    estimated_pair_tokens: Spread
    unlabelled: list[Finding]
    truncated: list[Finding]
    exact_repeats: list[Finding]
    swapped_repeats: list[Finding]
    conflicting_labels: list[Finding]
    identical_no_match: list[Finding]
    broken_triangles: list[Finding]


@dataclass(frozen=True)
class Leaks:
    """Pairs of a file that an earlier file has too. A pair that is there in both orders counts as exact."""

    exact: list[Finding]
    swapped: list[Finding]
    conflicting_labels: list[Finding]

    def __len__(self) -> int:
        return len(self.exact) + len(self.swapped)


def estimate_tokens(text_a: str, text_b: str) -> int:
    """About how many tokens BERT makes of a pair. No tokenizer is loaded, so that checking needs no model."""
    return len(_TOKEN.findall(f"{text_a} {text_b}")) + _SPECIAL_TOKENS


def audit_file(pairs: PairFile, max_seq_length: int) -> FileAudit:
    lines = pairs.lines
    tokens = list(map(estimate_tokens, pairs.text_a, pairs.text_b))
    counts = Counter(pairs.labels)
    exact, swapped = _repeats(pairs, _first_rows(pairs), earlier_only=True)
    identical = [row for row, (a, b) in enumerate(_texts(pairs)) if a == b and pairs.labels[row] == 0]
    return FileAudit(
        label_counts={name: counts[index] for index, name in enumerate(pairs.scheme.names if pairs.scheme else ())},
        text_characters=_spread([*map(len, pairs.text_a), *map(len, pairs.text_b)]),
        estimated_pair_tokens=_spread(tokens),
        unlabelled=[(line,) for line, label in zip(lines, pairs.labels, strict=True) if label is None],
        truncated=[(line,) for line, count in zip(lines, tokens, strict=True) if count > max_seq_length],
        exact_repeats=_as_lines(exact, pairs, pairs),
        swapped_repeats=_as_lines(swapped, pairs, pairs),
        conflicting_labels=_as_lines(_conflicts(pairs, pairs), pairs, pairs),
        identical_no_match=[(lines[row],) for row in identical],
        broken_triangles=[tuple(lines[row] for row in rows) for rows in _broken_triangles(pairs)],
    )


def find_leaks(train: PairFile, other: PairFile) -> Leaks:
    exact, swapped = _repeats(other, _first_rows(train), earlier_only=False)
    return Leaks(*(_as_lines(rows, other, train) for rows in (exact, swapped, _conflicts(other, train))))


def count_leaks(train: PairFile, other: PairFile) -> int:
    """How many pairs of `other` are also in `train`, in either order."""
    return sum(map(len, _repeats(other, _first_rows(train), earlier_only=False)))


_RowPairs = list[tuple[int, int]]


def _texts(pairs: PairFile) -> Iterator[tuple[str, str]]:
    return zip(pairs.text_a, pairs.text_b, strict=True)


def _as_lines(rows: _RowPairs, pairs: PairFile, source: PairFile) -> list[Finding]:
    return [(pairs.lines[row], source.lines[source_row]) for row, source_row in rows]


def _spread(values: Sequence[int]) -> Spread:
    ordered = sorted(values)
    return Spread(ordered[len(ordered) // 2], ordered[len(ordered) * 95 // 100], ordered[-1])


def _first_rows(pairs: PairFile) -> dict[tuple[str, str], int]:
    first: dict[tuple[str, str], int] = {}
    for row, texts in enumerate(_texts(pairs)):
        first.setdefault(texts, row)
    return first


def _repeats(pairs: PairFile, first: dict[tuple[str, str], int], *, earlier_only: bool) -> tuple[_RowPairs, _RowPairs]:
    exact: _RowPairs = []
    swapped: _RowPairs = []
    for row, (a, b) in enumerate(_texts(pairs)):
        for texts, found in (((a, b), exact), ((b, a), swapped)):
            source_row = first.get(texts)
            if source_row is not None and (source_row < row or not earlier_only):
                found.append((row, source_row))
                break
    return exact, swapped


def _labelled(pairs: PairFile) -> Iterator[tuple[int, tuple[str, str], int]]:
    """Each labelled row, with its texts in one order unless order matters, as it may with more than two classes."""
    is_directed = pairs.scheme is not None and len(pairs.scheme.names) > 2
    for row, ((a, b), label) in enumerate(zip(_texts(pairs), pairs.labels, strict=True)):
        if label is not None:
            yield row, (a, b) if is_directed or a <= b else (b, a), label


def _conflicts(pairs: PairFile, source: PairFile) -> _RowPairs:
    """Rows whose pair has another label in `source`; within one file, on an earlier row."""
    first: dict[tuple[str, str], int] = {}
    first_to_differ: dict[tuple[str, str], int] = {}
    for row, texts, label in _labelled(source):
        if source.labels[first.setdefault(texts, row)] != label:
            first_to_differ.setdefault(texts, row)
    conflicts = []
    for row, texts, label in _labelled(pairs):
        other = first.get(texts)
        if other is not None and source.labels[other] == label:
            other = first_to_differ.get(texts)
        if other is not None and (source is not pairs or other < row):
            conflicts.append((row, other))
    return conflicts


def _broken_triangles(pairs: PairFile) -> Iterator[tuple[int, int, int]]:
    """The rows a≠c, a=b and b=c, once for each a≠c. With more than two classes, only the best counts as equal."""
    if pairs.scheme is None:
        return
    best = len(pairs.scheme.names) - 1
    matches: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for row, (a, b) in enumerate(_texts(pairs)):
        if pairs.labels[row] == best and a != b:
            matches[a].setdefault(b, row)
            matches[b].setdefault(a, row)
    for row, (a, c) in enumerate(_texts(pairs)):
        if pairs.labels[row] == 0 and a != c and a in matches and c in matches:
            fewer, more = sorted((matches[a], matches[c]), key=len)
            between = next((text for text in fewer if text in more), None)
            if between is not None:
                yield row, matches[a][between], matches[c][between]
