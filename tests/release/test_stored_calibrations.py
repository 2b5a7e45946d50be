"""Calibrations that earlier releases fitted give the same scores and decisions.

Each has two distinct thresholds, and its answers hold all three decisions. `search` combines the score with an
embedder's cosine in search alone, and `pairs` does so for every score.
"""

import pytest
from release.stored import EMBEDDER, assert_same_answers, calibrated_model, expected_of

from matchwise import Matcher

pytestmark = [
    pytest.mark.parametrize("kind", ["plain", "three-classes", "search", "pairs"]),
    pytest.mark.usefixtures("downloaded_embedder"),
]


@pytest.fixture
def matcher(kind, tmp_path):
    return Matcher.from_pretrained(calibrated_model(kind, tmp_path / "model"))


@pytest.fixture
def expected(kind):
    return expected_of(f"format1-calibration-{kind}")


@pytest.fixture
def embedder(kind):
    """None where the calibration names its own."""
    return None if kind in ("search", "pairs") else str(EMBEDDER)


def test_predict(matcher, expected):
    assert_same_answers(matcher.predict(expected["pairs"]), expected["predict"])


def test_search(matcher, expected, embedder):
    results = matcher.search(expected["queries"], expected["entries"], top_k=2, candidates=3, embedder=embedder)
    assert_same_answers(results, expected["search"])


def test_dedupe(matcher, expected, embedder):
    assert_same_answers(matcher.dedupe(expected["texts"], embedder=embedder), expected["dedupe"])
