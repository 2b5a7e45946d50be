"""Measures `Cache`: its right and wrong hits beside those of a cosine cache, and the time of a lookup.

`fit` writes a ready matcher's `synonym_threshold`. Run it after `ready.py fit`, which leaves none.

`hits` stores each pair's first text in a scope of its own, and looks up the second. The cosine cache has the same
embedder, and the highest threshold that gives as many right hits.

`speed` compares lookups among 1,000 and 100,000 entries of one scope, in turns. 200 entries are real. The others are
placeholders with random vectors, which spares embedding them.
"""

import argparse
import json
import math
import statistics
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from matchwise import Cache, Matcher
from matchwise.cache.cache import lower_probability
from matchwise.cache.guard import is_same_request
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.matcher.recipe import CALIBRATION_FILE, SHIPPED, save_calibration
from matchwise.storage.cache import digest

HERE = Path(__file__).parent
SIZES = (1_000, 100_000)
# Long enough for any run, so that prompts about the present are stored too.
TTL = 86_400
DEV_FILES = ("prompts/{}_dev.tsv", "lookalikes/{}_dev.tsv", "lookalikes/{}_test.tsv")
MOST_WRONG = 0.02


def read(path: Path) -> list[dict[str, str]]:
    """In these files, \\n stands for a line break."""
    header, *lines = path.read_text(encoding="utf-8").splitlines()
    return [dict(zip(header.split("\t"), line.replace("\\n", "\n").split("\t"), strict=True)) for line in lines]


def fit(engine: Engine) -> dict[str, object]:
    """The lowest threshold, in hundredths, that `MOST_WRONG` of the different dev pairs that reach the model pass."""
    scores: dict[str, list[float]] = {"0": [], "1": []}
    for row in (row for name in DEV_FILES for row in read(HERE / name.format(engine.language))):
        found = scores[row["label"]]
        is_same_request(
            row["text_a"], row["text_b"], lambda pair, _, to=found: to.append(lower_probability(engine, pair))
        )
    different = sorted(scores["0"], reverse=True)
    least = (math.floor(100 * different[int(MOST_WRONG * len(different))]) + 1) / 100
    calibration = replace(engine.calibration_for(), synonym_threshold=least if least < 1 else None)
    save_calibration(calibration, SHIPPED[engine.name] / CALIBRATION_FILE)
    passing = {label: [sum(score >= least for score in found), len(found)] for label, found in scores.items()}
    return {"synonym_threshold": calibration.synonym_threshold, "same": passing["1"], "different": passing["0"]}


def count_hits(rows: list[dict[str, str]], cache: Cache) -> dict[str, object]:
    cache.clear()
    for number, row in enumerate(rows):
        cache.put(row["text_a"], number, scope=str(number))
    is_hit = np.array([bool(cache.get(row["text_b"], scope=str(number))) for number, row in enumerate(rows)])
    is_same = np.array([row["label"] == "1" for row in rows])
    stored, asked = (cache._table.embed([row[side] for row in rows]) for side in ("text_a", "text_b"))
    cosines, right = (stored * asked).sum(axis=1), int((is_hit & is_same).sum())
    threshold = min(np.sort(cosines[is_same])[::-1][:right], default=np.inf)
    wrong = Counter(row["kind"] for row, is_wrong in zip(rows, is_hit & ~is_same, strict=True) if is_wrong)
    return {
        "same": int(is_same.sum()),
        "different": int((~is_same).sum()),
        "right_hits": right,
        "wrong_hits": wrong.total(),
        "wrong_kinds": wrong,
        "cosine_wrong_hits": int((cosines[~is_same] >= threshold).sum()),
        "cosine_threshold": round(float(threshold), 3),
    }


def filled(path: Path, matcher: Matcher, prompts: list[str], size: int) -> Cache:
    cache = Cache.open(path, matcher, ttl=TTL, max_entries=size)
    texts = [f"placeholder {number}" for number in range(size - len(prompts))]
    for prompt in prompts:
        cache.put(prompt, "An answer.")
    vectors = np.random.default_rng(0).normal(size=(len(texts), cache._table.embedder.width)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    with cache._database.changing() as connection:
        keys = cache._table.add(connection, digest(["", digest(None)]), texts, vectors)
        rows = [
            (digest(text), digest(None), time.time(), time.time() + TTL, key)
            for text, key in zip(texts, keys, strict=True)
        ]
        connection.executemany("INSERT INTO entries VALUES (NULL, '', ?, ?, ?, ?, ?, '0')", rows)
    return Cache.open(path, matcher, ttl=TTL, max_entries=size)


def time_lookups(folder: Path) -> dict[str, object]:
    rows, matcher = read(HERE / "lookalikes" / "en_test.tsv"), Matcher.from_pretrained("ready-en")
    caches = {size: filled(folder / f"{size}.sqlite", matcher, [row["text_a"] for row in rows], size) for size in SIZES}
    for row in rows[:20]:
        caches[SIZES[0]].get(row["text_b"])

    large = caches[SIZES[1]]
    with patch.object(large._table.embedder, "embed", wraps=large._table.embedder.embed) as embed:
        start = time.perf_counter()
        large.get("How can I renew my library books online?")
        first = time.perf_counter() - start
    report: dict[str, object] = {
        "first_lookup_ms": round(1000 * first),
        "embedded_by_first_lookup": [text for call in embed.call_args_list for text in call.args[0]],
    }
    seconds: dict[tuple[str, int], list[float]] = {}
    for number, row in enumerate(rows):
        # Each size goes first as often as the other, since the second finds the rules' results remembered.
        for size in SIZES[:: 1 if number % 2 else -1]:
            start = time.perf_counter()
            outcome = "hit" if caches[size].get(row["text_b"]) else "miss"
            seconds.setdefault((outcome, size), []).append(time.perf_counter() - start)
    for outcome in ("hit", "miss"):
        medians = [1000 * statistics.median(seconds[outcome, size]) for size in SIZES]
        report[outcome] = {
            "lookups": [len(seconds[outcome, size]) for size in SIZES],
            "median_ms": [round(median, 1) for median in medians],
            "ratio": round(medians[1] / medians[0], 2),
        }
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["fit", "hits", "speed"])
    parser.add_argument("--languages", nargs="+", choices=["en", "zh"], default=["en", "zh"])
    parser.add_argument("--part", choices=["dev", "fresh", "review"], default="fresh", help="of the pairs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = time_lookups(Path(folder)) if arguments.measure == "speed" else {}
        for language in arguments.languages if arguments.measure == "fit" else ():
            report[language] = fit(load_engine(f"ready-{language}"))
        for language in arguments.languages if arguments.measure == "hits" else ():
            cache = Cache.open(Path(folder, f"{language}.sqlite"), f"ready-{language}", ttl=TTL)
            for pairs in ("prompts",) if arguments.part == "review" else ("lookalikes", "prompts"):
                name = f"{pairs}/{language}_{arguments.part}.tsv"
                report[name] = count_hits(read(HERE / name), cache)
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
