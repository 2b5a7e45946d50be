"""The model that a run starts from."""

import shutil
from pathlib import Path

import pytest
import torch
from runs import ONE_STEP
from transformers import AutoModel
from unsteady_hub import files_of


@pytest.mark.parametrize(
    ("method", "flags"), [("dcmatch", "--keyword_share 0.5"), ("dasa", "--lexicon lexicon.txt --graph_layers 1")]
)
def test_a_cached_model_trains_without_waiting_for_the_hub(train, unsteady_hub, steady_encoder, method, flags):
    def run(name, flags=""):
        shutil.rmtree("run", ignore_errors=True)
        status, _, log = train(f"--model_name_or_path {name} --train_file zh.csv {ONE_STEP} {flags}", method)
        assert status == 0, log
        assert f"base_model: {name}" in Path("run/README.md").read_text(encoding="utf-8")
        return Path("run/model.safetensors").read_bytes(), log

    start = steady_encoder
    for name, first_flags in [("team/encoder", flags), ("team/trained", "")]:
        unsteady_hub.repos[name], unsteady_hub.down = files_of(start), []
        weights, log = run(name, first_flags)
        assert "cached copy" not in log
        unsteady_hub.down, unsteady_hub.requests = ["/"], []
        again, log = run(name, first_flags)
        assert len(unsteady_hub.requests) <= 2
        assert again == weights and f"Using the cached copy of {name}" in log
        start = Path("run")


@pytest.mark.parametrize("start", ["encoder_folder", "dcmatch_folder"])
def test_a_model_that_was_saved_in_half_precision_trains_in_full_precision(trainer_of, request, start):
    folder = shutil.copytree(request.getfixturevalue(start), "half")
    AutoModel.from_pretrained(folder).to(torch.bfloat16).save_pretrained(folder)
    trainer = trainer_of(f"--model_name_or_path {folder} --train_file pairs.csv")
    assert {weight.dtype for weight in trainer.model.parameters()} == {torch.float32}


def test_the_search_embedder_is_fetched_with_the_runs_token_into_its_cache(train, unsteady_hub, embedder_folder):
    unsteady_hub.repos["team/embedder"] = files_of(embedder_folder)
    flags = "--validation_file pairs.csv --search_embedder team/embedder --cache_dir cache --token hf_mine"
    assert train(f"--train_file pairs.csv --max_steps 1 {flags}")[0] == 0
    assert [path.parent.name for path in Path.cwd().glob("*/models--team--embedder")] == ["cache"]
    assert set(unsteady_hub.authorizations) == {"Bearer hf_mine"}
