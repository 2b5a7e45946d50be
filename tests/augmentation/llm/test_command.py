import json
import re
import signal
import subprocess
import sys
import threading

import pytest
from runs import ROOT, read_jsonl

from matchwise.augmentation.llm.server import _CONCURRENT_CALLS
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files

ROWS = [("How do I pay?", "Where is my parcel?"), ("Is it free?", "Does it cost nothing?"), ("Who are you?", "Why so?")]
# The command with a stand-in for the embedder. That it gets as far as the filter without torch keeps the test quick.
WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
from matchwise.augmentation.llm import paraphrases
from matchwise.cli import main
paraphrases._load_cosines = lambda name, languages: None
main()
"""


def write_train_file(folder, header="text_a,text_b,label", labels=("0", "1", "0")):
    lines = [header, *(",".join(filter(None, [*row, label])) for row, label in zip(ROWS, labels, strict=True))]
    path = folder / "train.csv"
    path.write_text("\n".join(filter(None, lines)) + "\n")
    return path


@pytest.mark.parametrize(
    ("header", "labels", "options", "spelled"),
    [
        ("q1,q2,is_duplicate", ["Not duplicate", "Duplicate", "NA"], {}, "Duplicate"),
        ("first,second,grade", ["2", "0", "1"], {}, "2"),
        ("", ["1", "0", "0"], {}, "1"),
        ("q1,q2,label", ["far", "near", "far"], {"label_order": "far,near,same"}, "same"),
        ("q1,q2,score", ["0.5", "3.5", "4.8"], {"label_threshold": 3}, "4.8"),
        ("q1,q2,label", ["0", "0", "-1"], {}, "match"),
        ("q1,q2,label", ["-1", "-1", "-1"], {}, "match"),
        ("q1,q2", ["", "", ""], {}, "match"),
    ],
)
def test_the_output_reads_as_the_input_did(augment_command, tmp_path, header, labels, options, spelled):
    path, output = write_train_file(tmp_path, header, labels), tmp_path / "out.csv"
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    assert augment_command(path, "--output", output, "--max_sentences", 1, *flags)[:2] == (0, "")
    before, after = (read_pair_files([file], ReadOptions(**options))[0] for file in (path, output))
    assert after.scheme == (before.scheme or after.scheme)
    assert after.labels == before.labels + [len(after.scheme.names) - 1] * 5
    assert after.text_b == before.text_b + [
        f"{word}, How do I pay?" for word in ["Please", "Tell me", "So", "Well", "Hey"]
    ]
    assert after.cells[2][-1] == spelled


def test_other_columns_are_kept_and_the_summary_counts(augment_command, mock_server, tmp_path):
    path, output = tmp_path / "train.jsonl", tmp_path / "out.jsonl"
    row = {"id": 7, "q1": "How do I pay?", "q2": "Where do I pay?", "label": True}
    path.write_text(json.dumps({**row, "stage": "beta"}))
    mock_server.reply_in_turn((429, {}, {}), "Here:\n1. How can I pay?\n2. How do I not pay?", "", "How do I pay?")
    status, _, summary = augment_command(path, "--output", output, "--max_sentences", 1)
    new = {**row, "id": None, "input_stage": None, "source_row": 0}
    assert status == 0
    assert read_jsonl(output) == [
        {**row, "input_stage": "beta", "source_row": 0, "stage": 0},
        {**new, "q2": "How can I pay?", "stage": 1},
        {**new, "q2": "Hey, How do I pay?", "stage": 2},
    ]
    assert summary.splitlines()[-5:] == [
        "Calls: 4 answered, 0 from the cache. Retries: HTTP 429 1.",
        "1 answer had no text, or only thoughts. Another run asks again.",
        "Flawed answers: no sentence 1.",
        "Kept 2 of 4 rewrites: 1 from stage 1, 1 from stage 2.",
        "Dropped: negation changed 1, echo 1.",
    ]
    status, _, message = augment_command(output, "--dry_run")
    assert status == 2 and "augmented already" in message


@pytest.mark.parametrize(("content", "ending"), [("", "stop"), (None, "length"), ("<think>Hm", "length")])
def test_a_mended_server_is_asked_again_for_its_empty_answers(augment_command, mock_server, tmp_path, content, ending):
    arguments = write_train_file(tmp_path), "--output", tmp_path / "out.jsonl", "--max_sentences", 1
    mock_server.reply_in_turn((200, {"choices": [{"message": {"content": content}, "finish_reason": ending}]}, {}))
    for rows in (3, 3 + 5):
        assert augment_command(*arguments)[0] == 0
        assert len(read_jsonl(tmp_path / "out.jsonl")) == rows


def test_a_dry_run_shows_what_a_run_sends(augment_command, mock_server, tmp_path):
    path, output = write_train_file(tmp_path), tmp_path / "out.csv"
    status, printed, _ = augment_command(path, "--output", output, "--dry_run")
    assert status == 0 and "At most 24 calls: 6 in stage 1" in printed
    assert mock_server.calls == [] and not output.exists()
    augment_command(path, "--output", output)
    assert len(mock_server.calls) == 24
    longest = max((call["messages"] for call in mock_server.calls if ROWS[0][0] in str(call)), key=len)
    assert all(message["content"] in printed for message in longest if message["role"] != "assistant")


@pytest.mark.parametrize(
    ("output", "cause"), [(None, "--output"), ("train.csv", "also an input"), ("out.txt", "extension")]
)
def test_a_bad_output_is_refused_before_any_call(augment_command, mock_server, tmp_path, output, cause):
    status, _, message = augment_command(
        write_train_file(tmp_path), *(["--output", tmp_path / output] if output else [])
    )
    assert status == 2 and cause in message and mock_server.calls == []


def test_a_killed_job_repeats_no_finished_call_and_loses_no_row(augment_command, mock_server, tmp_path, monkeypatch):
    path, output = tmp_path / "train.csv", tmp_path / "out.jsonl"
    path.write_text("q1,q2,label\n" + "".join(f"Is order {n} late?,Is bill {n} due?,{n % 2}\n" for n in range(6)))
    answer, lock = mock_server.reply, threading.Lock()
    finished, held = [], []
    all_waiting, killed = threading.Event(), threading.Event()

    def answer_half(messages):
        with lock:
            if len(finished) < 26:
                finished.append(messages)
                return answer(messages)
            held.append(messages)
            # Each thread has moved on to another call, so it is done with its last answer.
            if len(held) == _CONCURRENT_CALLS:
                all_waiting.set()
        killed.wait(60)

    mock_server.reply = answer_half
    flags = [path, "--output", output, "--llm", "mock-model", "--llm_url", mock_server.url]
    with subprocess.Popen([sys.executable, "-c", WITHOUT_TORCH, "augment", *flags]) as process:
        is_halfway = all_waiting.wait(60)
        process.kill()
    killed.set()
    assert is_halfway and process.returncode == -signal.SIGKILL and not output.exists()

    mock_server.reply, mock_server.calls = answer, []
    assert augment_command(path, "--output", output)[0] == 0
    resumed = [call["messages"] for call in mock_server.calls]
    assert len(resumed) == 48 - 26 and not any(messages in finished for messages in resumed)

    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path / "other"))
    augment_command(path, "--output", tmp_path / "unbroken.jsonl")
    assert read_jsonl(output) == read_jsonl(tmp_path / "unbroken.jsonl")
    assert len(read_jsonl(output)) == 6 + 12 * 5


def test_the_manuals_command_runs(augment_command, tmp_path, monkeypatch):
    (line,) = re.findall(r"^matchwise augment (.+)", (ROOT / "docs/augmentation.md").read_text(), re.MULTILINE)
    monkeypatch.chdir(write_train_file(tmp_path).parent)
    assert augment_command(*line.split())[0] == 0
    assert len(read_pair_files(["augmented.csv"])[0].text_a) > len(ROWS)


def test_the_output_may_not_replace_the_prompts(augment_command, tmp_path):
    (prompts := tmp_path / "prompts.jsonl").write_text('{"stage_2": []}')
    status, _, message = augment_command(write_train_file(tmp_path), "--prompts", prompts, "--output", prompts)
    assert status == 2 and "also an input" in message and prompts.read_text() == '{"stage_2": []}'
