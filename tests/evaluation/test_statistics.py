import numpy as np
import pytest

from matchwise.evaluation import statistics

SCORES = np.array([0.05, 0.15, 0.95, 1.0])
IS_MATCH = np.array([False, True, True, False])


def test_the_calibration_error_weighs_each_bin_by_its_pairs():
    assert statistics.calibration_error(SCORES, IS_MATCH) == pytest.approx((0.05 + 0.85 + 2 * 0.475) / 4)


def test_an_accuracy_comes_with_its_wilson_interval():
    assert statistics.accuracy_of(np.arange(100) < 80)["accuracy_interval"] == pytest.approx([0.711, 0.867], abs=1e-3)


def test_the_p_value_counts_only_the_pairs_on_which_two_models_differ():
    assert statistics.paired_p_value(np.ones(6, dtype=bool), np.arange(6) < 1) == pytest.approx(2 / 32)


def test_one_class_has_no_auc():
    assert statistics.auc(SCORES, np.ones(4, dtype=bool)) is None


def test_pairs_of_one_length_stay_in_one_group():
    groups = statistics.accuracy_by_length(IS_MATCH, np.array([5, 5, 5, 9]))
    assert [(row["tokens"], row["pairs"]) for row in groups] == [([5, 5], 3), ([9, 9], 1)]


def test_each_decision_has_a_share_and_all_but_review_a_precision():
    decisions = statistics.decision_figures(np.array(["no_match", "review", "match", "match"]), IS_MATCH)
    assert [(row["share"], row["precision"]) for row in decisions.values()] == [(0.5, 0.5), (0.25, None), (0.25, 1)]
