"""Measures the rules that find differences, on dev pairs alone.

On look-alikes it counts how often the first difference has the right kind. On other pairs it counts how often each kind
is found, for matches and for the rest.
"""

import argparse
import csv
import time
from collections import Counter
from pathlib import Path
from typing import get_args

from machine import add_data_option

from matchwise import read_pairs
from matchwise.lexicons.differences import Kind, find_differences

LOOKALIKES = Path(__file__).parent / "lookalikes"
# The rows past these are for reporting.
DEV_ROWS = {
    "qqp/dev.tsv": 2000,
    "lcqmc/dev.tsv": 4000,
    "bq/dev.csv": 4000,
    "paws/en_dev.tsv": 500,
    "paws/zh_dev.tsv": 500,
}
KIND_IN_FILES = {"antonym": "opposite", "role": "roles"}
FLIPS = {"negation", "number", "opposite"}


def report_lookalikes(path: Path, show_errors: bool) -> None:
    right, counts = Counter(), Counter()
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            wanted = "none" if row["label"] == "1" else KIND_IN_FILES.get(row["kind"], row["kind"])
            kinds = [difference.kind for difference in find_differences(row["text_a"], row["text_b"])]
            first = kinds[0] if kinds and (kinds[0] != "detail" or wanted != "none") else "none"
            counts[wanted] += 1
            right[wanted] += first == wanted
            if show_errors and first != wanted:
                print(f"    {wanted} as {first}: {row['text_a']} | {row['text_b']}")
    clean, matches = right.pop("none", 0), counts.pop("none", 0)
    by_kind = ", ".join(f"{kind} {right[kind]}/{count}" for kind, count in sorted(counts.items()))
    print(f"{path.name}: the first kind is right in {right.total()}/{counts.total()} ({by_kind})")
    print(f"{path.name}: {clean}/{matches} matches show at most a detail")


def report_rates(path: Path, rows: int) -> None:
    pairs = read_pairs(path).select(range(rows)).to_list()
    find_differences(pairs[0]["text_a"], pairs[0]["text_b"])
    start = time.process_time()
    found = [{one.kind for one in find_differences(pair["text_a"], pair["text_b"])} for pair in pairs]
    print(f"{path.parent.name}/{path.name}: {1000 * (time.process_time() - start) / rows:.1f} ms a pair")
    columns = {kind: {kind} for kind in get_args(Kind) if kind != "unread"} | {"any of the first three": FLIPS}
    for label, name in ((1, "matches"), (0, "others")):
        shown = [kinds for kinds, pair in zip(found, pairs, strict=True) if int(pair["label"]) == label]
        rates = {column: sum(bool(some & kinds) for some in shown) / len(shown) for column, kinds in columns.items()}
        print(f"  {name:8}" + ", ".join(f"{column} {rate:.1%}" for column, rate in rates.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--errors", action="store_true", help="Print the look-alikes that come out wrong.")
    arguments = parser.parse_args()
    for path in sorted(LOOKALIKES.glob("*_dev.tsv")):
        report_lookalikes(path, arguments.errors)
    for name, rows in DEV_ROWS.items():
        report_rates(arguments.data / name, rows)


if __name__ == "__main__":
    main()
