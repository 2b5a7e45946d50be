"""Resuming, LoRA, early stopping, precision, calibration, near misses and the cache of prepared texts."""

import shutil
from pathlib import Path

import pytest
import torch
from runs import ROOT, largest_difference, learnable, stored, write_pairs
from safetensors.torch import load_file

from matchwise import DASATokenizer, KeywordExtractor, Matcher, MatchingTrainer, read_pairs
from matchwise.data_collators.dasa import DASACollator

METHODS = [("dcmatch", "--train_file pairs.csv"), ("dasa", "--train_file zh.csv --lexicon lexicon.txt")]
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


@pytest.mark.parametrize(("method", "flags"), METHODS)
def test_lora_adapts_the_encoder_trains_the_rest_in_full_and_is_merged(train, method, flags, monkeypatch):
    assert train(f"{flags} --learning_rate 0 --output_dir start", method)[0] == 0
    trainers, save = [], MatchingTrainer.save_state
    monkeypatch.setattr(MatchingTrainer, "save_state", lambda self: trainers.append(self) or save(self))
    assert train(f"{flags} --lora_rank 2 --learning_rate 1e-2 --num_train_epochs 2", method)[0] == 0

    before, after = load_file("start/model.safetensors"), load_file("run/model.safetensors")
    assert before.keys() == after.keys()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    query = "encoder.encoder.layer.0.attention.self.query.weight"
    assert torch.linalg.matrix_rank(after[query] - before[query], atol=1e-5) == 2
    assert not [name for name in changed if name.startswith("encoder.") and ("embeddings" in name or "bias" in name)]
    unused = "matcher.cosines.negation"  # These pairs have no negator.
    assert [name for name in before if not name.startswith("encoder.") and name not in changed] in ([], [unused])

    pairs = [row[:2] for row in learnable(4, "zh")]
    unmerged = Matcher(trainers[0].model, trainers[0].processing_class).score(pairs)
    assert Matcher.from_pretrained("run", calibrated=False).score(pairs) == pytest.approx(unmerged, abs=1e-4)
    (checkpoint,) = Path("run").glob("checkpoint-*")
    assert (
        "only for resuming"
        in train(f"--train_file zh.csv --model_name_or_path {checkpoint} --output_dir on", method)[2]
    )


def test_early_stopping(train):
    assert train("--train_file pairs.csv --learning_rate 0 --num_train_epochs 9 --early_stopping_patience 2")[0] == 0
    assert stored("all_results.json")["epoch"] == 3


@pytest.mark.parametrize("precision", ["--bf16 --use_cpu", "--fp16 --use_cpu"])
@pytest.mark.parametrize(("method", "flags"), METHODS)
def test_mixed_precision_and_smoothing_train_to_finite_fp32_weights(train, method, flags, precision):
    assert train(f"{flags} {precision} --label_smoothing_factor 0.1", method)[0] == 0
    assert {weight.dtype for weight in load_file("run/model.safetensors").values()} == {torch.float32}
    assert 0 < stored("all_results.json")["train_loss"] < 5 and stored("config.json")["label_smoothing"] == 0.1


def test_report_to_gets_each_term_of_the_loss(train, monkeypatch):
    from transformers import TrainerCallback
    from transformers.integrations import integration_utils

    logged = set()
    reporter = type("Reporter", (TrainerCallback,), {"on_log": lambda *_, logs, **__: logged.update(logs)})
    monkeypatch.setitem(integration_utils.INTEGRATION_TO_CALLBACK, "tensorboard", reporter)
    assert train("--train_file pairs.csv --report_to tensorboard")[0] == 0
    assert {"loss", "loss_sm", "loss_ds", "loss_dc", "eval_accuracy"} <= logged


def test_training_calibrates_on_the_dev_pairs(train, embedder_folder):
    write_pairs("dev.csv", learnable(120, start=500))
    flags = "--train_file pairs.csv --validation_file dev.csv --learning_rate 1e-2 --num_train_epochs 12"
    assert train(f"{flags} --target_precision 0.85")[0] == 0
    calibration = stored("calibration.json")
    assert (calibration["pairs"], calibration["target_precision"]) == (120, 0.85)
    assert calibration["combination"]["embedder"] == str(embedder_folder)
    fresh = learnable(20, start=900)
    decisions = [result.decision for result in Matcher.from_pretrained("run").predict([row[:2] for row in fresh])]
    assert decisions == [["no_match", "match"][label] for *_, label in fresh]

    assert train("--train_file pairs.csv --calibrate false --output_dir raw")[0] == 0
    assert not Path("raw/calibration.json").exists()


