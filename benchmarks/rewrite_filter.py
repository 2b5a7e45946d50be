"""How strict the similarity filter of `matchwise augment` is with other embedders, at 0.8 and at their own threshold.

python benchmarks/rewrite_filter.py en intfloat/e5-small-v2
"""

import argparse

import numpy as np
from machine import add_data_option

from matchwise import read_pairs
from matchwise.augmentation.llm.filters import SHARES_KEPT, SIMILARITY_THRESHOLD, equal_threshold, reference_pairs
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder

FILES = {"en": "qqp/dev.tsv", "zh": "lcqmc/dev.tsv"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_option(parser)
    parser.add_argument("language", choices=FILES)
    parser.add_argument("embedders", nargs="*")
    parser.add_argument("--pairs", type=int, default=500, help="how many dev pairs")
    options = parser.parse_args()
    language = options.language
    rows = read_pairs(options.data / FILES[language])[: options.pairs]
    pairs, is_match = list(zip(rows["text_a"], rows["text_b"], strict=True)), np.array(rows["label"]) == 1

    default = Embedder.load(DEFAULT_EMBEDDERS[language])
    share = (default.cosines(reference_pairs(language)) > SIMILARITY_THRESHOLD).mean()
    print(f"The default keeps {share:.3f} of the reference pairs. SHARES_KEPT has {SHARES_KEPT[language]}.")
    print("| Embedder | Threshold | Matches kept | Non-matches kept | Agrees with the default |")
    kept_by_default = default.cosines(pairs) > SIMILARITY_THRESHOLD

    def report(name: str, threshold: float, kept: np.ndarray) -> None:
        shares = [f"{each.mean():.0%}" for each in (kept[is_match], kept[~is_match], kept == kept_by_default)]
        print(f"| `{name}` | {threshold:.3g} | {' | '.join(shares)} |", flush=True)

    report(default.name, SIMILARITY_THRESHOLD, kept_by_default)
    for name in options.embedders:
        embedder = Embedder.load(name)
        cosines = embedder.cosines(pairs)
        for threshold in (SIMILARITY_THRESHOLD, equal_threshold(embedder.cosines, language)):
            report(name, threshold, cosines > threshold)


if __name__ == "__main__":
    main()
