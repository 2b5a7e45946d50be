import pytest

from matchwise import MatchwiseError
from matchwise.lexicons.senses import load_senses

HEADER = "# A wordnet\tjpn\thttp://example.org\twordnet\n"
DOG, CAT = "02084071-n", "02121620-n"


def senses_in(tmp_path, rows, encoding="utf-8"):
    (path := tmp_path / "wn.tab").write_text(rows, encoding=encoding)
    return load_senses(str(path))


@pytest.mark.parametrize(("header", "encoding"), [(HEADER, "utf-8"), ("", "utf-8-sig"), (HEADER, "utf-16")])
def test_a_word_gets_the_sememes_of_its_synsets(tmp_path, nltk_data, header, encoding):
    rows = (
        f"{DOG}\tjpn:lemma\tわんこ\n{DOG}\tjpn:def\t0\t吠える獣\n{DOG}\tlemma\tワンちゃん\n{CAT}\tjpn:lemma\tにゃんこ\n"
    )
    senses = senses_in(tmp_path, header + rows, encoding)
    assert set(senses) == {"わんこ", "ワンちゃん", "にゃんこ"} and senses["わんこ"] == senses["ワンちゃん"]
    assert senses["わんこ"] == [("file.05", "canine.n.02083346", "domestic_animal.n.01317541")]
    assert senses["にゃんこ"] == [("file.05", "feline.n.02120997")]


@pytest.mark.parametrize(
    ("row", "message"),
    [(f"{CAT}\tjpn:lemma", "line 3: .* is not a row"), ("02121621-n\tlemma\t猫", "line 3: WordNet 3.0 has no synset")],
)
def test_a_bad_row_is_named(tmp_path, nltk_data, row, message):
    with pytest.raises(MatchwiseError, match=message):
        senses_in(tmp_path, f"{HEADER}{DOG}\tlemma\tわんこ\n{row}\n")


def test_a_noun_that_is_also_a_verb_has_the_senses_of_both(tmp_path, nltk_data):
    senses = senses_in(tmp_path, f"{HEADER * 3}00831191-n\tlemma\t呼吸\n00001740-v\tlemma\t呼吸+する\n")
    assert {word: len(found) for word, found in senses.items()} == {"呼吸": 2}
