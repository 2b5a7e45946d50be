import pytest

from matchwise import MatchwiseError
from matchwise.serving.page.sheets import read_sheet, write_sheet
from matchwise.tables.faq.entries import Entry

PLAIN = [Entry("pay", ["How can I pay?", "怎么付款"], "By card."), Entry("7", ["Is it 7?"], "By card.")]
ODD = [
    Entry("=1+1", ["a | b", "c##d", "Why?\nHow?", '["e"]', "Where? ; When?", "=A1"], "=B1\n<b>"),
    Entry("007", ["12"], None, {"team": ["a", 1]}, "A title"),
]


@pytest.mark.parametrize("entries", [PLAIN, PLAIN[1:], PLAIN + ODD, ODD[1:]])
def test_a_downloaded_sheet_is_read_back_as_it_was(entries, tmp_path):
    write_sheet(tmp_path / "faq.xlsx", entries)
    assert read_sheet(str(tmp_path / "faq.xlsx")) == (entries, [])


def test_rows_that_are_left_out_are_named(tmp_path):
    (tmp_path / "faq.csv").write_text("question,answer,enabled\nHow do I pay?,By card.,yes\nIs it free?,Never.,no\n")
    entries, (warning,) = read_sheet(str(tmp_path / "faq.csv"))
    assert len(entries) == 1 and warning.startswith("faq.csv: left out line 3")


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("entry id,question,answer\na,Why?,So.\na,How?,Thus.\n", "another answer on line 2"),
        ("entry id,question,answer\na,Why?,So.\nb,,Thus.\n", "is empty. Fill it in."),
        ("question,answer,reply\nWhy?,So it is.,It is so.\nHow?,Like this.,This way.\n", "a column named “question”"),
    ],
)
def test_a_refusal_names_no_flag_and_no_folder(text, mention, tmp_path):
    (tmp_path / "faq.csv").write_text(text)
    with pytest.raises(MatchwiseError, match=rf"^faq\.csv.*{mention}") as refusal:
        read_sheet(str(tmp_path / "faq.csv"))
    assert "--" not in str(refusal.value)
