"""Times `FAQ.add` of one entry and `FAQ.ask` of one query, at 1,000 and at 100,000 entries.

The entries are real questions, one phrasing each. Each query follows a change, and so pays for catching up with it.

Only the first 1,000 entries are embedded. The rest get random vectors, which take as long to search.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import mean, median
from unittest import mock

import numpy as np
from faq import add_work_option, write_record
from machine import add_data_option

from matchwise import FAQ, read_pairs
from matchwise.faq.folder import DualEmbedder
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Vectors
from matchwise.text.cleaning import sameness_key

SIZES = (1000, 100_000)
# More than the index lets wait beside it, so that the mean includes a merge.
TURNS = 300
CLOCKS = {"cpu": time.process_time, "wall": time.perf_counter}


def questions(data: Path) -> Iterator[str]:
    """QQP has too few, so they come again with a number."""
    rows = read_pairs(data / "qqp/train.csv").to_list()
    texts = {sameness_key(text): text for row in rows for text in (row["text_a"], row["text_b"])}.values()
    yield from texts
    yield from (f"{text} (case {number})" for number, text in enumerate(texts))


def built(texts: Sequence[str], folder: Path) -> FAQ:
    embed = DualEmbedder.embed

    def mostly_random(embedder: DualEmbedder, part: Sequence[str]) -> Vectors:
        real = embed(embedder, part[: SIZES[0]])
        rest = np.random.default_rng(0).standard_normal((len(part) - len(real), real.shape[1]), dtype=np.float32)
        return np.vstack([real, rest / np.linalg.norm(rest, axis=1, keepdims=True)])

    with mock.patch.object(DualEmbedder, "embed", mostly_random):
        FAQ.build([{"questions": [text]} for text in texts], folder, tune=False, embedder=DEFAULT_EMBEDDERS["en"])
    return FAQ.open(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_option(parser)
    add_work_option(parser)
    options = parser.parse_args()
    texts = questions(options.data)
    queries, new, held = (list(islice(texts, count)) for count in (TURNS, TURNS, max(SIZES)))
    seconds = {(job, clock, size): [] for job in ("add", "ask") for clock in CLOCKS for size in SIZES}
    record = {}
    with tempfile.TemporaryDirectory() as folder:
        bots = {size: built(held[:size], Path(folder, str(size))) for size in SIZES}
        for size, faq in bots.items():
            start = time.process_time()
            faq.ask(["The first query loads the index."])
            record[f"first ask, cpu seconds at {size}"] = time.process_time() - start
        for query, question in zip(queries, new, strict=True):
            for size, faq in bots.items():
                for job, given in (("add", {"questions": [question]}), ("ask", query)):
                    starts = {name: clock() for name, clock in CLOCKS.items()}
                    getattr(faq, job)([given])
                    for name, clock in CLOCKS.items():
                        seconds[job, name, size].append(clock() - starts[name])
    for (job, clock, size), times in seconds.items():
        record[f"{job}, {clock} ms at {size}"] = {"median": 1000 * median(times), "mean": 1000 * mean(times)}
    write_record(options.work / "records/scale.json", record)
    print(*record.items(), sep="\n")


if __name__ == "__main__":
    main()
