"""Full disks, signals and texts that would command the terminal."""

import errno
import gzip
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from matchwise import MatchwiseError
from matchwise.cli.printing import print_text
from matchwise.storage.disk import writing_to
from matchwise.tables.options import NO_OPTIONS
from matchwise.tables.output import write_table
from matchwise.tables.pairs import spool_pairs

PAIRS = "text_a,text_b,label\nCancel my plan,End the plan,1\nSend an invoice,Book a return,0\n"
FULL = Path("/dev/full")
needs_a_full_device = pytest.mark.skipif(not FULL.exists(), reason="this system has no /dev/full")


@pytest.fixture
def pairs(tmp_path):
    (tmp_path / "pairs.csv").write_text(PAIRS)
    return tmp_path / "pairs.csv"


def fill_the_disk(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@needs_a_full_device
@pytest.mark.parametrize("job", ["spool", "archive", "pipe"])
def test_a_full_temporary_folder(job, pairs, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: FULL.open("w+b"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(PAIRS.encode())))
    (tmp_path / "packed").write_bytes(gzip.compress(PAIRS.encode()))
    source = {"spool": pairs, "archive": tmp_path / "packed", "pipe": "-"}[job]
    with pytest.raises(MatchwiseError, match=f"^{tmp_path}: the disk is full.*TMPDIR"), spool_pairs(source, NO_OPTIONS):
        pass


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.xlsx"])
def test_a_full_disk_under_an_output_file(name, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(MatchwiseError, match=f"{name}: the disk is full"):
        write_table(tmp_path / name, ["text"], [["Hello"]])
    assert not list(tmp_path.iterdir())


@needs_a_full_device
def test_a_workbook_whose_rows_find_no_room(tmp_path, monkeypatch):
    monkeypatch.setattr("openpyxl.worksheet._writer.create_temporary_file", lambda: str(FULL))
    with pytest.raises(MatchwiseError, match="the disk is full"):
        write_table(tmp_path / "out.xlsx", ["text"], [["Hello"]] * 1000)


@needs_a_full_device
@pytest.mark.parametrize(
    "program",
    ["main(['check', '-'])", "app.command('table')(lambda: write_table(None, ['a'], [[1]])); main(['table'])"],
)
def test_a_full_standard_output(program):
    imports = "from matchwise.cli import app, main; from matchwise.tables.output import write_table; "
    with FULL.open("wb") as full:
        command = [sys.executable, "-c", imports + program]
        run = subprocess.run(command, input=PAIRS, text=True, stdout=full, stderr=subprocess.PIPE)
    assert run.returncode == 2
    assert run.stderr.splitlines()[-1].startswith("matchwise: error: standard output: the disk is full.")


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.EDQUOT, "Quota"),
        Exception("Error while serializing: I/O error: No space left on device (os error 28)"),
        RuntimeError("PytorchStreamWriter failed writing file data/0: file write failed"),
        OSError("4096 requested and 0 written"),
    ],
)
def test_each_librarys_way_to_say_it(error, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(MatchwiseError, match="run: the disk is full"), writing_to(tmp_path / "run"):
        raise error


def test_a_full_home_folder_is_named_whatever_the_working_folders_disk_holds(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0 if path == tmp_path else 1 << 30))
    with pytest.raises(MatchwiseError, match=r"^~/run: the disk is full"), writing_to("~/run"):
        raise OSError("4096 requested and 0 written")


@pytest.mark.parametrize("error", [RuntimeError("out of memory"), PermissionError(errno.EACCES, "Denied")])
def test_other_errors_stay_as_they_are(error, tmp_path):
    with pytest.raises(type(error)), writing_to(tmp_path):
        raise error


@pytest.mark.parametrize("command", ["export", "train"])
def test_a_model_that_finds_no_room(
    command, matchwise_command, encoder_folder, dcmatch_folder, pairs, tmp_path, monkeypatch
):
    monkeypatch.setattr("transformers.PreTrainedModel.save_pretrained", fill_the_disk)
    folder = tmp_path / "made"
    training = ["dcmatch", "--model_name_or_path", encoder_folder, "--train_file", pairs, "--do_train", "--max_steps=1"]
    arguments = {
        "export": [dcmatch_folder, folder, "--format", "stock"],
        "train": [*training, "--keywords", "pattern", "--use_cpu", "--output_dir", folder],
    }
    status, _, errors = matchwise_command(command, *arguments[command])
    assert status == 2
    assert f"{folder}: the disk is full" in errors


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process with no signal")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_killed_command_leaves_no_draft(name, tmp_path):
    program = f"""
import signal
from matchwise.cli import app, main
from matchwise.tables.output import write_table

signal.signal(signal.{name}, signal.SIG_DFL)
rows = ([signal.raise_signal(signal.{name})] for _ in range(1))
app.command("table")(lambda: write_table("out.csv", ["a"], rows))
main(["table"])
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (list(tmp_path.iterdir()), run.stderr, run.returncode) == ([], b"", 128 + getattr(signal, name))


def test_a_table_commands_no_terminal_and_reaches_a_pipe_unchanged(capsys, monkeypatch):
    text = "a\x1b]0;title\x07\x1b[31m\x9b2J\u202e\x08"
    write_table(None, [text], [[text]])
    assert capsys.readouterr().out == f"{text}\n" * 2
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_table(None, [text], [[text]])
    assert capsys.readouterr().out == "a\\u001b]0;title\\u0007\\u001b[31m\\u009b2J\\u202e\\u0008\n" * 2


def test_printed_text_may_have_colours_and_no_other_sequence(capsys):
    print_text("\x1b[1;32mmatch\x1b[0m\n\x1b[2J\r")
    assert capsys.readouterr().out == "\x1b[1;32mmatch\x1b[0m\n\\u001b[2J\\u000d\n"


def test_reports_and_messages_command_no_terminal(matchwise_command, tmp_path):
    word = "\x1b[8m\x9b2J"
    path = tmp_path / f"{word}.csv"
    path.write_text(f"text_a,text_b,label\nHi,Hello,{word}\nHi,Bye,far\n", encoding="utf-8")
    flags = ["--label_order", f"far,{word}"]
    runs = [matchwise_command("check", path, *more) for more in ([], flags, [*flags, "--json"])]
    assert [status for status, *_ in runs] == [2, 0, 0]
    assert not {"\x1b", "\x9b"} & set("".join(out + err for _, out, err in runs))
    assert json.loads(runs[2][1])["files"][0]["labels"] == {"far": 1, word: 1}
