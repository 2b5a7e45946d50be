"""A model gives its own answers or none: from a damaged folder, and while the Hub is down."""

import json
import shutil
from functools import partial

import huggingface_hub
import pytest
from huggingface_hub import constants, hf_hub_download
from release.stored import CHECKPOINTS, EMBEDDER, calibrated_model
from sentence_transformers import SentenceTransformer
from tiny import LEXICON
from unsteady_hub import commit_of, files_of

from matchwise import DASATokenizer, Matcher, MatchwiseError
from matchwise.models.embedders import Embedder

PAIRS = [("How do I pay?", "Where Is my order"), ("如何修改密码", "怎么改密码")]
KINDS = ["dcmatch", "dasa", "export-stock", "export-onnx", "export-onnx-dasa", "export-openvino"]
# No score depends on the first two. A model may have no calibration, and says so when it is used.
MAY_BE_ABSENT = {"expected.json", "keyword_extractor.json", "calibration.json"}


def answers(name, **options):
    return Matcher.from_pretrained(name, **options).predict(PAIRS)


def assert_each_file_is_named(folder, files, load):
    for file in files:
        path, content = folder / file, (folder / file).read_bytes()
        path.write_bytes(content[: len(content) // 2])
        with pytest.raises(MatchwiseError, match=file):
            load(str(folder))
        path.unlink()
        with pytest.raises(MatchwiseError, match=file):
            load(str(folder))
        path.write_bytes(content)


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_or_cut_file_is_named(tmp_path, kind):
    folder = shutil.copytree(CHECKPOINTS / f"format1-{kind}", tmp_path / "model")
    assert_each_file_is_named(folder, files_of(folder).keys() - MAY_BE_ABSENT, answers)


def test_a_missing_or_cut_file_of_an_embedder_is_named(tmp_path):
    SentenceTransformer(str(EMBEDDER)).save(str(tmp_path), create_model_card=False)
    files = "config.json model.safetensors tokenizer.json modules.json sentence_bert_config.json 1_Pooling/config.json"
    assert_each_file_is_named(tmp_path, files.split(), Embedder.load)


def test_a_link_to_a_lost_calibration_is_not_taken_for_none(tmp_path):
    folder = shutil.copytree(CHECKPOINTS / "format1-dcmatch", tmp_path / "model")
    (folder / "calibration.json").symlink_to("lost")
    with pytest.raises(MatchwiseError, match=r"calibration\.json is damaged"):
        answers(folder)


@pytest.mark.parametrize("is_cased", [False, True])
def test_another_makers_model_needs_its_tokenizers_settings_only_if_they_matter(tmp_path, is_cased):
    folder = shutil.copytree(CHECKPOINTS / "format1-export-stock", tmp_path / "model")
    config, tokenizer = (json.loads((folder / name).read_bytes()) for name in ("config.json", "tokenizer.json"))
    del config["directed"]
    tokenizer["normalizer"]["lowercase"] = not is_cased
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").unlink()
    if not is_cased:
        assert answers(folder) == answers(CHECKPOINTS / "format1-export-stock")
        return
    for load in (answers, Embedder.load, partial(DASATokenizer.from_encoder, lexicon=LEXICON)):
        with pytest.raises(MatchwiseError, match=r"lacks tokenizer_config\.json"):
            load(str(folder))


@pytest.fixture
def model(unsteady_hub, tmp_path):
    """A calibrated model, which is team/model on the Hub."""
    folder = calibrated_model("plain", tmp_path / "model")
    unsteady_hub.repos["team/model"] = files_of(folder)
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_a_cached_model_answers_the_same_during_an_outage(unsteady_hub, monkeypatch, caplog, kind):
    files = unsteady_hub.repos["team/model"] = files_of(CHECKPOINTS / f"format1-{kind}")
    expected = answers(CHECKPOINTS / f"format1-{kind}")
    assert answers("team/model") == expected
    unsteady_hub.down, unsteady_hub.requests = ["/"], []
    assert answers("team/model", revision=commit_of(files)) == expected and unsteady_hub.requests == []
    assert answers("team/model") == expected and len(unsteady_hub.requests) == 1
    assert "Using the cached copy of team/model" in caplog.text
    with monkeypatch.context() as patch:
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        assert answers("team/model") == expected and len(unsteady_hub.requests) == 1


def test_a_trained_models_embedder_is_fetched_with_its_token_into_its_cache(unsteady_hub, model, tmp_path, monkeypatch):
    unsteady_hub.repos["team/embedder"], tokens, download = files_of(EMBEDDER), [], huggingface_hub.snapshot_download
    monkeypatch.setattr(
        huggingface_hub,
        "snapshot_download",
        lambda *name, **options: tokens.append(options.get("token")) or download(*name, **options),
    )
    matcher = Matcher.from_pretrained(model, token="hf_test", cache_dir=tmp_path / "mine")
    assert matcher.search(["card"], ["order"], embedder="team/embedder") and "hf_test" in tokens
    assert (tmp_path / "mine/models--team--embedder").is_dir() and not list(tmp_path.glob("hub-cache/models--*"))


def test_a_pushed_calibration_is_used_at_the_next_load(unsteady_hub, model):
    files = unsteady_hub.repos["team/model"]
    calibration = files.pop("calibration.json")
    assert answers("team/model") != answers(model)
    files["calibration.json"] = calibration
    assert answers("team/model") == answers(model)


def test_explain_finds_the_keywords_during_an_outage(unsteady_hub, model):
    matcher = Matcher.from_pretrained("team/model")
    unsteady_hub.down = ["/"]
    assert matcher.explain(*PAIRS[0]) == Matcher.from_pretrained(model).explain(*PAIRS[0])


def test_a_copy_that_was_cached_for_scoring_alone_is_completed(unsteady_hub, model):
    for file in files_of(model).keys() - {"keyword_extractor.json"}:
        hf_hub_download("team/model", file)
    matcher = Matcher.from_pretrained("team/model", revision=commit_of(files_of(model)))
    assert matcher.explain(*PAIRS[0]) == Matcher.from_pretrained(model).explain(*PAIRS[0])


@pytest.mark.parametrize("down", ["/", "calibration.json"])
def test_an_outage_never_drops_the_calibration(unsteady_hub, model, matchwise_command, tmp_path, down):
    for file in files_of(model).keys() - {"calibration.json"}:
        hf_hub_download("team/model", file)
    unsteady_hub.down = [down]
    with pytest.raises(MatchwiseError, match=r"may lack calibration\.json.*hf download team/model"):
        answers("team/model")
    status, _, log = matchwise_command("export", "team/model", tmp_path / "export", "--format", "stock")
    assert status == 2 and "hf download team/model" in log and not (tmp_path / "export").exists()
    unsteady_hub.down = []
    assert answers("team/model") == answers(model)


def test_an_outage_never_drops_the_manifest(unsteady_hub):
    unsteady_hub.repos["team/model"] = files_of(CHECKPOINTS / "format1-export-onnx")
    unsteady_hub.down = ["matchwise_export.json"]
    with pytest.raises(MatchwiseError, match=r"download failed.*hf download team/model"):
        answers("team/model")
