import shutil
from unittest import mock

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from unsteady_hub import commit_of, files_of

from matchwise import MatchwiseError
from matchwise.matcher.loading import Loader
from matchwise.matcher.recipe import Source
from matchwise.models.embedders import Embedder, cached_embeddings, saved_folder

TEXTS = ["where is my order", "reset my pin"]


def test_a_pinned_embedder_keeps_its_name_and_fingerprint_and_loads_during_an_outage(unsteady_hub, embedder_folder):
    files = unsteady_hub.repos["team/embedder"] = files_of(embedder_folder)
    unpinned = Embedder.load("team/embedder")
    unsteady_hub.down, unsteady_hub.requests = ["/"], []
    for revision in (None, commit_of(files)):
        embedder = Loader.open("ready-en").load_embedder(Source("team/embedder", revision))
        assert (embedder.name, embedder.fingerprint) == ("team/embedder", unpinned.fingerprint)
    assert unsteady_hub.requests == []


def test_a_short_name_is_one_of_sentence_transformers(unsteady_hub, embedder_folder):
    unsteady_hub.repos["sentence-transformers/tiny"] = files_of(embedder_folder)
    assert Embedder.load("tiny").name == "tiny"


def test_only_a_loaded_embedder_tells_what_it_reads(embedder_folder):
    model = SentenceTransformer(str(embedder_folder))
    loaded, users = (Loader.open("ready-en").cosine(given).embedder() for given in (embedder_folder, model))
    assert (loaded.max_length, loaded.tokenizer.get_vocab()) == (model.max_seq_length, model.tokenizer.get_vocab())
    assert (users.max_length, users.tokenizer) == (None, None)


@pytest.mark.parametrize("opening", ["", "x" * 3000, " " * 3000], ids=["words", "one long word", "spaces"])
def test_a_long_text_is_cut_before_it_is_tokenized_and_keeps_its_vector(embedder_folder, opening):
    text = opening + " where is my order" * 6000
    expected = SentenceTransformer(str(embedder_folder)).encode([text], normalize_embeddings=True)
    embedder = Embedder.load(str(embedder_folder))
    with mock.patch.object(embedder.model, "preprocess", wraps=embedder.model.preprocess) as preprocess:
        np.testing.assert_allclose(embedder.embed([text]), expected, atol=1e-6)
    assert len(preprocess.call_args.args[0][0]) < len(text) / 5


def test_a_download_takes_the_token_and_the_cache_dir(unsteady_hub, embedder_folder, tmp_path):
    unsteady_hub.repos["team/embedder"] = files_of(embedder_folder)
    Loader.open("ready-en", token="hf_secret", cache_dir=tmp_path / "mine").cosine("team/embedder").embedder()
    assert set(unsteady_hub.authorizations) == {"Bearer hf_secret"}
    assert (tmp_path / "mine/models--team--embedder").is_dir() and not (tmp_path / "hub-cache").exists()


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta", "hpu", 1.5])
def test_a_device_that_cannot_be_used_is_named(embedder_folder, device):
    with pytest.raises(MatchwiseError, match=f"Cannot use the device {device}.*device='cpu'"):
        Embedder.load(str(embedder_folder), device)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights_are_loaded_in_fp32(embedder_folder, tmp_path, dtype):
    SentenceTransformer(str(embedder_folder)).to(dtype).save(str(tmp_path), create_model_card=False)
    assert {weight.dtype for weight in Embedder.load(str(tmp_path)).model.parameters()} == {torch.float32}


def without_weights(source, folder, part):
    path = shutil.copytree(source, folder) / "model.safetensors"
    save_file(
        {name: weight.clone() for name, weight in load_file(source / path.name).items() if part not in name}, path
    )
    return str(folder)


@pytest.mark.parametrize("part", ["layer.0.attention.self.key.weight", "embeddings.LayerNorm.bias"])
def test_a_missing_weight_is_refused(embedder_folder, tmp_path, part):
    with pytest.raises(MatchwiseError, match=f"lacks 1 of its weights, such as .*{part}"):
        Embedder.load(without_weights(embedder_folder, tmp_path / "embedder", part))


def test_a_missing_pooler_changes_neither_the_vectors_nor_the_fingerprint(embedder_folder, tmp_path):
    name = without_weights(embedder_folder, tmp_path / "embedder", "pooler")
    first, second = Embedder.load(name), Embedder.load(name)
    assert first.fingerprint == second.fingerprint
    np.testing.assert_array_equal(first.embed(TEXTS), Embedder.load(str(embedder_folder)).embed(TEXTS))


@pytest.mark.parametrize(
    ("settings", "prompt"),
    [
        ({"prompts": {"query": "why ", "document": "how "}}, "why "),
        ({"prompts": {"query": "why ", "sts": "what "}, "default_prompt_name": "sts"}, "what "),
    ],
)
def test_a_prompt_is_applied_and_never_meets_vectors_that_were_cached_without_it(
    embedder_folder, tmp_path, settings, prompt
):
    SentenceTransformer(str(embedder_folder)).save(str(tmp_path), create_model_card=False)
    plain = Embedder.load(str(tmp_path))
    cached_embeddings(plain, TEXTS)
    expected = plain.embed([prompt + text for text in TEXTS])
    SentenceTransformer(str(embedder_folder), **settings).save(str(tmp_path), create_model_card=False)
    np.testing.assert_allclose(cached_embeddings(Embedder.load(str(tmp_path)), TEXTS), expected, atol=1e-6)


def test_a_saved_copy_keeps_the_prompt_or_the_lack_of_one_that_it_was_saved_with(embedder_folder, tmp_path):
    SentenceTransformer(str(embedder_folder), prompts={"query": "why "}).save(name := str(tmp_path / "embedder"))
    plain = Embedder.load(str(embedder_folder))
    for query_prompt, prompt in ((True, "why "), (False, "")):
        Embedder.load(name, query_prompt=query_prompt).save(saved_folder(tmp_path / "model", name))
        found = Loader.open(str(tmp_path / "model")).cosine(name).embedder().embed(TEXTS)
        np.testing.assert_allclose(found, plain.embed([prompt + text for text in TEXTS]), atol=1e-6)


def test_a_damaged_cache_costs_only_time_and_a_deleted_one_is_made_again(
    embedder_folder, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path))
    embedder = Embedder.load(str(embedder_folder))
    expected = cached_embeddings(embedder, TEXTS)
    (path,) = tmp_path.glob("embeddings/*")
    path.write_bytes(b"not a database" * 100)
    np.testing.assert_allclose(cached_embeddings(embedder, TEXTS), expected, atol=1e-6)
    assert "Embeddings are not cached" in caplog.text and "Delete it" in caplog.text
    path.unlink()
    cached_embeddings(embedder, TEXTS)
    with mock.patch.object(embedder.encoder, "encode", side_effect=AssertionError("not cached")):
        np.testing.assert_array_equal(cached_embeddings(embedder, TEXTS), expected)
