import pytest

from matchwise import MatchwiseError
from matchwise.data.options import ReadOptions
from matchwise.data.texts import read_texts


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
        ('"Hi, you"\nBye now\n', ["text"], {}),
        ('id,question,answer\n1,"Hi, you",Hello\n2,Bye now,Farewell\n', ["id", "question", "answer"], {}),
        ('编号,问题,答案\n1,"Hi, you",你好\n2,Bye now,再见\n', ["编号", "问题", "答案"], {}),
        ("17\tHi, you\n18\tBye now\n", ["column_1", "text"], {}),
        ('17,"Hi, you"\n18,Bye now\n', ["column_1", "text"], {}),
        ('subject,body\nOne,"Hi, you"\nTwo,Bye now\n', ["subject", "body"], {"text_columns": "body"}),
        ('["Hi, you", "Bye now"]', ["text"], {}),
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
        ("", {}, "is empty"),
    ],
)
def test_refusals(write, content, options, message):
    with pytest.raises(MatchwiseError, match=message):
        read_texts(write(content), ReadOptions(**options))
