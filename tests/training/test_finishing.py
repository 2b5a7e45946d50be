"""The calibration that a run leaves beside its model."""

import os
import shutil
import time
from pathlib import Path

import pytest
from runs import learnable, stored, texts_of, write_pairs
from transformers import AutoModel, AutoTokenizer, TrainingArguments

from matchwise import Matcher, MatchingTrainer, read_pairs


def test_training_calibrates_on_the_dev_pairs(train, embedder_folder):
    write_pairs("dev.csv", learnable(120, start=500))
    flags = "--train_file pairs.csv --validation_file dev.csv --learning_rate 1e-2 --num_train_epochs 12"
    assert train(f"{flags} --target_precision 0.85")[0] == 0
    calibration = stored("calibration.json")
    assert (calibration["pairs"], calibration["target_precision"]) == (120, 0.85)
    assert calibration["added_signals"]["cosine"]["name"] == str(embedder_folder)
    fresh = learnable(20, start=900)
    decisions = [result.decision for result in Matcher.from_pretrained("run").predict([row[:2] for row in fresh])]
    assert decisions == [["no_match", "match"][label] for *_, label in fresh]

    assert train("--train_file pairs.csv --calibrate false --output_dir raw")[0] == 0
    assert not Path("raw/calibration.json").exists()


@pytest.fixture
def further(train):
    """A Python trainer that goes on with the calibrated model in `run`, and saves there."""
    assert train("--train_file pairs.csv")[0] == 0
    model, tokenizer = AutoModel.from_pretrained("run"), AutoTokenizer.from_pretrained("run")
    arguments = TrainingArguments("run", max_steps=1, save_strategy="no")
    return MatchingTrainer(model, arguments, train_dataset=read_pairs("pairs.csv"), processing_class=tokenizer)


def test_new_weights_remove_a_calibration_whatever_its_date(further):
    shutil.copytree("run", "copy")
    further.save_model()
    assert Path("run/calibration.json").exists()
    further.train()
    for folder in ("run", "copy"):
        os.utime(Path(folder, "calibration.json"), (time.time() + 3600,) * 2)
        further.save_model(folder)
        assert not Path(folder, "calibration.json").exists()


def test_a_calibration_of_the_new_weights_stays_whatever_its_date(further):
    further.train()
    matcher = Matcher(further.model, further.processing_class)
    matcher.calibrate(learnable(30, start=500), search_embedder="none", save_to="run")
    os.utime("run/calibration.json", (0, 0))
    for _ in range(2):
        further.save_model()
        assert stored("calibration.json")["pairs"] == 30


def test_calibrate_falls_back_on_the_held_out_pairs(train, trainer_rows, matchwise_command):
    status, _, log = train("--train_file pairs.csv")
    assert status == 0 and "an estimate from" in log and log.splitlines()[-1].endswith("matchwise predict run FILE")
    held_out, by_the_run = read_pairs("run/held_out_pairs.csv"), stored("calibration.json")
    assert texts_of(held_out) == texts_of(trainer_rows["dev"])
    assert held_out["label"][:] == [row["label"] for row in trainer_rows["dev"]]

    status, _, log = matchwise_command("calibrate", "run")
    assert status == 0 and "trained on" not in log and stored("calibration.json") == by_the_run


def test_pairs_that_were_trained_on_are_noticed_in_either_order(train, matchwise_command):
    write_pairs("dev.csv", learnable(20, start=500))
    assert train("--train_file pairs.csv --validation_file dev.csv")[0] == 0
    status, _, log = matchwise_command("calibrate", "run")
    assert status == 2 and "keeps no held-out pairs" in log

    write_pairs("mixed.csv", [(f"{b} ", a, label) for a, b, label in learnable(40)[:7]] + learnable(10, start=900))
    for command in ("calibrate", "evaluate"):
        assert "trained on 7 pairs of these 17" in matchwise_command(command, "run", "mixed.csv")[2]
    Path("run/training_pair_hashes.npy").write_bytes(b"")
    status, _, log = matchwise_command("calibrate", "run", "mixed.csv")
    assert status == 0 and "training_pair_hashes.npy cannot be read" in log


def test_further_training_remembers_the_pairs_of_the_first(train, matchwise_command):
    write_pairs("more.csv", learnable(40, start=500))
    assert train("--train_file pairs.csv --do_train")[0] == 0
    status, _, log = train(
        "--model_name_or_path run --train_file more.csv --validation_file pairs.csv --output_dir next"
    )
    assert status == 0 and "run was trained on 40 pairs of these 40" in log
    assert "next was trained on 40 pairs of these 40" in matchwise_command("evaluate", "next", "pairs.csv")[2]


def test_a_file_of_the_held_out_name_is_read_but_never_overwritten(train):
    Path("run").mkdir()
    write_pairs("run/held_out_pairs.csv", learnable(20, start=500))
    for resume in ("", "--resume_from_checkpoint"):
        status, _, log = train(f"--train_file pairs.csv {resume}")
        assert status == 2 and "would overwrite" in log
    assert train("--train_file pairs.csv --validation_file run/held_out_pairs.csv")[0] == 0
    assert len(read_pairs("run/held_out_pairs.csv")) == 20
