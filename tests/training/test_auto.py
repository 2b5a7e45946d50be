import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from exports import run_without_torch
from hub_stand_in import TOKEN, running_hub
from huggingface_hub import ModelCard, constants
from runs import learnable, stored, write_pairs
from scipy.special import expit
from transformers import pipeline

from matchwise import Matcher, MatchwiseError, read_pairs
from matchwise.calibration.thresholds import Targets
from matchwise.evaluation.statistics import auc
from matchwise.matcher.recipe import SHIPPED, load_calibration
from matchwise.matcher.signals import Features
from matchwise.models.embedders import Embedder
from matchwise.tables.pairs import read_pair_files
from matchwise.training.auto import Join, tune
from matchwise.training.methods import METHODS
from matchwise.training.parser import parse_run_arguments

LEARNS = "--learning_rate 1e-2 --num_train_epochs 4"
PAIRS = [(a, b) for a, b, _ in learnable(6, start=900)]


@pytest.fixture
def auto(train, shipped):
    return lambda flags: train(flags, "auto")


@pytest.fixture
def enough(monkeypatch):
    monkeypatch.setattr("matchwise.training.auto.PAIRS_FOR_THE_EMBEDDER", 50)
    monkeypatch.setattr("matchwise.training.auto.PAIRS_FOR_A_CROSS_ENCODER", 100)
    write_pairs("pairs.csv", learnable(200))
    write_pairs("test.csv", learnable(40, start=500))


def test_a_few_pairs_train_nothing_and_all_adapt_the_ready_matcher(auto):
    status, printed, log = auto("--train_file pairs.csv --ds_weight 1")
    assert status == 0 and "Nothing is trained" in log and "--ds_weight has no effect" in log
    assert not Path("run/config.json").exists() and json.loads(printed)["eval_samples"] == 40
    adapted = Matcher.from_pretrained("ready-en")
    adapted.calibrate(read_pairs("pairs.csv"))
    assert Matcher.from_pretrained("run").score(PAIRS) == pytest.approx(adapted.score(PAIRS), abs=1e-5)
    assert "untuned embedder" in ModelCard.load("run/README.md").text


def test_the_folder_is_one_matcher_and_one_transformers_model(auto, enough, shipped, matchwise_command, monkeypatch):
    status, printed, log = auto(f"--train_file pairs.csv --test_file test.csv {LEARNS}")
    results = json.loads(printed)
    assert status == 0 and "model" in results["signals"] and results["test_accuracy"] > 0.9, log
    assert "matchwise predict run FILE" in log and "The joined matcher" in Path("run/README.md").read_text()
    scores = Matcher.from_pretrained("run").score(PAIRS)

    for folder in shipped.values():
        shutil.rmtree(folder)
    Path("run").rename("moved")
    matcher = Matcher.from_pretrained("moved")
    assert matcher.score(PAIRS).tolist() == scores.tolist() == matcher.score([(b, a) for a, b in PAIRS]).tolist()
    (found,) = matcher.search([PAIRS[0][0]], [PAIRS[0][1]])
    why = matcher.explain(*PAIRS[0])
    assert why.keywords_a and (why.score, why.decision) == (pytest.approx(found.score, abs=1e-5), found.decision)
    assert pipeline("text-classification", "moved")({"text": "a", "text_pair": "b"})["label"] in ("match", "no_match")

    assert matchwise_command("export", "moved", "export", "--format", "stock")[0] == 0
    assert Matcher.from_pretrained("export").score(PAIRS) == pytest.approx(scores, abs=1e-4)
    for folder in ("moved", "export"):
        assert matchwise_command("calibrate", folder, "test.csv")[0] == 0
        assert Matcher.from_pretrained(folder, calibrated=False).score(PAIRS) == pytest.approx(scores, abs=1e-4)
    status, _, log = matchwise_command("calibrate", "moved", "--output_dir", "other")
    assert status == 2 and "stays in its own folder" in log

    with running_hub() as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        assert matchwise_command("push", "moved", "team/joined")[0] == 0
    for name, content in hub.repos["team/joined"].items():
        Path("pushed", name).parent.mkdir(parents=True, exist_ok=True)
        Path("pushed", name).write_bytes(content)
    assert not Path("pushed/held_out_pairs.csv").exists()
    assert (
        Matcher.from_pretrained("pushed").score(PAIRS).tolist()
        == Matcher.from_pretrained("moved").score(PAIRS).tolist()
    )

    shutil.rmtree("moved/embedders")
    with pytest.raises(MatchwiseError, match="lacks embedders/"):
        Matcher.from_pretrained("moved")


@pytest.mark.slow
def test_its_export_scores_without_torch(auto, enough, matchwise_command):
    assert auto(f"--train_file pairs.csv {LEARNS} --embedder_learning_rate 3e-3 --embedder_epochs 6")[0] == 0
    expected = Matcher.from_pretrained("run").score(PAIRS)
    assert matchwise_command("export", "run", "export", "--format", "onnx")[0] == 0
    shutil.rmtree("run")
    assert Path("export/model.onnx").exists() and not list(Path("export").rglob("*.safetensors"))
    assert Matcher.from_pretrained("export").score(PAIRS) == pytest.approx(expected, abs=1e-4)
    run_without_torch(["predict", "export", "test.csv"])


