import json

import pytest

from matchwise import MatchwiseError, read_faq
from matchwise.tables.faq.queries import read_labelled_queries
from matchwise.tables.faq.searched import read_searched
from matchwise.tables.options import ReadOptions

PAY, CARDS, LATE = "How can I pay?", "Do you take cards?", "Where is my parcel?"
BY_CARD, ON_ITS_WAY = "By card or by transfer.", "It is on its way to you."
SHOP = [([PAY, CARDS], BY_CARD), ([LATE], ON_ITS_WAY)]
RASA = f"""version: "3.1"
nlu:
- intent: pay
  examples: |
    - {PAY}
    - Do you take [cards](method)?
- synonym: card
  examples: |
    - visa
- intent: late
  examples:
  - text: {LATE}
responses:
  utter_pay:
  - text: {BY_CARD}
  utter_late:
  - text: {ON_ITS_WAY}
"""
LAYOUTS = {
    "same answer": f"question,answer\n{PAY},{BY_CARD}\n{LATE},{ON_ITS_WAY}\n{CARDS},{BY_CARD}\n",
    "an id": f"faq_id,question,answer\n7,{PAY},{BY_CARD}\n7,{CARDS},{BY_CARD}\n8,{LATE},{ON_ITS_WAY}\n",
    "numbered rows": f"id,question,answer\n1,{PAY},{BY_CARD}\n2,{CARDS},{BY_CARD}\n3,{LATE},{ON_ITS_WAY}\n",
    "first row only": f"intent,query,response\npay,{PAY},{BY_CARD}\npay,{CARDS},\nlate,{LATE},{ON_ITS_WAY}\n",
    "merged cells": f"intent,query,response\npay,{PAY},{BY_CARD}\n,{CARDS},\nlate,{LATE},{ON_ITS_WAY}\n",
    "no id": f"question,answer\n{PAY},{BY_CARD}\n{CARDS},\n{LATE},{ON_ITS_WAY}\n",
    "columns": f"Question,Variant 1,Variant 2,Answer\n{PAY},,{CARDS},{BY_CARD}\n{LATE},,,{ON_ITS_WAY}\n",
    "joined": f"questions,answer\n{PAY}|{CARDS},{BY_CARD}\n{LATE},{ON_ITS_WAY}\n",
    "lines in a cell": f'question,answer\n"{PAY}\n{CARDS}",{BY_CARD}\n{LATE},{ON_ITS_WAY}\n',
    "no header": f"{PAY},{BY_CARD}\n{CARDS},{BY_CARD}\n{LATE},{ON_ITS_WAY}\n",
    "a category": f"category,question,answer\nShop,{PAY},{BY_CARD}\nShop,{CARDS},{BY_CARD}\nShop,{LATE},{ON_ITS_WAY}\n",
    "notes in Chinese": "分类(必填),问题(必填),相似问题(选填-用##分隔),反例问题(选填),机器人回答(必填),是否停用(选填)\n"
    f"店,{PAY},{CARDS}##,Can I be paid?,{BY_CARD},FALSE\n店,{LATE},,,{ON_ITS_WAY},\n店,Old?,,,Gone.,TRUE\n",
    "Japanese": f"質問,類似質問,答え,カテゴリ\n{PAY},{CARDS},{BY_CARD},店\n{LATE},,{ON_ITS_WAY},店\n",
    "JSON": json.dumps([{"questions": questions, "answer": answer} for questions, answer in SHOP]),
    "Rasa": RASA,
    "Rasa with CRLF": RASA.replace("\n", "\r\n"),
    "Rasa with CR": RASA.replace("\n", "\r"),
}


def contents(entries):
    return [(entry.questions, entry.answer) for entry in entries]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_entries(write, layout):
    assert contents(read_faq(write(LAYOUTS[layout]))) == SHOP


@pytest.mark.parametrize("layout", LAYOUTS)
def test_search_finds_every_phrasing_with_its_answer(write, layout):
    listed = read_searched(str(write(LAYOUTS[layout])), ReadOptions())
    assert sorted(listed.texts) == sorted([PAY, CARDS, LATE])
    for text, cells in zip(listed.texts, listed.cells, strict=True):
        assert (ON_ITS_WAY if text == LATE else BY_CARD) in cells


@pytest.mark.parametrize(
    ("layout", "ids"), [("an id", ["7", "8"]), ("merged cells", ["pay", "late"]), ("no header", [PAY, LATE])]
)
def test_an_id_is_the_files_or_else_the_first_question(write, layout, ids):
    assert [entry.id for entry in read_faq(write(LAYOUTS[layout]))] == ids


def test_the_log_says_what_was_understood(write, caplog):
    entries = read_faq(write(LAYOUTS["notes in Chinese"]))
    assert entries[0].fields["反例问题(选填)"] == "Can I be paid?"
    for part in (
        "2 entries with 3 phrasings",
        "not searched: '分类(必填)', '反例问题(选填)'",
        "'##'",
        "left out line 4",
    ):
        assert part in caplog.text


