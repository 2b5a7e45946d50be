from unittest import mock

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from unsteady_hub import commit_of, files_of

from matchwise.models.embedders import Embedder, Embedders


def test_a_pinned_embedder_keeps_its_name_and_fingerprint_and_loads_during_an_outage(unsteady_hub, embedder_folder):
    files = unsteady_hub.repos["team/embedder"] = files_of(embedder_folder)
    unpinned = Embedders().get("team/embedder")
    unsteady_hub.down, unsteady_hub.requests = ["/"], []
    for revisions in ({}, {"team/embedder": commit_of(files)}):
        embedder = Embedders("cpu", revisions).get("team/embedder")
        assert (embedder.name, embedder.fingerprint) == ("team/embedder", unpinned.fingerprint)
    assert unsteady_hub.requests == []


def test_a_short_name_is_one_of_sentence_transformers(unsteady_hub, embedder_folder):
    unsteady_hub.repos["sentence-transformers/tiny"] = files_of(embedder_folder)
    assert Embedder.load("tiny").name == "tiny"


def test_only_a_loaded_embedder_tells_what_it_reads(embedder_folder):
    model = SentenceTransformer(str(embedder_folder))
    loaded, own = Embedders().get(str(embedder_folder)), Embedders().get(model)
    assert (loaded.max_length, loaded.tokenizer.get_vocab()) == (model.max_seq_length, model.tokenizer.get_vocab())
    assert (own.max_length, own.tokenizer) == (None, None)


@pytest.mark.parametrize("opening", ["", "x" * 3000, " " * 3000], ids=["words", "one long word", "spaces"])
def test_a_long_text_is_cut_before_it_is_tokenized_and_keeps_its_vector(embedder_folder, opening):
    text = opening + " where is my order" * 6000
    expected = SentenceTransformer(str(embedder_folder)).encode([text], normalize_embeddings=True)
    embedder = Embedder.load(str(embedder_folder))
    with mock.patch.object(embedder.encoder.model, "encode", wraps=embedder.encoder.model.encode) as encode:
        np.testing.assert_allclose(embedder.embed([text]), expected, atol=1e-6)
    assert len(encode.call_args.args[0][0]) < len(text) / 5
