"""Where a run's pairs come from: presets, data sets, mined negatives and augmented files."""

from pathlib import Path

import datasets
import pytest
from huggingface_hub import ModelCard
from runs import ROOT, learnable, stored, texts_of, write_pairs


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
def test_a_preset_reads_its_benchmarks_splits_and_columns(
    train, monkeypatch, task, source, texts, label, names, test_is_labelled
):
    splits = {source: published(texts, label, names, test_is_labelled)}
    monkeypatch.setattr(datasets, "load_dataset", lambda *asked, **options: splits[asked])
    assert train(f"--task_name {task} --max_steps 1 --calibrate false")[0] == 0
    results = stored("all_results.json")
    assert (results["train_samples"], results["eval_samples"], results["test_samples"]) == (20, 20, 20)
    assert ("test_accuracy" in results) == test_is_labelled
    assert len(Path("run/test_predictions.csv").read_text().splitlines()) == 21
    assert ModelCard.load("run/README.md").data.datasets == [source[0]]


def test_a_data_sets_classes_are_ordered_by_meaning_and_a_file_stands_in_for_a_split(train, trainer_rows):
    Path("data").mkdir()
    published(("q", "p"), "label", ["duplicate", "not_duplicate"], True)["train"].to_parquet("data/train.parquet")
    status, _, log = train("--dataset_name data --cache_dir cache --test_file pairs.csv --max_steps 1")
    assert status == 0 and "Held out" in log
    assert [row["label"] for row in trainer_rows["train"]] == [
        int("card" in row["text_a"]) for row in trainer_rows["train"]
    ]
    assert stored("all_results.json")["test_samples"] == 40


def test_a_file_whose_path_starts_like_the_data_sets_name_is_not_taken_for_a_split(train, monkeypatch):
    monkeypatch.setattr(datasets, "load_dataset", lambda *asked, **options: published("qp", "label", None, True))
    Path("faq-of-zebediah").mkdir()
    write_pairs("faq-of-zebediah/test.csv", learnable(10, start=300))
    assert train("--dataset_name faq --test_file faq-of-zebediah/test.csv --max_steps 1 --calibrate false")[0] == 0
    card = ModelCard.load("run/README.md")
    assert "zebediah" not in card.content and "| train | faq, train | 20 |" in card.text
    sources = {result.dataset_split: result.dataset_type for result in card.data.eval_results}
    assert sources == {"validation": "faq", "test": "custom"}


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("run_scripts/configs/d[ac]*-*.yaml")), ids=lambda path: path.stem)
def test_every_recipe_trains(train, matchwise_command, steady_encoder, monkeypatch, recipe):
    method, task = recipe.stem.split("-")
    columns = ("question1", "question2") if task == "qqp" else ("sentence1", "sentence2")
    splits = published(columns, "score" if task in ("lcqmc", "bq") else "label", None, True)
    monkeypatch.setattr(datasets, "load_dataset", lambda *asked, **options: splits)
    # Only what needs a download is replaced.
    flags = "--keywords pattern" if method == "dcmatch" else "--segmenters words --no_senses"
    flags += f" --model_name_or_path {steady_encoder} --max_steps 2 --eval_steps 1 --output_dir run --calibrate false"
    flags += " --train_file pairs.csv" * (task == "medical")
    assert matchwise_command("train", method, recipe, *flags.split())[0] == 0
    assert "eval_accuracy" in stored("all_results.json")


def test_only_matches_can_be_mined(train):
    write_pairs("pairs.csv", [row[:2] for row in learnable(60)], ("text_a", "text_b"))
    assert "--mine_negatives" in train("--train_file pairs.csv")[2]
    status, _, log = train("--train_file pairs.csv --mine_negatives --max_steps 1")
    assert status == 0 and "assumed" in log
    assert stored("all_results.json")["train_samples"] > 60 > stored("all_results.json")["eval_samples"] > 0


def test_questions_with_an_faq_id_are_mined_beside_an_ordinary_test_file(train):
    write_pairs("faq.csv", [(f"reset my pin {n}", f"g{n // 3}") for n in range(60)], ("asked", "answer"))
    flags = "--mine_negatives --text_columns asked --label_column answer --max_steps 1 --calibrate false"
    assert train(f"--train_file faq.csv --test_file pairs.csv {flags}")[0] == 0
    assert stored("all_results.json")["test_samples"] == 40


def test_augmented_pairs_never_reach_the_dev_pairs(train, trainer_of):
    rows = learnable(40)
    augmented = [(*row, n, 0) for n, row in enumerate(rows)] + [
        (a, f"new {n}", 1, n, 1) for n, (a, *_) in enumerate(rows)
    ]
    write_pairs("more.csv", augmented, ("text_a", "text_b", "label", "source_row", "stage"))
    trainer = trainer_of("--train_file more.csv")
    assert (len(trainer.train_dataset), len(trainer.eval_dataset)) == (68, 6)
    assert not texts_of(trainer.train_dataset) & texts_of(trainer.eval_dataset)
    assert "an LLM wrote" in train("--train_file pairs.csv --validation_file more.csv --output_dir other")[2]


@pytest.mark.parametrize("label", ["match", ""])
def test_mined_dev_pairs_hold_no_augmented_text(trainer_of, label):
    rows = [(a, b, label, n, 0) for n, (a, b, _) in enumerate(learnable(40))]
    rows += [(a, f"new {n}", "match", n, 1) for a, _, _, n, _ in rows]
    write_pairs("more.csv", rows, ("text_a", "text_b", "label", "source_row", "stage"))
    trainer = trainer_of("--train_file more.csv --mine_negatives")
    assert any(text.startswith("new") for text in texts_of(trainer.train_dataset))
    assert not any(text.startswith("new") for text in texts_of(trainer.eval_dataset))
