"""Checkpoints and exports that earlier releases wrote must open whole, and score as they did."""

import pytest
from release.stored import CHECKPOINTS, DCMATCH, assert_same_answers, expected_of

from matchwise import KeywordExtractor, Matcher

EXACT_EXPORTS = ["format1-export-stock", "format1-export-onnx", "format1-export-openvino"]
INT8_EXPORTS = ["format1-export-onnx-int8", "format1-export-openvino-int8"]


@pytest.mark.parametrize("name", ["format1-dcmatch", "format1-dasa", "format1-export-onnx-dasa"])
def test_scores_are_unchanged(name):
    expected = expected_of(name)
    assert Matcher.from_pretrained(CHECKPOINTS / name).score(expected["pairs"]) == pytest.approx(
        expected["scores"], abs=1e-4
    )


def test_the_extractor_opens():
    assert KeywordExtractor.from_pretrained(DCMATCH)("cancel order") == [(0, 6)]


@pytest.mark.parametrize("name", [*EXACT_EXPORTS, *INT8_EXPORTS])
def test_an_export_answers_as_it_did(name):
    expected = expected_of(name)
    pairs = expected["pairs"]
    # Each kind of processor rounds int8 products its own way, and the calibration magnifies a difference.
    tolerance = 5e-3 if name in INT8_EXPORTS else 1e-4
    own_scores = Matcher.from_pretrained(CHECKPOINTS / name, calibrated=False).score(pairs)
    assert own_scores == pytest.approx(expected["scores"], abs=tolerance)
    assert_same_answers(Matcher.from_pretrained(CHECKPOINTS / name).predict(pairs), expected["predict"], 10 * tolerance)
