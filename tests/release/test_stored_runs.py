"""A run that an earlier release began can be resumed, and what a finished one kept of its pairs is still read."""

import json
import re
import shutil
from pathlib import Path

import pytest
from release.stored import CHECKPOINTS, expected_of, laid_over_dcmatch


@pytest.mark.parametrize("method", ["dcmatch", "dasa"])
def test_a_resumed_run_ends_as_the_unbroken_one_did(method, matchwise_command, tmp_path, monkeypatch):
    name = f"format1-unfinished-{method}"
    expected = expected_of(name)
    monkeypatch.chdir(shutil.copytree(CHECKPOINTS / name, tmp_path / name))
    shutil.copytree(CHECKPOINTS / expected["start"], "start")
    before = json.loads(Path("run/checkpoint-3/trainer_state.json").read_text(encoding="utf-8"))["log_history"]

    status, output, errors = matchwise_command(*expected["command"].split(), "--resume_from_checkpoint")

    assert status == 0, errors
    history = json.loads(Path("run/trainer_state.json").read_text(encoding="utf-8"))["log_history"]
    # A run that started afresh would have the same losses, but not the first evaluation's running time.
    assert history[: len(before)] == before
    losses = {str(entry["step"]): entry["loss"] for entry in history if "loss" in entry}
    assert losses == pytest.approx(expected["losses"], abs=1e-4)
    assert json.loads(output)["eval_loss"] == pytest.approx(expected["eval_loss"], abs=1e-4)


@pytest.fixture
def finished_run(tmp_path):
    return laid_over_dcmatch("format1-run-pairs", tmp_path / "model")


def test_calibrate_finds_the_held_out_pairs(finished_run, matchwise_command):
    status, output, errors = matchwise_command("calibrate", finished_run, "--search_embedder", "none")
    assert status == 0, errors
    for name, value in expected_of("format1-run-pairs")["calibration"].items():
        assert json.loads(output)[name] == pytest.approx(value, abs=1e-3), name


def test_pairs_that_were_trained_on_are_counted(finished_run, matchwise_command, tmp_path, monkeypatch):
    trained_on = expected_of("format1-run-pairs")["trained_on"]
    unseen = [("why", "where", "0"), ("what is my pin", "what is the pin", "1")]
    rows = [("text_a", "text_b", "label"), *trained_on[:6], *((b, a, label) for a, b, label in trained_on[6:]), *unseen]
    monkeypatch.chdir(tmp_path)
    Path("pairs.tsv").write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")

    def numbers_in_warnings():
        status, _, errors = matchwise_command("evaluate", "model", "pairs.tsv", "--embedder", "none")
        assert status == 0, errors
        return re.findall(r"(?<= )\d+(?= )", errors)

    assert str(len(trained_on)) in numbers_in_warnings()
    (finished_run / "training_pair_hashes.npy").unlink()
    assert str(len(trained_on)) not in numbers_in_warnings()
