import json

import pytest
import torch
from sentence_transformers import SentenceTransformer
from tiny import (
    ENGLISH_PAIRS,
    dcmatch_batch,
    liven,
    save_livened,
    save_tiny_encoder,
    text_pairs,
    tiny_dcmatch,
    tiny_tokenizer,
)

from matchwise import DCMatchForSequenceClassification, Matcher, MatchwiseError
from matchwise._modeling.modeling_base import texts_alone
from matchwise.matcher.loading import load_engine


@pytest.mark.parametrize(
    ("pair", "first", "second"),
    [
        ([2, 5, 6, 3, 7, 3, 1], [2, 5, 6, 3], [2, 7, 3]),
        ([1, 1, 2, 5, 3, 7, 8, 3], [2, 5, 3], [2, 7, 8, 3]),
        ([2, 5, 3, 3, 7, 8, 3, 1], [2, 5, 3], [2, 7, 8, 3]),
        ([2, 3, 7, 3], [2, 3], [2, 7, 3]),
        ([2, 5, 3, 1], [2, 5, 3], [2, 5, 3]),
        ([2, 5, 3, 6, 3, 3, 7, 3, 8, 3], [2, 5, 3, 6, 3], [2, 7, 3, 8, 3]),
    ],
    ids=["BERT", "padded on the left", "RoBERTa", "an empty text", "no pair", "separators in RoBERTa's texts"],
)
def test_each_text_gets_the_tokens_that_it_has_alone(pair, first, second):
    ids = torch.tensor([pair])
    found, masks = texts_alone(ids, None, ids != 1, 3, 1)
    assert [row[mask].tolist() for row, mask in zip(found, masks, strict=True)] == [first, second]
    assert (found[~masks] == 1).all()


def test_a_text_that_spells_out_a_separator_stays_whole():
    tokenizer, texts = tiny_tokenizer(), ["how do i [SEP] why", "what [SEP] [SEP] how do i"]
    pair = tokenizer(*texts, return_tensors="pt")
    found = zip(*texts_alone(pair.input_ids, pair.token_type_ids, pair.attention_mask.bool(), 3, 1), strict=True)
    assert [row[mask].tolist() for row, mask in found] == tokenizer(texts).input_ids


def test_the_views_are_compared_with_the_head_alone(tmp_path):
    def divergences(**settings):
        model = tiny_dcmatch(keyword_extractor="pattern", separator_id=3, **settings)
        return load_engine(str(save_livened(model, tmp_path))).evidence.divergences(text_pairs(ENGLISH_PAIRS))

    assert divergences(own_embeddings=True) == pytest.approx(divergences(), abs=1e-6)


@pytest.mark.parametrize("kind", ["bert", "roberta", "mpnet", "albert"])
def test_the_cosine_is_that_of_sentence_transformers(kind, tmp_path):
    folder = save_tiny_encoder(tmp_path, kind)
    model = liven(DCMatchForSequenceClassification.from_encoder(folder, own_embeddings=True)).eval()
    model.encoder.save_pretrained(folder)
    embedder, batch = SentenceTransformer(str(folder)), dcmatch_batch(masks=False)
    cosines = embedder.similarity_pairwise(
        *map(embedder.encode, map(list, zip(*text_pairs(ENGLISH_PAIRS), strict=True)))
    )
    joined = model(**batch)
    model.config.own_embeddings = False
    alone = model(**batch)
    expected = 0.75 * 15 * (cosines - 0.8) + 0.25 * alone.logits.diff()[:, 0]
    torch.testing.assert_close(joined.logits.diff()[:, 0], expected, atol=1e-3, rtol=0)
    torch.testing.assert_close(joined.loss, alone.loss + joined.loss_terms["cosine"])


def test_only_such_a_checkpoint_is_closed_to_earlier_releases(tmp_path):
    for own_embeddings, version in ((False, 1), (True, 2)):
        tiny_dcmatch(own_embeddings=own_embeddings, separator_id=3).save_pretrained(tmp_path)
        assert json.loads((tmp_path / "config.json").read_text())["matchwise_format"] == version


def test_what_it_cannot_work_with_is_refused(encoder_folder, tmp_path, matchwise_command):
    with pytest.raises(MatchwiseError, match="only two classes"):
        DCMatchForSequenceClassification.from_encoder(encoder_folder, own_embeddings=True, num_labels=3)
    with pytest.raises(MatchwiseError, match="needs separator_id"):
        tiny_dcmatch(own_embeddings=True)(**dcmatch_batch())
    folder = save_livened(tiny_dcmatch(own_embeddings=True, separator_id=3), tmp_path / "model")
    status, _, log = matchwise_command("export", folder, tmp_path / "stock", "--format", "stock")
    assert status == 2 and "--format onnx" in log


def test_a_tokenizer_that_lays_out_pairs_otherwise_is_refused(tmp_path):
    folder = save_tiny_encoder(tmp_path)
    stored = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    stored["post_processor"]["pair"].reverse()
    (folder / "tokenizer.json").write_text(json.dumps(stored), encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(
        '{"tokenizer_class": "PreTrainedTokenizerFast", "sep_token": "[SEP]"}'
    )
    with pytest.raises(MatchwiseError, match="lays out a pair"):
        DCMatchForSequenceClassification.from_encoder(folder, own_embeddings=True)


@pytest.mark.slow
def test_its_graph_scores_the_same(tmp_path, matchwise_command):
    trained = tiny_dcmatch(own_embeddings=True, separator_id=3)
    trained.config.encoder_config.name_or_path = str(tmp_path / "encoder")
    folder = save_livened(trained, tmp_path / "model")
    assert matchwise_command("export", folder, tmp_path / "graph", "--format", "onnx")[0] == 0
    assert str(tmp_path) not in (tmp_path / "graph/config.json").read_text()
    expected, found = (
        Matcher.from_pretrained(model).score(text_pairs(ENGLISH_PAIRS)) for model in (folder, tmp_path / "graph")
    )
    assert found == pytest.approx(expected, abs=1e-4)
