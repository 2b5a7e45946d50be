import json

import pytest

from matchwise import MatchwiseError, read_faq
from matchwise.faq.changes import write_sheet
from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.queries import read_labelled_queries
from matchwise.tables.faq.reader import read_searched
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
    "variants below": f"question,variant,answer\n{PAY},,{BY_CARD}\n,{CARDS},\n{LATE},,{ON_ITS_WAY}\n",
    "short rows": f"question,answer,variant 1,variant 2\n{PAY},{BY_CARD},{CARDS}\n{LATE},{ON_ITS_WAY}\n",
    "a status": f"Question,Answer,Status\n{PAY},{BY_CARD},Published\nSale?,Friday.,Draft\n{CARDS},{BY_CARD},\n"
    f"Cheques?,We take them.,ARCHIVED\n{LATE},{ON_ITS_WAY},✅ Live.\nOld?,Gone.,已删除\n",
    "index and content": f"index,content\n{PAY},{BY_CARD}\n{CARDS},{BY_CARD}\n{LATE},{ON_ITS_WAY}\n",
    "columns": f"Question,Variant 1,Variant 2,Answer\n{PAY},,{CARDS},{BY_CARD}\n{LATE},,,{ON_ITS_WAY}\n",
    "joined": f"questions,answer\n{PAY}|{CARDS},{BY_CARD}\n{LATE},{ON_ITS_WAY}\n",
    "lines in a cell": f'phrasings,answer\n"{PAY}\n{CARDS}",{BY_CARD}\n{LATE},{ON_ITS_WAY}\n',
    "no header": f"{PAY},{BY_CARD}\n{CARDS},{BY_CARD}\n{LATE},{ON_ITS_WAY}\n",
    "a category": f"category,question,answer\nShop,{PAY},{BY_CARD}\nShop,{CARDS},{BY_CARD}\nShop,{LATE},{ON_ITS_WAY}\n",
    "notes in Chinese": "分类(必填),问题(必填),相似问题(选填-用##分隔),反例问题(选填),机器人回答(必填),是否停用(选填)\n"
    f"店,{PAY},{CARDS}##,Can I be paid?,{BY_CARD},FALSE\n店,{LATE},,,{ON_ITS_WAY},\n店,Old?,,,Gone.,TRUE\n",
    "Japanese": f"質問,類似質問,答え,カテゴリ\n{PAY},{CARDS},{BY_CARD},店\n{LATE},,{ON_ITS_WAY},店\n",
    "lists from pandas": f'questions,answer\n"{[PAY, CARDS]}",{BY_CARD}\n{[LATE]},{ON_ITS_WAY}\n',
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
    ("layout", "ids"), [("an id", ["7", "8"]), ("first row only", ["pay", "late"]), ("no header", [PAY, LATE])]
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
        (f"questions,answer\n['{PAY}' '{CARDS}'],Card.\n", "line 2: .* a list that is not JSON"),
        (f"question,answer,status\n{PAY},Card.,Published\n{LATE},Soon.,In review\n", "line 3: 'In review' .* whether"),
        (f"id,question,answer,title,fields\na,{PAY},Card.,One,\na,{CARDS},Card.,Two,\n", "line 3: .* another title"),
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
            f"question,owner\n{PAY},Ann Lee\n{CARDS},Ann Lee\n",
            "--answer_column none",
            {"answer_column": "none", "id_column": "none"},
            [([PAY], None), ([CARDS], None)],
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
        *(
            (content, "--fill_down", {"fill_down": True}, SHOP)
            for content in [
                f"question,answer\n{PAY},{BY_CARD}\n{CARDS},\n{LATE},{ON_ITS_WAY}\n",
                f"intent,query,response\npay,{PAY},{BY_CARD}\n,{CARDS},\nlate,{LATE},{ON_ITS_WAY}\n",
                *(
                    f"question,answer\n{PAY},{BY_CARD}\n{CARDS},{pointer}\n{LATE},{ON_ITS_WAY}\n"
                    for pointer in ["Same as above", "(see above)", "Ditto.", "同上"]
                ),
            ]
        ),
        (
            f"faq_id,question,answer\n1,{PAY},{BY_CARD}\n2,{CARDS},As above\n",
            "--fill_down",
            {"fill_down": True},
            [([PAY], BY_CARD), ([CARDS], BY_CARD)],
        ),
        *(
            (f'{name},answer\n"{PAY}\n{CARDS}",{BY_CARD}\n', r"--split_on '\\n' .* --split_on none", options, expected)
            for name in ["question", "Questions"]
            for options, expected in [
                ({"split_on": "\\n"}, SHOP[:1]),
                ({"split_on": "none"}, [([f"{PAY}\n{CARDS}"], BY_CARD)]),
            ]
        ),
        *(
            (
                f"{question},{answer}\n{row}\n",
                "may be a header.*--question_columns",
                {"question_columns": [question]},
                [([row.split(",")[0]], row.split(",")[1])],
            )
            for question, answer, row in [
                ("Pregunta", "Respuesta", "¿Abren hoy?,Hasta las nueve."),
                ("Frage des neuen Kunden", "Antwort des Mitarbeiters", "Wann öffnen Sie?,Um neun."),
                ("Вопрос", "Ответ", "как оплатить мой заказ,картой или наличными в нашем магазине на главной улице"),
            ]
        ),
        (
            "pay by card\nlost parcel\n",
            "--question_columns 1",
            {"question_columns": ["1"]},
            [(["pay by card"], None), (["lost parcel"], None)],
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


@pytest.mark.parametrize("name", ["question", "Questions"])
def test_a_question_of_several_lines_is_one_phrasing(write, name):
    texts = ["My card was declined.\nWhat should I do?", "The parcel is lost.\nWhat now?"]
    content = f'{name},answer\n"{texts[0]}",{BY_CARD}\n"{texts[1]}",{ON_ITS_WAY}\n'
    assert [entry.questions for entry in read_faq(write(content))] == [[text] for text in texts]


def test_variants_may_run_past_the_header_only_where_quotes_show_the_cells(write):
    rows = [[PAY, BY_CARD, CARDS, "Ways to pay"], [LATE, ON_ITS_WAY, "No parcel yet"]]
    expected = [([row[0], *row[2:]], row[1]) for row in rows]
    quoted = "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    assert contents(read_faq(write("q,a,indexes\n" + quoted))) == expected
    # Without quotes, the extra cell may be the rest of an answer that holds a comma.
    bare = quoted.replace('"', "")
    with pytest.raises(MatchwiseError, match=r"line 2: the row has 4 cells.*name a column for each variant"):
        read_faq(write("q,a,variant\n" + bare))
    assert contents(read_faq(write("q,a,variant 1,variant 2\n" + bare))) == expected


def test_questions_under_index_need_no_question_mark(write):
    content = (
        "index,content\n怎么修改登录密码,在设置的账号安全里面修改密码\n如何申请订单退款,详情页点击退款并写明原因\n"
    )
    assert [entry.questions for entry in read_faq(write(content))] == [["怎么修改登录密码"], ["如何申请订单退款"]]


def test_a_bare_list_of_questions_is_an_faq_with_no_answers(write):
    assert contents(read_faq(write(f"{PAY}\nHello, {LATE}\n"))) == [([PAY], None), ([f"Hello, {LATE}"], None)]


def test_disabled_rows_are_kept_apart(write, caplog):
    entries = read_faq(
        write(
            f"intent,question,answer,status\npay,{PAY},{BY_CARD},published\npay,Cheques?,,draft\npay,{CARDS},,\n"
            "sale,Is there a sale?,From Friday.,draft\nsale,Any offers?,,\n"
        )
    )
    assert contents(entries) == SHOP[:1] and "left out lines 3, 5, 6" in caplog.text
    assert [entry.id for entry in entries.disabled] == ["pay", "sale"]
    assert contents(entries.disabled) == [(["Cheques?"], None), (["Is there a sale?", "Any offers?"], "From Friday.")]
    assert entries.places[CARDS].endswith("pairs.txt, line 4")


@pytest.mark.parametrize(
    ("name", "value"), [("Deleted", "x"), ("Active", "no"), ("Active", "Inactive"), ("Draft", "1")]
)
def test_a_file_of_disabled_rows_alone_has_no_entries(write, name, value):
    entries = read_faq(write(f"question,answer,{name}\n{PAY},{BY_CARD},{value}\n{CARDS},,\n"), fill_down=True)
    assert (entries, contents(entries.disabled)) == ([], SHOP[:1])


def test_a_status_that_says_nothing_of_use_is_a_field(write):
    assert read_faq(write(f"question,answer,state\n{PAY},{BY_CARD},Ohio\n"))[0].fields == {"state": "Ohio"}
    tickets = write(
        "subject,body,status\nLogin fails,I get an error each time,Archived\nNo mail,Nothing came today,Active\n"
    )
    assert read_searched(str(tickets), ReadOptions()).texts == ["Login fails", "No mail"]


@pytest.mark.parametrize("answer", ["", "By post."])
def test_a_blank_id_gets_advice_about_its_row(write, answer):
    with pytest.raises(MatchwiseError) as caught:
        read_faq(write(f"id,question,answer,title,fields\npay,{PAY},{BY_CARD},,\n,{LATE},{answer},,\n"))
    advice = "line 3: the id in column 'id' is empty. Give the row the id of its entry, or a new id"
    assert str(caught.value).split(", or pass --")[0].endswith(advice)


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "xlsx"])
def test_a_listing_reads_back_as_it_was_written(tmp_path, extension):
    texts = ["N/A", "null", "-", "NaN", "Same as above", "a|b##c", '["a", "b"]', "One?\nTwo?", "007"]
    entries = [Entry(text, [text, f"Ask {number}"], text, {"note": text}, text) for number, text in enumerate(texts)]
    entries += [Entry("bare", ["No answer here"]), Entry("twin", ["The same answer"], "N/A")]
    write_sheet(tmp_path / f"faq.{extension}", entries)
    assert read_faq(tmp_path / f"faq.{extension}") == entries


