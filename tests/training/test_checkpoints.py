import json
import shutil
from pathlib import Path

import pytest
from runs import ONE_STEP, largest_difference, learnable, write_pairs

STEPS = "--do_train --num_train_epochs 2 --save_steps 1 --save_total_limit 9 --learning_rate 1e-2 --calibrate false"
EPOCHS = "--train_file pairs.csv --do_train --num_train_epochs 2 --save_total_limit 2 --calibrate false"


def interrupt(last_step):
    """Leave `run` as it was after that step, and keep the finished run as `unbroken`."""
    shutil.copytree("run", "unbroken")
    for path in Path("run").iterdir():
        if path.is_file():
            path.unlink()
        elif int(path.name.partition("-")[2]) > last_step:
            shutil.rmtree(path)


@pytest.mark.parametrize(
    ("file", "damage", "asked"),
    [
        ("model.safetensors", "cut", ""),
        ("optimizer.pt", "cut", "true"),
        ("rng_state.pth", "missing", "run"),
        ("trainer_state.json", "cut", "run/checkpoint-5"),
    ],
)
def test_a_half_written_checkpoint_is_skipped(train, trained, file, damage, asked):
    flags = f"--train_file pairs.csv {STEPS} --train_sampling_strategy group_by_length --lora_rank 2"
    trained("grouped with adapters", flags)
    interrupt(5)
    path = Path("run/checkpoint-5", file)
    path.write_bytes(path.read_bytes()[:-30]) if damage == "cut" else path.unlink()
    status, _, log = train(f"{flags} --resume_from_checkpoint {asked}")
    assert status == 0 and "Skipping run/checkpoint-5" in log and "Resuming from run/checkpoint-4" in log
    assert largest_difference("run", "unbroken") == 0


def test_with_no_whole_checkpoint_the_bare_flag_starts_afresh(train):
    Path("run/checkpoint-1").mkdir(parents=True)
    assert train("--train_file pairs.csv --resume_from_checkpoint run/checkpoint-1")[0] == 2
    status, _, log = train(f"--train_file pairs.csv {ONE_STEP} --resume_from_checkpoint")
    assert status == 0 and "starts from its first step" in log


def test_a_resume_that_cannot_be_exact_says_why(train):
    flags = f"--train_file pairs.csv {STEPS} --max_steps 3"
    assert train(f"{flags} --save_only_model")[0] == 0
    interrupt(2)
    status, _, log = train(f"{flags} --per_device_train_batch_size 8 --resume_from_checkpoint")
    assert status == 0 and "Resuming from run/checkpoint-2" in log
    assert "holds only the model" in log and "a total batch of 16, and this run has 8" in log


def test_a_resume_with_other_data_labels_or_senses_is_refused(train):
    flags = f"--train_file zh.csv --lexicon lexicon.txt {STEPS} --max_steps 1"
    assert train(flags, "dasa")[0] == 0
    interrupt(1)
    rows = learnable(40, "zh")
    write_pairs("other.csv", [*rows[:-1], (*rows[-1][:2], 1 - rows[-1][2])])
    write_pairs("words.csv", [(a, b, ["far", "near"][label]) for a, b, label in rows])
    Path("other.txt").write_text(Path("lexicon.txt").read_text("utf-8").replace("订单", "账号"), "utf-8")
    changes = {"--train_file other.csv": "training pairs", "--train_file words.csv --label_order far,near": "id2label"}
    for change, mention in (changes | {"--lexicon other.txt": "lexicon", "--lora_rank 2": "--lora_rank"}).items():
        status, _, log = train(f"{flags} {change} --resume_from_checkpoint", "dasa")
        assert status == 2 and mention in log.splitlines()[-1]


def test_no_run_is_overwritten_and_an_unfinished_one_resumes(train, trained):
    trained("two epochs", flags := EPOCHS)
    before = {path: path.read_bytes() for path in Path("run").glob("*.*")}
    for again in (flags, f"{flags} --resume_from_checkpoint run/checkpoint-3"):
        status, _, log = train(again)
        assert status == 2 and "finished run" in log
    assert before == {path: path.read_bytes() for path in Path("run").glob("*.*")}

    for path in before:
        path.unlink()
    status, _, log = train(flags)
    assert status == 2 and "--resume_from_checkpoint run/checkpoint-6" in log
    assert (
        "ds_weight 0.01, and this run has 0.5"
        in train(f"{flags} --ds_weight 0.5 --resume_from_checkpoint run/checkpoint-3")[2]
    )
    status, _, log = train(f"{flags} --resume_from_checkpoint run/checkpoint-3")
    assert status == 0 and "unbroken" not in log
    assert Path("run/model.safetensors").read_bytes() == before[Path("run/model.safetensors")]


@pytest.mark.parametrize(
    ("change", "expected_status", "message"),
    [
        ({"rules": {}}, 0, "keyword rules of another release"),
        ({"saved_as": "a later form"}, 2, "run_facts.json is damaged, or from a later release"),
    ],
)
def test_a_checkpoint_with_another_record_is_not_resumed_in_silence(train, trained, change, expected_status, message):
    trained("two epochs", EPOCHS)
    interrupt(3)
    record = Path("run/checkpoint-3/run_facts.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    status, _, log = train(f"{EPOCHS} --resume_from_checkpoint")
    assert status == expected_status and message in log
