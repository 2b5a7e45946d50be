"""`matchwise train`, from files to a finished folder."""

import csv
import json
from pathlib import Path

import pytest
import torch
from runs import METHODS, ONE_STEP, learnable, stored, write_pairs
from safetensors.torch import load_file
from transformers import TrainerCallback
from transformers.integrations import integration_utils

from matchwise import Matcher


@pytest.mark.parametrize(
    ("method", "language", "classes", "flags", "logged"),
    [
        ("dcmatch", "en", 2, "", ["English (detected", "the pattern extractor", "loss_sm", "loss_ds", "loss_dc"]),
        ("dcmatch", "zh", 3, "", ["Chinese (detected", "the jieba extractor"]),
        ("dasa", "zh", 2, "--lexicon lexicon.txt", ["jieba, forward, backward", "which give a sense to"]),
    ],
)
def test_one_file_is_enough_to_learn(train, method, language, classes, flags, logged):
    test = learnable(20, language, classes, start=500)
    write_pairs("pairs.csv", learnable(100, language, classes))
    write_pairs("test.csv", [*test, ("no", "label", "")])
    tuning = f"--num_train_epochs 6 --learning_rate {1e-2 if method == 'dcmatch' else 3e-4}"
    status, printed, log = train(f"--train_file pairs.csv --test_file test.csv {tuning} {flags}", method)
    assert status == 0
    assert [line for line in logged if line not in log] == []

    results = stored("all_results.json")
    assert json.loads(printed) == results
    assert (results["train_samples"], results["eval_samples"], results["test_samples"]) == (85, 15, 21)
    assert results["eval_accuracy"] > 0.85 and results["test_accuracy"] > 0.85
    assert stored("config.json")["directed"] == (classes > 2)
    assert not list(Path("run").rglob("*.bin"))

    with Path("run/test_predictions.csv").open(encoding="utf-8-sig") as file:
        predicted = list(csv.DictReader(file))
    scores = Matcher.from_pretrained("run").score(predicted)
    assert [float(row["score"]) for row in predicted] == pytest.approx(scores, abs=1e-5)
    assert results["test_accuracy"] == sum(row["prediction"] == row["label"] for row in predicted) / len(test)


def test_the_loss_settles_a_tie_on_accuracy(train):
    flags = "--learning_rate 1e-2 --num_train_epochs 6 --ds_weight 0 --dc_weight 0 --calibrate false"
    assert train(f"--train_file pairs.csv {flags}")[0] == 0
    scores = [log for log in stored("trainer_state.json")["log_history"] if "eval_loss" in log]
    highest = max(log["eval_accuracy"] for log in scores)
    tied = [log["eval_loss"] for log in scores if log["eval_accuracy"] == highest]
    assert stored("all_results.json")["eval_loss"] == pytest.approx(min(tied)) != tied[0]


def test_the_best_checkpoint_is_kept_and_not_the_last(train):
    # The dev labels are the opposite, so the dev loss only grows.
    write_pairs("dev.csv", [(a, b, 1 - label) for a, b, label in learnable(20, start=500)])
    flags = "--learning_rate 1e-2 --num_train_epochs 6 --metric_for_best_model loss --ds_weight 0 --dc_weight 0"
    assert train(f"--train_file pairs.csv --validation_file dev.csv --calibrate false {flags}")[0] == 0
    losses = [log["eval_loss"] for log in stored("trainer_state.json")["log_history"] if "eval_loss" in log]
    assert stored("all_results.json")["eval_loss"] == pytest.approx(min(losses)) != losses[-1]
    (best,) = Path("run").glob("checkpoint-*")
    torch.testing.assert_close(
        load_file(best / "model.safetensors"), load_file("run/model.safetensors"), rtol=0, atol=0
    )
    assert stored("config.json")["keyword_extractor"] is None


def test_a_run_that_no_longer_improves_stops_early(train):
    flags = "--learning_rate 0 --num_train_epochs 9 --early_stopping_patience 2 --calibrate false"
    assert train(f"--train_file pairs.csv {flags}")[0] == 0
    assert stored("all_results.json")["epoch"] == 3


@pytest.mark.parametrize("precision", ["--bf16 --use_cpu", "--fp16 --use_cpu"])
@pytest.mark.parametrize(("method", "flags"), METHODS)
def test_mixed_precision_and_smoothing_train_to_finite_fp32_weights(train, method, flags, precision):
    assert train(f"{flags} {precision} --label_smoothing_factor 0.1 --max_steps 2 --calibrate false", method)[0] == 0
    assert {weight.dtype for weight in load_file("run/model.safetensors").values()} == {torch.float32}
    assert 0 < stored("all_results.json")["train_loss"] < 5 and stored("config.json")["label_smoothing"] == 0.1


