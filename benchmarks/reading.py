"""How the time and memory of reading grow with a file: `python benchmarks/reading.py`.

The files repeat LCQMC's training pairs, from the folder that MATCHWISE_DATA names. Each is read in a fresh process,
so that the peak memory is that reading's own. Times leave out the imports; memory includes them.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from memory import peak_bytes

from matchwise.tables.options import NO_OPTIONS
from matchwise.tables.output import write_table
from matchwise.tables.pairs import PairReader, read_pairs
from matchwise.tables.reader import open_table


def lcqmc_rows(count: int) -> Iterator[tuple[str, str, int]]:
    if "MATCHWISE_DATA" not in os.environ:
        sys.exit("Set MATCHWISE_DATA to the folder that holds lcqmc/train.tsv.")
    path = Path(os.environ["MATCHWISE_DATA"], "lcqmc", "train.tsv")
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").rstrip("\n").split("\n")[1:]]
    return ((text_a, text_b, int(label)) for text_a, text_b, label in islice(cycle(rows), count))


def measure(reader: str, path: str) -> dict[str, float]:
    if reader == "read_pairs":
        import datasets  # noqa: F401 - a fixed cost, which would hide how time grows

    wall, cpu = time.perf_counter(), time.process_time()
    if reader == "read_pairs":
        pairs = len(read_pairs(path))
    else:
        with open_table(path, NO_OPTIONS) as table:
            pairs = sum(1 for _ in PairReader(table, NO_OPTIONS, labels=False).pairs())
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {"pairs": pairs, "wall": wall, "cpu": cpu, "peak": peak_bytes()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs="+", default=[600_000, 1_200_000, 2_400_000])
    parser.add_argument("--format", choices=["tsv", "csv", "jsonl"], default="tsv")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(*arguments.measure)))
        return
    print("| Reader | Pairs | Wall, s | CPU, s | CPU a pair, µs | Peak, MB |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"pairs.{arguments.format}")
        for count in arguments.pairs:
            write_table(path, ["text_a", "text_b", "label"], lcqmc_rows(count))
            for reader in ("read_pairs", "PairReader.pairs"):
                result = json.loads(subprocess.check_output([sys.executable, __file__, "--measure", reader, path]))
                if result["pairs"] != count:
                    sys.exit(f"{reader} gave {result['pairs']:,} of {count:,} pairs.")
                print(
                    f"| `{reader}` | {count:,} | {result['wall']:.1f} | {result['cpu']:.1f} "
                    f"| {result['cpu'] / count * 1e6:.1f} | {result['peak'] / 1e6:,.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
