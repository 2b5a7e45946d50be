import pytest

from matchwise import MatchwiseError
from matchwise.data.language import detect_language


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["How do I pay?", "What does 你好 mean in English?", "404"], "en"),
        (["iPhone Pro怎么充电", "退款", "OK"], "zh"),
    ],
)
def test_the_language_of_most_texts_wins(texts, language):
    assert detect_language(texts) == language


@pytest.mark.parametrize("text", ["Как вернуть деньги", "返金の方法を教えて"])
def test_other_scripts_are_not_passed_off_as_either(text):
    with pytest.raises(MatchwiseError, match="--language"):
        detect_language([text])
