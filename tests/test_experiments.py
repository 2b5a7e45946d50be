"""The experiment runner and its report, on a tiny encoder."""

import json
import runpy
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import datasets
import numpy as np
import pytest
import yaml
from runs import ROOT, learnable, write_pairs

from matchwise import Matcher
from matchwise.calibration.thresholds import most_accurate_threshold

PAGES = ("benchmarks/results/README.md", "docs/results.md")


@pytest.fixture
def benchmark(monkeypatch, capsys, matchwise_command):
    """Runs a script of benchmarks/, with the commands that it starts kept in this process."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    start = subprocess.run

    def in_this_process(command, **options):
        if command[1:3] != ["-m", "accelerate.commands.launch"]:
            return start(command, **options)
        script, *flags = command[5:]
        status, _, log = matchwise_command("train", script.stem.rpartition("_")[2], *flags)
        assert status == 0, log
        return subprocess.CompletedProcess(command, status)

    monkeypatch.setattr(subprocess, "run", in_this_process)

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(ROOT / "benchmarks" / script), run_name="__main__")
        return capsys.readouterr().out.split()

    return run


def test_records_are_made_once_reported_and_outdated_by_a_setting(benchmark, encoder_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pairs("pairs.csv", learnable(80))
    plan = yaml.safe_load((ROOT / "benchmarks/experiments.yaml").read_text())
    files = {"train_file": "pairs.csv", "validation_file": "pairs.csv[40:60]", "test_file": "pairs.csv[60:80]"}
    plan["data"] = {"toy": {"title": "Toy", "max_train_samples": 40, "num_train_epochs": 1} | files}
    plan["encoders"] = {"tiny": {"title": "tiny", "model_name_or_path": str(encoder_folder)}}
    arms = {"plain": [1, 2], "embedder": [1], "random_keywords": [1], "plain_three_best": [1]}
    plan["experiments"] = {f"toy-tiny-{arm}": seeds for arm, seeds in arms.items()}
    plan["cards"], plan["papers"] = ["toy-tiny-plain"], {}
    plan["loss_plots"] = ["toy-tiny-random_keywords"]
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump(plan, sort_keys=False))
    for folder in ("benchmarks/results", "docs", "model_cards"):
        (tmp_path / folder).mkdir(parents=True)
    for page in PAGES:
        (tmp_path / page).write_text("Before\n<!-- report_experiments.py writes this -->\n<!-- end -->\n")
    options = ["--plan", "plan.yaml", "--records", "records"]

    benchmark("run_experiments.py", *options, "--data", ".", "--bf16", "*-random_keywords-*")
    benchmark("run_experiments.py", *options, "--data", ".")
    benchmark("report_experiments.py", *options, "--root", ".")

    from experiment_outcomes import pairs_right

    records = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("records/*.json")}
    assert len(records) == 5
    for record in records.values():
        assert pairs_right(record).mean() == pytest.approx(record["metrics"]["test_accuracy"])
    assert 0 < records["toy-tiny-plain_three_best-1"]["metrics"]["test_accuracy_of_best_checkpoints"] <= 1
    curves = records["toy-tiny-random_keywords-1"]["curves"]
    assert curves.keys() == {"loss_sm", "loss_ds", "loss_dc", "eval_accuracy"} and "1.00" in curves["loss_ds"]
    assert (tmp_path / "benchmarks/results/losses.png").exists()
    page = (tmp_path / "benchmarks/results/README.md").read_text()
    assert page.startswith("Before") and page.count(" (p ") == 3 and "5 of the 5" in page
    assert [name for name, record in records.items() if record["settings"]["bf16"]] == ["toy-tiny-random_keywords-1"]
    assert page.count("†") == page.count("| bf16 |") == 1
    (card,) = tmp_path.glob("model_cards/*")
    assert "±" in card.read_text() and page.count("](") == page.count(f"](../../model_cards/{card.name})") == 1

    assert benchmark("run_experiments.py", *options, "--data", ".", "--list") == []
    plan["arms"]["random_keywords"]["dc_weight"] = 0.7
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump(plan))
    assert benchmark("run_experiments.py", *options, "--data", ".", "--list") == ["toy-tiny-random_keywords-1"]


@pytest.mark.slow
def test_reproduce_downloads_runs_a_recipe_once_and_sets_it_beside_the_paper(encoder_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    monkeypatch.delenv("MATCHWISE_DATA", raising=False)
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    rows = [{"sentence1": f'"{a}', "sentence2": b, "label": label, "idx": 0} for a, b, label in learnable(60)]
    splits = {"train": rows[:30], "validation": rows[30:40], "test": rows[40:]}
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, split: datasets.Dataset.from_list(splits.pop(split)))
    plan = yaml.safe_load((ROOT / "benchmarks/experiments.yaml").read_text())
    plan["encoders"]["bert"] |= {"model_name_or_path": str(encoder_folder), "keywords": "pattern"}
    plan["experiments"] = {"mrpc-bert-paper": [42], "qqp-minilm-plain": [42]}
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump(plan))
    monkeypatch.setattr(sys, "argv", ["reproduce.py", "--plan", "plan.yaml"])

    def reproduce():
        with redirect_stdout(StringIO()) as table, redirect_stderr(StringIO()) as log:
            runpy.run_path(str(ROOT / "benchmarks/reproduce.py"), run_name="__main__")
        return table.getvalue(), log.getvalue()

    (table, log), (table_again, log_again) = reproduce(), reproduce()

    (record,) = (json.loads(path.read_text()) for path in tmp_path.glob("runs/reproduce/records/*"))
    metrics, settings = record["metrics"], record["settings"]
    assert (settings["learning_rate"], settings["num_train_epochs"], metrics["test_samples"]) == (2e-5, 3, 20)
    assert metrics["first_pairs_pipeline_accuracy"] == pytest.approx(metrics["test_accuracy"], abs=0.1)
    (weights,) = tmp_path.glob("runs/reproduce/**/mrpc-bert-paper-42/model.safetensors")
    scores = Matcher.from_pretrained(weights.parent).score([(row["sentence1"], row["sentence2"]) for row in rows])
    matches = np.array([row["label"] == 1 for row in rows])
    right = (scores > most_accurate_threshold(scores[30:40], matches[30:40])) == matches
    assert metrics["test_accuracy_at_dev_threshold"] == pytest.approx(right[40:].mean())
    assert f"| 1 | 83.8 | {100 * metrics['test_accuracy']:.1f} |" in table and "| 0 | 82.7 | not run |" in table
    assert "Runs to do: 1." in log and "Runs to do: 0." in log_again and table_again == table


def test_the_results_page_shows_the_records(benchmark, tmp_path):
    for folder in ("benchmarks/results", "docs", "model_cards"):
        (tmp_path / folder).mkdir(parents=True)
    for page in PAGES:
        (tmp_path / page).write_bytes((ROOT / page).read_bytes())

    benchmark("report_experiments.py", "--root", tmp_path)

    assert {card.name for card in tmp_path.glob("*/*-*-*.md")} == {
        card.name for card in ROOT.glob("model_cards/*-*-*.md")
    }
    for made in tmp_path.rglob("*.md"):
        assert made.read_bytes() == (ROOT / made.relative_to(tmp_path)).read_bytes(), "run report_experiments.py"
