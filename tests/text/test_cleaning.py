import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchwise.text.cleaning import clean, origins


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
