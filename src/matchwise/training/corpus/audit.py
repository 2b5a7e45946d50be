"""`matchwise check`: finds the repeats, contradictions, long pairs and leaks that would mislead training or its scores.

Texts are compared as training cleans them, with no invisible character or spare space, but a change of case or
punctuation makes another text.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any

from matchwise.tables.messages import counted, listed
from matchwise.tables.pairs import PairFile

# Tokens are estimated, so that checking needs no model. WordPiece keeps most words whole, cuts long words and numbers,
# and gives any other character a token of its own.
_TOKEN = re.compile(r"[A-Za-z\u00c0-\u024f]{1,9}|\d{1,3}|\S")
_SPECIAL_TOKENS = 3
_EXAMPLES = 5
# For each kind of finding: its title, and the template for its line numbers.
_FINDINGS = {
    "unlabelled": ("unlabelled", "{}"),
    "exact_repeats": ("exact repeats", "{} repeats {}"),
    "swapped_repeats": ("swapped repeats", "{} swaps {}"),
    "exact": ("exact", "{} repeats {unit}{}"),
    "swapped": ("swapped", "{} swaps {unit}{}"),
    "conflicting_labels": ("conflicting labels", "{} against {unit}{}"),
    "identical_no_match": ("identical, no match", "{}"),
    "broken_triangles": ("broken triangles", "{} against {} and {}"),
}

# The lines of one finding: first the row at fault, then the rows that it repeats or contradicts.
Finding = tuple[int, ...]


def check_report(files: Sequence[PairFile], max_seq_length: int) -> dict[str, Any]:
    """The report as JSON values. Its keys are public."""
    return {
        "max_seq_length": max_seq_length,
        "files": [_file_report(pairs, max_seq_length) for pairs in files],
        "leaks": [_leak_report(source, pairs) for source, pairs in combinations(files, 2)],
    }


def _found(findings: Iterable[Finding]) -> dict[str, Any]:
    found = [list(lines) if len(lines) > 1 else lines[0] for lines in findings]
    return {"count": len(found), "lines": found}


def _spread(values: Sequence[int]) -> dict[str, int]:
    ordered = sorted(values)
    return {"median": ordered[len(ordered) // 2], "p95": ordered[len(ordered) * 95 // 100], "max": ordered[-1]}


def _file_report(pairs: PairFile, max_seq_length: int) -> dict[str, Any]:
    origin, cleaned, lines, labels = pairs.origin, pairs.cleaned(), pairs.lines, pairs.labels
    exact, swapped = _repeats(cleaned, cleaned)
    tokens = [len(_TOKEN.findall(f"{a} {b}")) + _SPECIAL_TOKENS for _, a, b in _texts(cleaned)]
    truncated = [(lines[row],) for row, count in enumerate(tokens) if count > max_seq_length]
    return {
        "file": pairs.name,
        "format": origin.table.format,
        "encoding": origin.table.encoding,
        "separator": origin.table.separator,
        "header": origin.table.has_header,
        "text_columns": origin.text_columns,
        "label_column": origin.label_column,
        "pairs": len(pairs),
        "skipped": [{"line": line, "cause": cause} for line, cause in origin.bad_rows.skipped],
        "labels": {name: pairs.labels.count(n) for n, name in enumerate(pairs.scheme.names if pairs.scheme else ())},
        "text_characters": _spread([*map(len, pairs.text_a), *map(len, pairs.text_b)]),
        "estimated_pair_tokens": _spread(tokens),
        "truncated": {"share": len(truncated) / len(pairs), **_found(truncated)},
        "unlabelled": _found((line,) for line, label in zip(lines, labels, strict=True) if label is None),
        "exact_repeats": _found(exact),
        "swapped_repeats": _found(swapped),
        "conflicting_labels": _found(_conflicts(cleaned, cleaned)),
        "identical_no_match": _found((lines[row],) for row, a, b in _texts(cleaned) if a == b and labels[row] == 0),
        "broken_triangles": _found(_broken_triangles(cleaned)),
    }


def _leak_report(source: PairFile, pairs: PairFile) -> dict[str, Any]:
    """The pairs that `source` has too. A pair that it has in both orders counts as exact."""
    source, pairs = source.cleaned(), pairs.cleaned()
    exact, swapped = _repeats(pairs, source)
    leaks = {"file": pairs.name, "also_in": source.name, "count": len(exact) + len(swapped), "exact": _found(exact)}
    return leaks | {"swapped": _found(swapped), "conflicting_labels": _found(_conflicts(pairs, source))}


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
        other = next((first for given, first in first_of_label.get(texts, {}).items() if given != label), None)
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


def report_in_words(report: dict[str, Any], files: Sequence[PairFile]) -> str:
    entries = zip(report["files"], files, strict=True)
    blocks = [list(_file_in_words(entry, pairs, report["max_seq_length"])) for entry, pairs in entries]
    for leak, (source, pairs) in zip(report["leaks"], combinations(files, 2), strict=True):
        title = f"{leak['file']}: {counted(leak['count'], 'pair')} also in {leak['also_in']}"
        # The second number counts in the other file, which may be a sheet where this one is text.
        other = "" if source.unit == pairs.unit else f"{source.unit} "
        blocks.append([title, *(_findings(leak, pairs.unit, other) if leak["count"] else ())])
    return "\n\n".join(map("\n".join, blocks))


def _file_in_words(entry: dict[str, Any], pairs: PairFile, max_seq_length: int) -> Iterator[str]:
    yield f"{entry['file']}: {counted(entry['pairs'], 'pair')}"
    yield _row("read as", pairs.origin.summary)
    if skipped := [row["line"] for row in entry["skipped"]]:
        yield _counted_row("skipped", skipped, pairs.unit)
    labelled = sum(entry["labels"].values())
    shares = [f"{name} {count:,} ({count / labelled:.1%})" for name, count in entry["labels"].items()]
    yield _row("labels", ", ".join(shares) or "none")
    spread = "median {median:,}, 95% within {p95:,}, longest {max:,}"
    yield _row("characters a text", spread.format(**entry["text_characters"]))
    yield _row("tokens a pair", spread.format(**entry["estimated_pair_tokens"]) + " (estimated from words)")
    share = f", about {entry['truncated']['share']:.1%}" if entry["truncated"]["count"] else ""
    yield _counted_row(f"truncated at {max_seq_length}", entry["truncated"]["lines"], pairs.unit, share)
    yield from _findings(entry, pairs.unit)


def _findings(entry: dict[str, Any], unit: str, other_unit: str = "") -> Iterator[str]:
    for key, (title, form) in _FINDINGS.items():
        if key in entry:
            found = [lines if isinstance(lines, list) else [lines] for lines in entry[key]["lines"]]
            yield _counted_row(title, [form.format(*lines, unit=other_unit) for lines in found], unit)


def _counted_row(name: str, examples: Sequence[object], unit: str, remark: str = "") -> str:
    return _row(name, f"{len(examples):,}{remark}" + (f": {unit} {listed(examples, _EXAMPLES)}" if examples else ""))


def _row(name: str, value: str) -> str:
    return f"  {name:<20} {value}"
