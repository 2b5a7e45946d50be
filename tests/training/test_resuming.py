import json
import shutil
from pathlib import Path

import pytest
from runs import largest_difference, learnable, write_pairs

STEPS = "--do_train --num_train_epochs 2 --save_steps 1 --save_total_limit 9 --learning_rate 1e-2"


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
def test_a_half_written_checkpoint_is_skipped(train, file, damage, asked):
    flags = f"--train_file pairs.csv {STEPS} --train_sampling_strategy group_by_length --lora_rank 2"
    assert train(flags)[0] == 0
    interrupt(5)
    path = Path("run/checkpoint-5", file)
    path.write_bytes(path.read_bytes()[:-30]) if damage == "cut" else path.unlink()
    status, _, log = train(f"{flags} --resume_from_checkpoint {asked}")
    assert status == 0 and "Skipping run/checkpoint-5" in log and "Resuming from run/checkpoint-4" in log
    assert largest_difference("run", "unbroken") == 0


def test_with_no_whole_checkpoint_the_bare_flag_starts_afresh(train):
    Path("run/checkpoint-1").mkdir(parents=True)
    assert train("--train_file pairs.csv --resume_from_checkpoint run/checkpoint-1")[0] == 2
    status, _, log = train("--train_file pairs.csv --resume_from_checkpoint")
    assert status == 0 and "starts from its first step" in log


def test_a_resume_that_cannot_be_exact_says_why(train):
    assert train(f"--train_file pairs.csv {STEPS} --save_only_model")[0] == 0
    interrupt(2)
    status, _, log = train(f"--train_file pairs.csv {STEPS} --per_device_train_batch_size 8 --resume_from_checkpoint")
    assert status == 0 and "Resuming from run/checkpoint-2" in log
    assert "holds only the model" in log and "a total batch of 16, and this run has 8" in log


def test_a_resume_with_other_data_labels_or_senses_is_refused(train):
    flags = f"--train_file zh.csv --lexicon lexicon.txt {STEPS}"
    assert train(flags, "dasa")[0] == 0
    interrupt(2)
    rows = learnable(40, "zh")
    write_pairs("other.csv", [*rows[:-1], (*rows[-1][:2], 1 - rows[-1][2])])
    write_pairs("words.csv", [(a, b, ["far", "near"][label]) for a, b, label in rows])
    Path("other.txt").write_text(Path("lexicon.txt").read_text("utf-8").replace("订单", "账号"), "utf-8")
    changes = {"--train_file other.csv": "training pairs", "--train_file words.csv --label_order far,near": "id2label"}
    for change, mention in (changes | {"--lexicon other.txt": "lexicon", "--lora_rank 2": "--lora_rank"}).items():
        status, _, log = train(f"{flags} {change} --resume_from_checkpoint", "dasa")
        assert status == 2 and mention in log.splitlines()[-1]


def test_no_run_is_overwritten_and_an_unfinished_one_resumes(train):
    flags = "--train_file pairs.csv --do_train --num_train_epochs 2 --save_total_limit 2"
    assert train(flags)[0] == 0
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
    assert train(f"{flags} --resume_from_checkpoint run/checkpoint-3")[0] == 0
    assert Path("run/model.safetensors").read_bytes() == before[Path("run/model.safetensors")]


def test_a_run_says_when_it_resumes_with_other_keyword_rules(train):
    flags = "--train_file pairs.csv --do_train --num_train_epochs 2 --save_total_limit 2"
    assert train(flags)[0] == 0
    facts_file = Path("run/checkpoint-3/run_facts.json")
    facts = json.loads(facts_file.read_text())
    for recorded, warns in ((facts, False), ({part: facts[part] for part in facts if part != "rules"}, True)):
        for path in Path("run").glob("*.*"):
            path.unlink()
        facts_file.write_text(json.dumps(recorded))
        status, _, log = train(f"{flags} --resume_from_checkpoint run/checkpoint-3")
        assert status == 0 and ("keyword rules of another release" in log) == warns


@pytest.mark.parametrize("weight", [1, 0.1])
def test_a_run_that_started_with_former_default_weights_resumes_with_them(train, weight):
    flags = "--train_file pairs.csv --do_train --num_train_epochs 2 --save_total_limit 2"
    assert train(f"{flags} --ds_weight {weight} --dc_weight {weight}")[0] == 0
    unbroken = Path("run/model.safetensors").read_bytes()
    for path in Path("run").glob("*.*"):
        path.unlink()

    assert train(f"{flags} --resume_from_checkpoint run/checkpoint-3")[0] == 0
    assert Path("run/model.safetensors").read_bytes() == unbroken
