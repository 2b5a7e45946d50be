import shutil

import numpy as np
import pandas
import pytest
import torch
from datasets import Dataset
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, liven, save_livened, text_pairs, tiny_config, tiny_tokenizer
from transformers import AutoModelForSequenceClassification

from matchwise import DCMatchForSequenceClassification, Matcher, MatchwiseError
from matchwise.models.torch_classifier import TorchBackend

PAIRS = text_pairs(ENGLISH_PAIRS)
SWAPPED = [(b, a) for a, b in PAIRS]


@torch.no_grad()
def logits(model):
    return torch.cat([model(**tiny_tokenizer()(*pair, return_tensors="pt")).logits for pair in PAIRS])


@pytest.fixture(scope="module")
def matcher(dcmatch_folder):
    return Matcher.from_pretrained(dcmatch_folder)


def test_the_given_order_gives_the_models_own_probabilities(dcmatch_folder, monkeypatch):
    monkeypatch.setattr("matchwise.models.cross_encoder.TOKENS_A_BATCH", 40)
    raw = Matcher.from_pretrained(dcmatch_folder, calibrated=False, order="given")
    expected = logits(DCMatchForSequenceClassification.from_pretrained(dcmatch_folder)).softmax(dim=1)[:, 1].tolist()
    assert raw.score(PAIRS * 2) == pytest.approx(expected * 2, abs=1e-5)
    assert not np.allclose(raw.score(PAIRS), raw.score(SWAPPED), atol=1e-3)


def test_a_calibration_in_the_given_order_scores_the_same_once_loaded(dasa_folder, tmp_path):
    folder = shutil.copytree(dasa_folder, tmp_path / "model")
    # The spaces change DASA's words, unless they are cleaned away.
    pairs = [(a.replace("密", "密 "), b) for a, b in text_pairs(CHINESE_PAIRS)]
    fitted = Matcher.from_pretrained(folder, order="given")
    fitted.calibrate([(*pair, row % 2) for row, pair in enumerate(pairs)], search_embedder="none", save_to=folder)
    loaded = Matcher.from_pretrained(folder, order="given")
    assert (
        fitted.score(pairs).tolist() == loaded.score(pairs).tolist() == loaded.score(text_pairs(CHINESE_PAIRS)).tolist()
    )


def test_a_swap_changes_nothing_unless_the_model_is_directed(matcher, encoder_folder, tmp_path):
    assert matcher.score(PAIRS).tolist() == matcher.score(SWAPPED).tolist()
    model = DCMatchForSequenceClassification.from_encoder(encoder_folder, num_labels=3)
    scores = Matcher.from_pretrained(save_livened(model, tmp_path)).score(PAIRS)
    assert scores == pytest.approx(logits(model).softmax(dim=1)[:, 2].tolist(), abs=1e-5)


@pytest.mark.parametrize("outputs", [1, 2])
def test_stock_classifiers_load(outputs, tmp_path):
    model = AutoModelForSequenceClassification.from_config(tiny_config(num_labels=outputs))
    scores = Matcher.from_pretrained(save_livened(model, tmp_path), order="given").score(PAIRS)
    expected = logits(model).sigmoid() if outputs == 1 else logits(model).softmax(dim=1)
    assert scores == pytest.approx(expected[:, -1].tolist(), abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "match"),
    [
        ("duplicate not_duplicate", 0),
        ("duplicate other", 0),
        ("entailment contradiction", 0),
        ("CONTRADICTION ENTAILMENT", 1),
        ("entailment not_entailment", 0),
        ("entailment neutral contradiction", 0),
        ("contradiction entailment neutral", 1),
        ("neutral contradiction entailment", 2),
        ("unrelated related near_copy", 2),
        ("0 1 2", 2),
    ],
)
def test_a_stock_classifiers_labels_are_ordered_by_meaning(labels, match, caplog):
    config = tiny_config(id2label=dict(enumerate(labels.split())))
    model = liven(AutoModelForSequenceClassification.from_config(config)).eval()
    scores = Matcher(model, tiny_tokenizer(), order="given").score(PAIRS)
    assert scores == pytest.approx(logits(model).softmax(dim=1)[:, match].tolist(), abs=1e-5)
    assert ("reordered" in caplog.text) == (match != len(labels.split()) - 1)


@pytest.mark.parametrize("settings", [{"problem_type": "regression"}, {"finetuning_task": "stsb"}])
def test_a_regression_head_decides_nothing_until_it_is_calibrated(settings, monkeypatch):
    model = AutoModelForSequenceClassification.from_config(tiny_config(num_labels=1, **settings))
    # It grades a pair 1 out of 5, or 4.5 if the first text is a single word.
    monkeypatch.setattr(TorchBackend, "run", lambda _, batch: np.where(batch["input_ids"][:, 2:3] == 3, 4.5, 1.0))
    matcher, pairs = Matcher(model, tiny_tokenizer(), order="given"), [("my card", "order"), ("card", "order")]
    with pytest.raises(MatchwiseError, match=r"gives a grade.*matchwise calibrate"):
        matcher.predict(pairs)
    matcher.calibrate([(*pair, label) for label, pair in enumerate(pairs)] * 30, search_embedder="none")
    assert [result.decision for result in matcher.predict(pairs)] == ["no_match", "match"]


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert"])
def test_a_stock_classifier_gives_its_own_probabilities_and_stays_as_it_was(kind, tmp_path):
    model = liven(AutoModelForSequenceClassification.from_config(tiny_config(kind))).eval()
    encoder, tokenizer = model.base_model, tiny_tokenizer(model_input_names=["input_ids", "attention_mask"])
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    matchers = Matcher(model, tokenizer, order="given"), Matcher.from_pretrained(tmp_path, order="given")
    backend = TorchBackend(model)
    assert model.base_model is encoder and (backend._scoring_model is model) == (kind == "distilbert")
    with torch.no_grad():
        output = model(**tokenizer(*map(list, zip(*PAIRS, strict=True)), padding=True, return_tensors="pt"))
    for matcher in matchers:
        assert matcher.score(PAIRS) == pytest.approx(output.logits.softmax(dim=1)[:, 1].numpy(), abs=1e-5)


