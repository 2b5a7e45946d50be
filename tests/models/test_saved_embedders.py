"""A model's folder that holds its embedder works with no network and no cache."""

import os
import shutil

import pytest
from hub_stand_in import TOKEN
from release.stored import DCMATCH, EMBEDDER, assert_same_answers, calibrated_model, expected_of
from runs import learnable, write_pairs
from sentence_transformers import SentenceTransformer
from unsteady_hub import files_of

from matchwise import Matcher, MatchwiseError
from matchwise.matcher.loading import Loader
from matchwise.models import embedders
from matchwise.models.embedders import Embedder, saved_folder

NAME = "team/embedder"


@pytest.fixture
def model(unsteady_hub, tmp_path):
    unsteady_hub.repos[NAME] = files_of(EMBEDDER)
    return shutil.copytree(DCMATCH, tmp_path / "model")


@pytest.fixture
def go_offline(unsteady_hub, tmp_path):
    def go():
        shutil.rmtree(tmp_path / "hub-cache")
        unsteady_hub.down, unsteady_hub.requests = ["/"], []

    return go


def scores(folder):
    found = Matcher.from_pretrained(folder).search(["reset my card"], ["card reset", "where is my order"], top_k=2)
    return [result.score for result in found]


def test_calibrate_saves_the_embedder(model, unsteady_hub, go_offline, matchwise_command, tmp_path):
    write_pairs(pairs := tmp_path / "pairs.csv", learnable(30))
    assert matchwise_command("calibrate", model, pairs, "--embedder", NAME)[0] == 0
    expected, fingerprint = pytest.approx(scores(model), abs=1e-5), Embedder.load(NAME).fingerprint
    umask = os.umask(0o027)
    try:
        assert matchwise_command("calibrate", model, pairs, "--embedder", NAME, "--save_embedder")[0] == 0
    finally:
        os.umask(umask)
    assert (model / "embedders/team--embedder/model.safetensors").stat().st_mode & 0o777 == 0o640
    go_offline()
    moved = model.rename(tmp_path / "moved")
    assert matchwise_command("calibrate", moved, pairs, "--embedder", NAME, "--save_embedder")[0] == 0
    assert scores(moved) == expected and unsteady_hub.requests == []
    assert Loader.open(str(moved)).cosine(NAME).embedder().fingerprint == fingerprint


def test_an_embedder_from_a_folder_is_found_in_the_model_once_that_folder_is_gone(model, tmp_path):
    source = shutil.copytree(EMBEDDER, tmp_path / "source")
    Matcher.from_pretrained(model).calibrate(learnable(30), embedder=str(source), save_to=model, save_embedder=True)
    expected = pytest.approx(scores(model), abs=1e-5)
    shutil.rmtree(source)
    assert scores(model) == expected


def test_the_copy_is_found_after_the_working_folder_has_changed(model, tmp_path, monkeypatch):
    Matcher.from_pretrained(model).calibrate(learnable(30), embedder=EMBEDDER, save_to=model, save_embedder=True)
    expected = Matcher.from_pretrained(model).score([("my card", "order")])
    monkeypatch.chdir(tmp_path)
    matcher = Matcher.from_pretrained("model")
    monkeypatch.chdir(model)
    assert matcher.score([("my card", "order")]) == expected


def test_a_copy_that_an_earlier_release_named_by_its_path_is_not_copied_again(model):
    copy = shutil.copytree(EMBEDDER, saved_folder(model, str(EMBEDDER.resolve())))
    Matcher.from_pretrained(model).calibrate(learnable(30), embedder=EMBEDDER, save_to=model, save_embedder=True)
    assert list(copy.parent.iterdir()) == [copy] and scores(model)


def test_a_copy_of_a_folder_is_pushed_only_while_every_score_needs_it(
    model, unsteady_hub, matchwise_command, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    Matcher.from_pretrained(model).calibrate(learnable(30), embedder=EMBEDDER, save_to=model, save_embedder=True)
    status, _, log = matchwise_command("push", model, "team/model")
    assert status == 0 and "others will lack" not in log and scores("team/model") == scores(model)
    Matcher.from_pretrained(model).calibrate(learnable(30), save_to=model)
    assert "others will lack" in matchwise_command("push", model, "team/model")[2]
    assert not any(name.startswith("embedders/") for name in unsteady_hub.repos["team/model"])


@pytest.mark.parametrize("case", ["the calibration's", "the language's", "the source's copy"])
def test_an_export_holds_the_embedder(model, go_offline, matchwise_command, tmp_path, monkeypatch, case):
    if case == "the language's":
        monkeypatch.setitem(embedders.DEFAULT_EMBEDDERS, "en", NAME)
    else:
        settings = {"search_embedder": NAME, "save_to": model, "save_embedder": case == "the source's copy"}
        Matcher.from_pretrained(model).calibrate(learnable(30), **settings)
    expected, flags = pytest.approx(scores(model), abs=1e-5), ["--save_embedder"] * (case != "the source's copy")
    assert matchwise_command("export", model, tmp_path / "export", "--format", "stock", *flags)[0] == 0
    go_offline()
    shutil.rmtree(model)
    assert scores(tmp_path / "export") == expected
    assert [path.name for path in (tmp_path / "export/embedders").iterdir()] == ["team--embedder"]


def test_there_must_be_an_embedder_and_a_folder_to_save_it_in(model):
    for settings in ({"search_embedder": "none", "save_to": model}, {"search_embedder": NAME}):
        with pytest.raises(MatchwiseError, match="save_embedder needs"):
            Matcher.from_pretrained(model).calibrate(learnable(30), save_embedder=True, **settings)
    assert files_of(model) == files_of(DCMATCH)


def test_a_calibration_that_was_fitted_without_the_query_prompt_answers_as_before(unsteady_hub, tmp_path):
    SentenceTransformer(str(EMBEDDER), prompts={"query": "why "}).save(str(tmp_path / "embedder"))
    unsteady_hub.repos["example/tiny-embedder"] = files_of(tmp_path / "embedder")
    expected = expected_of("format1-calibration-search")
    matcher = Matcher.from_pretrained(calibrated_model("search", tmp_path / "model"))
    found = matcher.search(expected["queries"], expected["entries"], top_k=2, candidates=3)
    assert_same_answers(found, expected["search"])
