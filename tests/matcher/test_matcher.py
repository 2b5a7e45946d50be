import shutil

import numpy as np
import pandas
import pytest
import torch
from datasets import Dataset
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, liven, save_livened, text_pairs, tiny_config, tiny_tokenizer
from transformers import AutoModelForSequenceClassification

from matchwise import DCMatchForSequenceClassification, Matcher, MatchwiseError
from matchwise.models.backends import TorchBackend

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


def test_a_stock_classifiers_labels_are_ordered_by_meaning(tmp_path):
    model = AutoModelForSequenceClassification.from_config(tiny_config(id2label={0: "duplicate", 1: "not_duplicate"}))
    scores = Matcher.from_pretrained(save_livened(model, tmp_path), order="given").score(PAIRS)
    assert scores == pytest.approx(logits(model).softmax(dim=1)[:, 0].tolist(), abs=1e-5)


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert"])
def test_a_stock_classifier_gives_its_own_probabilities_and_stays_as_it_was(kind):
    model = liven(AutoModelForSequenceClassification.from_config(tiny_config(kind))).eval()
    encoder, tokenizer = model.base_model, tiny_tokenizer(model_input_names=["input_ids", "attention_mask"])
    matcher = Matcher(model, tokenizer, order="given")
    backend = TorchBackend(model)
    assert model.base_model is encoder and (backend._scoring_model is model) == (kind == "distilbert")
    with torch.no_grad():
        output = model(**tokenizer(*map(list, zip(*PAIRS, strict=True)), padding=True, return_tensors="pt"))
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


def test_a_last_label_that_is_no_match_is_pointed_out(caplog):
    config = tiny_config(id2label=dict(enumerate(["entailment", "neutral", "contradiction"])))
    Matcher(AutoModelForSequenceClassification.from_config(config), tiny_tokenizer())
    assert "contradiction, which does not look like a match" in caplog.text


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


@pytest.mark.parametrize(
    ("pair", "warning"),
    [
        (("怎么修改密码", "如何更改密码"), "look like Chinese, so their scores mean little. Use ready-zh"),
        (("Wie kann ich meine Bestellung stornieren?", "Bestellung stornieren"), "another language"),
        (("注文を取り消したい", "注文のキャンセル"), "Japanese, so their scores mean little. For them, train"),
        (("Как отменить заказ?", "Отмена заказа"), "another language"),
        (("Is Narendra Modi on Instagram?", "reset wifi pasword pls help me"), None),
    ],
)
def test_another_language_gets_a_warning(matcher, caplog, pair, warning):
    matcher.score([pair])
    assert warning in caplog.text if warning else "This matcher is for" not in caplog.text
