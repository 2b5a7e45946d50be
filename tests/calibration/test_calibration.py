import re

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import beta

from matchwise.calibration.logistic import Prior, fit_logistic
from matchwise.calibration.thresholds import (
    Targets,
    Thresholds,
    fit_thresholds,
    most_accurate_threshold,
    pick_threshold,
)


def sample(seed, count):
    """True log-odds, and labels drawn from them."""
    chance = np.random.default_rng(seed)
    odds = chance.normal(0, 2.5, count)
    return odds, chance.random(count) < expit(odds)


def vouched(scores, is_match, target=0.9):
    return fit_thresholds(scores, is_match, Targets.of(target))[0]


def test_many_rows_outweigh_the_prior_and_a_few_do_not():
    odds, is_match = sample(0, 20_000)
    features, prior = np.c_[(odds + 1) / 2, np.ones_like(odds)], Prior([1, 0], 0.1)
    assert fit_logistic(features, is_match, Prior([1, 0], 1)) == pytest.approx([2, -1], abs=0.06)
    assert fit_logistic(features[:5], is_match[:5], prior) == pytest.approx([1, 0], abs=0.05)
    twice = fit_logistic(features[[0, 0, 1, 2]], is_match[[0, 0, 1, 2]], prior)
    assert fit_logistic(features[:3], is_match[:3], prior, [2, 1, 1]) == pytest.approx(twice, abs=1e-6)


def test_a_weight_keeps_to_its_bounds_and_a_multiplier_to_its_sign():
    odds, is_match = sample(0, 2000)
    assert fit_logistic(odds[:, None], is_match, Prior([0], 1, highest=0.5)) == pytest.approx([0.5])
    assert fit_logistic(odds[:, None], ~is_match, Prior([1], 1, lowest=0)) == pytest.approx([0], abs=1e-9)
    assert 0 < fit_logistic(odds[:, None], ~is_match, Prior([1], 1, is_multiplier=True))[0] < 0.01


def test_each_decision_meets_its_bound_and_keeps_its_promise_95_times_in_100():
    population = expit(sample(999, 100_000)[0])
    broken, shares = 0, []
    for seed in range(200):
        odds, is_match = sample(seed, 800)
        thresholds = vouched(expit(odds), is_match)
        if thresholds.match is not None:
            decided = is_match[expit(odds) >= thresholds.match]
            assert beta.ppf(0.05, decided.sum(), (~decided).sum() + 1) >= 0.9
            broken += population[population >= thresholds.match].mean() < 0.9
            shares.append(len(decided) / 800)
        if thresholds.no_match is not None:
            decided = ~is_match[expit(odds) < thresholds.no_match]
            assert beta.ppf(0.05, decided.sum(), (~decided).sum() + 1) >= 0.9
    assert broken <= 14 and len(shares) > 170 and np.mean(shares) > 0.22


def test_too_few_pairs_vouch_for_nothing_and_sure_ones_carry_no_unlikely_pair():
    def fit(count):
        is_match = np.arange(2 * count) < count
        return vouched(np.where(is_match, 0.99, 0.01), is_match)

    # 0.9 ** 29 is the first power below 0.05.
    assert (fit(28), fit(29)) == (Thresholds(None, None), Thresholds(0.5, 0.5))
    assert [Thresholds(0.8, 0.3).decide(score) for score in (0.8, 0.79, 0.3, 0.29)] == [
        "match",
        "review",
        "review",
        "no_match",
    ]
    assert Thresholds(None, None).decide(1.0) == Thresholds(None, None).decide(0.0) == "review"


def test_by_default_a_weak_model_decides_half_of_the_pairs_and_says_what_to_expect():
    population, errors = expit(sample(999, 100_000)[0] / 2), []
    for seed in range(100):
        scores = expit(sample(seed, 300)[0] / 2)
        is_match = np.random.default_rng(seed + 1000).random(300) < scores
        thresholds, _ = fit_thresholds(scores, is_match, Targets())
        if "match" in thresholds.estimates:
            assert (scores >= thresholds.match).sum() >= (scores >= 0.5).sum() / 2
            errors.append(thresholds.estimates["match"] - population[population >= thresholds.match].mean())
        assert not thresholds.never_made()
    assert len(errors) > 90 and abs(np.mean(errors)) < 0.01 and np.std(errors) < 0.03


def test_six_sure_pairs_do_not_promise_a_perfect_precision():
    scores = np.array([0.999] * 3 + [0.001] * 3)
    assert fit_thresholds(scores, scores > 0.5, Targets())[0].estimates == {"match": 0.8, "no_match": 0.8}


def test_a_missing_decision_is_explained_and_the_target_that_is_offered_passes(caplog):
    def fitted(is_match, target):
        caplog.clear()
        scores = np.where(np.arange(len(is_match)) < len(is_match) / 2, 0.9, 0.1)
        return vouched(scores, np.array(is_match) == 1, target)

    imprecise = [1] * 160 + [0] * 240
    assert fitted(imprecise, 0.9).match is None
    assert "Of the 200 surest, 160 are right. The model is not precise enough" in caplog.text
    offered = float(re.search(r"--target_precision (0\.\d+)", caplog.text)[1])
    assert fitted(imprecise, offered).match is not None and fitted(imprecise, offered + 0.01).match is None

    assert fitted([1] * 10 + [0] * 10, 0.9).match is None
    assert "Of the 10 surest, 10 are right. That is too few" in caplog.text


def test_a_threshold_by_confidence_follows_the_weighted_mean_and_not_the_labels():
    confidence, is_right = np.array([0.99, 0.85, 0.6, 0.4]), np.zeros(4, dtype=bool)
    assert pick_threshold(confidence, is_right, 0.9, "confidence") == pytest.approx((0.725, 0.92))
    assert pick_threshold(confidence, is_right, 0.9, "confidence", [1, 9, 1, 1]).value == pytest.approx(0.92)
    assert pick_threshold(confidence, is_right, 0.995, "confidence") is None


def test_the_most_accurate_threshold_never_parts_equal_scores():
    scores = np.array([0.1, 0.4, 0.4, 0.4, 0.8])
    assert most_accurate_threshold(scores, np.array([0, 0, 1, 1, 1]) == 1) == pytest.approx(0.25)
    assert most_accurate_threshold(scores, np.array([0, 0, 0, 1, 1]) == 1) == pytest.approx(0.6)
