import pytest

from matchwise.augmentation.llm.client import open_llm
from matchwise.evaluation.baselines import judge
from matchwise.evaluation.robustness import back_translate

VERDICTS = {
    1: ["Yes. Both ask", "**yes**", "Answer: Yes, they", "相同。问的", "是"],
    0: ["No", '"No" - one', "Different.", "Yes, maybe.\n</think>\nNo.", "不同，因为", "不相同"],
    None: ["", "No idea", "Yes or no?", "Not sure", "They may be the same", "是否相同要看情况", "相同点是"],
}


@pytest.mark.parametrize("verdict", VERDICTS)
def test_the_judge_reads_verdicts_and_never_guesses(scripted, verdict):
    answers = iter(VERDICTS[verdict])
    pairs = [(f"a{number}", "b") for number in range(len(VERDICTS[verdict]))]
    assert judge(pairs, open_llm(scripted(lambda messages: next(answers))), "en") == [verdict] * len(pairs)


def test_the_judge_shows_two_shots_and_asks_once_a_pair(mock_server):
    mock_server.reply = lambda messages: "相同。"
    assert judge([("甲", "乙")] * 2, open_llm("mock-model", mock_server.url), "zh") == [1, 1]
    (call,) = mock_server.calls
    assert [message["content"][:2] for message in call["messages"] if message["role"] == "assistant"] == [
        "不同",
        "相同",
    ]
    assert call["messages"][-1]["content"].endswith("<text>甲</text>\n<text>乙</text>")


def test_back_translation_gives_none_where_it_is_unusable(scripted, caplog):
    translations = {
        **{"How do I pay?": "怎么付款？", "怎么付款？": "How can I pay?"},
        **{"Hello": "你好", "你好": "hello!"},
        **{"It works": "能用", "能用": "It does not work"},
        **{"Stay": "Remain", "Silence": ""},
    }
    llm = scripted(lambda messages: translations[messages[0]["content"].split("<text>")[1].removesuffix("</text>")])
    texts = ["Stay", "How do I pay?", "Hello", "It works", "Silence", "How do I pay?"]
    assert back_translate(texts, open_llm(llm), "en") == [None, "How can I pay?", None, None, None, "How can I pay?"]
    assert len(llm.calls) == 8
    assert "wrong language 1, no single line 1, echo 1, negation changed 1" in caplog.text
