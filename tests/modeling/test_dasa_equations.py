"""DASA's operators and forward pass against the equations, written out for one example with lists and loops."""

import pytest
import torch
from tiny import CHINESE_PAIRS, liven
from torch.nn.functional import cosine_similarity

from matchwise import DASACollator, DASAConfig, DASAForSequenceMatching
from matchwise._modeling.layers_dasa import Attention, Pooling
from matchwise._modeling.lexicon import NEGATOR_SEMEME
from matchwise._modeling.tokenization_dasa import analyser_of

WIDTH = 16


def feed_forward(net, x):
    return net.output(torch.relu(net.hidden(x)))


def feature_scores(scorer, x):
    return 15 * torch.tanh(feed_forward(scorer, x) / 15)


def pool(pooling, members):
    """ϱ."""
    weights = torch.stack([feature_scores(pooling.scorer, x) for x in members]).softmax(dim=0)
    return sum(u * x for u, x in zip(weights, members, strict=True))


def attend(attention, query, members):
    """χ."""
    size = WIDTH // attention.heads
    scores = []
    for x in members:
        dots = (attention.query(query) * attention.key(x)).view(-1, size).sum(dim=1) / size**0.5
        scores.append(dots.repeat_interleave(size) + feature_scores(attention.scorer, x))
    weights = torch.stack(scores).softmax(dim=0)
    gathered = sum(u * attention.value(x) for u, x in zip(weights, members, strict=True))
    return gathered if attention.norm is None else attention.norm(query + gathered)


def reached(words, i, forward):
    edges = [
        j for j, word in enumerate(words) if (word.start == words[i].end if forward else word.end == words[i].start)
    ]
    return {i}.union(*(reached(words, j, forward) for j in edges))


def literal_graph(model, words, h):
    graph = model.graph

    def sense_vector(sememes):
        encoder = graph.sense_encoder
        e = [encoder.projection(encoder.embeddings.weight[sememe]) for sememe in sememes]
        return pool(encoder.pooling, [attend(encoder.attention, x, e) for x in e])  # Eq. 4, 5

    def kept(sense):
        return [sememe for sememe in sense if model.config.use_negators or sememe != NEGATOR_SEMEME]

    g = [[sense_vector(kept(sense)) for sense in word.senses if kept(sense)] for word in words]
    for context, selector in zip(graph.contexts, graph.selectors, strict=True):
        for i in range(len(words)):
            for k, sense in enumerate(g[i]):
                if model.config.graph == "lstm":
                    r = context.lstm(torch.stack(h))[0][i]
                else:
                    ahead = attend(context.ahead, sense, [h[j] for j in reached(words, i, True)])
                    behind = attend(context.behind, sense, [h[j] for j in reached(words, i, False)])
                    r = torch.cat([ahead, behind])  # Eq. 6
                g[i][k] = graph.sense_gate(r, sense)  # Eq. 7
        h = [graph.word_gate(attend(selector, x, senses), x) if senses else x for x, senses in zip(h, g, strict=True)]
    return h


def literal_logits(model, tokenizer, texts):
    tokens = tokenizer(*texts, return_tensors="pt")
    states = model.encoder(tokens["input_ids"], token_type_ids=tokens["token_type_ids"]).last_hidden_state[0]
    y, upsilon = [], []
    for side, text in enumerate(texts):
        words, negators = analyser_of(tokenizer).sentence(text)
        c = {t: model.token_projection(states[t]) for t, owner in enumerate(tokens.sequence_ids()) if owner == side}
        covered = [{tokens.char_to_token(0, place, side) for place in range(w.start, w.end)} - {None} for w in words]
        h = [pool(model.word_pooling, [c[t] for t in tokens]) for tokens in covered]  # Eq. 2, 3
        if model.config.use_senses:
            # A space is no part of the lattice, so the words on its two sides meet.
            solid = [
                w._replace(start=len(text[: w.start].replace(" ", "")), end=len(text[: w.end].replace(" ", "")))
                for w in words
            ]
            h = literal_graph(model, solid, h)
        around = {t: [x for x, tokens in zip(h, covered, strict=True) if t in tokens] for t in c}
        y.append([model.token_norm(c[t] + pool(model.token_pooling, around[t])) for t in c])
        is_negative = model.config.use_negators and len(negators) % 2 == 1  # Eq. 8
        upsilon.append(model.matcher.cosines.negation if is_negative else torch.ones(WIDTH))

    z = []
    for same, other in ((0, 1), (1, 0)):
        compared = []
        for token in y[same]:
            p, q = (attend(model.matcher.attention, token, y[side]) for side in (same, other))
            d = [
                cosine_similarity(w * p * upsilon[same], w * q * upsilon[other], dim=0)  # Eq. 11
                for w in model.matcher.cosines.perspectives
            ]
            compared.append(feed_forward(model.matcher.comparison, torch.cat([p, torch.stack(d)])))  # Eq. 12
        z.append(pool(model.matcher.pooling, compared))
    return feed_forward(model.classifier, torch.cat([states[0], *z, (z[0] - z[1]).abs(), z[0] * z[1]]))  # Eq. 13


