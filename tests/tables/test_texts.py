import pytest

from matchwise import MatchwiseError
from matchwise.tables.options import ReadOptions
from matchwise.tables.texts import read_texts, read_texts_or_tickets


@pytest.mark.parametrize(
    "texts",
    [
        ["Cancel my plan", "null", "007"],
        ["Hello, I need help", "Thanks, that is all"],
        ["Hi, you; there"],
        ["Yes, cancel it", "No, keep it"],
        ["It costs 1,000", "I paid 2,500"],
        ["1,000 points are missing", "2,500 is the limit"],
        ["iPhone15,how much is it", "PS5,is it in stock"],
        ["Questions?", "Call us"],
        ['"Is it big', 'A 15"', '"Quoted"'],
        ["[Urgent] help", "one\ttab", "question, answer", "a | b"],
        ["你好,怎么退货", "订单在哪里"],
        *([first, "Call us"] for first in ["No", "Match", "Forgot my ID", "Apple ID", "I'd", "Answer?", "Stuff"]),
        ["Call us", "question", "Bye now"],
        ["# of seats", "[Urgent] help"],
        ["// is a comment"],
        ["# of seats?", "# of users?", "question", "Call us"],
        ["# my queries", '["urgent"] how to pay'],
    ],
)
def test_one_text_a_line(write, texts):
    found = read_texts(write("\n\n".join(texts)))
    assert (found.texts, found.columns, found.lines) == (texts, ["text"], list(range(1, 2 * len(texts), 2)))


@pytest.mark.parametrize(
    ("content", "columns", "options"),
    [
        ('Question\n"Hi, you"\nBye now\n', ["Question"], {}),
        ("question\nHi, you\nBye now\n", ["question"], {}),
        ("用户问题\nHi, you\nBye now\n", ["用户问题"], {}),
        ('text,\n"Hi, you",\nBye now,\n', ["text", "column_2"], {}),
        ('sep=,\ntext\n"Hi, you"\nBye now\n', ["text"], {}),
        ('Ticket,Subject,Status\n1,"Hi, you",Open\n2,Bye now,On hold\n', ["Ticket", "Subject", "Status"], {}),
        ('ticket,text\nA,"Hi, you"\nB,Bye now\n', ["ticket", "text"], {}),
        ("customer;question\nAnn;Hi, you\nBo;Bye now\n", ["customer", "question"], {}),
        ('"Hi, you"\nBye now\n', ["text"], {}),
        ('id,question,answer\n1,"Hi, you",Hello\n2,Bye now,Farewell\n', ["id", "question", "answer"], {}),
        ('编号,问题,答案\n1,"Hi, you",你好\n2,Bye now,再见\n', ["编号", "问题", "答案"], {}),
        ("17\tHi, you\n18\tBye now\n", ["column_1", "text"], {}),
        ('17,"Hi, you"\n18,Bye now\n', ["column_1", "text"], {}),
        ('subject,body\nOne,"Hi, you"\nTwo,Bye now\n', ["subject", "body"], {"text_columns": "body"}),
        ('["Hi, you", "Bye now"]', ["text"], {}),
        ('{"stuff": "Hi, you"}\n{"stuff": "Bye now"}\n', ["stuff"], {}),
        ('id,FAQ\n1,"Hi, you"\n2,Bye now\n', ["id", "FAQ"], {}),
        ("2024\nHi, you\nBye now\n", ["2024"], {"text_columns": "2024"}),
        ('March report\n""\nquestion\n"Hi, you"\nBye now\n', ["question"], {}),
        ("# Exported: today\n# Source: CRM\nquestion\nHi, you\nBye now\n", ["question"], {}),
        ('{"text": "Hi, you", "n": 1}\n{"text": "Bye now"}\n', ["text", "n"], {}),
    ],
)
def test_a_column_of_a_table(write, content, columns, options):
    found = read_texts(write(content), ReadOptions(**options))
    assert (found.texts, found.columns) == (["Hi, you", "Bye now"], columns)
    assert [row[columns.index(found.text_column)] for row in found.cells] == found.texts


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text_a,text_b\nHi there,Bye now\n", {}, "each of 'text_a', 'text_b' could hold the texts"),
        ("id,text\n1,Hi\n2,\n", {}, "line 3: the text in column 'text' is empty"),
        ("id,text\n1,Hi, you\n2,Bye, you\n3,Yes\n", {}, "line 2: the row has 3 cells"),
        ("id,text\n1,Hi\n", {"text_columns": "id,text"}, "names 2 columns"),
        ("Hi\nBye\n", {"text_columns": "body"}, "names 'body', which is not a column"),
        ("text\n", {}, "has no texts"),
        ("id,title,body\n", {}, "has no texts"),
        ("", {}, "is empty"),
        ('{"score": 0.5}', {}, "line 1: the questions seem to be missing"),
        ("[[],[]]", {}, "line 1: the rows are empty"),
        ("```csv\nquestion\nHi\n```\n", {}, "line 1: this is a code fence"),
        ('```json\n["Hi", "Bye"]\n```\n', {}, "line 1: this is not valid JSON"),
        ('\n// exported\n[\n{\n"text": "Hi"\n}\n]', {}, "line 2: this is not valid JSON"),
    ],
)
def test_refusals(write, content, options, message):
    with pytest.raises(MatchwiseError, match=message):
        read_texts(write(content), ReadOptions(**options))


