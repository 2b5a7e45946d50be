"""The report of `matchwise check`: one JSON-ready object, and the same in words."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

from matchwise.data.audit import Finding, audit_file, find_leaks
from matchwise.data.pairs import PairFile
from matchwise.files.messages import counted, listed

_EXAMPLES = 5
# Each finding's key, its title, and how its lines read.
_FILE_FINDINGS = (
    ("unlabelled", "unlabelled", "{}"),
    ("exact_repeats", "exact repeats", "{} repeats {}"),
    ("swapped_repeats", "swapped repeats", "{} swaps {}"),
    ("conflicting_labels", "conflicting labels", "{} against {}"),
    ("identical_no_match", "identical, no match", "{}"),
    ("broken_triangles", "broken triangles", "{} against {} and {}"),
)
_LEAK_FINDINGS = (
    ("exact", "exact", "{} repeats {}"),
    ("swapped", "swapped", "{} swaps {}"),
    ("conflicting_labels", "conflicting labels", "{} against {}"),
)


def check_report(files: Sequence[PairFile], max_seq_length: int) -> dict[str, Any]:
    """The keys are public: docs/file-formats.md lists them."""
    return {
        "max_seq_length": max_seq_length,
        "files": [_file_report(pairs, max_seq_length) for pairs in files],
        "leaks": [_leak_report(source, pairs) for source, pairs in combinations(files, 2)],
    }


def _found(findings: list[Finding]) -> dict[str, Any]:
    return {"count": len(findings), "lines": [list(lines) if len(lines) > 1 else lines[0] for lines in findings]}


def _file_report(pairs: PairFile, max_seq_length: int) -> dict[str, Any]:
    audit, reading = audit_file(pairs, max_seq_length), pairs.reading
    assert reading is not None, "only pairs that were read from a file are checked"
    return {
        "file": pairs.name,
        "format": reading.format,
        "encoding": reading.encoding,
        "separator": reading.separator,
        "header": reading.has_header,
        "text_columns": list(reading.text_columns),
        "label_column": reading.label_column,
        "pairs": len(pairs),
        "skipped": [{"line": line, "cause": cause} for line, cause in reading.skipped],
        "labels": audit.label_counts,
        "text_characters": asdict(audit.text_characters),
        "estimated_pair_tokens": asdict(audit.estimated_pair_tokens),
        "truncated": {"share": len(audit.truncated) / len(pairs), **_found(audit.truncated)},
        **{key: _found(getattr(audit, key)) for key, _, _ in _FILE_FINDINGS},
    }


def _leak_report(source: PairFile, pairs: PairFile) -> dict[str, Any]:
    leaks = find_leaks(source, pairs)
    return {
        "file": pairs.name,
        "also_in": source.name,
        "count": len(leaks),
        **{key: _found(getattr(leaks, key)) for key, _, _ in _LEAK_FINDINGS},
    }


def report_in_words(report: dict[str, Any], files: Sequence[PairFile]) -> str:
    blocks = [
        "\n".join(_file_in_words(entry, pairs, report["max_seq_length"]))
        for entry, pairs in zip(report["files"], files, strict=True)
    ]
    for leak, (source, pairs) in zip(report["leaks"], combinations(files, 2), strict=True):
        title = f"{leak['file']}: {counted(leak['count'], 'pair')} also in {leak['also_in']}"
        unit = pairs.unit
        # The second number counts in the other file, which may be a sheet where this one is text.
        other = "{}" if source.unit == unit else source.unit + " {}"
        details = [
            _finding(name, leak[key], form.format("{}", other), unit)
            for key, name, form in _LEAK_FINDINGS
            if leak["count"]
        ]
        blocks.append("\n".join([title, *details]))
    return "\n\n".join(blocks)


def _file_in_words(entry: dict[str, Any], pairs: PairFile, max_seq_length: int) -> Iterator[str]:
    unit = pairs.unit
    yield f"{entry['file']}: {counted(entry['pairs'], 'pair')}"
    if pairs.reading:
        yield _row("read as", pairs.reading.summary)
    if skipped := [row["line"] for row in entry["skipped"]]:
        yield _finding("skipped", {"count": len(skipped), "lines": skipped}, "{}", unit)
    labelled = sum(entry["labels"].values())
    shares = [f"{name} {count:,} ({count / labelled:.1%})" for name, count in entry["labels"].items()]
    yield _row("labels", ", ".join(shares) or "none")
    spread = "median {median:,}, 95% within {p95:,}, longest {max:,}"
    yield _row("characters a text", spread.format(**entry["text_characters"]))
    yield _row("tokens a pair", spread.format(**entry["estimated_pair_tokens"]) + " (estimated from words)")
    share = f", about {entry['truncated']['share']:.1%}" if entry["truncated"]["count"] else ""
    yield _finding(f"truncated at {max_seq_length}", entry["truncated"], "{}", unit, share)
    for key, name, form in _FILE_FINDINGS:
        yield _finding(name, entry[key], form, unit)


def _finding(name: str, found: dict[str, Any], form: str, unit: str, remark: str = "") -> str:
    examples = [form.format(*lines) if isinstance(lines, list) else lines for lines in found["lines"]]
    return _row(name, f"{found['count']:,}{remark}" + (f": {unit} {listed(examples, _EXAMPLES)}" if examples else ""))


def _row(name: str, value: str) -> str:
    return f"  {name:<20} {value}"
