"""Pushes, cards and data sets."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import datasets
import pytest
from hub_stand_in import TOKEN, running_hub
from huggingface_hub import ModelCard, constants
from runs import ROOT, learnable, stored, write_pairs
from transformers import AutoTokenizer, TrainingArguments

from matchwise import DCMatchForSequenceClassification, Matcher, MatchingTrainer, read_pairs

METHODS = [("dcmatch", "--train_file pairs.csv"), ("dasa", "--train_file zh.csv --lexicon lexicon.txt")]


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
    flags = "--train_file pairs.csv --validation_file pairs.csv --test_file pairs.csv --keyword_share 0.5"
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

    assert (
        train("--train_file pairs.csv --calibrate false --output_dir next --push_to_hub --hub_model_id team/faq")[0]
        == 0
    )
    assert "calibration.json" not in files


def test_a_failed_push_leaves_the_model_and_says_how_to_push_again(train, hub, matchwise_command, steady_encoder):
    hub.refuses_commits = True
    status, _, log = train("--train_file pairs.csv --push_to_hub")
    assert status == 2 and "quota" in log and stored("all_results.json")
    assert Matcher.from_pretrained("run").score([("card", "order")]).shape == (1,)
    hub.refuses_commits = False
    assert matchwise_command("push", steady_encoder, "team/untrained")[0] == 2 and "team/untrained" not in hub.repos
    assert matchwise_command(*shlex.split(log.rpartition("again with: matchwise ")[2]))[0] == 0
    assert "model.safetensors" in hub.repos["someone/run"]


def test_a_wrong_token_is_refused_before_the_first_step(train, hub):
    status, _, log = train("--train_file pairs.csv --push_to_hub --hub_token hf_wrong")
    assert status == 2 and "Cannot make the repository" in log and "hf_wrong" not in log
    assert not list(Path("run").glob("*"))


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


def test_names_stay_text_in_the_card_and_a_users_own_card_is_kept(train):
    names = ["<script>|[a](b)", "{{7*7}}"]
    write_pairs("pairs.csv", [(a, b, names[label]) for a, b, label in learnable(40)])
    assert train(f"--train_file pairs.csv --label_order {' '.join(names)}")[0] == 0
    card = Path("run/README.md").read_text(encoding="utf-8")
    assert "| 0 | &#60;script&#62;&#124;&#91;a&#93;(b) | No match |" in card and "<script" not in card

    Path("own").mkdir()
    Path("own/README.md").write_text("mine")
    assert train("--train_file zh.csv --output_dir own")[0] == 0
    assert Path("own/README.md").read_text() == "mine"


@pytest.mark.parametrize(("method", "flags"), METHODS)
def test_sentence_transformers_loads_both_models(train, method, flags):
    from sentence_transformers import CrossEncoder

    assert train(flags, method)[0] == 0
    pairs = [row[:2] for row in learnable(3, "zh" if method == "dasa" else "en")] + [("a", "不能 change my password")]
    found = CrossEncoder("run", num_labels=2, trust_remote_code=True).predict(pairs, apply_softmax=True)[:, 1]
    assert found == pytest.approx(
        Matcher.from_pretrained("run", calibrated=False, order="given").score(pairs), abs=1e-5
    )


def published(texts, label, names, test_is_labelled):
    """Splits in the form that a benchmark has on the Hub."""

    def split(start, is_labelled=True):
        a, b, labels = map(list, zip(*learnable(20, start=start), strict=True))
        columns = {texts[0]: a, texts[1]: b, label: labels if is_labelled else [-1] * 20, "idx": list(range(20))}
        rows = datasets.Dataset.from_dict(columns)
        return rows.cast_column(label, datasets.ClassLabel(names=names)) if names else rows

    return datasets.DatasetDict(train=split(0), validation=split(100), test=split(200, test_is_labelled))


@pytest.mark.parametrize(
    ("task", "source", "texts", "label", "names", "test_is_labelled"),
    [
        ("mrpc", ("nyu-mll/glue", "mrpc"), ("sentence1", "sentence2"), "label", ["not_equivalent", "equivalent"], True),
        ("qqp", ("nyu-mll/glue", "qqp"), ("question1", "question2"), "label", ["not_duplicate", "duplicate"], False),
        ("afqmc", ("clue/clue", "afqmc"), ("sentence1", "sentence2"), "label", ["0", "1"], False),
        ("lcqmc", ("C-MTEB/LCQMC", None), ("sentence1", "sentence2"), "score", None, True),
        ("bq", ("C-MTEB/BQ", None), ("sentence1", "sentence2"), "score", None, True),
    ],
)
def test_presets(train, monkeypatch, task, source, texts, label, names, test_is_labelled):
    splits = {source: published(texts, label, names, test_is_labelled)}
    monkeypatch.setattr(datasets, "load_dataset", lambda *asked, **options: splits[asked])
    assert train(f"--task_name {task}")[0] == 0
    results = stored("all_results.json")
    assert (results["train_samples"], results["eval_samples"], results["test_samples"]) == (20, 20, 20)
    assert ("test_accuracy" in results) == test_is_labelled
    assert len(Path("run/test_predictions.csv").read_text().splitlines()) == 21
    assert ModelCard.load("run/README.md").data.datasets == [source[0]]


def test_a_data_sets_classes_are_ordered_by_meaning_and_a_file_stands_in_for_a_split(train, seen):
    Path("data").mkdir()
    published(("q", "p"), "label", ["duplicate", "not_duplicate"], True)["train"].to_parquet("data/train.parquet")
    status, _, log = train("--dataset_name data --cache_dir cache --test_file pairs.csv")
    assert status == 0 and "Held out" in log
    assert [row["label"] for row in seen["train"]] == [int("card" in row["text_a"]) for row in seen["train"]]
    assert stored("all_results.json")["test_samples"] == 40


def test_a_file_whose_path_starts_like_the_data_sets_name_is_not_taken_for_a_split(train, monkeypatch):
    monkeypatch.setattr(datasets, "load_dataset", lambda *asked, **options: published("qp", "label", None, True))
    Path("faq-of-zebediah").mkdir()
    write_pairs("faq-of-zebediah/test.csv", learnable(10, start=300))
    assert train("--dataset_name faq --test_file faq-of-zebediah/test.csv")[0] == 0
    card = ModelCard.load("run/README.md")
    assert "zebediah" not in card.content and "| train | faq, train | 20 |" in card.text
    sources = {result.dataset_split: result.dataset_type for result in card.data.eval_results}
    assert sources == {"validation": "faq", "test": "custom"}


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("run_scripts/configs/d[ac]*-*.yaml")), ids=lambda path: path.stem)
def test_recipes_train(train, matchwise_command, steady_encoder, monkeypatch, recipe):
    method, task = recipe.stem.split("-")
    columns = ("question1", "question2") if task == "qqp" else ("sentence1", "sentence2")
    splits = published(columns, "score" if task in ("lcqmc", "bq") else "label", None, True)
    monkeypatch.setattr(datasets, "load_dataset", lambda *asked, **options: splits)
    # Only what needs a download is replaced.
    flags = "--keywords pattern" if method == "dcmatch" else "--segmenters words --no_senses"
    flags += f" --model_name_or_path {steady_encoder} --max_steps 2 --eval_steps 1 --output_dir run"
    flags += " --train_file pairs.csv" * (task == "medical")
    assert matchwise_command("train", method, recipe, *flags.split())[0] == 0
    assert "eval_accuracy" in stored("all_results.json")
