"""Models by name: what is downloaded, and what works while the Hub is down."""

from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from unsteady_hub import commit_of, files_of

from matchwise import MatchwiseError
from matchwise.models.hub import PINNED_REVISIONS, fetch, pretrained_options
from matchwise.text.languages import LANGUAGES

SETTINGS = ["config.json", "tokenizer.json", "tokenizer_config.json", "1_Pooling/config.json", "spm.model"]
OTHERS = "README.md tf_model.h5 flax_model.msgpack onnx/model.onnx onnx/config.json openvino/openvino_model.bin".split()
SHARDS = ["model.safetensors.index.json", "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]


@pytest.fixture
def hub(unsteady_hub, encoder_folder):
    unsteady_hub.repos["team/model"] = files_of(encoder_folder)
    return unsteady_hub


def test_a_folder_is_taken_as_it_is(hub, tmp_path):
    assert fetch(str(tmp_path)) == tmp_path and hub.requests == []


@pytest.mark.parametrize(
    ("needed", "spare"),
    [
        (["model.safetensors", "2_Dense/pytorch_model.bin"], ["pytorch_model.bin", "model.onnx"]),
        (SHARDS, ["pytorch_model.bin", "checkpoint-3/model.safetensors"]),
        (["pytorch_model.bin"], ["training_args.bin"]),
        (["matchwise_export.json", "model.onnx", "embedders/a--b/model.safetensors"], ["model.safetensors"]),
    ],
)
def test_one_copy_of_the_weights_is_downloaded_after_its_size_is_said(hub, caplog, needed, spare):
    hub.repos["team/model"] = {file: file.encode() for file in [*SETTINGS, *OTHERS, *needed, *spare]}
    hub.repos["team/model"][needed[-1]] = bytes(3_000_000)
    assert files_of(fetch("team/model")).keys() == {*SETTINGS, *needed}
    assert "Downloading team/model, up to 3 MB." in caplog.text


@pytest.mark.parametrize("is_pinned", [False, True])
def test_a_cached_model_costs_no_request(hub, is_pinned):
    revision = commit_of(hub.repos["team/model"]) if is_pinned else None
    folder = fetch("team/model", revision)
    hub.requests.clear()
    assert fetch("team/model", revision, optional=["calibration.json"], follow=is_pinned) == folder
    assert hub.requests == []


def test_a_copy_that_another_program_cached_serves_in_an_outage_and_is_completed_after_it(hub):
    for file in hub.repos["team/model"].keys() - {"model.safetensors", "tokenizer_config.json"}:
        hf_hub_download("team/model", file)
    hub.down = ["/"]
    with pytest.raises(MatchwiseError, match="not cached"):
        fetch("team/model")
    hub.down = []
    folder = Path(hf_hub_download("team/model", "model.safetensors")).parent
    hub.down = ["/"]
    assert fetch("team/model") == folder
    with pytest.raises(MatchwiseError, match=r"may lack modules\.json.*hf download team/model"):
        fetch("team/model", optional=["modules.json"])
    hub.down = []
    assert files_of(fetch("team/model")) == hub.repos["team/model"]
    hub.requests.clear()
    assert fetch("team/model", optional=["modules.json"]) == folder and hub.requests == []


def test_every_default_model_is_pinned():
    assert {name for each in LANGUAGES.values() for name in (each.encoder, each.embedder)} <= PINNED_REVISIONS.keys()


def test_a_default_model_is_one_download_whether_or_not_its_commit_is_named(hub, monkeypatch):
    monkeypatch.setitem(PINNED_REVISIONS, "team/model", commit := commit_of(hub.repos["team/model"]))
    assert pretrained_options("team/model") == {"revision": commit}
    assert pretrained_options("team/model", revision="v2") == {"revision": "v2"}
    folder = fetch("team/model", commit)
    hub.down, hub.requests = ["/"], []
    assert fetch("team/model") == fetch("team/model", follow=True) == folder and hub.requests == []
    assert pretrained_options("team/model") == {"revision": commit, "local_files_only": True}


def test_a_cached_main_stands_in_for_a_pinned_commit_only_while_that_cannot_be_downloaded(hub, monkeypatch):
    main = fetch("team/model")
    hub.repos["team/model"]["notes.txt"] = b"another commit"
    monkeypatch.setitem(PINNED_REVISIONS, "team/model", commit := commit_of(hub.repos["team/model"]))
    hub.down = ["/"]
    assert fetch("team/model") == main and pretrained_options("team/model")["revision"] == main.name
    with pytest.raises(MatchwiseError, match="not cached"):
        fetch("team/model", commit)
    hub.down = []
    assert fetch("team/model").name == commit


def test_a_copy_that_lacks_a_shard_is_completed(hub):
    files = hub.repos["team/model"] = {file: file.encode() for file in [*SETTINGS, *SHARDS]}
    for file in files.keys() - {SHARDS[-1]}:
        hf_hub_download("team/model", file)
    assert files_of(fetch("team/model")) == files


def test_an_outage_with_no_copy_fails_after_one_request_and_says_how_to_supply_it(hub):
    hub.down = ["/"]
    with pytest.raises(MatchwiseError, match=r"503.*`hf download team/model --revision v2`.*HF_HOME"):
        fetch("team/model", "v2")
    assert len(hub.requests) == 1


def test_an_unknown_name_is_not_taken_for_an_outage(hub):
    with pytest.raises(MatchwiseError, match=r"'team/other'.*no such model"):
        fetch("team/other")


def test_a_broken_download_leaves_the_last_whole_copy_in_use(hub, caplog):
    before = fetch("team/model")
    hub.repos["team/model"]["calibration.json"] = b"{}"
    hub.down = ["calibration.json"]
    assert fetch("team/model", follow=True) == before and "may not be the newest" in caplog.text
    assert fetch("team/model") == before
    hub.down = []
    assert (fetch("team/model", follow=True) / "calibration.json").is_file()
    assert (fetch("team/model") / "calibration.json").is_file()
