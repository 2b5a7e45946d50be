import sys

import pytest

from matchwise import KeywordExtractor, MatchwiseError
from matchwise._modeling import segmenters
from matchwise._modeling.lattice import Analyser
from matchwise._modeling.lexicon import FIRST_SEMEME, NEGATOR_SEMEME, Lexicon
from matchwise.lexicons.differences import find_differences


def analysed(text, senses=None):
    return Analyser(Lexicon.build(senses or {}), list(segmenters.SPLIT_MODES)).sentence(text)


@pytest.mark.parametrize(
    ("text", "negators"),
    [
        ("注文をキャンセルしない", ["ない"]),
        ("注文をキャンセルしません", ["ん"]),
        ("食べずに寝た", ["ず"]),
        ("高くなかった", ["なかっ"]),
        ("未登録のカード", ["未"]),
        ("送ってくれないから困る", ["ない"]),
        ("本物じゃないから返品したい", ["ない"]),
        ("在庫が少ない", []),
        ("危ない場所", []),
        ("無料で別の色に非常に早く交換", []),
        ("すみません、届くかもしれない", []),
        ("払わなければなりません", []),
        ("教えていただけませんか", []),
    ],
)
def test_negators_are_found_by_morphology(text, negators):
    assert [text[start:end] for start, end in analysed(text).negators] == negators


def test_the_three_split_modes_are_the_paths():
    text = "選挙管理委員会"
    words = {text[word.start : word.end] for word in analysed(text).words}
    assert words == {"選挙", "管理", "委員", "会", "委員会", "選挙管理委員会"}


def test_a_word_has_the_senses_of_its_dictionary_form_and_a_particle_has_none():
    text = "本は読まない"
    sentence = analysed(text, {"読む": [["read"]], "は": [["tooth"]]})
    senses = {text[word.start : word.end]: word.senses for word in sentence.words}
    assert senses == {"本": (), "は": (), "読ま": ((FIRST_SEMEME,),), "ない": ((NEGATOR_SEMEME,),)}


@pytest.mark.parametrize("text", ["ﷺ" * 3000, "あ" * 20_000, " ㍿ \ud800の", ""], ids=["grows", "long", "odd", "empty"])
def test_any_text_is_covered(text):
    assert "".join(text[word.start : word.end] for word in segmenters.morphemes(text, "A")) == text.replace(" ", "")


def test_keywords_leave_out_grammar_question_words_and_negators():
    text = "なぜ注文を3個キャンセルできないのは何ですか"
    assert [text[start:end] for start, end in KeywordExtractor("sudachi")(text)] == ["注文", "3", "キャンセル"]


def test_chinese_rules_are_not_applied_to_japanese():
    assert find_differences("配送は無料ですか", "配送はただですか") == []
    assert [found.kind for found in find_differences("注文1234を取り消す", "注文9876を取り消す")] == ["number"]


def test_the_extra_is_named_where_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "sudachipy", None)
    segmenters.sudachi_dictionary.cache_clear()
    with pytest.raises(MatchwiseError, match=r"\.\[ja\]"):
        analysed("注文")
