"""Pushes to the Hub, and the model cards that go with them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hub_stand_in import TOKEN, running_hub
from huggingface_hub import ModelCard, constants
from runs import METHODS, ONE_STEP, learnable, stored, write_pairs
from transformers import AutoTokenizer, TrainingArguments

from matchwise import DCMatchForSequenceClassification, Matcher, MatchingTrainer, MatchwiseError, read_pairs


@pytest.fixture
def hub(monkeypatch):
    with running_hub() as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield hub


def test_a_push_holds_the_model_and_a_valid_card_and_none_of_the_texts(train, hub):
    write_pairs("pairs.csv", [*learnable(40), ("reset card of zebediah", "card zebediah", 1)])
    Path("run").mkdir()
    Path("run/notes.txt").write_text("zebediah")
    flags = "--train_file pairs.csv --validation_file pairs.csv --test_file pairs.csv --keyword_share 0.5 --max_steps 1"
    assert train(f"{flags} --push_to_hub --hub_model_id team/faq")[0] == 0

    files = hub.repos["team/faq"]
    assert {name for name in files if not name.endswith(".py")} == {
        *("README.md", "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"),
        *("keyword_extractor.json", "calibration.json"),
    }
    assert "modeling_dcmatch.py" in files
    assert "zebediah" in stored("keyword_extractor.json")["text_counts"]
    assert [name for name, data in files.items() if b"zebediah" in data or TOKEN.encode() in data] == []

    card = ModelCard(files["README.md"].decode())
    scores = {(result.dataset_split, result.metric_type): result.metric_value for result in card.data.eval_results}
    assert scores["test", "accuracy"] == pytest.approx(stored("all_results.json")["test_accuracy"], abs=1e-4)
    assert (card.data.language, card.data.pipeline_tag) == ("en", "text-classification")
    assert 'model_id = "team/faq"' in card.text and "| train | pairs.csv | 41 |" in card.text
    assert str(Path.cwd().parent) not in card.content + files["config.json"].decode()

    assert train(f"--train_file pairs.csv {ONE_STEP} --output_dir next --push_to_hub --hub_model_id team/faq")[0] == 0
    assert "calibration.json" not in files


def test_a_push_holds_dasas_lexicon_and_the_code_that_an_earlier_release_saved(
    hub, matchwise_command, dasa_folder, tmp_path
):
    folder = shutil.copytree(dasa_folder, tmp_path / "model")
    for name in ("graph_dasa.py", "notes.py"):
        (folder / name).write_text("")
    assert matchwise_command("push", folder, "team/faq")[0] == 0
    assert {path.name for path in folder.iterdir()} - set(hub.repos["team/faq"]) == {"notes.py"}


def test_a_failed_push_leaves_the_model_and_says_how_to_push_again(train, hub, matchwise_command, steady_encoder):
    hub.refuses_commits = True
    status, _, log = train(f"--train_file pairs.csv {ONE_STEP} --push_to_hub")
    assert status == 2 and "quota" in log and stored("all_results.json")
    assert Matcher.from_pretrained("run").score([("card", "order")]).shape == (1,)
    hub.refuses_commits = False
    assert matchwise_command("push", steady_encoder, "team/untrained")[0] == 2 and "team/untrained" not in hub.repos
    assert matchwise_command(*shlex.split(log.rpartition("again with: matchwise ")[2]))[0] == 0
    assert "model.safetensors" in hub.repos["someone/run"]


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_model_whose_files_would_stay_behind_is_not_pushed(hub, matchwise_command, dcmatch_folder, tmp_path, name):
    folder = shutil.copytree(dcmatch_folder, tmp_path / "model", ignore=shutil.ignore_patterns(name))
    status, _, log = matchwise_command("push", folder, "team/faq")
    assert status == 2 and f"lacks {name}" in log and not hub.repos


def test_a_wrong_token_is_refused_before_the_first_step(train, hub):
    status, _, log = train("--train_file pairs.csv --push_to_hub --hub_token hf_wrong")
    assert status == 2 and "Cannot make the repository" in log and "hf_wrong" not in log
    assert not list(Path("run").glob("*"))


def test_a_token_that_may_not_write_to_an_existing_repository_is_refused_before_the_first_step(train, hub):
    hub.repos["team/faq"] = {}
    status, _, log = train("--train_file pairs.csv --push_to_hub --hub_model_id team/faq --hub_token hf_read_only")
    assert status == 2 and "Cannot write to the repository team/faq" in log and "hf_read_only" not in log
    assert not list(Path("run").glob("*"))


def test_a_private_push_into_a_public_repository_is_refused(train, hub, matchwise_command, dcmatch_folder):
    hub.repos["team/faq"] = {}
    status, _, log = matchwise_command("push", dcmatch_folder, "team/faq", "--private")
    assert status == 2 and "team/faq exists and is public" in log
    status, _, log = train("--train_file pairs.csv --push_to_hub --hub_model_id team/faq --hub_private_repo true")
    assert status == 2 and "team/faq exists and is public" in log and not list(Path("run").glob("*"))

    model = DCMatchForSequenceClassification.from_pretrained(dcmatch_folder)
    arguments = TrainingArguments("python", hub_model_id="team/faq")
    trainer = MatchingTrainer(model, arguments, processing_class=AutoTokenizer.from_pretrained(dcmatch_folder))
    with pytest.raises(MatchwiseError, match="exists and is public"):
        trainer.push_to_hub(private=True)
    assert hub.repos == {"team/faq": {}}


def test_a_private_push_stays_private_when_it_is_repeated(hub, matchwise_command, dcmatch_folder):
    hub.refuses_commits = True
    status, _, log = matchwise_command("push", dcmatch_folder, "team/faq", "--private")
    again = shlex.split(log.rpartition("again with: matchwise ")[2])
    assert status == 2 and "--private" in again
    hub.refuses_commits = False
    assert matchwise_command(*again)[0] == 0
    assert hub.private == {"team/faq"} and "model.safetensors" in hub.repos["team/faq"]


def test_the_python_trainer_pushes_the_same_files(train, hub, steady_encoder):
    Path("run").mkdir()
    Path("run/predictions.csv").write_text("private")
    arguments = TrainingArguments("run", max_steps=2, save_steps=1, push_to_hub=True, hub_model_id="team/python")
    model = DCMatchForSequenceClassification.from_encoder(steady_encoder)
    tokenizer = AutoTokenizer.from_pretrained(steady_encoder)
    trainer = MatchingTrainer(model, arguments, train_dataset=read_pairs("pairs.csv"), processing_class=tokenizer)
    trainer.train()
    assert hub.repos["team/python"] == {}
    trainer.save_model()
    assert {"README.md", "model.safetensors"} <= set(hub.repos["team/python"])
    assert "predictions.csv" not in hub.repos["team/python"]


@pytest.mark.slow
@pytest.mark.parametrize(("method", "flags"), METHODS)
def test_the_cards_example_runs_from_the_hub_without_matchwise(train, hub, tmp_path, method, flags):
    assert train(f"{flags} --push_to_hub --hub_model_id team/faq", method)[0] == 0
    example = re.search(r"```python\n(.*?)```", hub.repos["team/faq"]["README.md"].decode(), re.DOTALL)[1]
    environment = os.environ | {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_HOME": str(tmp_path / "home")}
    environment["HF_HUB_CACHE"] = str(tmp_path / "home" / "hub")
    code = f"import sys; sys.modules['matchwise'] = None\n{example}"
    process = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr

    printed = {row["label"]: row["score"] for row in json.loads(process.stdout.replace("'", '"'))}
    pair = re.search(r'"text": "(.+)", "text_pair": "(.+?)"', example).groups()
    raw = Matcher.from_pretrained("run", calibrated=False, order="given")
    assert printed[stored("config.json")["id2label"]["1"]] == pytest.approx(raw.score([pair])[0], abs=1e-5)
