import unicodedata

import pytest

from matchwise import read_pairs
from matchwise.text.cleaning import normalized, sameness_key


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
