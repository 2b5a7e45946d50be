import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pytest
from runs import SAMPLES, learnable, write_pairs
from sklearn.metrics import f1_score, roc_auc_score

from matchwise import Matcher
from matchwise.matcher import loading

HOSTILE = '<script>document.title = "ran"</script><img src=x onerror="alert(1)"> card'


def against_the_model(folder, path, pairs):
    """Labels each pair the other way than the model does."""
    results = Matcher.from_pretrained(folder).predict(pairs)
    write_pairs(path, [(*pair, 1 - result.prediction) for pair, result in zip(pairs, results, strict=True)])
    return path


def test_the_figures_are_those_of_the_predictions(matchwise_command, dcmatch_folder, tmp_path):
    rows = learnable(40)
    write_pairs(tmp_path / "test.csv", [*rows, ("no", "label", "")])
    status, printed, _ = matchwise_command("evaluate", dcmatch_folder, tmp_path / "test.csv", "--json")
    figures, labels = json.loads(printed), [row[2] for row in rows]
    scores = Matcher.from_pretrained(dcmatch_folder).score([row[:2] for row in rows])
    assert (status, figures["pairs"], figures["calibrated"]) == (0, 40, False)
    assert figures["accuracy"] == np.mean((scores > 0.5) == labels)
    assert figures["macro_f1"] == pytest.approx(f1_score(labels, scores > 0.5, average="macro"))
    assert figures["auc"] == pytest.approx(roc_auc_score(labels, scores))
    assert figures["baselines"]["majority"]["accuracy"] == max(np.mean(labels), 1 - np.mean(labels))
    assert figures["baselines"]["embedder"]["pairs"] == figures["kl_divergence"]["pairs"] == 40


def test_a_missing_extractor_costs_only_the_figures_that_need_it(matchwise_command, dcmatch_folder, tmp_path):
    config = shutil.copytree(dcmatch_folder, tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"keyword_data": True}))
    write_pairs(tmp_path / "test.csv", learnable(40))
    report = ["--report", tmp_path / "report.html"]
    status, printed, log = matchwise_command("evaluate", config.parent, tmp_path / "test.csv", "--json", *report)
    figures = json.loads(printed)
    assert (status, figures["pairs"], figures["kl_divergence"]) == (0, 40, None) and "Going on without the views" in log


@pytest.mark.parametrize("model", ["dcmatch_folder", "dasa_folder"])
def test_a_baseline_that_wins_is_named_plainly(matchwise_command, request, tmp_path, monkeypatch, model):
    monkeypatch.setattr(
        "matchwise.matcher.engine.Engine.explain", lambda *_: pytest.fail("only a report shows explanations")
    )
    folder = request.getfixturevalue(model)
    file = against_the_model(folder, tmp_path / "test.csv", [row[:2] for row in learnable(12)])
    printed = matchwise_command("evaluate", folder, file, "--embedder", "none")[1]
    assert "Accuracy is 0.0%" in printed and "The majority class beats the model" in printed


@pytest.mark.parametrize(("model", "language"), [("dcmatch_folder", "en"), ("dasa_folder", "zh")])
def test_the_edits_and_the_llm_judge_reach_the_figures_and_the_report(
    matchwise_command, request, tmp_path, monkeypatch, model, language
):
    monkeypatch.setattr("matchwise.evaluation.robustness._NEAR_MISSES", 120)
    monkeypatch.setattr("nltk.data.path", [])
    monkeypatch.setattr("matchwise.evaluation.baselines.open_llm", lambda name, url: object())
    monkeypatch.setattr("matchwise.evaluation.baselines.judge", lambda pairs, *_: [None, None, *[1] * (len(pairs) - 2)])
    monkeypatch.setattr(
        "matchwise.evaluation.robustness.back_translate",
        lambda texts, **_: [None, *(f"{text} a" for text in texts[1:])],
    )
    flags = ["--json", "--robustness", "--llm", "any", "--llm_pairs", "10", "--report", tmp_path / "report.html"]
    figures = json.loads(
        matchwise_command("evaluate", request.getfixturevalue(model), SAMPLES / language / "dev.csv", *flags)[1]
    )
    edits = figures["robustness"]
    assert (edits["negation"]["edit"], edits["typo"]["edit"]) == ("breaks the match", "keeps the match")
    assert sum(row["pairs"] for row in edits.values() if row["edit"] != "keeps the label") == 120
    assert edits["back_translation"]["pairs"] == 9 and edits["embedding_synonym"]["pairs"] > 0
    assert "WordNet" in edits["wordnet_synonym"]["not_run"]
    assert (figures["baselines"]["llm"]["pairs"], figures["baselines"]["llm"]["unparsed"]) == (8, 2)
    assert 'id="edits"' in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_wordnet_attack_runs_where_wordnet_is(matchwise_command, dcmatch_folder, nltk_data, monkeypatch):
    monkeypatch.setattr("matchwise.evaluation.robustness._NEAR_MISSES", 20)
    flags = ["--json", "--robustness", "--embedder", "none"]
    edits = json.loads(matchwise_command("evaluate", dcmatch_folder, SAMPLES / "en/dev.csv", *flags)[1])["robustness"]
    assert edits["wordnet_synonym"]["pairs"] > 5 and "--llm" in edits["back_translation"]["not_run"]


