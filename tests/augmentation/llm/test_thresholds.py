import hashlib
import zlib

import pytest

from matchwise import augment
from matchwise.augmentation.llm import paraphrases
from matchwise.augmentation.llm.filters import find_thresholds, reference_pairs
from matchwise.models import embedders


def embedder(lowest):
    """Its cosines spread evenly from `lowest` to 1, in one order whatever the range."""

    def place(text):
        return {"Near": 0.95, "Far": 0.1}.get(text.split(",")[0], zlib.crc32(text.encode()) / 2**32)

    return lambda pairs: [lowest + (1 - lowest) * place(rewrite) for _, rewrite in pairs]


@pytest.mark.parametrize("lowest", [-1, 0, 0.8])
def test_the_same_rewrites_are_kept_whatever_the_embedders_range(scripted, monkeypatch, caplog, lowest):
    caplog.set_level("INFO", "matchwise")
    monkeypatch.setattr(paraphrases, "_load_cosines", lambda name, languages: embedder(lowest))
    llm = scripted(lambda messages: "1. Near, how to pay?\n2. Far, how to fly?")
    pairs = augment([("How do I pay?", "b")], llm, embedder="other", max_sentences=1)
    assert pairs["text_b"] == ["b", "Near, how to pay?"]
    threshold = find_thresholds("other", embedder(lowest), ["en"])["en"]
    assert f"in English is kept above a cosine of {threshold:.3g}." in caplog.text


def test_an_embedder_that_cannot_read_one_language_still_filters_the_other(scripted, monkeypatch):
    def cosines(pairs):
        return [score if pair[0].isascii() else 1 for pair, score in zip(pairs, embedder(0)(pairs), strict=True)]

    monkeypatch.setattr(paraphrases, "_load_cosines", lambda name, languages: cosines)
    llm = scripted(lambda messages: "1. Near, how to pay?\n2. 如何退钱")
    assert augment([("How do I pay?", "怎么退款")], llm, embedder="other")["text_b"][1:] == ["Near, how to pay?"]


@pytest.mark.parametrize(
    ("name", "languages"),
    [
        (None, ["en", "zh"]),
        ("multilingual", ["en", "zh"]),
        ("sentence-transformers/english", ["en"]),
        ("someone-else/english", []),
    ],
)
def test_a_default_embedder_has_the_papers_threshold_in_the_languages_that_it_serves(monkeypatch, name, languages):
    defaults = {"en": "sentence-transformers/english", "zh": "sentence-transformers/multilingual"}
    for language, default in defaults.items():
        monkeypatch.setitem(embedders.DEFAULT_EMBEDDERS, language, default)
    thresholds = find_thresholds(name, embedder(0.8), ["en", "zh"])
    assert [language for language, threshold in thresholds.items() if threshold == 0.8] == languages


def test_the_reference_pairs_are_those_that_the_shares_were_measured_on():
    digest = hashlib.sha256(repr([reference_pairs("en"), reference_pairs("zh")]).encode()).hexdigest()
    assert digest.startswith("d354cb63269c961a"), "measure SHARES_KEPT again, with benchmarks/rewrite_filter.py"
