import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from exports import run_without_torch
from hub_stand_in import TOKEN, running_hub
from huggingface_hub import ModelCard, constants
from runs import SAMPLES, learnable, stored, write_pairs
from transformers import pipeline

from matchwise import Matcher, MatchwiseError, read_pairs
from matchwise.evaluation.statistics import auc
from matchwise.matcher.loading import load_model
from matchwise.models.embedders import Embedder
from matchwise.tables.pairs import read_pair_files
from matchwise.training.auto import tune
from matchwise.training.methods import METHODS
from matchwise.training.parser import parse_run_arguments

LEARNS = "--learning_rate 3e-3 --num_train_epochs 8"
PAIRS = [(a, b) for a, b, _ in learnable(6, start=900)]


@pytest.fixture
def auto(train, shipped):
    return lambda flags: train(flags, "auto")


@pytest.fixture
def enough(monkeypatch):
    monkeypatch.setattr("matchwise.training.auto.PAIRS_TO_TRAIN", 50)
    write_pairs("pairs.csv", learnable(200))
    write_pairs("test.csv", learnable(40, start=500))


def test_a_few_pairs_train_nothing_and_all_adapt_the_ready_matcher(auto):
    status, printed, log = auto("--train_file pairs.csv --ds_weight 1")
    assert status == 0 and "Nothing is trained" in log and "--ds_weight has no effect" in log
    assert json.loads(printed)["eval_samples"] == 40
    adapted = Matcher.from_pretrained("ready-en")
    adapted.calibrate(read_pairs("pairs.csv"))
    assert Matcher.from_pretrained("run").score(PAIRS) == pytest.approx(adapted.score(PAIRS), abs=1e-5)
    assert "untuned embedder" in ModelCard.load("run/README.md").text
    assert pipeline("text-classification", "run")({"text": "a", "text_pair": "b"})["label"] in ("match", "no_match")


@pytest.mark.usefixtures("trainable_base")
def test_the_folder_is_one_matcher_and_one_transformers_model(auto, enough, shipped, matchwise_command, monkeypatch):
    # A random encoder cannot learn near misses, which are then noise.
    status, printed, log = auto(f"--train_file pairs.csv --test_file test.csv {LEARNS} --near_misses 0")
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
@pytest.mark.usefixtures("trainable_base")
def test_its_export_scores_without_torch(auto, enough, matchwise_command):
    flags = f"--train_file pairs.csv {LEARNS} --near_misses 0 --embedder_learning_rate 3e-3 --embedder_epochs 6"
    assert auto(flags)[0] == 0
    expected = Matcher.from_pretrained("run").score(PAIRS)
    assert matchwise_command("export", "run", "export", "--format", "onnx")[0] == 0
    shutil.rmtree("run")
    assert Path("export/model.onnx").exists() and not list(Path("export").rglob("*.safetensors"))
    assert Matcher.from_pretrained("export").score(PAIRS) == pytest.approx(expected, abs=1e-4)
    run_without_torch(["predict", "export", "test.csv"])


def test_a_tuned_embedder_retrieves_and_is_no_baseline(auto, enough, matchwise_command, embedder_folder):
    assert auto("--train_file pairs.csv --max_steps 1 --entailment none")[0] == 0
    assert stored("all_results.json")["embedder_is_tuned"] and not Path("run/entailment").exists()
    assert Matcher.from_pretrained("run").dedupe(["my card", "My card!"])[1].group == 0
    baselines = json.loads(matchwise_command("evaluate", "run", "test.csv", "--json", "--ready_pairs", 30)[1])[
        "baselines"
    ]
    assert baselines["embedder"]["name"] == str(embedder_folder)
    assert (baselines["ready"]["name"], baselines["ready"]["pairs"]) == ("ready-en", 30)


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


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("", (2, 5e-5)), ("--own_embeddings --num_train_epochs 5", (5, 1e-4)), ("--model_name_or_path large", (3, 5e-5))],
)
def test_only_the_default_models_get_the_short_schedule(flags, expected):
    flags = f"--train_file pairs.csv --output_dir run {flags}".split()
    training = parse_run_arguments("auto", flags, METHODS["dcmatch"])[0].training
    assert (training.num_train_epochs, training.learning_rate) == expected


def test_a_run_that_was_stopped_after_its_join_ends_alike(auto, enough):
    flags = "--train_file pairs.csv --max_train_samples 80"
    assert auto(flags)[0] == 0
    scores = Matcher.from_pretrained("run").score(PAIRS)
    Path("run/all_results.json").unlink()
    status, _, log = auto(f"{flags} --resume_from_checkpoint")
    assert status == 0 and Matcher.from_pretrained("run").score(PAIRS) == pytest.approx(scores, abs=1e-5), log


@pytest.mark.parametrize("language", ["en", "zh"])
def test_it_continues_from_the_ready_model_with_near_misses_and_some_views(auto, enough, trainer_of, language):
    flags = f"--train_file {SAMPLES / language / 'dev.csv'}"
    trainer = trainer_of(flags, command=auto)
    assert torch.equal(
        trainer.model.classifier.dense.weight, load_model(f"ready-{language}")[0].classifier.dense.weight
    )
    assert trainer.view_interval == 3 and [1, 1] in trainer.train_dataset["view_targets"]
    trainer = trainer_of(f"{flags} --near_misses 0 --view_interval 1", command=auto)
    assert trainer.view_interval == 1 and "view_targets" not in trainer.train_dataset.column_names


def test_traditional_characters_are_trained_on_as_they_will_be_read(auto, enough, trainer_of):
    write_pairs("zh.csv", [(a.replace("怎么", "怎麼"), b, label) for a, b, label in learnable(80, "zh")])
    assert trainer_of("--train_file zh.csv", command=auto).train_dataset[0]["text_a"].startswith("怎么")


@pytest.mark.parametrize(("flags", "method"), [("--lexicon lexicon.txt", "dasa"), ("--encoder_layers 1", "dcmatch")])
def test_a_flag_of_the_models_design_starts_it_from_the_encoder(auto, enough, trainer_of, flags, method):
    write_pairs("zh.csv", learnable(80, "zh"))
    config = trainer_of(f"--train_file zh.csv {flags}", command=auto).model.config
    assert (config.model_type, config.encoder_config.model_type) == (method, "bert")


@pytest.mark.parametrize(("flags", "expected"), [("", (True, 5e-4)), ("--learning_rate 5e-5", (False, 5e-5))])
def test_a_wide_ready_model_gets_lora_unless_a_rate_is_given(auto, enough, trainer_of, monkeypatch, flags, expected):
    monkeypatch.setattr("matchwise.training.auto._WIDTH_FOR_LORA", 1)
    trainer = trainer_of(f"--train_file pairs.csv {flags}", command=auto)
    assert (hasattr(trainer.model.encoder, "peft_config"), trainer.args.learning_rate) == expected