@pytest.fixture
def sets():
    torch.manual_seed(0)
    membership = torch.tensor([[1, 1, 1, 1, 1], [0, 1, 0, 1, 0], [0, 0, 0, 0, 1], [0, 0, 0, 0, 0]]).bool()
    return torch.randn(4, WIDTH), torch.randn(5, WIDTH), membership


def test_pooling_follows_its_equation(sets):
    _, members, membership = sets
    pooling = Pooling(WIDTH)
    expected = [pool(pooling, members[row]) for row in membership[:3]] + [torch.zeros(WIDTH)]
    torch.testing.assert_close(pooling(members, membership), torch.stack(expected))


@pytest.mark.parametrize("heads", [1, 4])
@pytest.mark.parametrize("scale", [1, 300], ids=["ordinary", "huge scores"])
def test_attention_follows_its_equation(sets, heads, scale):
    queries, members, membership = sets
    members = members * scale
    attention = Attention(DASAConfig(width=WIDTH, attention_heads=heads))
    expected = [attend(attention, query, members[row]) for query, row in zip(queries, membership[:3], strict=False)]
    found = attention(queries, members, membership)
    torch.testing.assert_close(found, torch.stack([*expected, torch.zeros(WIDTH)]), atol=1e-5 * scale, rtol=1e-4)


def test_attention_weights_are_the_mean_of_its_softmax_over_features():
    torch.manual_seed(0)
    attention = liven(Attention(DASAConfig(width=4, attention_heads=2)))
    queries, members = torch.randn(1, 1, 4), torch.randn(1, 3, 4)
    dots = (attention.query(queries) * attention.key(members)).view(3, 2, 2).sum(dim=-1) / 2**0.5
    scores = dots.repeat_interleave(2, dim=-1) + attention.scorer(members)[0]
    found = attention.weights(queries, members, torch.tensor([[[True, True, False]]]))[0, 0]
    torch.testing.assert_close(found, torch.cat([scores[:2].softmax(dim=0).mean(dim=1), torch.zeros(1)]))


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"use_senses": False},
        {"use_negators": False},
        {"graph": "lstm"},
        {"attention_heads": 4, "attention_residual": True, "graph_layers": 3, "num_labels": 3},
    ],
    ids=str,
)
@torch.no_grad()
def test_the_logits_and_the_loss_follow_the_equations(encoder_folder, tokenizer, variant):
    model = liven(DASAForSequenceMatching.from_encoder(encoder_folder, width=WIDTH, perspectives=5, **variant)).eval()
    batch = DASACollator(tokenizer)(CHINESE_PAIRS)
    output = model(**batch)
    expected = torch.stack([literal_logits(model, tokenizer, (row["text_a"], row["text_b"])) for row in CHINESE_PAIRS])
    torch.testing.assert_close(output.logits, expected, atol=1e-4, rtol=0)
    loss = -expected.softmax(dim=1)[range(len(expected)), batch["labels"]].log().mean()  # Eq. 14
    assert output.loss.item() == pytest.approx(loss.item(), abs=1e-4)


def test_the_parity_of_negators_changes_the_output_and_their_number_does_not(encoder_folder, tokenizer):
    torch.manual_seed(0)
    model = DASAForSequenceMatching.from_encoder(encoder_folder).eval()
    assert (model.matcher.cosines.negation == -1).all()
    inputs = tokenizer("怎么取消订单", "如何取消订单", return_tensors="pt")
    none, one, two, three = (model(**{**inputs, "negator_counts": torch.tensor([[z, 0]])}).logits for z in range(4))
    assert torch.equal(none, two) and torch.equal(one, three)
    assert (none - one).abs().max() > 1e-3
