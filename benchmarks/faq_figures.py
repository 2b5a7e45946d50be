"""Prints the records of `faq.py`: for each set and arm, each figure's mean and standard deviation over the seeds."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean, stdev
from typing import Any


def figures(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in record.items():
        if isinstance(value, Mapping) and name != "hardware":
            yield from figures(value, f"{prefix}{name}.")
        elif isinstance(value, int | float):
            yield prefix + name, value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", nargs="+", type=Path, help="files named SET-ARM-SEED.json")
    arms: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(parser.parse_args().records):
        for name, value in figures(json.loads(path.read_text("utf-8"))):
            arms[path.stem.rpartition("-")[0]][name].append(value)
    for arm, measured in arms.items():
        print(arm)
        for name, values in measured.items():
            spread = f" ± {stdev(values):.4f} over {len(values)} seeds" if len(values) > 1 else ""
            print(f"  {name:55} {fmean(values):.4f}{spread}")


if __name__ == "__main__":
    main()
