import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import dcmatch_batch, gradients, liven, tiny_dcmatch

from matchwise._modeling.views import _arrange, find_packing

PACKABLE = ["bert", "roberta", "xlm-roberta", "albert", "distilbert", "electra"]
OTHERS = ["deberta", "deberta-v2", "mpnet", "funnel", "modernbert"]


def encoder_calls(model):
    """A list that gains the shape of each input that the encoder gets."""
    calls = []
    model.encoder.register_forward_pre_hook(
        lambda module, args, kwargs: calls.append(kwargs["input_ids"].shape), with_kwargs=True
    )
    return calls


@pytest.mark.parametrize("padding_side", ["right", "left"])
@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("kind", PACKABLE)
def test_packed_and_masked_views_agree(kind, attention, padding_side):
    model = liven(tiny_dcmatch(kind, attn_implementation=attention))
    inputs, calls = dcmatch_batch(padding_side=padding_side), encoder_calls(model)
    packed, packed_gradients = gradients(model, inputs)
    assert len(calls) == 1
    assert calls[0].numel() < 2 * inputs["input_ids"].numel()

    model.config.pack_tokens = False
    masked, masked_gradients = gradients(model, inputs)
    assert len(calls) == 1 + 3
    for name in ("loss", "logits", "keyword_logits", "intent_logits"):
        torch.testing.assert_close(packed[name], masked[name], atol=1e-4, rtol=0)
    torch.testing.assert_close(packed_gradients, masked_gradients, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", OTHERS)
def test_other_encoders_train_on_masked_views(kind):
    model, inputs = liven(tiny_dcmatch(kind)), dcmatch_batch()
    calls = encoder_calls(model)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for _ in range(20):
        output, found = gradients(model, inputs)
        optimizer.step()
    assert len(calls) == 3 * 20
    assert all(gradient is not None for gradient in found.values())
    assert output.loss_terms["sm"] < 0.4


def test_the_choice_follows_what_an_encoder_does_and_not_its_type():
    windowless = liven(tiny_dcmatch("modernbert", encoder={"local_attention": 1024}))
    calls = encoder_calls(windowless)
    packed = windowless(**dcmatch_batch())
    assert len(calls) == 1
    windowless.config.pack_tokens = False
    torch.testing.assert_close(packed.loss, windowless(**dcmatch_batch()).loss, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["bert", *OTHERS])
def test_a_view_learns_nothing_from_its_hidden_tokens(kind):
    model, inputs = liven(tiny_dcmatch(kind)).eval(), dcmatch_batch()
    before = model(**inputs)
    after = model(**inputs | {"input_ids": inputs["input_ids"].masked_fill(inputs["intent_mask"].bool(), 9)})
    torch.testing.assert_close(before.keyword_logits, after.keyword_logits, atol=1e-5, rtol=0)
    assert not torch.allclose(before.intent_logits, after.intent_logits, atol=1e-3)


def test_without_dc_weight_training_runs_no_extra_view():
    model, inputs = tiny_dcmatch("bert", dc_weight=0, pack_tokens=False), dcmatch_batch()
    calls = encoder_calls(model)
    assert set(model(**inputs).loss_terms) == {"sm", "ds"}
    assert len(calls) == 1
    assert model.eval()(**inputs).keyword_logits is not None


def test_without_masks_training_packs_and_scoring_is_an_ordinary_pass():
    model = liven(tiny_dcmatch("bert"))
    inputs = dcmatch_batch(masks=False)
    calls = encoder_calls(model)
    packed, ordinary = gradients(model.train(), inputs)[1], gradients(model.eval(), inputs)[1]
    assert len(calls) == 2 and calls[0].numel() < calls[1].numel() == inputs["input_ids"].numel()
    torch.testing.assert_close(packed, ordinary, atol=1e-4, rtol=0)


def test_the_probe_leaves_the_random_stream_alone():
    encoder = tiny_dcmatch().encoder
    before = torch.get_rng_state()
    assert find_packing(encoder) is not None
    assert torch.equal(before, torch.get_rng_state())


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(1, 64), min_size=1, max_size=50))
def test_sequences_never_overlap_or_cross_a_row(lengths):
    starts, rows, width = _arrange(lengths, max_width=64)
    slots = [slot for start, length in zip(starts, lengths, strict=True) for slot in range(start, start + length)]
    assert len(set(slots)) == sum(lengths) and max(slots) < rows * width and width <= 64
    assert all(start % width + length <= width for start, length in zip(starts, lengths, strict=True))
