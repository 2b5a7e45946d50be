import json
import shutil

import numpy as np
import pytest
from scipy.special import expit
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, save_tiny_adapter

from matchwise import Matcher, MatchwiseError
from matchwise.calibration.thresholds import Targets
from matchwise.matcher.calibrate import fit_calibration, fit_weights
from matchwise.matcher.recipe import SHIPPED, Recipe, load_calibration
from matchwise.matcher.signals import Features, scores_of

CALIBRATION, _ = load_calibration(SHIPPED["ready-zh-fast"] / "calibration.json")


def refit(features, is_match, targets):
    return fit_calibration(features, is_match, targets, CALIBRATION)


def drawn(count, seed, shift=0.0):
    """Pairs whose labels follow the shipped weights, with their log-odds moved by `shift`."""
    random = np.random.default_rng(seed)
    kinds = {name: random.random(count) * (random.random(count) < 0.1) for name in CALIBRATION.weights["differences"]}
    features = {"cosine": Features({"cosine": random.uniform(0.6, 1, count)}), "differences": Features(kinds)}
    scores = scores_of(CALIBRATION, features)
    return features, random.random(count) < expit(np.log(scores / (1 - scores)) + shift)


def accuracy(calibration, features, is_match):
    return np.mean((scores_of(calibration, features) > 0.5) == is_match)


@pytest.fixture
def labelled(tmp_path):
    (path := tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, ENGLISH_PAIRS)))
    return path


def test_a_few_pairs_do_no_harm_and_a_hundred_follow_looser_labels():
    same, looser = drawn(5000, 99), drawn(5000, 99, shift=3)
    few = [accuracy(refit(*drawn(20, seed), Targets.of(0.9)), *same) for seed in range(10)]
    assert np.mean(few) > accuracy(CALIBRATION, *same) - 0.015
    for seed in range(5):
        fitted = refit(*drawn(100, seed, shift=3), Targets.of(0.9))
        assert accuracy(fitted, *looser) > accuracy(CALIBRATION, *looser) + 0.1
        assert fitted.weights["differences"]["negation"] < CALIBRATION.weights["differences"]["negation"] / 2


def test_a_shipped_threshold_stays_only_until_the_pairs_settle_it():
    few = refit(*drawn(30, 0), Targets.of(0.85))
    assert few.thresholds.match == CALIBRATION.thresholds.match and "still the one that" in few.in_words()
    assert "aims at 0.85" in few.as_table()
    many = refit(*drawn(3000, 0, shift=1), Targets.of(0.85))
    assert many.thresholds.match != CALIBRATION.thresholds.match and "vouches for" in many.in_words()
    assert refit(*drawn(30, 0), Targets.of(0.99)).thresholds.match is None


def test_a_difference_never_speaks_for_a_match():
    features, _ = drawn(500, 0)
    has_negation = features["differences"].values["negation"] > 0
    assert fit_weights(features, has_negation).weights["differences"]["negation"] == pytest.approx(0, abs=1e-9)


def test_near_misses_give_a_rule_no_weight_that_ordinary_pairs_rule_out():
    random, is_ordinary = np.random.default_rng(0), np.arange(3000) < 2000
    cosines, has_detail = random.uniform(0.6, 1, 3000), random.random(3000) < 0.5
    has_number = ~is_ordinary & (random.random(3000) < 0.3)
    # Among ordinary pairs a detail says nothing, and there are no numbers.
    is_match = (random.random(3000) < expit(20 * (cosines - 0.8))) & ~has_number & (is_ordinary | ~has_detail)
    features = {
        "cosine": Features({"cosine": cosines}),
        "differences": Features({"detail": has_detail, "number": has_number}),
    }
    free, held = (fit_weights(features, is_match, is_ordinary=given).weights for given in (None, is_ordinary))
    alone = fit_weights({name: one.at(is_ordinary) for name, one in features.items()}, is_match[is_ordinary]).weights
    assert free["differences"]["detail"] < alone["differences"]["detail"] - 0.7
    assert held["differences"]["detail"] > alone["differences"]["detail"] - 0.3
    assert held["differences"]["number"] < -3


