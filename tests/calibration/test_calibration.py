import json
import re
import shutil

import numpy as np
import pytest
from runs import learnable, write_pairs
from scipy.special import expit, log_softmax, logit
from scipy.stats import beta

from matchwise import Matcher, MatchwiseError
from matchwise.calibration.decisions import Thresholds
from matchwise.calibration.fitting import fit_rule
from matchwise.calibration.rules import Scaling
from matchwise.calibration.thresholding import Targets, shown_thresholds, with_thresholds
from matchwise.evaluation.statistics import auc, calibration_error
from matchwise.matcher.signals.base import Reading
from matchwise.models.embedders import Embedder


def two_classes(log_odds):
    classes = log_softmax(np.column_stack([np.zeros_like(log_odds), log_odds]), axis=1)
    return {"model": Reading({"log_odds": log_odds}, classes)}


def sample(seed, count):
    """True log-odds, and labels drawn from them."""
    chance = np.random.default_rng(seed)
    odds = chance.normal(0, 2.5, count)
    return odds, chance.random(count) < expit(odds)


def test_an_overconfident_and_shifted_model_is_set_right():
    odds, is_match = sample(0, 20_000)
    raw = two_classes(3 * odds - 2)
    calibration = fit_rule(raw, is_match.astype(int), 2, Targets.of(0.9))
    assert calibration.temperature == pytest.approx(3, rel=0.05)
    assert calibration_error(calibration.probabilities(raw)[:, 1], is_match) < 0.015
    assert calibration_error(expit(3 * odds - 2), is_match) > 0.1


def test_each_decision_meets_its_bound_and_keeps_its_promise_95_times_in_100():
    population = expit(sample(999, 100_000)[0])
    broken, shares = 0, []
    for seed in range(200):
        odds, is_match = sample(seed, 800)
        thresholds = shown_thresholds(expit(odds), is_match, Targets())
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
        return shown_thresholds(np.where(is_match, 0.99, 0.01), is_match, Targets())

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
        rule = with_thresholds(Scaling(1, [0, 0], Thresholds()), scores, is_match, Targets())
        if "match" in rule.estimates:
            assert (scores >= rule.thresholds.match).sum() >= (scores >= 0.5).sum() / 2
            errors.append(rule.estimates["match"] - population[population >= rule.thresholds.match].mean())
        assert not rule.thresholds.never_made()
    assert len(errors) > 90 and abs(np.mean(errors)) < 0.01 and np.std(errors) < 0.03


def test_each_decision_may_have_a_target_of_its_own_which_is_strict(dcmatch_folder, matchwise_command, tmp_path):
    folder = shutil.copytree(dcmatch_folder, tmp_path / "model")
    write_pairs(
        dev := tmp_path / "dev.csv", [(a, b, number % 4 == 0) for number, (a, b, _) in enumerate(learnable(40))]
    )
    status, printed, log = matchwise_command(
        "calibrate", folder, dev, "--match_precision", 0.99, "--search_embedder", "none"
    )
    stored = json.loads(printed)
    assert status == 0 and (stored["target_precision"], stored["no_match_precision"]) == (0.99, 0.9)
    assert stored["thresholds"]["match"] is None and stored["thresholds"]["no_match"] is not None
    assert f"about {stored['estimates']['no_match']:.2f} for `no_match`, an estimate" in log
    figures = json.loads(matchwise_command("evaluate", folder, dev, "--json", "--embedder", "none")[1])
    assert figures["promised"] == {"no_match": {"precision": stored["estimates"]["no_match"], "is_estimate": True}}


def test_a_missing_decision_is_explained_and_the_target_that_is_offered_passes(caplog):
    def fitted(is_match, target):
        caplog.clear()
        scores = np.where(np.arange(len(is_match)) < len(is_match) / 2, 0.9, 0.1)
        return fit_rule(two_classes(logit(scores)), np.array(is_match), 2, Targets.of(target)).thresholds

    imprecise = [1] * 160 + [0] * 240
    assert fitted(imprecise, 0.9).match is None
    assert "Of the 200 surest, 160 are right. The model is not precise enough" in caplog.text
    offered = float(re.search(r"--target_precision (0\.\d+)", caplog.text)[1])
    assert fitted(imprecise, offered).match is not None and fitted(imprecise, offered + 0.01).match is None

    assert fitted([1] * 10 + [0] * 10, 0.9).match is None
    assert "Of the 10 surest, 10 are right. That is too few" in caplog.text


