"""The calibration that a run leaves beside its model."""

from pathlib import Path

from runs import learnable, stored, write_pairs
from transformers import AutoModel, AutoTokenizer, TrainingArguments

from matchwise import Matcher, MatchingTrainer, read_pairs


def test_training_calibrates_on_the_dev_pairs(train, embedder_folder):
    write_pairs("dev.csv", learnable(120, start=500))
    flags = "--train_file pairs.csv --validation_file dev.csv --learning_rate 1e-2 --num_train_epochs 12"
    assert train(f"{flags} --target_precision 0.85")[0] == 0
    calibration = stored("calibration.json")
    assert (calibration["pairs"], calibration["target_precision"]) == (120, 0.85)
    assert calibration["combination"]["embedder"] == str(embedder_folder)
    fresh = learnable(20, start=900)
    decisions = [result.decision for result in Matcher.from_pretrained("run").predict([row[:2] for row in fresh])]
    assert decisions == [["no_match", "match"][label] for *_, label in fresh]

    assert train("--train_file pairs.csv --calibrate false --output_dir raw")[0] == 0
    assert not Path("raw/calibration.json").exists()


def test_more_training_in_python_removes_a_calibration_that_it_outdates(train):
    assert train("--train_file pairs.csv")[0] == 0
    model, tokenizer = AutoModel.from_pretrained("run"), AutoTokenizer.from_pretrained("run")
    arguments = TrainingArguments("run", max_steps=1, save_strategy="no")
    trainer = MatchingTrainer(model, arguments, train_dataset=read_pairs("pairs.csv"), processing_class=tokenizer)
    trainer.save_model()
    assert Path("run/calibration.json").exists()
    trainer.train()
    trainer.save_model()
    assert not Path("run/calibration.json").exists()
