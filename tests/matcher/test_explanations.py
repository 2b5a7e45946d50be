import json

import pytest
from tiny import tiny_config, tiny_tokenizer
from transformers import AutoModel, AutoModelForSequenceClassification

from matchwise import DCMatchCollator, KeywordExtractor, Matcher
from matchwise.matcher.evidence import reason_for


def test_dcmatch_gives_its_keywords_in_the_users_strings_and_its_views(dcmatch_folder):
    a, b = "\u200b why is  my pass\u00adword wrong?", "how do i cancel my order"
    explanation = Matcher.from_pretrained(dcmatch_folder).explain(a, b)
    assert [a[span.start : span.end] for span in explanation.keywords_a] == ["pass\u00adword", "wrong"]
    assert [span.text for span in explanation.keywords_b] == ["cancel", "order"]

    batch = DCMatchCollator(tiny_tokenizer(), KeywordExtractor())(
        [{"text_a": b, "text_b": "why is my password wrong?"}]
    )
    output = AutoModel.from_pretrained(dcmatch_folder)(**batch)
    found = (explanation.score, explanation.keyword_probability, explanation.intent_probability)
    assert found == pytest.approx([logits.softmax(dim=1)[0, 1].item() for logits in output.values()], abs=1e-5)
    assert explanation.reason == (None if explanation.prediction == 1 else reason_for(*found[1:]))


def test_the_reason_names_the_view_that_sees_no_match():
    views = [(0.2, 0.9), (0.9, 0.2), (0.2, 0.4), (0.8, 0.6)]
    assert [reason_for(*both) for both in views] == ["subject", "intent", "both", None]


@pytest.mark.parametrize("swapped", [False, True])
def test_dasa_gives_each_texts_words_senses_and_negators(dasa_folder, swapped):
    texts = [" 我\u200b不能 修改密码", "南京市长江大桥"][:: -1 if swapped else 1]
    explanation = Matcher.from_pretrained(dasa_folder).explain(*texts)
    own, other = "ba" if swapped else "ab"
    text, words = getattr(explanation, f"text_{own}"), getattr(explanation, f"words_{own}")
    assert [(text[span.start : span.end]) for span in getattr(explanation, f"negators_{own}")] == ["不能"]
    assert getattr(explanation, f"negators_{other}") == []
    senses = {text[word.start : word.end]: word.senses for word in words}
    assert senses["我"] == [] and senses["不能"][0].sememes == ["<negator>", "能够"]
    assert sorted(sorted(sense.sememes) for sense in senses["修改"]) == [["改变"], ["改良", "文字"]]
    weights = [sense.weight for sense in senses["修改"]]
    assert sum(weights) == pytest.approx(1, abs=1e-5) and weights[0] > weights[1]
    assert "大桥" in [word.text for word in getattr(explanation, f"words_{other}")]


def test_truncated_words_are_not_offered_as_evidence(dasa_folder):
    explanation = Matcher.from_pretrained(dasa_folder).explain("修改密码" * 30 + "不能", "密码")
    assert explanation.truncated and explanation.negators_a == [] and explanation.words_a[-1].end <= 64
    assert [(word.text, len(word.senses)) for word in explanation.words_b] == [("密码", 2)]


def test_a_model_without_evidence_says_so(dcmatch_folder):
    stock = Matcher(AutoModelForSequenceClassification.from_config(tiny_config()), tiny_tokenizer())
    assert "plain classifier" in stock.explain("card", "order").note
    plain = Matcher(AutoModel.from_pretrained(dcmatch_folder, dc_weight=0.0), tiny_tokenizer()).explain("card", "order")
    assert "dc_weight 0" in plain.note and plain.reason is plain.keyword_probability is None
    own = Matcher(AutoModel.from_pretrained(dcmatch_folder, keyword_extractor="columns"), tiny_tokenizer())
    assert "extractor" in own.explain("card", "order").note
    assert (
        own.explain("card", " my  order", extractor={"card": [], " my  order": [(5, 10)]}.get).keywords_b[0].text
        == "order"
    )


def test_the_command_prints_json_plain_text_or_colour(matchwise_command, dcmatch_folder, dasa_folder, monkeypatch):
    texts = ("[red]reset\x1b[2J card", "不能修改")
    found = json.loads(matchwise_command("explain", dcmatch_folder, *texts, "--json")[1])
    assert found["text_a"] == texts[0] and {"start": 15, "end": 19, "text": "card"} in found["keywords_a"]
    printed = matchwise_command("explain", dasa_folder, *texts)[1]
    assert "[red]reset" in printed and "negators: 不能" in printed and "修改: 改" in printed and "\x1b" not in printed
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "36mcard\x1b[0m" in matchwise_command("explain", dcmatch_folder, *texts)[1]


@pytest.mark.parametrize("model", ["dcmatch_folder", "dasa_folder"])
def test_every_model_names_the_differences_and_never_against_its_decision(model, request):
    pair = "Cancel order 1234", "Do not cancel order 9876"
    strict, eager = (
        Matcher.from_pretrained(request.getfixturevalue(model), threshold=t).explain(*pair) for t in (1, 0)
    )
    assert [found.kind for found in strict.differences] == ["negation", "number"]
    assert strict.summary == 'The second text says "not". The numbers differ: 1234 and 9876.'
    assert eager.summary == f"The texts score as a match in spite of a difference. {strict.summary}"
