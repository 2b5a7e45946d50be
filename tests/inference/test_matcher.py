import json

import numpy as np
import pytest
import torch
from datasets import Dataset
from tiny import ENGLISH_PAIRS, liven, tiny_config, tiny_tokenizer
from transformers import AutoModelForSequenceClassification

from matchwise import DCMatchForSequenceClassification, Matcher, MatchwiseError

PAIRS = [(row["text_a"], row["text_b"]) for row in ENGLISH_PAIRS]
SWAPPED = [(b, a) for a, b in PAIRS]


def save(model, folder):
    liven(model).eval().save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return folder


@torch.no_grad()
def logits(model):
    return torch.cat([model(**tiny_tokenizer()(*pair, return_tensors="pt")).logits for pair in PAIRS])


@pytest.fixture(scope="module")
def folder(encoder_folder, tmp_path_factory):
    return save(DCMatchForSequenceClassification.from_encoder(encoder_folder), tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def matcher(folder):
    return Matcher.from_pretrained(folder)


def test_the_given_order_gives_the_models_own_probabilities(folder, monkeypatch):
    monkeypatch.setattr("matchwise.inference.scoring._TOKENS_A_BATCH", 40)
    raw = Matcher.from_pretrained(folder, calibrated=False, order="given")
    expected = logits(DCMatchForSequenceClassification.from_pretrained(folder)).softmax(dim=1)[:, 1].tolist()
    assert raw.score(PAIRS * 2) == pytest.approx(expected * 2, abs=1e-5)
    assert not np.allclose(raw.score(PAIRS), raw.score(SWAPPED), atol=1e-3)


def test_a_swap_changes_nothing_unless_the_model_is_directed(matcher, encoder_folder, tmp_path):
    assert matcher.score(PAIRS).tolist() == matcher.score(SWAPPED).tolist()
    model = DCMatchForSequenceClassification.from_encoder(encoder_folder, num_labels=3)
    scores = Matcher.from_pretrained(save(model, tmp_path)).score(PAIRS)
    assert scores == pytest.approx(logits(model).softmax(dim=1)[:, 2].tolist(), abs=1e-5)


@pytest.mark.parametrize("outputs", [1, 2])
def test_stock_classifiers_load(outputs, tmp_path):
    model = AutoModelForSequenceClassification.from_config(tiny_config(num_labels=outputs))
    scores = Matcher.from_pretrained(save(model, tmp_path), order="given").score(PAIRS)
    expected = logits(model).sigmoid() if outputs == 1 else logits(model).softmax(dim=1)
    assert scores == pytest.approx(expected[:, -1].tolist(), abs=1e-5)


def test_a_stock_classifiers_labels_are_ordered_by_meaning(tmp_path):
    model = AutoModelForSequenceClassification.from_config(tiny_config(id2label={0: "duplicate", 1: "not_duplicate"}))
    scores = Matcher.from_pretrained(save(model, tmp_path), order="given").score(PAIRS)
    assert scores == pytest.approx(logits(model).softmax(dim=1)[:, 0].tolist(), abs=1e-5)


def test_an_untrained_encoder_is_refused(encoder_folder):
    with pytest.raises(MatchwiseError, match="not a trained classifier"):
        Matcher.from_pretrained(encoder_folder)


def test_rows_and_empty_lists(matcher):
    assert matcher.score(Dataset.from_list(ENGLISH_PAIRS)).tolist() == matcher.score(PAIRS).tolist()
    assert matcher.score([]).shape == (0,)


def test_truncation_is_counted(matcher, caplog):
    assert np.isfinite(matcher.score([("order " * 500, "card"), *PAIRS])).all()
    assert "1 of 5 pairs are longer than 66 tokens" in caplog.text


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


def test_predict_keeps_every_row_and_column(matchwise_command, folder, matcher, tmp_path):
    rows = [{"id": n, "score": "old", "question1": a, "question2": b} for n, (a, b) in enumerate(PAIRS)]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    status, printed, _ = matchwise_command("predict", folder, tmp_path / "in.jsonl", "--output", tmp_path / "out.jsonl")
    assert (status, printed) == (0, "")
    written = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(row["id"], row["input_score"], row["question1"]) for row in written] == [
        (row["id"], "old", row["question1"]) for row in rows
    ]
    assert [row["score"] for row in written] == pytest.approx(matcher.score(PAIRS), abs=1e-6)
    assert [row["prediction"] for row in written] == [int(row["score"] > 0.5) for row in written]
    assert len(matchwise_command("predict", folder, tmp_path / "in.jsonl")[1].splitlines()) == 1 + len(PAIRS)


@pytest.mark.parametrize("damage", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("how", ["cut", "missing"])
def test_a_damaged_checkpoint_is_one_clear_error(folder, tmp_path, damage, how):
    for file in folder.iterdir():
        if file.name != damage or how == "cut":
            (tmp_path / file.name).write_bytes(file.read_bytes()[: 40 if file.name == damage else None])
    with pytest.raises(MatchwiseError, match=tmp_path.name):
        Matcher.from_pretrained(tmp_path)