def test_more_training_in_python_removes_a_calibration_that_it_outdates(train):
    from transformers import AutoModel, AutoTokenizer, TrainingArguments

    assert train("--train_file pairs.csv")[0] == 0
    model, tokenizer = AutoModel.from_pretrained("run"), AutoTokenizer.from_pretrained("run")
    arguments = TrainingArguments("run", max_steps=1, save_strategy="no")
    trainer = MatchingTrainer(model, arguments, train_dataset=read_pairs("pairs.csv"), processing_class=tokenizer)
    trainer.save_model()
    assert Path("run/calibration.json").exists()
    trainer.train()
    trainer.save_model()
    assert not Path("run/calibration.json").exists()


def texts_of(rows):
    return {row[side] for row in rows for side in ("text_a", "text_b")}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_near_misses_join_the_training_pairs_alone_and_label_the_views(train, seen, language):
    sample = ROOT / "src/matchwise/data/samples" / language / "train.csv"
    status, _, log = train(f"--train_file {sample} --max_train_samples 100 --near_misses --max_steps 3")
    assert status == 0 and "loss_view" in log
    own = texts_of(read_pairs(sample))
    made = seen["train"][-(len(seen["train"]) // 3) :]
    assert all(row["text_b"] not in own for row in made[:5]) and {row["label"] for row in made} == {0, 1}
    assert not texts_of(seen["train"]) & texts_of(seen["dev"])
    targets = {(row["label"], *row["view_targets"]) for row in made}
    assert {(1, 1, 1), (0, 0, 1), (0, 1, 0)} <= targets <= {(1, 1, 1), (0, 0, 1), (0, 1, 0), (0, -100, -100)}
    assert seen["train"][0]["view_targets"] == [-100, -100]


def test_augmented_pairs_never_reach_the_dev_pairs(train, seen):
    rows = learnable(40)
    augmented = [(*row, n, 0) for n, row in enumerate(rows)] + [
        (a, f"new {n}", 1, n, 1) for n, (a, *_) in enumerate(rows)
    ]
    write_pairs("more.csv", augmented, ("text_a", "text_b", "label", "source_row", "stage"))
    assert train("--train_file more.csv")[0] == 0
    assert (len(seen["train"]), len(seen["dev"])) == (68, 6) and not texts_of(seen["train"]) & texts_of(seen["dev"])
    assert "an LLM wrote" in train("--train_file pairs.csv --validation_file more.csv --output_dir other")[2]


@pytest.mark.parametrize("label", ["match", ""])
def test_mined_dev_pairs_hold_no_augmented_text(train, seen, label):
    rows = [(a, b, label, n, 0) for n, (a, b, _) in enumerate(learnable(40))]
    rows += [(a, f"new {n}", "match", n, 1) for a, _, _, n, _ in rows]
    write_pairs("more.csv", rows, ("text_a", "text_b", "label", "source_row", "stage"))
    assert train("--train_file more.csv --mine_negatives")[0] == 0
    assert [any(text.startswith("new") for text in texts_of(seen[part])) for part in ("train", "dev")] == [True, False]


def test_prepared_texts_are_cached_until_the_file_the_extractor_or_the_lexicon_changes(
    encoder_folder, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path))
    caplog.set_level("INFO", "matchwise")

    def keywords(texts, terms):
        extractor = KeywordExtractor("terms", terms=terms)
        extractor._prepare(texts)
        return [extractor(text) for text in texts]

    def words(texts, lexicon):
        collator = DASACollator(DASATokenizer.from_encoder(encoder_folder, lexicon=lexicon, segmenters="forward"))
        collator._prepare(texts)
        return [[word[:2] for word in collator.tokenizer._sentence(text).words] for text in texts]

    for _ in range(2):
        assert keywords(["my card", "no"], ["card"]) == [[(3, 7)], []]
        assert words(["南京市"], {"南京": [["地方"]]}) == [[(0, 2), (2, 3)]]
    assert caplog.text.count("read from the cache") == 2
    assert keywords(["my card", "no"], ["my"]) == [[(0, 2)], []]
    assert keywords(["a card", "no"], ["card"]) == [[(2, 6)], []]
    assert words(["南京市"], {"京市": [["地方"]]}) == [[(0, 1), (1, 3)]]

    for path in tmp_path.glob("spans/*.npz"):
        path.write_bytes(path.read_bytes()[:50])
    assert keywords(["my card", "no"], ["card"]) == [[(3, 7)], []]
    (tmp_path / "file").touch()
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path / "file"))
    assert keywords(["my card"], ["card"]) == [[(3, 7)]] and "is not cached" in caplog.text
