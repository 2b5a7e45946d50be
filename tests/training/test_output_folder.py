import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from peft import LoraConfig, get_peft_model
from transformers import AutoTokenizer, TrainingArguments

from matchwise import DCMatchForSequenceClassification, MatchingTrainer

WITHOUT_THE_SLOW_IMPORTS = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "datasets", "sklearn"]))
from matchwise.cli import main
main(sys.argv[1:])
"""


def test_the_users_own_files_are_not_overwritten(train):
    Path("errors.py").write_text("mine")
    assert "would overwrite errors.py" in train("--train_file pairs.csv --output_dir .")[2]


@pytest.mark.parametrize(
    ("left", "arguments", "message"),
    [
        ("all_results.json", "dcmatch --train_file pairs.csv --output_dir run", "holds a finished run"),
        ("all_results.json", "dasa --resume_from_checkpoint --output-dir=run", "holds a finished run"),
        ("checkpoint-2/config.json", "dcmatch settings.yaml", "add --resume_from_checkpoint run/checkpoint-2"),
        ("config.json", "dasa settings.yaml --resume_from_checkpoint false", "holds another run"),
        ("notes.txt", "dasa settings.yaml --output_dir run/notes.txt/next", "no writable folder"),
    ],
)
def test_a_used_folder_is_refused_before_the_slow_imports(tmp_path, left, arguments, message):
    (tmp_path / "run" / left).parent.mkdir(parents=True)
    (tmp_path / "run" / left).touch()
    (tmp_path / "settings.yaml").write_text("output_dir: run")
    command = [sys.executable, "-c", WITHOUT_THE_SLOW_IMPORTS, "train", *arguments.split()]
    process = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert process.returncode == 2 and message in process.stderr


def test_help_is_given_whatever_the_folder_holds(train):
    Path("run").mkdir()
    Path("run/all_results.json").touch()
    status, printed, _ = train("--help")
    assert status == 0 and "--train_file" in printed


@pytest.fixture(params=[0o022, 0o007, 0o077], ids=oct)
def usual_mode(request):
    """Sets the umask, and gives the mode that a new file then has."""
    before = os.umask(request.param)
    yield 0o666 & ~request.param
    os.umask(before)


def modes_in(folder):
    return {stat.S_IMODE(path.stat().st_mode) for path in Path(folder).rglob("*") if path.is_file()}


def test_a_run_its_checkpoints_and_its_stock_export_follow_the_umask(train, matchwise_command, usual_mode):
    assert train("--train_file pairs.csv --max_steps 1 --calibrate false")[0] == 0
    assert list(Path("run").glob("checkpoint-*/model.safetensors")) and modes_in("run") == {usual_mode}
    assert matchwise_command("export", "run", "stock", "--format", "stock", "--sample_file", "pairs.csv")[0] == 0
    assert modes_in("stock") == {usual_mode}


def test_shards_and_adapters_follow_the_umask(dcmatch_folder, tmp_path, usual_mode):
    model = DCMatchForSequenceClassification.from_pretrained(dcmatch_folder)
    model.save_pretrained(tmp_path / "shards", max_shard_size="20KB")
    assert len(list(tmp_path.glob("shards/*.safetensors"))) > 1 and modes_in(tmp_path / "shards") == {usual_mode}

    adapted = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", target_modules=r"encoder\..*\.query"))
    tokenizer = AutoTokenizer.from_pretrained(dcmatch_folder)
    MatchingTrainer(adapted, TrainingArguments(tmp_path / "adapter"), processing_class=tokenizer).save_model()
    assert (tmp_path / "adapter/adapter_model.safetensors").exists() and modes_in(tmp_path / "adapter") == {usual_mode}
