"""Each loss term against the paper's equations, written out one pair and one class at a time."""

import itertools
import math

import pytest
import torch
from tiny import ENGLISH_PAIRS, gradients, liven, tiny_tokenizer

from matchwise import DCMatchCollator, DCMatchForSequenceClassification, KeywordExtractor, MatchwiseError
from matchwise._modeling.modeling_dcmatch import combined_log_probabilities, divide_and_conquer_loss


def literal_q(keyword, intent):
    """Eq. 5 and 6."""
    classes = range(len(keyword))
    return [
        keyword[n] * intent[n]
        + sum(keyword[n] * intent[m] for m in classes if m > n)
        + sum(keyword[m] * intent[n] for m in classes if m > n)
        for n in classes
    ]


def literal_terms(model, row):
    """Eq. 1 to 7 for one unpadded pair."""

    def view(visible):
        states = model.encoder(row["input_ids"], visible.long(), row["token_type_ids"]).last_hidden_state[0]
        logits = model.classifier.output(torch.tanh(model.classifier.dense(states[0])))
        return states, logits.double().softmax(dim=0)

    def kl(first, second):
        return sum(p * torch.log(p / q) for p, q in zip(first, second, strict=True))

    keywords, intent = row["keyword_mask"].bool(), row["intent_mask"].bool()
    states, p = view(row["attention_mask"])
    q = literal_q(view(~intent)[1], view(~keywords)[1])
    ds = torch.zeros(())
    for mask, sign in ((keywords[0], 1), (intent[0], -1)):
        if mask.any():
            ds = ds - torch.log(torch.sigmoid(sign * states[mask].mean(dim=0) @ model.keyword_scorer.weight[0]))
    return {"sm": -torch.log(p[row["labels"][0]]), "ds": ds, "dc": (kl(p, q) + kl(q, p)) / 2}


@pytest.fixture(scope="module")
def collator():
    return DCMatchCollator(tiny_tokenizer(), KeywordExtractor())


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("training", [True, False])
def test_terms_and_gradients_follow_the_equations(encoder_folder, collator, classes, training):
    weights = {"sm": 1, "ds": 0.3, "dc": 0.7}
    model = DCMatchForSequenceClassification.from_encoder(
        encoder_folder, num_labels=classes, ds_weight=weights["ds"], dc_weight=weights["dc"]
    )
    liven(model).train(training)
    # The fourth pair has only keywords, and the fifth has none.
    rows = [*ENGLISH_PAIRS, {"text_a": "how do i", "text_b": "why not"}]
    rows = [row | {"label": index % classes} for index, row in enumerate(rows)]
    output, found = gradients(model, collator(rows))

    model.zero_grad()
    each = [literal_terms(model, collator([row])) for row in rows]
    expected = {name: sum(terms[name] for terms in each) / len(rows) for name in weights}
    total = sum(weights[name] * term for name, term in expected.items())  # Eq. 8
    total.backward()

    for name, term in expected.items():
        assert term > 0.001
        assert output.loss_terms[name].item() == pytest.approx(term.item(), abs=1e-5)
    assert output.loss.item() == pytest.approx(total.item(), abs=1e-5)
    for name, parameter in model.named_parameters():
        torch.testing.assert_close(found[name], parameter.grad, atol=1e-5, rtol=1e-4, msg=name)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_q_is_the_distribution_of_the_lower_class(classes):
    torch.manual_seed(classes)
    keyword, intent = torch.randn(2, 1, classes) * 3
    expected = torch.zeros(classes)
    for k, i in itertools.product(range(classes), repeat=2):
        expected[min(k, i)] += keyword.softmax(1)[0, k] * intent.softmax(1)[0, i]
    torch.testing.assert_close(combined_log_probabilities(keyword, intent).exp()[0], expected)


def test_q_keeps_its_precision_when_both_views_are_sure():
    sure = torch.tensor([[-50.0, 50.0]])
    assert combined_log_probabilities(sure, sure)[0, 0].item() == pytest.approx(-100 + math.log(2), abs=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_extreme_logits_give_finite_gradients(dtype):
    corners = torch.tensor(list(itertools.product([-50.0, 50.0], repeat=9)), dtype=dtype, requires_grad=True)
    loss = divide_and_conquer_loss(*corners.split(3, dim=1))
    loss.backward()
    assert loss.isfinite() and corners.grad.isfinite().all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("extractor", [lambda text: [], lambda text: [(0, len(text))]], ids=["none", "all"])
def test_no_keywords_or_only_keywords_give_a_finite_loss(encoder_folder, extractor, dtype):
    model = DCMatchForSequenceClassification.from_encoder(encoder_folder, dtype=dtype)
    output, found = gradients(model, DCMatchCollator(tiny_tokenizer(), extractor)(ENGLISH_PAIRS))
    assert output.loss.isfinite() and all(gradient.isfinite().all() for gradient in found.values())


def test_without_masks_the_loss_is_the_classification_loss_alone(encoder_folder):
    model = liven(DCMatchForSequenceClassification.from_encoder(encoder_folder))
    batch = DCMatchCollator(tiny_tokenizer(), None)(ENGLISH_PAIRS)
    output, found = gradients(model, batch)
    assert output.loss == torch.nn.functional.cross_entropy(output.logits, batch["labels"])
    assert output.keyword_logits is None and output.intent_logits is None
    assert found["keyword_scorer.weight"] is not None, "DDP needs every parameter in the graph"


def test_masks_must_come_together_and_padded(encoder_folder, collator):
    model = DCMatchForSequenceClassification.from_encoder(encoder_folder)
    batch = collator(ENGLISH_PAIRS)
    with pytest.raises(MatchwiseError, match="both, or neither"):
        model(**batch | {"intent_mask": None})
    with pytest.raises(MatchwiseError, match="Pad the masks"):
        model(**batch | {"intent_mask": batch["intent_mask"][:, :3]})