def test_a_tuned_embedder_retrieves_and_is_no_baseline(auto, enough, matchwise_command, embedder_folder, monkeypatch):
    monkeypatch.setattr("matchwise.training.auto.PAIRS_FOR_A_CROSS_ENCODER", 1000)
    assert auto("--train_file pairs.csv --embedder_learning_rate 3e-3 --embedder_epochs 6 --entailment none")[0] == 0
    assert stored("all_results.json")["embedder_is_tuned"] and not Path("run/entailment").exists()
    assert Matcher.from_pretrained("run").dedupe(["my card", "My card!"])[1].group == 0
    baselines = json.loads(matchwise_command("evaluate", "run", "test.csv", "--json", "--ready_pairs", 30)[1])[
        "baselines"
    ]
    assert baselines["embedder"]["name"] == str(embedder_folder)
    assert (baselines["ready"]["name"], baselines["ready"]["pairs"]) == ("ready-en", 30)


def test_chinese_gets_dasa_even_with_no_lexicon(auto, steady_encoder, monkeypatch):
    monkeypatch.setattr("OpenHowNet.HowNetDict", object)
    write_pairs("zh.csv", learnable(80, "zh"))
    status, _, log = auto(f"--train_file zh.csv --model_name_or_path {steady_encoder}")
    assert status == 0 and "without word senses" in log and stored("config.json")["model_type"] == "dasa"
    assert "lexicon's terms" not in Path("run/README.md").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--train_file three.csv", "3 classes"),
        ("--train_file pairs.csv --directed", "either order"),
        ("--train_file pairs.csv --calibrate false", "always calibrates"),
        ("--train_file pairs.csv --search_embedder x", "--embedder"),
        ("--train_file pairs.csv --embedder_epochs -1", "0 or more"),
        ("--train_file pairs.csv --entailment no/such", "no/such"),
        ("--train_file pairs.csv --max_train_samples 3", "two matches"),
        ("--test_file pairs.csv", "matchwise evaluate"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(auto, flags, message):
    write_pairs("three.csv", learnable(40, classes=3))
    status, _, log = auto(flags)
    assert status == 2 and message in log and not Path("run").exists()


def test_a_folder_of_the_users_is_not_overwritten(auto):
    Path("run/entailment").mkdir(parents=True)
    status, _, log = auto("--train_file pairs.csv")
    assert status == 2 and "would overwrite" in log


def test_tuning_parts_the_matches_and_leaves_the_word_embeddings(embedder_folder, tmp_path):
    write_pairs(tmp_path / "pairs.csv", learnable(96))
    (pairs,), embedder = read_pair_files([str(tmp_path / "pairs.csv")]), Embedder.load(str(embedder_folder))
    words = next(embedder.model.parameters())
    before, unseen = words.clone(), learnable(50, start=500)
    tune(embedder, pairs, 10, 3e-3, 0)
    cosines = embedder.cosines([(a, b) for a, b, _ in unseen])
    assert auc(cosines, np.array([label == 1 for *_, label in unseen])) > 0.95 and words.equal(before)


@pytest.mark.parametrize(("weight", "is_kept"), [(2, True), (0, False)])
def test_a_model_is_kept_only_if_it_adds_to_the_other_signals(weight, is_kept):
    random, (prior, _) = np.random.default_rng(0), load_calibration(SHIPPED["ready-zh"] / "calibration.json")
    cosines, log_odds = random.uniform(0.6, 1, 600), random.normal(size=600)
    features = {"cosine": Features({"cosine": cosines}), "model": Features({"log_odds": log_odds})}
    is_match = random.random(600) < expit(20 * (cosines - 0.8) + weight * log_odds)
    chosen = Join(features, is_match, 600, prior).without_idle_models()
    assert ("model" in chosen.calibration(Targets()).weights) == is_kept


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("", (2, 1e-4)), ("--num_train_epochs 5", (5, 1e-4)), ("--model_name_or_path large", (3, 5e-5))],
)
def test_only_the_default_encoders_get_the_short_schedule(flags, expected):
    flags = f"--train_file pairs.csv --output_dir run {flags}".split()
    training = parse_run_arguments("auto", flags, METHODS["dcmatch"])[0].training
    assert (training.num_train_epochs, training.learning_rate) == expected


def test_a_run_that_was_stopped_after_its_join_weighs_its_cross_encoder_again(auto, enough, monkeypatch):
    flags = f"--train_file pairs.csv {LEARNS} --embedder_epochs 0"
    with monkeypatch.context() as stopping:
        stopping.setattr("matchwise.training.auto._LEAST_GAIN", 1)
        assert "model" not in json.loads(auto(flags)[1])["signals"]
    Path("run/all_results.json").unlink()
    status, printed, log = auto(f"{flags} --resume_from_checkpoint")
    assert status == 0 and "model" in json.loads(printed)["signals"], log
