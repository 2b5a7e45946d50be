import pytest
import torch
from tiny import DEBERTA_V3, dcmatch_batch, gradients, liven, tiny_dcmatch

from matchwise._modeling.unpadded import _DESIGNS, _dropout_factors


def last_layer_inputs(model):
    """A list that gains the shape of each input of the last feed-forward layer."""
    shapes = []
    dense = model.encoder.encoder.layer[-1].intermediate.dense
    dense.register_forward_pre_hook(lambda module, args: shapes.append(tuple(args[0].shape[:-1])))
    return shapes


@pytest.mark.parametrize("padding_side", ["right", "left"])
@pytest.mark.parametrize("masks", [True, False])
@pytest.mark.parametrize("kind", [*_DESIGNS, "deberta-v2"])
def test_the_loss_and_gradients_are_those_of_masked_passes_from_fewer_states(kind, masks, padding_side):
    model = liven(tiny_dcmatch(kind, DEBERTA_V3 if kind == "deberta-v2" else None))
    inputs = dcmatch_batch(masks, padding_side, repeats=2)
    shapes = last_layer_inputs(model)
    found, found_gradients = gradients(model, inputs)
    pairs = len(inputs["labels"])
    assert shapes[-1] == (int(inputs["attention_mask"].sum()) + 2 * pairs if masks else pairs,)

    model.config.pack_tokens = False
    expected, expected_gradients = gradients(model, inputs)
    assert shapes[-1] == inputs["input_ids"].shape
    torch.testing.assert_close(dict(found), dict(expected), atol=1e-4, rtol=0)
    torch.testing.assert_close(found_gradients, expected_gradients, atol=1e-4, rtol=0)


def test_attention_with_dropout_is_the_same_attention():
    model, inputs = liven(tiny_dcmatch()), dcmatch_batch()
    expected = model(**inputs).loss
    for layer in model.encoder.encoder.layer:
        # Too low a rate to drop anything, but it takes the other branch.
        layer.attention.self.dropout.p = layer.output.dropout.p = 1e-9
    torch.testing.assert_close(model(**inputs).loss, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("rate", [0.1, 0.5, 1.0])
def test_dropout_drops_its_rate_keeps_the_mean_and_follows_the_seed(rate):
    like = torch.empty(1001, 203)
    torch.manual_seed(0)
    first, second = _dropout_factors(like, rate), _dropout_factors(like, rate)
    assert (first == 0).float().mean() == pytest.approx(rate, abs=0.005)
    assert first.mean() == pytest.approx(float(rate < 1), abs=0.01)
    assert torch.equal(first, second) == (rate == 1)
    torch.manual_seed(0)
    assert torch.equal(_dropout_factors(like, rate), first)


def test_training_drops_out_and_scoring_does_not():
    model, inputs = tiny_dcmatch(encoder={"hidden_dropout_prob": 0.5}, classifier_dropout=0.0), dcmatch_batch()
    model.encoder.embeddings.dropout.p = 0.0
    assert not torch.equal(model(**inputs).logits, model(**inputs).logits)
    assert torch.equal(model.eval()(**inputs).logits, model(**inputs).logits)


def test_a_hook_on_a_layer_is_still_called():
    model, calls = tiny_dcmatch(), []
    model.encoder.encoder.layer[0].register_forward_hook(lambda *arguments: calls.append(1))
    model(**dcmatch_batch())
    assert calls == [1]


def test_an_encoder_that_computes_something_else_is_not_bypassed():
    model, inputs = liven(tiny_dcmatch(encoder={"is_decoder": True})).eval(), dcmatch_batch(masks=False)
    found = model(**inputs).logits
    model.config.pack_tokens = False
    torch.testing.assert_close(found, model(**inputs).logits)


@pytest.mark.parametrize("own_embeddings", [False, True])
@pytest.mark.parametrize("masks", [False, True])
def test_bf16_rounds_the_number_of_tokens_and_keeps_the_answers(masks, own_embeddings):
    model, inputs = liven(tiny_dcmatch(own_embeddings=own_embeddings, separator_id=3)), dcmatch_batch(masks)
    expected, counts = model(**inputs), []
    first_layer = model.encoder.encoder.layer[0].intermediate.dense
    first_layer.register_forward_pre_hook(lambda module, args: counts.append(len(args[0])))
    with torch.autocast("cpu", torch.bfloat16):
        found = model(**inputs)
    assert {count % 32 for count in counts} == {0}
    torch.testing.assert_close(dict(found), dict(expected), atol=0.05, rtol=0, check_dtype=False)
