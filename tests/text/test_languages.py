import pytest

from matchwise import MatchwiseError
from matchwise.text.languages import detect_language, identify_language, main_language


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["How do I pay?", "What does 你好 mean in English?", "404"], "en"),
        (["iPhone Pro怎么充电", "退款", "OK"], "zh"),
        (["鲜の每日C多少钱一瓶", "哈利・波特"], "zh"),
        (["返金の方法を教えて", "ﾊﾟｽﾜｰﾄﾞ"], "ja"),
        (["返金方法", "営業時間", "送料無料", "解約したい", "ログインできない"], "ja"),
        (["What does の mean in a title?"], "en"),
    ],
)
def test_the_language_of_most_texts_wins(texts, language):
    assert detect_language(texts) == language


def test_another_script_is_not_passed_off_as_one_of_ours():
    with pytest.raises(MatchwiseError, match="--language"):
        detect_language(["Как вернуть деньги"])


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Bitte meine Bestellung nicht stornieren", "other"),
        ("donde esta mi pedido", "other"),
        ("Как вернуть деньги", "other"),
        ("What does 'Bestellung stornieren' mean?", "en"),
        ("José García López", "en"),
        ("cancle my ordr", "en"),
        ("kubectl get pods", "en"),
        ("refund", "en"),
        ("我想cancel订单", "zh"),
        ("404", None),
    ],
)
def test_latin_letters_are_english_unless_they_are_plainly_not(text, language):
    assert identify_language(text) == language


def test_german_texts_get_the_defaults_of_english_but_are_not_taken_for_it():
    texts = ["Wie kann ich bezahlen?", "Wo ist mein Paket?", "Newsletter"]
    assert (detect_language(texts), main_language(texts)) == ("en", "other")


def test_plain_english_loads_neither_the_identifier_nor_the_dictionary(monkeypatch):
    """Either would slow the start of a command."""
    monkeypatch.delattr("matchwise.text.languages._identifier")
    assert identify_language("cancel my order") == "en"
    monkeypatch.delattr("matchwise.text.languages._english_words")
    assert identify_language("How do I pay?") == "en"
