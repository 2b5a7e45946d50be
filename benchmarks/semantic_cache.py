"""Counts the wrong hits of `VerifiedCache` on look-alikes, and those of a cosine cache with as many right ones.

Each pair's first text is stored, and its second is looked up. A hit is right if it returns the first text's answer and
the pair is labelled a match. The cosine cache has the same embedder, and the highest threshold that gives those hits.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from langchain_core.outputs import Generation

from matchwise import read_pairs
from matchwise.matcher.recipe import SHIPPED, Recipe
from matchwise.models.embedders import Embedder
from matchwise.serving.langchain import VerifiedCache


def measure(path: Path, language: str) -> dict[str, object]:
    rows = read_pairs(path).to_list()
    stored = list(dict.fromkeys(row["text_a"] for row in rows))
    wanted = [row["text_a"] if row["label"] else None for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        cache = VerifiedCache(Path(folder, "cache.sqlite"), f"ready-{language}")
        for text in stored:
            cache.update(text, "model", [Generation(text=text)])
        found = [cache.lookup(row["text_b"], "model") for row in rows]
    hits = [answer[0].text == text for answer, text in zip(found, wanted, strict=True) if answer]

    source = Recipe.load(SHIPPED[f"ready-{language}"]).signals["cosine"]
    embedder = Embedder.load(source.name, query_prompt=source.query_prompt, revision=source.revision)
    cosines = embedder.embed([row["text_b"] for row in rows]) @ embedder.embed(stored).T
    is_right = np.array([stored[at] == text for at, text in zip(cosines.argmax(axis=1), wanted, strict=True)])
    nearest = cosines.max(axis=1)
    threshold = min(np.sort(nearest[is_right])[::-1][: sum(hits)], default=np.inf)
    is_hit = nearest >= threshold
    return {
        "lookups": len(rows),
        "with_a_right_answer": sum(map(bool, wanted)),
        "verified": {"right": sum(hits), "wrong": hits.count(False)},
        "cosine": {"right": int((is_hit & is_right).sum()), "wrong": int((is_hit & ~is_right).sum())},
        "cosine_threshold": round(float(threshold), 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=["dev", "test", "fresh"], default="test", help="of the look-alikes")
    part = parser.parse_args().part
    folder = Path(__file__).with_name("lookalikes")
    print(json.dumps({name: measure(folder / f"{name}_{part}.tsv", name) for name in ("en", "zh")}, indent=1))


if __name__ == "__main__":
    main()