def test_a_stock_adapter_loads(tmp_path):
    from peft import LoraConfig, get_peft_model

    liven(AutoModelForSequenceClassification.from_config(tiny_config(language="english"))).save_pretrained(
        tmp_path / "base"
    )
    base = AutoModelForSequenceClassification.from_pretrained(tmp_path / "base")
    model = get_peft_model(base, LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)).eval()
    model.save_pretrained(tmp_path / "adapter")
    tiny_tokenizer().save_pretrained(tmp_path / "adapter")
    matcher = Matcher.from_pretrained(tmp_path / "adapter", order="given")
    expected = model(**tiny_tokenizer()(*PAIRS[0], return_tensors="pt")).logits.softmax(dim=1)[0, 1].item()
    assert matcher.score(PAIRS[:1])[0] == pytest.approx(expected, abs=1e-5)
    assert len(matcher.dedupe(["card", "order"])) == 2


@pytest.mark.parametrize("labels", ["same similar different", "neutral contradiction"])
def test_labels_with_no_single_match_are_refused(labels):
    config = tiny_config(id2label=dict(enumerate(labels.split())))
    with pytest.raises(MatchwiseError, match="not clear which is"):
        Matcher(AutoModelForSequenceClassification.from_config(config), tiny_tokenizer())


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "cpu:x"])
def test_a_bad_device_is_refused(dcmatch_folder, shipped, device):
    for name in (dcmatch_folder, "ready-en", "ready-zh"):
        with pytest.raises(MatchwiseError, match="device"):
            Matcher.from_pretrained(name, device=device)


def test_an_untrained_encoder_is_refused(encoder_folder):
    with pytest.raises(MatchwiseError, match="not a trained classifier"):
        Matcher.from_pretrained(encoder_folder)


def test_rows_score_like_tuples_and_an_empty_list_gives_no_scores(matcher):
    assert matcher.score(Dataset.from_list(ENGLISH_PAIRS)).tolist() == matcher.score(PAIRS).tolist()
    assert matcher.score([]).shape == (0,)


def test_truncation_is_counted(matcher, caplog):
    assert np.isfinite(matcher.score([("order " * 500, "card"), *PAIRS])).all()
    assert "1 of 5 pairs are longer than 66 tokens" in caplog.text


def test_truncation_is_flagged_only_where_tokens_were_lost(dcmatch_folder):
    results = Matcher.from_pretrained(dcmatch_folder).predict([("order " * n, "card") for n in (61, 62, 63)])
    assert [result.truncated for result in results] == [False, False, True]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("ab", "where pairs belong"),
        (("ab", "cd"), "Pair 0 is 'ab'"),
        ([("a", "b"), ("a", " ")], "second text of pair 1"),
        ([("a", None)], "second text of pair 0"),
        ([("a", "b", "c")], "not two texts"),
        ([("a\ud800", "b")], "first text of pair 0"),
    ],
)
def test_bad_pairs_are_refused_with_their_position(matcher, pairs, message):
    with pytest.raises(MatchwiseError, match=message):
        matcher.score(pairs)


@pytest.mark.parametrize("damage", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("how", ["cut", "missing"])
def test_a_damaged_checkpoint_is_one_clear_error(dcmatch_folder, tmp_path, damage, how):
    for file in dcmatch_folder.iterdir():
        if file.name != damage or how == "cut":
            (tmp_path / file.name).write_bytes(file.read_bytes()[: 40 if file.name == damage else None])
    with pytest.raises(MatchwiseError, match=tmp_path.name):
        Matcher.from_pretrained(tmp_path)


def test_a_data_frames_columns_are_found_as_a_files_are(dcmatch_folder):
    matcher = Matcher.from_pretrained(dcmatch_folder)
    frame = pandas.DataFrame(ENGLISH_PAIRS).set_axis(["question1", "question2", "is_duplicate"], axis=1).assign(id=7)
    assert matcher.score(frame).tolist() == matcher.score(PAIRS).tolist() and matcher.predict(frame[:0]) == []
    other = Matcher.from_pretrained(dcmatch_folder)
    matcher.calibrate(frame, search_embedder="none")
    other.calibrate(ENGLISH_PAIRS, search_embedder="none")
    assert matcher.score(PAIRS).tolist() == other.score(PAIRS).tolist()
    frame.loc[2, "question2"] = None
    with pytest.raises(MatchwiseError, match=r"DataFrame, row 2: .*question2.* is empty") as refusal:
        matcher.score(frame)
    assert "--" not in str(refusal.value)


def test_a_threshold_takes_the_place_of_the_calibrations(matcher, dcmatch_folder):
    scores = [result.score for result in matcher.predict(PAIRS)]
    for threshold in scores:
        results = Matcher.from_pretrained(dcmatch_folder, threshold=threshold).predict(PAIRS)
        assert [result.decision == "match" for result in results] == [score >= threshold for score in scores]
    for wrong in (80, float("nan"), "0.5"):
        with pytest.raises(MatchwiseError, match="from 0 to 1"):
            Matcher.from_pretrained(dcmatch_folder, threshold=wrong)