@pytest.mark.parametrize("name", ["answer", "Answers", "答案", "id", "ticket_id", "label", "category"])
@pytest.mark.parametrize("form", ["NAME\nPay online\n", "sep=,\nNAME\nPay online\n", '{"NAME": "Pay online"}'])
def test_a_lone_column_that_may_not_be_the_questions_gets_a_warning(write, caplog, name, form):
    path = write(form.replace("NAME", name))
    assert read_texts(path, ReadOptions(name)).texts == ["Pay online"] and "may not be" not in caplog.text
    assert read_texts(path).texts[-1] == "Pay online" and "may not be the questions" in caplog.text


def test_answers_beside_their_ids_get_a_warning(write, caplog):
    assert read_texts(write("id,answer\n1,Pay online\n2,Call us\n")).texts == ["Pay online", "Call us"]
    assert "headed 'answer'" in caplog.text


def test_a_list_may_start_with_a_name_below_a_header(write):
    assert read_texts(write("text\nanswer\nid\n")).texts == ["answer", "id"]


@pytest.mark.parametrize("first", ["1", "1.", "#1"])
def test_a_position_is_not_a_header(write, first):
    assert read_texts(write(f"{first}\nCall us\n"), ReadOptions("1")).texts == [first, "Call us"]


def test_a_title_is_named_and_a_question_is_no_title(write, caplog):
    assert read_texts(write("March report\n\nquestion\nCall us\n")).lines == [4]
    assert "'March report' on line 1 is taken for a title" in caplog.text
    assert read_texts(write("How do I pay?\n\nquestion\nCall us\n")).lines == [1, 3, 4]


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("id,title,body", None),
        ("Issue key,Summary,Description", None),
        ("工单编号,工单标题,问题描述", None),
        ("id,what,more", "what,more"),
    ],
)
def test_a_ticket_has_a_title_or_a_body_or_both(write, header, named):
    content, options = f'{header}\n1,Help,"It is, broken"\n2,Late parcel,\n3, ,No title here\n', ReadOptions(named)
    found = read_texts_or_tickets(write(content), options)
    assert found.texts == ["Help\nIt is, broken", "Late parcel", "No title here"]
    assert found.titles == ["Help", "Late parcel", "No title here"]
    with pytest.raises(MatchwiseError, match=r"line 5: the text in column .* is empty"):
        read_texts_or_tickets(write(content + "4,,\n"), options)


@pytest.mark.parametrize("header", ["subject,status", "question,description", "text,answer"])
def test_other_tables_hold_no_tickets(write, header):
    found = read_texts_or_tickets(write(f"{header}\nMy parcel is late,Open\n"))
    assert (found.texts, found.titles) == (["My parcel is late"], None)
