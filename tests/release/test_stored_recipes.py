"""A fitted ready matcher and a folder from `train auto` still answer as they did, and can be fitted again."""

import shutil

import pytest
from release.stored import CHECKPOINTS, EMBEDDER, assert_same_answers, expected_of
from runs import learnable

from matchwise import Matcher
from matchwise.matcher.recipe import Recipe


@pytest.fixture(params=["format1-ready", "format1-auto"])
def stored(request, tmp_path):
    folder = shutil.copytree(CHECKPOINTS / request.param, tmp_path / "stored")
    # A recipe records a model's folder by its absolute path.
    recipe = folder / "model" / "matchwise_recipe.json"
    paths = {"EMBEDDER_FOLDER": EMBEDDER.resolve(), "ENTAILMENT_FOLDER": folder / "nli"}
    for name, path in paths.items():
        recipe.write_text(recipe.read_text().replace(name, path.as_posix()))
    return folder / "model", expected_of(request.param)


def test_it_answers_as_it_did(stored):
    folder, expected = stored
    assert_same_answers(Matcher.from_pretrained(folder).predict(expected["pairs"]), expected["predictions"])


def test_it_takes_a_new_fit(stored):
    folder, expected = stored
    raw = Matcher.from_pretrained(folder, calibrated=False).score(expected["pairs"])
    Matcher.from_pretrained(folder).calibrate([(a, b, 1 - label) for a, b, label in learnable(100)], save_to=folder)
    assert Matcher.from_pretrained(folder).score(expected["pairs"]) != pytest.approx(
        [one["score"] for one in expected["predictions"]], abs=0.01
    )
    assert Matcher.from_pretrained(folder, calibrated=False).score(expected["pairs"]).tolist() == raw.tolist()


def test_the_prior_of_a_fitted_ready_matcher_is_the_one_that_it_was_fitted_from():
    folder = CHECKPOINTS / "format1-ready" / "model"
    prior, _ = Recipe.load(folder).load_prior(folder)
    assert (prior.bias, prior.thresholds.match, prior.shortcut.signal) == (-5.1381, 0.7944, "entailment")


@pytest.mark.parametrize("name", ["format2-export-ready", "format2-export-auto", "format2-own-embeddings"])
def test_a_folder_that_holds_all_its_models_answers_as_it_did(name):
    matcher, expected = Matcher.from_pretrained(CHECKPOINTS / name / "model"), expected_of(name)
    queries, entries = expected["queries"], expected["entries"]
    assert_same_answers(matcher.predict(expected["pairs"]), expected["predictions"])
    assert_same_answers(matcher.search(queries, entries, top_k=2, candidates=3), expected["search"])
    assert_same_answers(matcher.dedupe(entries + queries), expected["dedupe"])
