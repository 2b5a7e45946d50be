"""Checkpoints that earlier releases wrote must open whole, and score as they did. Never regenerate them."""

import json
from pathlib import Path

import pytest

from matchwise import KeywordExtractor, Matcher

FOLDER = Path(__file__).parents[1] / "checkpoints"


@pytest.mark.parametrize("name", ["format1-dcmatch", "format1-dasa"])
def test_scores_are_unchanged(name):
    expected = json.loads((FOLDER / name / "expected.json").read_text(encoding="utf-8"))
    assert Matcher.from_pretrained(FOLDER / name).score(expected["pairs"]) == pytest.approx(
        expected["scores"], abs=1e-4
    )


def test_the_extractor_opens():
    assert KeywordExtractor.from_pretrained(FOLDER / "format1-dcmatch")("cancel order") == [(0, 6)]