@pytest.mark.parametrize("id", ["PAY", "pay.", "ｐａｙ"])
def test_ids_that_differ_only_in_spelling_stay_apart_with_a_warning(write, caplog, id):
    entries = read_faq(write(f"question,intent\n{PAY},pay\n{LATE},late\n{CARDS},{id}\n"))
    assert [entry.id for entry in entries] == ["pay", "late", id]
    assert f"'pay' and '{id}' are read as two entries" in caplog.text


def test_other_yaml_is_not_read_as_a_question_a_line(write):
    with pytest.raises(MatchwiseError, match="no `nlu:` section"):
        read_faq(write("intents:\n- pay\n- late\n", "domain.yml"))


def test_a_bare_yes_joins_no_questions(write):
    assert len(read_faq(write("question,answer\nDo you ship abroad?,Yes.\nCan I pay cash?,Yes.\n"))) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("question,answer\n", "no entries"),
        (
            f"question,intent\n{PAY},pay\n{LATE},late\nhow can I pay,late\n",
            r"line 4: .* under the entry 'pay', on line 2",
        ),
        (
            f"intent,question,answer\npay,{PAY},Card.\npay,{CARDS},Cash.\n",
            r"line 3: .*'pay' has another answer on line 2",
        ),
        (f"question,answer\n{PAY},Card.\n{PAY},Cash.\n", "line 3: .* another answer"),
        (f"question,answer\n{PAY},Card.\n,Cash.\n", "line 3: the question .* is empty"),
        ("nlu:\n- intent: [\n", "line 3: this is not valid YAML"),
        ("nlu:\n- {intent: a, examples: [One]}\nnlu:\n- {intent: b, examples: [Two]}\n", "line 3: 'nlu' .* second"),
        ("nlu:\n- intent: a\n  examples: [One]\n  examples: [Two]\n", "line 4: 'examples' .* second"),
        (f"question,answer\n{PAY},Card.\n{LATE},N/A\nWhy?,Because.\n", "line 3: the answer .* is empty"),
        (
            f"intent,question,answer\npay,{PAY},Card.\nlate,{LATE},Soon.\nwhy,Why?,Because.\n,{CARDS},\n",
            "line 5: the id .* is empty.*--fill_down",
        ),
    ],
)
def test_a_fault_is_told_with_its_place(write, content, message):
    with pytest.raises(MatchwiseError, match=message):
        read_faq(write(content))


@pytest.mark.parametrize(
    ("content", "flag", "options", "expected"),
    [
        (
            f"question,answer,reply\n{PAY},{BY_CARD},Card.\n",
            "--answer_column",
            {"answer_column": "reply"},
            [([PAY], "Card.")],
        ),
        (
            f"question,mystery,answer\n{PAY},{CARDS},{BY_CARD}\n",
            "--question_columns",
            {"question_columns": ["question", "mystery"]},
            SHOP[:1],
        ),
        (
            f"question,category\n{PAY},Money\n{CARDS},Money\n{LATE},Post\n",
            "--id_column",
            {"id_column": "category"},
            [([PAY, CARDS], None), ([LATE], None)],
        ),
        (
            f"question,answer\n{PAY},{BY_CARD}\n{CARDS},\n{LATE},{ON_ITS_WAY}\nWhy?,Because.\n",
            "--fill_down",
            {"fill_down": True},
            [*SHOP, (["Why?"], "Because.")],
        ),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_flag_that_settles_it(write, content, flag, options, expected):
    with pytest.raises(MatchwiseError, match=flag):
        read_faq(write(content))
    assert contents(read_faq(write(content), **options)) == expected


def test_bad_rows_can_be_skipped_and_are_listed(write, caplog):
    content = f"question,intent\n{PAY},pay\n{PAY},late\n{LATE},late\n"
    assert [entry.questions for entry in read_faq(write(content), skip_bad_rows=True)] == [[PAY], [LATE]]
    assert "line 3" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        f"query,intent\n{PAY},3\nIs it raining?,\n",
        f"query,entry\n{PAY},3\nIs it raining?,\n",
        f"row,text,faq_id\n1,{PAY},3.0\n2,Is it raining?,\n",
        f'{{"query": "{PAY}", "id": 3}}\n{{"query": "Is it raining?", "id": null}}\n',
    ],
)
def test_a_labelled_query_names_its_entry_or_nothing(write, content):
    queries = read_labelled_queries(str(write(content)), {"1", "2", "3"})
    assert (queries.texts, queries.ids) == ([PAY, "Is it raining?"], ["3", None])


def test_cases(shared_data):
    folder = shared_data.parent / "cases" / "faq"
    if not folder.is_dir():
        pytest.skip("there is no `cases/faq` folder beside MATCHWISE_DATA")
    for name, expected in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items():
        assert contents(read_faq(folder / name)) == [(own["questions"], own["answer"]) for own in expected], name
        searched = read_searched(str(folder / name), ReadOptions())
        assert searched.texts == [question for own in expected for question in own["questions"]], name
