import random

import pytest

from matchwise import KeywordExtractor, MatchwiseError
from matchwise.lexicons.keywords import JiebaViterbi


def keywords(extractor, text):
    return [text[start:end] for start, end in extractor(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Why can't I change my password?", ["change", "password"]),
        ("How many days does a refund of $3.50 take", ["days", "refund", "3.50", "take"]),
        ("  I’m unable to   pay, it doesn’t work 😀", ["pay", "work"]),
        ("What is it?", []),
        ("Won't AI help us get IT jobs in the US?", ["AI", "help", "get", "IT", "jobs", "US"]),
        ("WHAT IS IT TO US?", []),
        ("", []),
    ],
)
def test_english_keywords_are_content_words_and_numbers(text, expected):
    assert keywords(KeywordExtractor(), text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("为什么我无法修改iPhone 15的密码？", ["修改", "iPhone", "15", "密码"]),
        ("请问能不能取消订单，需要多久", ["取消", "订单"]),
        ("网页打不开", ["网页", "打", "开"]),
        ("分3期", ["分", "3", "期"]),
    ],
)
def test_chinese_auxiliaries_question_words_and_negators_are_intent(text, expected):
    assert keywords(KeywordExtractor("jieba"), text) == expected


def test_terms_match_whole_words_and_the_longest_first():
    extractor = KeywordExtractor("terms", terms=["credit", "Credit_Card", "pin", "花呗", "花呗分期", "c++", "café"])
    text = "ＣＲＥＤＩＴ  card shipping PIN 用花呗分期学C++ cafe\u0301"
    assert keywords(extractor, text) == ["ＣＲＥＤＩＴ  card", "PIN", "花呗分期", "C++", "cafe\u0301"]


def test_a_knowledge_base_filters_the_taggers_words(tmp_path):
    (tmp_path / "titles.txt").write_text("\ufeffNew_York\r\nthe\r\nticket\tignored\r\n", encoding="utf-8")
    extractor = KeywordExtractor(terms=tmp_path / "titles.txt")
    assert keywords(extractor, "Can I buy the ticket to New York for 20 dollars") == ["ticket", "New York", "20"]


def test_nltk_follows_the_papers_recipe(nltk_data):
    text = "How do I book a flight to Paris?"
    assert keywords(KeywordExtractor("nltk"), text) == ["book", "flight", "Paris"]
    assert keywords(KeywordExtractor("nltk", terms=["Paris", "how"]), text) == ["Paris"]


def test_hownet_serves_as_jiebas_knowledge_base(shared_data):
    extractor = KeywordExtractor("jieba", terms=shared_data / "hownet" / "word_sememes.txt")
    assert keywords(extractor, "怎么修改xyzzy的密码") == ["修改", "密码"]


def test_a_missing_nltk_tagger_is_an_error_and_no_other_stands_in(monkeypatch):
    import nltk

    from matchwise.lexicons.keywords import nltk_tagger

    nltk_tagger.cache_clear()
    monkeypatch.setattr(nltk.data, "path", [])
    with pytest.raises(MatchwiseError, match=r"nltk\.downloader"):
        KeywordExtractor("nltk")


def test_a_share_keeps_the_rarest_and_is_saved(tmp_path):
    extractor = KeywordExtractor("terms", terms=["order", "cancel", "parcel"], share=0.5)
    with pytest.raises(MatchwiseError, match="fit"):
        extractor("cancel order")
    extractor.fit(["order parcel", "order", "cancel order"]).save_pretrained(tmp_path)
    for copy in (extractor, KeywordExtractor.from_pretrained(tmp_path)):
        assert keywords(copy, "order cancel") == ["cancel"]
        assert keywords(copy, "order") == ["order"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "spacy"}, "pattern, nltk, jieba, sudachi, terms"),
        ({"name": "terms"}, "needs a term list"),
        ({"share": 0}, "above 0"),
        ({"terms": "no-such-file.txt"}, "no-such-file.txt"),
    ],
)
def test_mistakes_name_their_fix(options, message):
    with pytest.raises(MatchwiseError, match=message):
        KeywordExtractor(**options)


def test_unknown_chinese_words_are_tagged_as_jieba_tags_them():
    from jieba import posseg

    chance, ours = random.Random(0), JiebaViterbi()
    characters = "的了吗我你怎么有什在是不这个谁求图片淘宝花呗借嘛哪丨龘犇"
    for run in ("".join(chance.choices(characters, k=chance.randint(1, 6))) for _ in range(60)):
        assert list(ours.cut(run)) == list(posseg.dt._POSTokenizer__cut(run))
