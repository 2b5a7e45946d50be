"""The report of `matchwise check`: one JSON-ready object, and the same in words."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from matchwise.tables.formats.messages import counted, listed
from matchwise.tables.pairs import PairFile
from matchwise.training.corpus.audit import Finding, audit_file, estimate_tokens, find_leaks

_EXAMPLES = 5
# By its key, each finding's title, and how its lines read.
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


def check_report(files: Sequence[PairFile], max_seq_length: int) -> dict[str, Any]:
    """The keys are public: docs/file-formats.md lists them."""
    return {
        "max_seq_length": max_seq_length,
        "files": [_file_report(pairs, max_seq_length) for pairs in files],
        "leaks": [_leak_report(source, pairs) for source, pairs in combinations(files, 2)],
    }


def _found(findings: list[Finding]) -> dict[str, Any]:
    return {"count": len(findings), "lines": [list(lines) if len(lines) > 1 else lines[0] for lines in findings]}


def _spread(values: Sequence[int]) -> dict[str, int]:
    ordered = sorted(values)
    return {"median": ordered[len(ordered) // 2], "p95": ordered[len(ordered) * 95 // 100], "max": ordered[-1]}


def _file_report(pairs: PairFile, max_seq_length: int) -> dict[str, Any]:
    reading = pairs.reading
    assert reading is not None, "only pairs that were read from a file are checked"
    tokens = list(map(estimate_tokens, pairs.text_a, pairs.text_b))
    truncated: list[Finding] = [(pairs.lines[row],) for row, count in enumerate(tokens) if count > max_seq_length]
    return {
        "file": pairs.name,
        "format": reading.table.format,
        "encoding": reading.table.encoding,
        "separator": reading.table.separator,
        "header": reading.table.has_header,
        "text_columns": reading.text_columns,
        "label_column": reading.label_column,
        "pairs": len(pairs),
        "skipped": [{"line": line, "cause": cause} for line, cause in reading.bad_rows.skipped],
        "labels": {name: pairs.labels.count(n) for n, name in enumerate(pairs.scheme.names if pairs.scheme else ())},
        "text_characters": _spread([*map(len, pairs.text_a), *map(len, pairs.text_b)]),
        "estimated_pair_tokens": _spread(tokens),
        "truncated": {"share": len(truncated) / len(pairs), **_found(truncated)},
        **{key: _found(findings) for key, findings in audit_file(pairs).items()},
    }


def _leak_report(source: PairFile, pairs: PairFile) -> dict[str, Any]:
    leaks = {key: _found(findings) for key, findings in find_leaks(source, pairs).items()}
    count = leaks["exact"]["count"] + leaks["swapped"]["count"]
    return {"file": pairs.name, "also_in": source.name, "count": count, **leaks}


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
    if pairs.reading:
        yield _row("read as", pairs.reading.summary)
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