@pytest.fixture
def cases(shared_data):
    if not (shared_data.parent / "cases").is_dir():
        pytest.skip("there is no `cases` folder beside MATCHWISE_DATA")
    return shared_data.parent / "cases"


def test_layouts_of_other_tools(cases):
    for name, expected in json.loads((cases / "faq" / "expected.json").read_text(encoding="utf-8")).items():
        path = cases / "faq" / name
        assert contents(read_faq(path)) == [(entry["questions"], entry["answer"]) for entry in expected], name
        if path.suffix not in (".txt", ".md", ".html"):
            searched = read_searched(str(path), ReadOptions())
            assert searched.texts == [question for entry in expected for question in entry["questions"]], name


def test_sheets_that_could_misplace_an_answer(cases):
    folder = cases / "edits"
    flags = {"blank_answers": "--fill_down", "same_as_above": "--fill_down", "spanish_header": "--question_columns"}
    for name, flag in flags.items():
        with pytest.raises(MatchwiseError, match=flag):
            read_faq(folder / f"{name}.csv")
    drafts = read_faq(folder / "drafts.csv")
    assert (len(drafts), len(drafts.disabled)) == (1, 3)
    assert [len(entry.questions) for entry in read_faq(folder / "two_line_questions.csv")] == [1, 1, 1]
    percentage, price, time, code, link, _ = (entry.answer for entry in read_faq(folder / "formatted_cells.xlsx"))
    assert (percentage[-1], price[0], code[0]) == ("%", "$", "0") and ":" in time and "(https://" in link
