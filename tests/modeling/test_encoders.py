"""What `from_encoder` takes from a pretrained encoder, and what it refuses."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from tiny import CHINESE_PAIRS, LEXICON, SIZES, save_livened, save_tiny_encoder, tiny_config
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from matchwise import DASAForSequenceMatching, DASATokenizer, DCMatchForSequenceClassification, MatchwiseError
from matchwise._modeling.pretrained import quiet_loading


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


def save_nli(folder, kind, **settings):
    config = tiny_config(kind, id2label={0: "neutral", 1: "ENTAILMENT", 2: "contradiction"}, **settings)
    model = AutoModelForSequenceClassification.from_config(config)
    save_livened(model, folder)
    return model


@pytest.mark.parametrize("kind", ["bert", "roberta", "deberta-v2", "distilbert", "electra"])
@pytest.mark.parametrize("model_class", [DCMatchForSequenceClassification, DASAForSequenceMatching])
def test_a_model_starts_with_the_answers_of_its_nli_encoder_and_keeps_them_when_saved(model_class, kind, tmp_path):
    nli = save_nli(tmp_path / "nli", kind, **{"pooler_hidden_size": 32} if kind == "deberta-v2" else {})
    texts = [[row[side] for row in CHINESE_PAIRS] for side in ("text_a", "text_b")]
    tokenizer = DASATokenizer.from_encoder(tmp_path / "nli", lexicon=LEXICON)
    inputs = tokenizer(*texts, padding=True, return_tensors="pt", return_token_type_ids=False)
    tokens = {name: inputs[name] for name in ("input_ids", "attention_mask")}
    neutral, entailment, contradiction = nli(**tokens).logits.unbind(dim=1)

    model_class.from_encoder(tmp_path / "nli").save_pretrained(tmp_path / "model")
    model = model_class.from_pretrained(tmp_path / "model")
    found = model(**inputs if model_class is DASAForSequenceMatching else tokens).logits
    torch.testing.assert_close(found, torch.stack([(neutral + contradiction) / 2, entailment], dim=1))
    assert model.config.matchwise_format == 3


def test_with_more_classes_the_last_starts_as_entailment_and_the_rest_lead_up_to_it(tmp_path):
    nli = save_nli(tmp_path, "bert")
    low, middle, high = DCMatchForSequenceClassification.from_encoder(tmp_path, num_labels=3).classifier.output.weight
    torch.testing.assert_close(high, nli.classifier.weight[1])
    torch.testing.assert_close(middle, (low + high) / 2)


def test_a_head_of_another_design_is_not_kept(tmp_path):
    save_nli(tmp_path, "modernbert")
    assert DCMatchForSequenceClassification.from_encoder(tmp_path).config.head_activation is None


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


def test_threads_that_load_at_once_leave_transformers_log_level_as_it_was():
    def load(_):
        with quiet_loading():
            time.sleep(0.01)

    before = logging.get_verbosity()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(load, range(2)))
    assert logging.get_verbosity() == before != logging.ERROR
