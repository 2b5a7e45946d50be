import errno
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from runs import learnable
from tiny import (
    CHINESE_PAIRS,
    DEBERTA_V3,
    ENGLISH_PAIRS,
    save_livened,
    text_pairs,
    tiny_config,
    tiny_dcmatch,
    tiny_tokenizer,
)
from transformers import AutoModelForSequenceClassification

from matchwise import Matcher, MatchwiseError
from matchwise.models.graphs import OnnxBackend
from matchwise.models.lean import lean_encoder

PAIRS = [*text_pairs(ENGLISH_PAIRS + CHINESE_PAIRS), ("密码 " * 90, "a"), ("?", "?")]


def save(folder, kind, **settings):
    model = tiny_dcmatch(kind, language="en", **settings)
    return save_livened(model, folder, model_input_names=["input_ids", "attention_mask"], model_max_length=64)


def differences(source, export):
    return np.abs(Matcher.from_pretrained(source).score(PAIRS) - Matcher.from_pretrained(export).score(PAIRS))


@pytest.mark.parametrize("kind", ["bert", "roberta", "albert", "mpnet", "deberta-v2"])
def test_stock_is_an_ordinary_classifier_with_the_same_scores(matchwise_command, tmp_path, kind):
    source, export = save(tmp_path / "model", kind, num_labels=3, directed=False), tmp_path / "new" / "export"
    Matcher.from_pretrained(source).calibrate(learnable(30, classes=3), search_embedder="none", save_to=source)
    status, printed, _ = matchwise_command("export", source, export, "--format", "stock")
    assert status == 0 and "100.0% of predictions are the same" in printed
    assert not list(export.glob("*.py")) and "auto_map" not in (export / "config.json").read_text()
    assert type(AutoModelForSequenceClassification.from_pretrained(export)).__module__.startswith("transformers.models")
    assert (export / "calibration.json").read_bytes() == (source / "calibration.json").read_bytes()
    assert differences(source, export).max() < 1e-5


@pytest.mark.parametrize("kind", ["distilbert", "electra", "modernbert", "funnel", "dasa"])
def test_a_stock_head_that_cannot_hold_ours_is_refused(matchwise_command, dasa_folder, tmp_path, kind):
    source = shutil.copytree(dasa_folder, tmp_path / "model") if kind == "dasa" else save(tmp_path / "model", kind)
    status, _, log = matchwise_command("export", source, tmp_path / "new" / "export", "--format", "stock")
    assert status == 2 and "--format onnx" in log and list(tmp_path.iterdir()) == [source]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("dcmatch", "onnx"),
        ("dcmatch", "onnx --int8"),
        ("dcmatch", "openvino --int8"),
        ("distilbert", "openvino"),
        ("stock", "onnx"),
        ("deberta-v3", "onnx"),
        ("deberta-v3", "onnx --int8"),
        ("dasa", "onnx"),
        ("dasa", "onnx --int8"),
    ],
)
def test_graphs_load_in_matcher_and_agree(matchwise_command, request, tmp_path, model, flags):
    source, export = tmp_path / "model", tmp_path / "export"
    if model == "stock":
        config = tiny_config("roberta", id2label={0: "duplicate", 1: "not_duplicate"})
        save_livened(AutoModelForSequenceClassification.from_config(config), source)
    elif model == "deberta-v3":
        save_livened(AutoModelForSequenceClassification.from_config(tiny_config("deberta-v2", **DEBERTA_V3)), source)
    else:
        source = save(source, model) if model == "distilbert" else request.getfixturevalue(f"{model}_folder")
    status, printed, log = matchwise_command("export", source, export, "--format", *flags.split())
    assert status == 0, log
    assert printed.startswith(f"{export} agrees") and not list(export.glob("*.safetensors"))
    if "--int8" in flags:
        assert 1e-5 < differences(source, export).mean() < 0.03
        matcher = Matcher.from_pretrained(export)
        pairs = PAIRS + [(a, b) for a, b, _ in learnable(40)]
        assert matcher.score(pairs) == pytest.approx([matcher.score([pair])[0] for pair in pairs], abs=1e-5)
    else:
        assert differences(source, export).max() < 1e-4
    assert all(sys.prefix.encode() not in path.read_bytes() for path in export.iterdir())
    assert "export" in Matcher.from_pretrained(export).explain("a", "b").note

    graph = next(path for path in export.iterdir() if path.suffix in (".onnx", ".xml"))
    graph.write_bytes(graph.read_bytes()[:100])
    with pytest.raises(MatchwiseError, match="export again"):
        Matcher.from_pretrained(export)


@pytest.mark.parametrize("settings", [{}, {"position_buckets": -1}, {"max_relative_positions": 24}])
def test_the_faster_pass_of_deberta_scores_as_transformers_does(tmp_path, settings):
    model = AutoModelForSequenceClassification.from_config(tiny_config("deberta-v2", **DEBERTA_V3 | settings))
    save_livened(model, tmp_path, model_max_length=64)
    assert lean_encoder(model.deberta, all_states=False) is not model.deberta
    expected = Matcher(model, tiny_tokenizer(model_max_length=64)).score(PAIRS)
    assert Matcher.from_pretrained(tmp_path).score(PAIRS) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_an_export_that_is_wrong_at_another_batch_size_leaves_nothing(
    matchwise_command, dcmatch_folder, tmp_path, monkeypatch
):
    run = OnnxBackend.run
    monkeypatch.setattr(OnnxBackend, "run", lambda self, batch: run(self, batch) * (len(batch["input_ids"]) > 1))
    status, _, log = matchwise_command("export", dcmatch_folder, tmp_path / "export", "--format", "onnx")
    assert status == 2 and "disagrees" in log and list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="this system does not list mapped files")
@pytest.mark.parametrize(
    "form", ["stock", *(pytest.param(name, marks=pytest.mark.slow) for name in ("onnx", "openvino"))]
)
def test_files_follow_the_umask_and_are_released_before_the_rename(
    matchwise_command, dcmatch_folder, tmp_path, monkeypatch, form
):
    mapped, replace = [], Path.replace

    def watched(draft, target):
        if draft.is_dir():
            mapped.append(str(tmp_path) in Path("/proc/self/maps").read_text())
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", watched)
    (export := tmp_path / "export").mkdir()
    umask = os.umask(0o027)
    try:
        assert matchwise_command("export", dcmatch_folder, export, "--format", form)[0] == 0
    finally:
        os.umask(umask)
    assert mapped == [False] and list(tmp_path.iterdir()) == [export]
    assert {path.stat().st_mode & 0o777 for path in (export, *export.iterdir())} == {0o750, 0o640}


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left on device"), Exception("No space left on device (os error 28)")]
)
def test_a_full_disk_is_named_and_leaves_nothing(matchwise_command, dcmatch_folder, tmp_path, monkeypatch, error):
    monkeypatch.setattr("transformers.PreTrainedModel.save_pretrained", mock.Mock(side_effect=error))
    status, _, log = matchwise_command("export", dcmatch_folder, tmp_path / "export", "--format", "stock")
    assert status == 2 and f"{tmp_path / 'export'}: the disk is full" in log and list(tmp_path.iterdir()) == []


def test_mistakes_are_refused_at_once(matchwise_command, dcmatch_folder, tmp_path):
    (tmp_path / "mine.txt").touch()
    assert "not an empty folder" in matchwise_command("export", dcmatch_folder, tmp_path, "--format", "stock")[2]
    assert "no int8" in matchwise_command("export", dcmatch_folder, tmp_path / "new", "--format", "stock", "--int8")[2]
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
