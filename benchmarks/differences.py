"""Measures the rules that find differences.

On look-alikes it counts how often the first difference has the right kind. On true paraphrases it counts how often a
negation, a number or an opposite is shown. A file of look-alikes may have a `label` column too, in which 1 marks a
paraphrase.
"""

import argparse
import csv
import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple, get_args

from matchwise import read_pairs
from matchwise.lexicons.differences import Kind, find_differences

# Rules are tuned on the first of these, so only the second is worth reporting.
PARAPHRASE_ROWS = {
    "train": {"qqp/train.csv": slice(5000), "lcqmc/train.tsv": slice(5000)},
    "test": {"qqp/dev.tsv": slice(5000, 10_000), "lcqmc/test.tsv": slice(None)},
}
COLUMNS = ("text_a", "text_b", "kind")
KINDS = [kind for kind in get_args(Kind) if kind != "unread"]
KIND_IN_FILES = {"antonym": "opposite", "role": "roles"}
FLIPS = ("negation", "number", "opposite")


class Example(NamedTuple):
    """`kind` is None for a paraphrase."""

    text_a: str
    text_b: str
    kind: str | None


def read_lookalikes(path: Path) -> list[Example]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
        if missing := [column for column in COLUMNS if column not in (rows.fieldnames or ())]:
            raise ValueError(f"{path} lacks {', '.join(missing)}. Give it the tab-separated columns {COLUMNS}.")
        examples = [_example(row, f"{path}, line {rows.line_num}") for row in rows]
    if not examples:
        raise ValueError(f"{path} has no pairs. Put one on each line below the header.")
    return examples


def _example(row: dict[str, str], place: str) -> Example:
    if None in row:
        raise ValueError(f"{place} has more cells than the header. Remove the extra tabs.")
    if not (row["text_a"].strip() and row["text_b"].strip()):
        raise ValueError(f"{place}: a text is empty. Fill it in, or remove the line.")
    label = row.get("label", "0")
    if label not in ("0", "1"):
        raise ValueError(f"{place}: the label is {label!r}. Use 1 for a paraphrase and 0 for a look-alike.")
    kind = KIND_IN_FILES.get(row["kind"], row["kind"]) if label == "0" else None
    if kind is not None and kind not in KINDS:
        raise ValueError(f"{place}: the kind is {kind!r}. Use one of {', '.join(KINDS)}.")
    return Example(row["text_a"], row["text_b"], kind)


def read_paraphrases(path: Path, rows: slice) -> list[Example]:
    pairs = read_pairs(path).to_list()[rows]
    return [Example(pair["text_a"], pair["text_b"], None) for pair in pairs if int(pair["label"]) == 1]


def report(name: str, examples: list[Example], show_errors: bool) -> None:
    right, counts, flips = Counter(), Counter(), Counter()
    for text_a, text_b, wanted in examples:
        kinds = [difference.kind for difference in find_differences(text_a, text_b)]
        is_right = kinds[:1] == [wanted] if wanted else set(kinds).isdisjoint(FLIPS)
        counts[wanted] += 1
        right[wanted] += is_right
        if not wanted:
            flips.update(set(kinds))
        if show_errors and not is_right:
            print(f"  {wanted or 'paraphrase'} as {', '.join(kinds) or 'nothing'}: {text_a} | {text_b}")
    clean, paraphrases = right.pop(None, 0), counts.pop(None, 0)
    if counts:
        by_kind = ", ".join(f"{kind} {right[kind]}/{counts[kind]}" for kind in KINDS if counts[kind])
        print(f"{name}: the first kind is right in {_share(right.total(), counts.total())} look-alikes: {by_kind}")
    if paraphrases:
        by_kind = ", ".join(f"{kind} {flips[kind]}" for kind in FLIPS)
        print(f"{name}: {_share(paraphrases - clean, paraphrases)} paraphrases show one of these: {by_kind}")


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=f"TSV files with the columns {', '.join(COLUMNS)}")
    parser.add_argument("--paraphrases", choices=PARAPHRASE_ROWS, help="also measure on these rows of QQP and LCQMC")
    parser.add_argument("--errors", action="store_true", help="print the pairs that come out wrong")
    parser.add_argument("--data", type=Path, default=os.environ.get("MATCHWISE_DATA"), help="the folder of real data")
    arguments = parser.parse_args()
    if not (arguments.files or arguments.paraphrases):
        parser.error("Name a TSV file, or pass --paraphrases.")
    if arguments.paraphrases and not arguments.data:
        parser.error("--paraphrases needs the folder of real data. Pass --data, or set MATCHWISE_DATA.")
    try:
        sets = {str(path): read_lookalikes(path) for path in arguments.files}
        for name, rows in PARAPHRASE_ROWS.get(arguments.paraphrases, {}).items():
            sets[name] = read_paraphrases(arguments.data / name, rows)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    for name, examples in sets.items():
        report(name, examples, arguments.errors)


if __name__ == "__main__":
    main()