def test_english_edits_are_not_made_to_german_texts(matchwise_command, dcmatch_folder, tmp_path):
    pair = "Wo kann ich Hunde und Katzen kaufen?", "Warum funktioniert meine Karte nicht?"
    file = against_the_model(dcmatch_folder, tmp_path / "test.csv", [pair])
    flags = ["--json", "--robustness", "--embedder", "none", "--ready_pairs", "0"]
    edits = json.loads(matchwise_command("evaluate", dcmatch_folder, file, *flags)[1])["robustness"]
    assert all("not_run" in row for row in edits.values()) and "only for English" in edits["near_misses"]["not_run"]


@pytest.fixture
def report(matchwise_command, dcmatch_folder, tmp_path):
    file = against_the_model(
        dcmatch_folder, tmp_path / "<b>.csv", [(HOSTILE, "cancel order"), ("怎么修改密码？", "如何注销")]
    )
    assert matchwise_command("evaluate", dcmatch_folder, file, "--report", tmp_path / "report.html")[0] == 0
    return tmp_path / "report.html"


def test_the_report_is_one_file_in_which_texts_stay_text(report):
    page = report.read_text(encoding="utf-8")
    assert "<mark>cancel</mark>" in page and "<script" not in page and "<b>" not in page
    assert {address[:18] for address in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image/svg+xml"}


@pytest.mark.slow
def test_a_browser_shows_the_report_and_runs_none_of_it(report, tmp_path):
    if (browser := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("install Chromium to run this test")
    # Without the page's own policy, which would hide a text that had become markup; and with a script that reports.
    page = re.sub(r"<meta http-equiv[^>]*>", "", report.read_text(encoding="utf-8"))
    probe = """<script>onload = () => { document.body.textContent = btoa(encodeURIComponent(JSON.stringify({
        title: document.title, scripts: document.scripts.length, widths: [...document.images].map(i => i.naturalWidth),
        errors: document.querySelector("#errors").innerText}))) }</script>"""
    report.write_text(page.replace("</head>", f"{probe}</head>"), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    command = [browser, *flags.split(), "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", report.as_uri()]
    dumped = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    shown = json.loads(unquote(b64decode(re.search(r"<body>(.*?)</body>", dumped, re.DOTALL)[1])))
    assert shown["title"] != "ran" and shown["scripts"] == 1
    assert HOSTILE in shown["errors"] and "怎么修改密码？" in shown["errors"]
    assert len(shown["widths"]) == 4 and min(shown["widths"]) > 0


def test_mistakes_are_refused_before_any_scoring(matchwise_command, dcmatch_folder):
    for flags, mention in [
        ("--report report.pdf", ".html"),
        ("--report absent/r.html", "absent"),
        ("--llm_url x", "--llm"),
    ]:
        status, _, log = matchwise_command("evaluate", dcmatch_folder, SAMPLES / "en/dev.csv", *flags.split())
        assert status == 2 and mention in log
    assert "no labelled pair" in matchwise_command("evaluate", dcmatch_folder, SAMPLES / "en/new.csv")[2]


def test_a_report_may_not_replace_the_pairs(matchwise_command, dcmatch_folder, tmp_path):
    write_pairs(pairs := tmp_path / "test.csv", learnable(4))
    (tmp_path / "report.html").symlink_to(pairs)
    status, _, log = matchwise_command("evaluate", dcmatch_folder, pairs, "--report", tmp_path / "report.html")
    assert status == 2 and "also an input" in log


def test_a_matcher_with_no_tokenizer_has_its_lengths_counted_in_words(
    matchwise_command, dcmatch_folder, tmp_path, monkeypatch
):
    engine = replace(loading.load_engine(str(dcmatch_folder)), main_model=None)
    monkeypatch.setattr(loading, "load_engine", lambda *_, **__: engine)
    write_pairs(tmp_path / "test.csv", [("cancel my order", "cancel order", 1), ("my card", "lost my order", 0)])
    printed = matchwise_command("evaluate", dcmatch_folder, tmp_path / "test.csv", "--json", "--ready_pairs", "0")[1]
    assert [group["tokens"] for group in json.loads(printed)["by_length"]] == [[5, 5]]
