import json
import shutil

import numpy as np
import pytest
from runs import learnable, write_pairs
from scipy.special import expit, log_softmax

from matchwise import Matcher, MatchwiseError
from matchwise.calibration.thresholds import Targets
from matchwise.evaluation.statistics import auc, calibration_error
from matchwise.matcher.calibrate import fit_calibration
from matchwise.matcher.signals import Features, scores_of
from matchwise.models.embedders import Embedder

TODAYS = {"format": 3, "thresholds": {"match": 1, "no_match": 0}, "pairs": 9, "target_precision": 0.9, "biases": [0, 0]}


def two_classes(log_odds):
    classes = log_softmax(np.column_stack([np.zeros_like(log_odds), log_odds]), axis=1)
    return {"model": Features({"log_odds": log_odds}, classes)}


def sample(seed, count):
    """True log-odds, and labels drawn from them."""
    chance = np.random.default_rng(seed)
    odds = chance.normal(0, 2.5, count)
    return odds, chance.random(count) < expit(odds)


def test_an_overconfident_and_shifted_model_is_set_right():
    odds, is_match = sample(0, 20_000)
    raw = two_classes(3 * odds - 2)
    calibration = fit_calibration(raw, is_match.astype(int), Targets.of(0.9))
    assert calibration.temperature == pytest.approx(3, rel=0.05)
    assert calibration_error(scores_of(calibration, raw), is_match) < 0.015
    assert calibration_error(expit(3 * odds - 2), is_match) > 0.1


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
    assert f"about {stored['thresholds']['estimates']['no_match']:.2f} for `no_match`, an estimate" in log
    figures = json.loads(matchwise_command("evaluate", folder, dev, "--json", "--embedder", "none")[1])
    assert figures["promised"] == {
        "no_match": {"precision": stored["thresholds"]["estimates"]["no_match"], "is_estimate": True}
    }


def test_the_combination_uses_what_only_the_cosine_knows():
    odds, is_match = sample(1, 5000)
    noise = np.random.default_rng(2).normal(0, 2.5, (2, 5000))
    raw, cosines = two_classes(odds + noise[0]), 0.6 + (odds + noise[1]) / 30
    features = raw | {"cosine": Features({"cosine": cosines})}
    scores = scores_of(fit_calibration(features, is_match.astype(int), Targets.of(0.9)), features)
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

    combined = json.loads(matchwise_command("calibrate", folder, dev, "--embedder", embedder_folder)[1])
    matcher = Matcher.from_pretrained(folder)
    weights = combined["weights"]
    cosines = Embedder.load(str(embedder_folder)).cosines(pairs)
    expected = expit(weights["model"]["log_odds"] * odds + weights["cosine"]["cosine"] * cosines + combined["bias"])
    assert matcher.score(pairs) == pytest.approx(expected, abs=1e-4)
    assert matcher.score(pairs).tolist() == matcher.score([(b, a) for a, b in pairs]).tolist()
    assert matcher.predict([]) == []


@pytest.mark.parametrize("name", ["a checkpoint", "ready-en"])
def test_a_folder_with_its_models_names_no_path_of_this_machine(
    name, folder, shipped, embedder_folder, matchwise_command, tmp_path
):
    fitted, export = folder if name == "a checkpoint" else tmp_path / "fitted", tmp_path / "export"
    matcher = Matcher.from_pretrained(folder if name == "a checkpoint" else name)
    matcher.calibrate(learnable(30), embedder=str(embedder_folder), save_to=fitted, save_embedder=True)
    assert embedder_folder.as_posix() not in "".join(path.read_text() for path in fitted.glob("*.json"))
    assert matchwise_command("export", fitted, export, "--format", "stock")[0] == 0
    for path in export.rglob("*"):
        assert tmp_path.parent.name not in f"{path.relative_to(export)}{path.read_bytes() if path.is_file() else ''}"
    pairs = [row[:2] for row in learnable(6)]
    assert Matcher.from_pretrained(export).score(pairs) == pytest.approx(matcher.score(pairs), abs=1e-4)
    shutil.rmtree(export / "embedders")
    with pytest.raises(MatchwiseError, match="lacks embedders/"):
        Matcher.from_pretrained(export).score(pairs)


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
        (json.dumps(TODAYS | {"temperature": float("nan")}), "damaged"),
        (json.dumps(TODAYS | {"temperature": 0}), "damaged"),
        (json.dumps(TODAYS | {"biases": [0, 0, 0]}), "damaged"),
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