def test_report_to_gets_each_term_of_the_loss(train, monkeypatch):
    logged = set()
    reporter = type("Reporter", (TrainerCallback,), {"on_log": lambda *_, logs, **__: logged.update(logs)})
    monkeypatch.setitem(integration_utils.INTEGRATION_TO_CALLBACK, "tensorboard", reporter)
    assert train("--train_file pairs.csv --report_to tensorboard --max_steps 1 --calibrate false")[0] == 0
    assert {"loss", "loss_sm", "loss_ds", "loss_dc", "eval_accuracy"} <= logged


def test_truncation_leaks_and_unlabelled_rows_are_counted(train):
    write_pairs("pairs.csv", [*learnable(20), ("order " * 30, "card", 0), ("no", "label", "")])
    first, (a, b, label), (c, d, other_label) = learnable(3)
    write_pairs("dev.csv", [first, (b, a, label), (f"{c}\u200b", d.replace(" ", "  "), other_label)])
    status, _, log = train(
        f"--train_file pairs.csv --validation_file dev.csv --max_seq_length 20 --directed {ONE_STEP}"
    )
    assert status == 0
    assert "pairs.csv: 1 of 21 pairs are longer than 20 tokens" in log
    assert "dev.csv: 3 pairs of 3 also in the training data" in log
    assert "1 unlabelled pair left out" in log
    assert stored("tokenizer_config.json")["model_max_length"] == 20 and stored("config.json")["directed"]


@pytest.mark.parametrize(("method", "flags"), [("dcmatch", "--dc_weight 0.5"), ("dasa", "--lexicon lexicon.txt")])
def test_a_trained_model_can_be_measured_and_trained_further(train, method, flags):
    assert train(f"--train_file zh.csv --test_file zh.csv --max_steps 1 {flags}", method)[0] == 0
    assert train("--model_name_or_path run --test_file zh.csv --output_dir measured", method)[0] == 0
    assert Path("measured/test_predictions.csv").read_bytes() == Path("run/test_predictions.csv").read_bytes()
    assert train(f"--model_name_or_path run --train_file zh.csv --output_dir further {ONE_STEP}", method)[0] == 0
    assert stored("config.json", "further") == stored("config.json")


def test_save_steps_alone_saves_by_steps_and_no_dev_pair_is_dropped(train):
    assert train("--train_file pairs.csv --save_steps 1 --save_total_limit 5 --dataloader_drop_last")[0] == 0
    assert sorted(path.name for path in Path("run").glob("checkpoint-*")) == ["checkpoint-1", "checkpoint-2"]
    assert "eval_accuracy" in stored("all_results.json")


def test_a_diverged_run_does_not_count_as_finished(train):
    status, _, log = train("--train_file pairs.csv --do_train --learning_rate 1e30 --warmup_steps 0")
    assert status == 2 and "diverged" in log and not Path("run/all_results.json").exists()


