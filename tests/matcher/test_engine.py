"""A new signal is one small class, and every use of the engine then weighs it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from runs import write_pairs

from matchwise import Matcher, MatchwiseError
from matchwise.calibration.storing import load_calibration
from matchwise.calibration.thresholding import Targets
from matchwise.evaluation.evaluation import Helpers, evaluate_engine
from matchwise.matcher.calibrating import calibrate
from matchwise.matcher.loading import load_engine
from matchwise.matcher.result_files import read_labelled_pairs
from matchwise.matcher.signals.base import Reading
from matchwise.tables.options import ReadOptions

# Two texts match where they end in the same digit, which the tiny random model cannot know.
PAIRS = [(f"card {n}", f"order {n + gap}", int(gap == 10)) for n in range(10, 70) for gap in (10, 13)]


class SameEnding:
    def read(self, pairs, advance):
        return Reading({"same": np.array([a[-1] == b[-1] for a, b in pairs])})


@pytest.fixture(scope="module")
def engine(dcmatch_folder):
    plain = load_engine(str(dcmatch_folder))
    return replace(plain, signals={**plain.signals, "ending": SameEnding()})


def test_calibrate_predict_search_and_dedupe_use_it(engine):
    matcher = Matcher(engine)
    matcher.calibrate(PAIRS)
    results = matcher.predict([("pin 4", "refund 94"), ("pin 4", "refund 95")])
    assert [result.decision for result in results] == ["match", "no_match"]
    found = matcher.search(["pin 4", "pin 7"], ["pin 45", "refund 94", "pin 41"])
    assert [result.entry for result in found] == ["refund 94", None]
    assert [member.group for member in matcher.dedupe(["card 14", "card 15", "order 24"])] == [0, 1, 0]


def test_evaluate_uses_it(engine, dcmatch_folder, tmp_path):
    write_pairs(tmp_path / "pairs.csv", PAIRS)
    pairs = read_labelled_pairs(str(tmp_path / "pairs.csv"), ReadOptions(), engine)
    with_it, without = (
        evaluate_engine(calibrate(each, PAIRS, Targets(), None, "none"), pairs, Helpers(None, None, "", 0)).figures[
            "auc"
        ]
        for each in (engine, load_engine(str(dcmatch_folder)))
    )
    assert with_it == 1 and without < 0.7


def test_its_weights_are_stored_and_never_dropped_in_silence(engine, dcmatch_folder, tmp_path):
    folder = shutil.copytree(dcmatch_folder, tmp_path / "model")
    fitted = calibrate(engine, PAIRS, Targets(), save_to=folder)
    assert load_calibration(folder / "calibration.json", 2) == fitted.calibration
    assert engine.calibration is None
    with pytest.raises(MatchwiseError, match="weighs 'ending', which this matcher does not measure"):
        Matcher.from_pretrained(folder).score([("card", "order")])
