import pytest

from matchwise._modeling.negators import NEGATORS


def negators(text):
    return [text[start:end] for start, end in NEGATORS.find(text)]


@pytest.mark.parametrize("negator", "不 没 别 未 无 非 勿 毋 弗 莫 没有 不能 无法 沒有 無法".split())
def test_a_negator_counts_once_with_its_compound(negator):
    assert negators(f"他{negator}去北京") == [negator]


@pytest.mark.parametrize("word", "非常 未来 不错 无锡 无线 区别 别人 特别 是否 对不起".split())
def test_an_exception_holds_none(word):
    assert negators(f"这{word}好") == []


@pytest.mark.parametrize(
    "question",
    "能不能退款 有没有优惠 可不可以退 可以不可以退 喜欢不喜欢 到账了没 行不行啊".split()
    + "到账了没？ 到账了没有 可以退款不 可以不？".split(),
)
def test_a_question_form_holds_none(question):
    assert negators(question) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我不得不退款", ["不", "不"]),
        ("不是没有钱", ["不是", "没有"]),
        ("能不能不还款", ["不"]),
        ("为什么还没还款", ["没"]),
        ("转出没到账", ["没"]),
        ("只要不逾期", ["不"]),
        ("这个别删", ["别"]),
        ("我还没", ["没"]),
        ("为什么我没有？", ["没有"]),
        ("没收到验证码", ["没"]),
        ("护照被没收了", []),
        ("审核不过怎么办", ["不"]),
        ("无线网非常慢，打不开", ["不"]),
        ("I can't pay and it is not free", ["n't", "not"]),
        ("It doesn’t work, I dont know why", ["n’t", "dont"]),
        ("Not only a notice: is it open or not?", []),
        ("No refund without a receipt", ["No", "without"]),
    ],
)
def test_a_sentence_gives_its_negators_in_order(text, expected):
    assert negators(text) == expected