@pytest.mark.parametrize(
    ("method", "flags", "mentions"),
    [
        ("dcmatch", "", ["--train_file"]),
        ("dcmatch", "--train_file absent.csv", ["absent.csv"]),
        ("dcmatch", "--train_file pairs.csv --label_column verdict", ["pairs.csv", "verdict"]),
        ("dcmatch", "--train_file pairs.csv --model_name_or_path ./absent/", ["./absent/", "Hub"]),
        ("dcmatch", "--train_file pairs.csv --validation_file three.csv", ["three.csv", "line 3"]),
        ("dcmatch", "--train_file one.csv", ["one.csv", "one class"]),
        ("dcmatch", "--train_file pairs.csv --max_train_samples 1", ["one class"]),
        ("dcmatch", "--train_file pairs.csv --max_seq_length 67", ["--max_seq_length", "66"]),
        ("dcmatch", "--train_file pairs.csv --max_seq_length 4", ["--max_seq_length", "5 or more"]),
        ("dcmatch", "--train_file pairs.csv --do_train --do_eval", ["--validation_file"]),
        ("dcmatch", "--test_file pairs.csv", ["--model_name_or_path"]),
        ("dcmatch", "--train_file pairs.csv --learning_rat 1", ["did you mean --learning_rate"]),
        ("dcmatch", "--train_file pairs.csv --learning_rate fast", ["--learning_rate", "fast"]),
        ("dcmatch", "--train_file pairs.csv --per_device_train_batch_size 0", ["--per_device_train_batch_size"]),
        ("dcmatch", "--train_file pairs.csv --metric_for_best_model auc", ["auc", "macro_f1"]),
        ("dcmatch", "--train_file pairs.csv --dc_weight nan", ["dc_weight"]),
        ("dcmatch", "--train_file pairs.csv --keywords columns", ["keywords_a"]),
        ("dcmatch", "--train_file pairs.csv --output_dir pairs.csv/run", ["--output_dir"]),
        ("dcmatch", "--train_file pairs.csv --resume_from_checkpoint absent", ["absent"]),
        ("dcmatch", "--train_file pairs.csv --push_to_hub", ["--push_to_hub"]),
        ("dcmatch", "--train_file pairs.csv --push_to_hub --hub_strategy checkpoint", ["--hub_strategy"]),
        ("dcmatch", "--train_file pairs.csv --lora_rank 0", ["--lora_rank"]),
        ("dcmatch", "--train_file pairs.csv --target_precision 90", ["target precision"]),
        ("dcmatch", "--train_file pairs.csv --search_embedder ./absent/", ["./absent/"]),
        ("dcmatch", "--train_file pairs.csv --do_train --early_stopping_patience 2", ["--validation_file"]),
        ("dcmatch", "--train_file pairs.csv --near_misses many", ["--near_misses"]),
        ("dcmatch", "--train_file pairs.csv --antonyms wordnet", ["--near_misses"]),
        ("dcmatch", "--task_name mrpc --dataset_name other", ["--task_name"]),
        ("dcmatch", "--dataset_name no/such", ["no/such", "--train_file"]),
        ("dcmatch", "--train_file pairs.csv --seed -1", ["--seed"]),
        ("dcmatch", "--train_file pairs.csv --max_steps 0", ["--max_steps"]),
        ("dcmatch", "--train_file pairs.csv --prediction_loss_only", ["--prediction_loss_only"]),
        ("dcmatch", "--train_file pairs.csv --report_to wandb", ["wandb"]),
        ("dasa", "--train_file zh.csv", ["OpenHowNet.download()", "--lexicon FILE"]),
        ("dasa", "--train_file zh.csv --lexicon zh.csv", ["zh.csv, line 1"]),
        ("dasa", "--train_file pairs.csv --lexicon lexicon.txt", ["no word", "--lexicon"]),
        ("dasa", "--train_file zh.csv --lexicon lexicon.txt --attention_heads 5", ["attention_heads"]),
    ],
)
def test_a_mistake_ends_with_one_message_before_anything_is_written(train, monkeypatch, method, flags, mentions):
    monkeypatch.setattr("OpenHowNet.Download.OPENHOWNET_RESOURCE_PATH", "absent")
    write_pairs("three.csv", [("a", "b", 0), ("c", "d", 2)])
    write_pairs("one.csv", [("a", "b", 1), ("c", "d", 1)])
    status, printed, log = train(flags, method)
    assert (status, printed) == (2, "")
    (message,) = [line for line in log.splitlines() if line.startswith("matchwise: error: ")]
    assert [mention for mention in mentions if mention not in message] == []
    assert not Path("run").exists()


@pytest.mark.parametrize(("method", "flags"), METHODS)
def test_sentence_transformers_loads_both_models(train, method, flags):
    from sentence_transformers import CrossEncoder

    assert train(f"{flags} {ONE_STEP}", method)[0] == 0
    pairs = [row[:2] for row in learnable(3, "zh" if method == "dasa" else "en")] + [("a", "不能 change my password")]
    found = CrossEncoder("run", num_labels=2, trust_remote_code=True).predict(pairs, apply_softmax=True)[:, 1]
    assert found == pytest.approx(
        Matcher.from_pretrained("run", calibrated=False, order="given").score(pairs), abs=1e-5
    )


def test_the_rate_warms_up_before_plateaus_lower_it(train, monkeypatch):
    rates, step = [], torch.optim.SGD.step
    monkeypatch.setattr(torch.optim.SGD, "step", lambda self, _: rates.append(self.param_groups[0]["lr"]) or step(self))
    schedule = "--optim sgd --lr_scheduler_type reduce_lr_on_plateau --learning_rate 0.04 --warmup_steps 0.5"
    assert train(f"--train_file pairs.csv --max_steps 8 --calibrate false {schedule}")[0] == 0
    assert rates == pytest.approx([0.01, 0.02, 0.03, 0.04, 0.04, 0.04, 0.04, 0.04])


def test_own_embeddings_start_from_the_embedder_and_stay_with_the_model(train, embedder_folder):
    status, _, log = train("--train_file pairs.csv --own_embeddings --max_steps 1")
    assert status == 0 and f"Encoder: {embedder_folder}" in log and stored("config.json")["own_embeddings"]
    card = Path("run/README.md").read_text()
    assert "embeds each text alone" in card and "| learning_rate | 0.0001 |" in card
    status, _, log = train("--train_file pairs.csv --model_name_or_path run --output_dir next --own_embeddings false")
    assert status == 2 and "keeps its own design" in log
