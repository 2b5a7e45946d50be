"""The cosine that a rewrite must pass, which depends on the embedder, since each has its own range."""

import csv
import logging
from collections.abc import Iterable
from importlib.resources import files

import numpy as np

from matchwise.augmentation.llm.filters import Cosines
from matchwise.text.languages import LANGUAGE_NAMES

logger = logging.getLogger(__name__)

# DASA's threshold, which a default embedder's cosine must pass.
SIMILARITY_THRESHOLD = 0.8
# Of the reference pairs, the share that the language's default embedder puts above DASA's threshold.
# benchmarks/rewrite_filter.py measures it.
SHARES_KEPT = {"en": 0.308, "zh": 0.405}


def find_thresholds(embedder: str | None, cosines: Cosines, languages: Iterable[str]) -> dict[str, float]:
    """By language: DASA's for a default embedder, and for any other the one that is as strict."""
    thresholds = {}
    for language in sorted(languages):
        is_default = not embedder or _is_default(embedder, language)
        threshold = thresholds[language] = SIMILARITY_THRESHOLD if is_default else equal_threshold(cosines, language)
        logger.info("A rewrite in %s is kept above a cosine of %.3g.", LANGUAGE_NAMES[language], threshold)
    return thresholds


def equal_threshold(cosines: Cosines, language: str) -> float:
    """It passes as many of the reference pairs as the default does. Users' texts play no part, so runs agree."""
    return float(np.quantile(list(cosines(reference_pairs(language))), 1 - SHARES_KEPT[language]))


def reference_pairs(language: str) -> list[tuple[str, str]]:
    sample = (files("matchwise") / "samples" / language / "train.csv").read_text(encoding="utf-8")
    return [(row["text_a"], row["text_b"]) for row in csv.DictReader(sample.splitlines())]


def _is_default(embedder: str, language: str) -> bool:
    # Imported late: it brings in torch, which a dry run does not need.
    from matchwise.models.embedders import DEFAULT_EMBEDDERS

    # The Chinese default serves English too, in a mixed file. sentence-transformers also knows both by short names.
    return any(DEFAULT_EMBEDDERS[each] in (embedder, f"sentence-transformers/{embedder}") for each in (language, "zh"))
