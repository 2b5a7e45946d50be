import json
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import pytest
from release.stored import CHECKPOINTS, assert_same_answers, expected_of
from scipy.special import expit
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, text_pairs, tiny_dcmatch, tiny_tokenizer
from transformers import AutoModelForSequenceClassification, DebertaV2ForSequenceClassification

from matchwise import KeywordExtractor, Matcher, MatchwiseError
from matchwise.matcher.inputs import canonical_order
from matchwise.matcher.loading import load_engine

PAIRS = [canonical_order(*pair) for pair in text_pairs(ENGLISH_PAIRS + CHINESE_PAIRS[:3])]
WITHOUT_MATCHWISE = """
import json, sys
sys.modules["matchwise"] = None
from sentence_transformers import CrossEncoder
from transformers import AutoModel, pipeline

folder, pairs = sys.argv[1], json.loads(sys.argv[2])
classify = pipeline("text-classification", folder, trust_remote_code=True, top_k=None)
results = classify([{"text": a, "text_pair": b} for a, b in pairs])
scores = [next(one["score"] for one in result if one["label"] == "match") for result in results]
crossed = CrossEncoder(folder, trust_remote_code=True).predict(pairs, apply_softmax=True)[:, 1].tolist()
print(json.dumps([scores, crossed, type(AutoModel.from_pretrained(folder, trust_remote_code=True)).__name__]))
"""


@pytest.mark.slow
def test_transformers_alone_gives_the_scores_of_a_ready_matchers_model(shipped, tmp_path, monkeypatch):
    Matcher.from_pretrained("ready-en").save_pretrained(tmp_path / "saved")
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    command = [sys.executable, "-c", WITHOUT_MATCHWISE, tmp_path / "saved", json.dumps(PAIRS)]
    process = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert process.returncode == 0, process.stderr
    expected = pytest.approx(expit(load_engine("ready-en").measure(PAIRS)["model"].values["log_odds"]), abs=1e-5)
    assert json.loads(process.stdout.splitlines()[-1]) == [expected, expected, "DCMatchForSequenceClassification"]


def test_a_fitted_matcher_is_saved_as_it_is_with_its_card_and_no_path(shipped, base_folder, tmp_path, capsys):
    (shipped["ready-zh"] / "model" / "README.md").write_text("The terms of the data")
    (matcher := Matcher.from_pretrained("ready-zh")).calibrate(CHINESE_PAIRS)
    capsys.readouterr()
    matcher.save_pretrained(folder := tmp_path / "saved")
    assert capsys.readouterr() == ("", "") and (folder / "README.md").read_text() == "The terms of the data"
    saved = Matcher.from_pretrained(folder)
    assert_same_answers(saved.predict(PAIRS), list(map(asdict, matcher.predict(PAIRS))), 1e-5)
    assert saved.explain(*PAIRS[-1]).keywords_a == matcher.explain(*PAIRS[-1]).keywords_a
    assert not [path for path in folder.glob("*.json") if str(base_folder.parent) in path.read_text()]
    with pytest.raises(MatchwiseError, match="not an empty folder"):
        matcher.save_pretrained(folder)


def test_a_fit_of_a_saved_matcher_takes_its_code_along_and_no_script_of_the_users(shipped, tmp_path):
    Matcher.from_pretrained("ready-en").save_pretrained(saved := tmp_path / "saved")
    code = {path.name for path in saved.glob("*.py")}
    (saved / "mine.py").touch()
    for _ in range(2):
        Matcher.from_pretrained(saved).calibrate(ENGLISH_PAIRS, save_to=tmp_path / "fitted")
    assert "heads.py" in code and {path.name for path in tmp_path.glob("fitted/*.py")} == code


def test_a_loaded_model_is_saved_with_its_keywords(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("README.md").write_text("Of the working folder")
    model = tiny_dcmatch(keyword_extractor="pattern")
    Matcher(model, tiny_tokenizer()).save_pretrained("plain")
    assert not Path("plain/README.md").exists()
    assert "token_type_ids" in json.loads(Path("plain/tokenizer_config.json").read_text())["model_input_names"]
    KeywordExtractor("pattern", terms=["gift card"]).save_pretrained("plain")
    model.config.keyword_data = True
    model.config.save_pretrained("plain")
    Matcher.from_pretrained("plain").save_pretrained("again")
    why = Matcher.from_pretrained("again").explain("cancel a gift card", "pin")
    assert [span.text for span in why.keywords_a] == ["gift card"]


@pytest.mark.parametrize("name", ["format2-export-ready", "format2-export-auto", "format2-own-embeddings"])
def test_a_stored_matcher_is_saved_without_its_users_files(name, tmp_path):
    source, expected = shutil.copytree(CHECKPOINTS / name / "model", tmp_path / "source"), expected_of(name)
    (source / "test_predictions.csv").touch()
    Matcher.from_pretrained(source).save_pretrained(tmp_path / "saved")
    shutil.rmtree(source)
    saved = Matcher.from_pretrained(tmp_path / "saved")
    assert_same_answers(saved.predict(expected["pairs"]), expected["predictions"])
    assert_same_answers(saved.dedupe(expected["entries"] + expected["queries"]), expected["dedupe"])
    assert Matcher.from_pretrained(tmp_path / "saved", calibrated=False) and not list(tmp_path.glob("saved/*.csv"))


def test_a_failed_save_leaves_nothing(shipped, tmp_path, monkeypatch):
    matcher = Matcher.from_pretrained("ready-en")
    monkeypatch.setattr("matchwise.matcher.folders.save_calibration", mock.Mock(side_effect=OSError("gone")))
    with pytest.raises(MatchwiseError, match="cannot be written"):
        matcher.save_pretrained(tmp_path / "saved")
    assert [path.name for path in tmp_path.iterdir()] == ["package"]


def test_a_stock_export_is_a_classifier_or_is_refused(shipped, matchwise_command, tmp_path):
    assert matchwise_command("export", "ready-en", tmp_path / "stock", "--format", "stock")[0] == 0
    stock = AutoModelForSequenceClassification.from_pretrained(tmp_path / "stock")
    assert type(stock) is DebertaV2ForSequenceClassification and stock.config.pooler_hidden_act == "gelu"
    status, _, log = matchwise_command("export", "ready-en-fast", tmp_path / "fast", "--format", "stock")
    assert status == 2 and "--format checkpoint" in log and not (tmp_path / "fast").exists()
