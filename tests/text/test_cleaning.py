import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchwise import read_pairs
from matchwise.text.cleaning import clean, normalized, origins, sameness_key


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("\ufeff how\u00a0do \t I\u200b pay?\r\n", "how do I pay?"),
        ("pass\u00adword\u200d\u202e", "password"),
        ("怎么\u3000修改 iPhone 15 密码 ？", "怎么修改iPhone 15密码？"),
        ("a \u200b b\x00", "a b"),
    ],
)
def test_cleaning_drops_invisible_characters_and_stray_spaces(text, cleaned):
    assert clean(text) == cleaned


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab我？ \n\u200b\u3000\ufe0f", max_size=10))
def test_each_cleaned_character_is_traced_to_its_place(text):
    cleaned, places = clean(text), origins(text)
    assert clean(cleaned) == cleaned and places == sorted(set(places))
    assert all(own in (" ", text[place]) for own, place in zip(cleaned, places, strict=True))


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_ordinary_texts_get_unicodes_own_form(form):
    text = "Cafe\u0301 ｶﾞ Vie\u0302\u0323t 订单１２？" * 100 + "-" * 600 + "e\u0301"
    assert normalized(form, text) == unicodedata.normalize(form, text) != text


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0301\uff9e"])
def test_an_endless_run_of_marks_is_sorted_in_short_pieces(marks, monkeypatch, tmp_path):
    text, lengths, normalize = "a" + marks * 2000, [], unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text))
    (tmp_path / "pairs.csv").write_text(f"{text},{text}b,1\nMy card,{text},0\n", encoding="utf-8")
    assert list(read_pairs(tmp_path / "pairs.csv")["label"]) == [1, 0]
    assert sameness_key(text) == sameness_key(text.upper()) != sameness_key(text + "b")
    assert max(lengths) <= 256


@pytest.mark.parametrize(
    ("first", "second", "are_equal"),
    [
        ("How do I pay?", " how  do i PAY", True),
        ("ＡＢＣ 怎么 修改？", "abc怎么修改", True),
        ("My parcel is now here", "My parcel is nowhere", False),
        ("1 5 kg", "15 kg", False),
        ("10²", "102", False),
        ("?", "!", False),
    ],
)
def test_texts_are_equal_only_where_no_reader_would_tell_them_apart(first, second, are_equal):
    assert (sameness_key(first) == sameness_key(second)) == are_equal
