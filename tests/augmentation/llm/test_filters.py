import pytest

from matchwise.augmentation.llm.filters import Rewrite, filter_rewrites
from matchwise.lexicons.quantities import number_values

THRESHOLDS = {"en": 0.8, "zh": 0.8}


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("1,000 or one thousand or 一千", [1000] * 3),
        ("twenty-five, 2.5 million and the 3rd or third", [25, 2_500_000, 3, 3]),
        ("三百二十万、5万、十二、两个、一百零五、１０", [3_200_000, 50_000, 12, 2, 105, 10]),
        ("-5 degrees, COVID-19, pages 3-4", [-5, 19, 3, 4]),
        ("two three-day trips", [2, 3]),
        ("How does one often phone someone?", []),
        ("查一下，万一十分麻烦", []),
        ("十分钟", [10]),
        ("一千五、两万五、一千零五、二十五、一万二千三", [1500, 25_000, 1005, 25, 12_300]),
    ],
)
def test_numbers_are_read_by_value(text, numbers):
    assert number_values(text) == numbers


@pytest.mark.parametrize(
    ("source", "text", "fault"),
    [
        ("Why can't I pay in 3 parts?", "Why am I unable to pay in three parts?", None),
        ("为什么不能分3期", "为啥无法分三期", None),
        ("能退款吗", "能不能退款", None),
        ("iPhone 13 Pro Max 价格", "iPhone 13 Pro Max 多少钱", None),
        ("How do I pay?", "how do I  pay", "echo"),
        ("How do I pay?", "...", "no words"),
        ("How do I pay?", "怎么付款？", "wrong language"),
        ("How do I pay?", "Как оплатить?", "wrong language"),
        ("怎么付款", "How do I pay?", "wrong language"),
        ("How do I pay?", "You pay by card.", "no longer a question"),
        ("How do I pay?", "Ways to pay:", "no longer a question"),
        ("Why can't I pay?", "Why can I pay?", "negation changed"),
        ("Not paid and not sent", "Paid and sent", "negation changed"),
        ("钱到账了", "钱没到账", "negation changed"),
        ("Top 10 films", "Top films", "numbers changed"),
        ("From 5 to 10", "From 10 to 5", "numbers changed"),
        ("分三期", "分六期", "numbers changed"),
    ],
)
def test_a_rewrite_is_kept_or_counted_under_its_fault(source, text, fault):
    kept, dropped = filter_rewrites([Rewrite(source, text, 1)], [], lambda pairs: [0.9] * len(pairs), THRESHOLDS)
    assert (len(kept), dropped) == ((0, {fault: 1}) if fault else (1, {}))


def test_the_cosine_must_pass_the_threshold_and_the_pair_be_new():
    scores = {"above": 0.801, "at": 0.8}
    rewrites = [Rewrite("source", text, 1) for text in ["above", "at", "Above!", "known"]]
    kept, dropped = filter_rewrites(
        rewrites, [("Known", "source")], lambda pairs: [scores[b] for _, b in pairs], THRESHOLDS
    )
    assert kept == rewrites[:1]
    assert dropped == {"not similar enough": 1, "repeat": 1, "already in the data": 1}