def test_the_combination_uses_what_only_the_cosine_knows():
    odds, is_match = sample(1, 5000)
    noise = np.random.default_rng(2).normal(0, 2.5, (2, 5000))
    raw, cosines = two_classes(odds + noise[0]), 0.6 + (odds + noise[1]) / 30
    readings = raw | {"cosine": Reading({"cosine": cosines})}
    scores = fit_rule(readings, is_match.astype(int), 2, Targets.of(0.9)).probabilities(readings)[:, 1]
    assert auc(scores, is_match) > 0.02 + max(auc(odds + noise[0], is_match), auc(cosines, is_match))
    assert calibration_error(scores, is_match) < 0.03


@pytest.fixture
def folder(dcmatch_folder, tmp_path):
    write_pairs(tmp_path / "dev.csv", learnable(60))
    return shutil.copytree(dcmatch_folder, tmp_path / "model")


def test_calibrate_keeps_its_fit_beside_the_model(matchwise_command, folder, embedder_folder):
    pairs, dev = [row[:2] for row in learnable(6)], folder.parent / "dev.csv"
    raw = Matcher.from_pretrained(folder).score(pairs)
    status, printed, log = matchwise_command("calibrate", folder, dev, "--target_precision", "0.99")
    assert status == 0 and "cannot vouch for a precision of 0.99" in log
    fitted = json.loads(printed)
    odds = np.log(raw / (1 - raw))
    matcher = Matcher.from_pretrained(folder)
    expected = expit(odds / fitted["temperature"] + fitted["biases"][1] - fitted["biases"][0])
    assert matcher.score(pairs) == pytest.approx(expected, abs=1e-4)
    assert {result.decision for result in matcher.predict(pairs)} == {"review"}
    assert Matcher.from_pretrained(folder, calibrated=False).score(pairs).tolist() == raw.tolist()

    combined = json.loads(matchwise_command("calibrate", folder, dev, "--embedder", embedder_folder)[1])["combination"]
    matcher = Matcher.from_pretrained(folder)
    cosines = Embedder.load(str(embedder_folder)).cosines(pairs)
    expected = expit(combined["matcher_weight"] * odds + combined["cosine_weight"] * cosines + combined["bias"])
    assert matcher.score(pairs) == pytest.approx(expected, abs=1e-4)
    assert matcher.score(pairs).tolist() == matcher.score([(b, a) for a, b in pairs]).tolist()
    assert matcher.predict([]) == []


def test_a_calibration_of_format_1_opens(folder):
    (folder / "calibration.json").write_text(
        '{"format": 1, "temperature": 1e9, "biases": [0, 1], "thresholds": {"match": 0.7, "no_match": null},'
        '"target_precision": 0.9, "pairs": 100, "combination": {"embedder": "e", "matcher_weight": 1, "bias": 0,'
        '"cosine_weight": 2, "least_cosine": 0.4, "thresholds": {"match": 0.8, "no_match": 0.1},'
        '"scores_pairs": false}}'
    )
    (result,) = Matcher.from_pretrained(folder).predict([("card", "order")])
    assert (result.score, result.decision) == (pytest.approx(expit(1)), "match")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "damaged"),
        ('{"format": 1}', "damaged"),
        ('{"format": 99}', "Upgrade"),
        (
            '{"format": 1, "temperature": 1, "biases": [0, null], "target_precision": 0.9, "pairs": 9,'
            ' "combination": null,'
            ' "thresholds": {"match": 0.5, "no_match": 0.5}}',
            "damaged",
        ),
    ],
)
def test_a_calibration_that_cannot_be_read_is_an_error_that_calibrate_mends(
    matchwise_command, folder, content, message
):
    (folder / "calibration.json").write_text(content)
    with pytest.raises(MatchwiseError, match=message):
        Matcher.from_pretrained(folder)
    assert matchwise_command("calibrate", folder, folder.parent / "dev.csv")[0] == (0 if message == "damaged" else 2)


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        ([("a", "b", 1)] * 3, {}, "both kinds"),
        ([("a", "b", 0), ("a", "b", 2)], {}, "label of pair 1"),
        ([("a", "b")], {}, "label of pair 0"),
        ([("a", "b", 0), ("a", "c", 1)], {"target_precision": 1}, "target precision"),
        ([("a", "b", 0), ("a", "c", 1)], {"save_to": "absent"}, "no model's folder"),
    ],
)
def test_pairs_and_options_that_cannot_calibrate_are_refused(folder, pairs, options, message):
    with pytest.raises(MatchwiseError, match=message):
        Matcher.from_pretrained(folder).calibrate(pairs, **options)
