from pathlib import Path

import pytest
from runs import stored


def test_a_settings_file_gives_flags_that_others_override(train, matchwise_command):
    Path("run.yaml").write_text(
        "train_file: pairs.csv\noutput_dir: run\nlearning_rate: 5e-5\ndo_train: true\nsave_strategy: no\n"
        "text_columns: [text_b, text_a]\nmax_train_samples: 30\nds_weight: 0.25\nnum_train_epochs: 1"
    )
    assert matchwise_command("train", "dcmatch", "run.yaml", "--max_train_samples", "12")[0] == 0
    assert stored("all_results.json")["train_samples"] == 12 and "eval_accuracy" not in stored("all_results.json")
    assert stored("config.json")["ds_weight"] == 0.25


def test_numbers_in_a_files_mappings_are_numbers(trainer_of, matchwise_command):
    Path("run.yaml").write_text("lr_scheduler_kwargs: {min_lr: 1e-6, steps: [-1, 2], mode: max}\nnear_misses: false")
    words = ["train", "dcmatch", "run.yaml", "--train_file=pairs.csv", "--output_dir=run"]
    expected = {"min_lr": 1e-6, "steps": [-1, 2], "mode": "max"}
    assert trainer_of(*words, command=matchwise_command).args.lr_scheduler_kwargs == expected


def test_dev_is_scored_at_each_log_where_steps_are_asked_for_with_no_interval(trainer_of):
    args = trainer_of("--train_file pairs.csv --eval_strategy steps --logging_steps 20").args
    assert args.eval_steps == args.save_steps == 20


@pytest.mark.parametrize(
    ("command", "flag"),
    [("auto", "--embedder_epochs"), ("dcmatch", "--ds_weight"), ("dasa", "--lexicon"), ("generator", "--kl_weight")],
)
def test_each_command_lists_its_flags(matchwise_command, command, flag):
    status, printed, _ = matchwise_command("train", command, "--help")
    assert status == 0 and f"matchwise train {command}" in printed and flag in printed and "--label_column" in printed
