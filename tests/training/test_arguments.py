from pathlib import Path

from runs import stored

from matchwise.training.arguments import parse_settings
from matchwise.training.methods.dcmatch import DCMatchMethod


def test_a_settings_file_gives_flags_that_others_override(train, matchwise_command):
    Path("run.yaml").write_text(
        "train_file: pairs.csv\noutput_dir: run\nlearning_rate: 5e-5\ndo_train: true\nsave_strategy: no\n"
        "text_columns: [text_b, text_a]\nmax_train_samples: 30\nds_weight: 0.25\nnum_train_epochs: 1"
    )
    assert matchwise_command("train", "dcmatch", "run.yaml", "--max_train_samples", "12")[0] == 0
    assert stored("all_results.json")["train_samples"] == 12 and "eval_accuracy" not in stored("all_results.json")
    assert stored("config.json")["ds_weight"] == 0.25


def test_numbers_in_a_files_mappings_are_numbers(tmp_path):
    (tmp_path / "run.yaml").write_text("lr_scheduler_kwargs: {min_lr: 1e-6, steps: [-1, 2], mode: max}")
    flags = [str(tmp_path / "run.yaml"), "--train_file=pairs.csv", "--output_dir=run"]
    expected = {"min_lr": 1e-6, "steps": [-1, 2], "mode": "max"}
    assert parse_settings(DCMatchMethod, flags).training.lr_scheduler_kwargs == expected


def test_dev_is_scored_at_each_log_where_steps_are_asked_for_with_no_interval():
    flags = "--train_file pairs.csv --output_dir run --eval_strategy steps --logging_steps 20"
    training = parse_settings(DCMatchMethod, flags.split()).training
    assert training.eval_steps == training.save_steps == 20