def test_a_fit_lets_the_model_skip_pairs_whose_cosine_matches_seldom_have():
    features, is_match = drawn(1000, 0)
    log_odds = np.where(is_match, 2.0, -2.0) + np.random.default_rng(0).normal(0, 2, 1000)
    shortcut = fit_weights(features | {"model": Features({"log_odds": log_odds})}, is_match).shortcut
    is_low = features["cosine"].values["cosine"] < shortcut.cosine
    assert (shortcut.signal, shortcut.doubtful) == ("model", None) and 0 < is_low[is_match].mean() <= 0.01
    assert shortcut.features == {"log_odds": pytest.approx(log_odds[is_low].mean())}


def test_a_fitted_folder_keeps_its_answers_when_another_model_is_shipped(shipped, base_folder, tmp_path):
    def answers():
        raw, fitted, again = (Matcher.from_pretrained(folder, calibrated=given) for given in (False, True, True))
        again.calibrate(ENGLISH_PAIRS[:3])
        return [matcher.score(ENGLISH_PAIRS).tolist() for matcher in (raw, fitted, again)]

    Matcher.from_pretrained("ready-en").calibrate(ENGLISH_PAIRS, save_to=(folder := tmp_path / "mine"))
    before = answers()
    save_tiny_adapter(shipped["ready-en"] / "model", base_folder, seed=1)
    shutil.copy(shipped["ready-zh"] / "calibration.json", shipped["ready-en"])
    assert answers() == before
    with pytest.raises(MatchwiseError, match="made of other models"):
        Matcher.from_pretrained("ready-en").calibrate(ENGLISH_PAIRS, save_to=folder)


def test_the_command_writes_a_folder_that_loads_and_can_be_fitted_again(shipped, matchwise_command, labelled, tmp_path):
    folder, before = tmp_path / "mine", Matcher.from_pretrained("ready-en").score(ENGLISH_PAIRS)
    assert matchwise_command("calibrate", "ready-en", labelled, "--output_dir", folder)[0] == 0
    fitted = Matcher.from_pretrained(folder).score(ENGLISH_PAIRS)
    assert fitted.tolist() != before.tolist()
    assert Matcher.from_pretrained("ready-en").score(ENGLISH_PAIRS).tolist() == before.tolist()
    assert Matcher.from_pretrained(folder, calibrated=False).score(ENGLISH_PAIRS).tolist() == before.tolist()

    (folder / "calibration.json").write_text("{")
    assert matchwise_command("calibrate", folder, labelled)[0] == 0
    assert Matcher.from_pretrained(folder).score(ENGLISH_PAIRS).tolist() == fitted.tolist()


def test_another_model_can_be_named(shipped, nli_folder, encoder_folder, tmp_path):
    matcher = Matcher.from_pretrained("ready-zh")
    matcher.calibrate(CHINESE_PAIRS, entailment=str(nli_folder), embedder=str(encoder_folder), save_to=tmp_path / "nli")
    assert any(json.loads((tmp_path / "nli" / "calibration.json").read_text())["weights"]["entailment"].values())
    loaded = Matcher.from_pretrained(tmp_path / "nli")
    assert loaded.score(CHINESE_PAIRS).tolist() == matcher.score(CHINESE_PAIRS).tolist()
    with pytest.raises(MatchwiseError, match="made of other models"):
        loaded.calibrate(CHINESE_PAIRS, entailment="none", save_to=tmp_path / "nli")
    loaded.calibrate(CHINESE_PAIRS, entailment="none", save_to=tmp_path / "plain")
    assert Recipe.load(tmp_path / "plain").signals.keys() == {"cosine", "differences"}
    assert Recipe.load(tmp_path / "plain").prior.calibration == CALIBRATION


def test_mistakes_name_their_fix(shipped, matchwise_command, labelled, dcmatch_folder, tmp_path):
    for arguments, message in [
        (("ready-en", labelled), "--output_dir DIR"),
        (("ready-en", "--output_dir", tmp_path / "new"), "Give a FILE"),
        (("ready-en", labelled, "--output_dir", tmp_path), "not an empty folder"),
        (("ready-en", labelled, "--output_dir", shipped["ready-en"]), "a part of matchwise"),
        (("ready-en", labelled, "--output_dir", tmp_path / "new", "--search_embedder", "x"), "one embedder"),
        ((dcmatch_folder, labelled, "--output_dir", tmp_path / "new"), "Leave out --output_dir"),
        ((dcmatch_folder, labelled, "--entailment", "x"), "Only a ready matcher"),
    ]:
        status, _, log = matchwise_command("calibrate", *arguments)
        assert status == 2 and message in log and not (tmp_path / "new").exists()
