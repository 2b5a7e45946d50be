"""The ready matchers with their own models, which the first run downloads."""

import pytest
from huggingface_hub import constants

from matchwise import Matcher, read_pairs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cases(shared_data):
    if not (folder := shared_data.parent / "cases" / "answers").is_dir():
        pytest.skip("there is no `cases` folder beside MATCHWISE_DATA")
    return [row for path in sorted(folder.glob("*.tsv")) for row in read_pairs(path, label_order="0,1")]


@pytest.fixture(scope="module", params=["ready-en", "ready-zh"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def matcher(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        return Matcher.from_pretrained(name)


def test_a_not_parts_two_texts_and_a_rewording_does_not(name, matcher):
    request_, refusal, rewording = {
        "ready-en": ("Cancel my order", "Do not cancel my order", "Please cancel my order"),
        "ready-zh": ("我要取消订单", "我不要取消订单", "我想取消订单"),
    }[name]
    why = matcher.explain(request_, refusal)
    assert (why.decision, why.differences[0].kind) == ("no_match", "negation")
    assert matcher.explain(request_, rewording).decision == "match"


def test_the_faults_that_users_report(cases, matcher):
    for row, found in zip(cases, matcher.predict(cases), strict=True):
        a, b, is_match = row["text_a"], row["text_b"], bool(row["label"])
        assert (found.decision == "match") == is_match, row
        assert (matcher.search([a], [b])[0].decision == "match") == is_match, row
        assert (matcher.dedupe([a, b])[1].group == 0) == is_match, row
