"""What `from_encoder` takes from a pretrained encoder, and what it refuses."""

import pytest
import torch
from tiny import SIZES, save_tiny_encoder
from transformers import AutoConfig, AutoModel, AutoTokenizer

from matchwise import DASAForSequenceMatching, DCMatchForSequenceClassification, MatchwiseError


@pytest.mark.parametrize("model_class", [DCMatchForSequenceClassification, DASAForSequenceMatching])
def test_from_encoder_keeps_the_pretrained_weights(model_class, encoder_folder):
    model = model_class.from_encoder(encoder_folder, encoder_layers=1, num_labels=3)
    pretrained = AutoModel.from_pretrained(encoder_folder).state_dict()
    assert all(torch.equal(weight, pretrained[name]) for name, weight in model.encoder.state_dict().items())
    assert len(model.encoder.encoder.layer) == 1
    assert all(module.training for module in model.modules())
    assert model.config.directed


@pytest.mark.parametrize(("kind", "pooler"), [("bert", "pooler.dense.weight"), ("albert", "pooler.weight")])
def test_the_dcmatch_head_starts_from_the_pooler(kind, pooler, tmp_path):
    model = DCMatchForSequenceClassification.from_encoder(save_tiny_encoder(tmp_path, kind))
    assert torch.equal(model.classifier.dense.weight, AutoModel.from_pretrained(tmp_path).state_dict()[pooler])
    assert model.config.mask_token_id == AutoTokenizer.from_pretrained(tmp_path).mask_token_id


def test_an_encoder_that_cannot_lose_its_pooler_saves(tmp_path):
    config = AutoConfig.for_model("squeezebert", **SIZES["bert"], embedding_size=32, vocab_size=9)
    AutoModel.from_config(config).save_pretrained(tmp_path / "encoder")
    model = DCMatchForSequenceClassification.from_encoder(tmp_path / "encoder")
    assert model.classifier.dense.weight.requires_grad and not model.encoder.pooler.dense.weight.requires_grad
    model.save_pretrained(tmp_path / "model")


def test_half_precision_weights_are_trained_in_full_precision(encoder_folder, tmp_path):
    AutoModel.from_pretrained(encoder_folder).half().save_pretrained(tmp_path)
    assert DCMatchForSequenceClassification.from_encoder(tmp_path).dtype == torch.float32


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_labels": 1}, "at least two classes"),
        ({"dc_wieght": 0}, "Did you mean 'dc_weight'"),
        ({"ds_weight": -1}, "0 or more"),
        ({"encoder_layers": 3}, "Choose 1 to 2"),
    ],
)
def test_bad_settings_are_refused(settings, message, encoder_folder):
    with pytest.raises(MatchwiseError, match=message):
        DCMatchForSequenceClassification.from_encoder(encoder_folder, **settings)


def test_models_that_are_no_whole_bidirectional_encoder_are_refused(tmp_path):
    for kind in ("gpt2", "bloom"):
        decoder = AutoConfig.for_model(
            kind, hidden_size=8, n_layer=1, n_head=1, vocab_size=9, bos_token_id=0, eos_token_id=0
        )
        AutoModel.from_config(decoder).save_pretrained(tmp_path / kind)
        with pytest.raises(MatchwiseError, match="left to right"):
            DCMatchForSequenceClassification.from_encoder(tmp_path / kind)

    config = AutoConfig.from_pretrained(save_tiny_encoder(tmp_path / "short"))
    config.num_hidden_layers += 1
    config.save_pretrained(tmp_path / "short")
    with pytest.raises(MatchwiseError, match="stay random"):
        DCMatchForSequenceClassification.from_encoder(tmp_path / "short")
