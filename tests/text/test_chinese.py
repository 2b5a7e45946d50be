import pytest

from matchwise.matcher.inputs import Preparation
from matchwise.text.chinese import simplified


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        ("襯衫\0縮水 iPhone 𠮷", "", "衬衫\0缩水 iPhone 𠮷"),
        ("土著的显著特点", "", "土著的显著特点"),
        ("滑鼠壞了", "", "滑鼠坏了"),
        ("滑鼠壞了", "鼠标没反应", "鼠标坏了"),
        ("個人資料", "个人资料和数据", "个人资料"),
        ("記憶體不足", "内存不足", "记忆体不足"),
    ],
)
def test_each_character_keeps_its_place_and_a_word_follows_the_other_text(text, other, expected):
    assert simplified(text, other) == expected


def test_the_models_read_the_words_that_the_pair_shares():
    preparation = Preparation(cleans=True, keeps_order=True, simplifies=True)
    assert preparation.pair(("滑鼠壞了", "鼠标没反应")) == ("鼠标坏了", "鼠标没反应")
