"""Measures a model's search on QQP's last test pairs: the first questions are the queries, the second the entries.

The untuned embedder answers the queries with the highest cosines, until it has as many right as the model has.
"""

import argparse
import json
from collections import Counter
from typing import Any

import numpy as np
from machine import add_data_option
from ready_data import Labelled, load_set

from matchwise import Matcher
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder

QUERIES = 2000


def measure(matcher: Matcher, test: Labelled) -> dict[str, Any]:
    queries, entries = map(list, zip(*test.pairs, strict=True))
    labels = {
        frozenset(pair): "right" if is_match else "wrong"
        for pair, is_match in zip(test.pairs, test.is_match, strict=True)
    }

    def outcome(query: int, entry: int) -> str:
        return labels.get(frozenset((queries[query], entries[entry])), "unlabelled")

    results = matcher.search(queries, entries)
    own = Counter(outcome(found.query_row, found.nearest_row) for found in results if found.decision == "match")
    embedder, peer = Embedder.load(DEFAULT_EMBEDDERS["en"]), Counter[str]()
    cosines = embedder.embed(queries) @ embedder.embed(entries).T
    for query in np.argsort(-cosines.max(axis=1), kind="stable"):
        if peer["right"] == own["right"]:
            break
        peer[outcome(query, cosines[query].argmax())] += 1
    return {"decisions": Counter(found.decision for found in results), "match": own, "untuned_embedder": peer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a run's folder")
    add_data_option(parser)
    options = parser.parse_args()
    test = load_set("qqp_test", options.data)
    last = Labelled(test.pairs[-QUERIES:], test.is_match[-QUERIES:])
    print(json.dumps(measure(Matcher.from_pretrained(options.model), last), indent=1))


if __name__ == "__main__":
    main()
