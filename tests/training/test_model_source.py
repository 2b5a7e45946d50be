"""The model that a run starts from."""

import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from runs import ONE_STEP, learnable, stored, write_pairs
from safetensors.torch import load_file
from transformers import AutoModel
from unsteady_hub import files_of

from matchwise import Matcher
from matchwise.matcher.loading import load_model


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


@pytest.mark.parametrize("start", ["ready-en", "fitted", "saved"])
def test_a_ready_model_is_trained_further_under_the_users_labels(train, shipped, start):
    ready = Matcher.from_pretrained("ready-en")
    ready.calibrate(learnable(20), save_to="fitted")
    ready.save_pretrained("saved")
    write_pairs("named.csv", [(a, b, ["apart", "alike"][label]) for a, b, label in learnable(20)])
    flags = f"--train_file named.csv --label_order apart alike {ONE_STEP} --learning_rate 0 --dc_weight 0.3"
    status, _, log = train(f"--model_name_or_path {start} {flags}")
    assert status == 0, log
    torch.testing.assert_close(load_file("run/model.safetensors"), load_model("ready-en")[0].state_dict())
    config = stored("config.json")
    assert (config["id2label"], config["dc_weight"], config["directed"]) == ({"0": "apart", "1": "alike"}, 0.3, False)
    assert ModelCard.load("run/README.md").data.base_model != start


def test_a_ready_model_gains_classes_between_its_two(trainer_of, shipped):
    write_pairs("three.csv", learnable(40, classes=3))
    model = trainer_of("--model_name_or_path ready-en --train_file three.csv").model
    worst, best = load_model("ready-en")[0].classifier.output.weight
    torch.testing.assert_close(model.classifier.output.weight, torch.stack([worst, (worst + best) / 2, best]))
    assert model.config.directed


@pytest.mark.parametrize(("flags", "expected"), [("", True), ("--near_misses 0", False), ("--directed", False)])
def test_a_ready_model_is_trained_further_with_some_near_misses(trainer_of, shipped, flags, expected):
    trainer = trainer_of(f"--model_name_or_path ready-en --train_file pairs.csv {flags}")
    assert ("view_targets" in trainer.train_dataset.column_names) == expected


def test_the_other_method_is_refused_with_the_ways_out(train, shipped):
    status, _, log = train("--model_name_or_path ready-en --train_file pairs.csv", "dasa")
    assert status == 2 and "`matchwise train dcmatch`, or leave out --model_name_or_path" in log


def test_an_nli_encoder_keeps_its_words_and_its_head_learns_at_its_rate(trainer_of, nli_folder):
    trainer = trainer_of(f"--model_name_or_path {nli_folder} --train_file zh.csv --lexicon lexicon.txt", "dasa")
    rates = {weight: group["lr"] for group in trainer.create_optimizer().param_groups for weight in group["params"]}
    model = trainer.model
    assert model.get_input_embeddings().weight not in rates
    assert rates[model.nli_head.dense.weight] == trainer.args.learning_rate < rates[model.token_projection.weight]
