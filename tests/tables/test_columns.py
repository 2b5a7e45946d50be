import pytest

from matchwise import MatchwiseError, read_pairs
from matchwise.tables.options import NO_OPTIONS, ReadOptions
from matchwise.tables.pairs import PairReader, read_pair_files
from matchwise.tables.reader import open_table
from matchwise.tables.texts import read_texts
from matchwise.training.corpus.mining import read_groups

ROWS = [("Cancel my plan", "End the plan", 1), ("Send an invoice", "Book a return", 0)]


def table(header, row):
    """Two rows, with the texts at {a} and {b}, the label at {y} and the row's number at {n}."""
    lines = [row.format(a=a, b=b, y=y, n=n) for n, (a, b, y) in enumerate(ROWS)]
    return "\n".join(filter(None, [header, *lines]))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("LABEL,Sentence B,Sentence A", "{y},{b},{a}"),
        ("问题一,问题二,是否相似,备注", "{a},{b},{y},已经核对"),
        ("First question,Second question,Is Duplicate?", "{a},{b},{y}"),
        ("hypothesis,premise,genre,gold_label", "{b},{a},phone call,{y}"),
        ("q1,q2,question1,question2,label", "1{n},2{n},{a},{b},{y}"),
        ("ticket_2,ticket_1,label", "{b},{a},{y}"),
        ("question,question,label", "{a},{b},{y}"),
        (",text_a,text_b,label,score,prediction", "{n},{a},{b},{y},0.5,{n}"),
        ("ticketId,created,asked,stored,agreed", "Some id {n},2024-01-0{n} 10:00,{a},{b},{y}"),
        ("text_a,text_b,votes,verdict", "{a},{b},3,{y}"),
        ("Subject of new ticket,Subject of earlier ticket,Is it a duplicate?", "{a},{b},{y}"),
        ("客户原始提问内容,知识库标准问法,是否同一个问题", "{a},{b},{y}"),
        ("Customer question,FAQ question,Same?,Notes", "{a},{b},{y},Checked by support"),
        ("Report,March,\nOld ticket,New ticket,label", "{a},{b},{y}"),
        ("text_a,text_b,urgent,agreed", "{a},{b},yes,{y}"),
        ("text_a,text_b,agreed,score,prediction,decision", "{a},{b},{y},0.5,{n},match"),
        ("Notes,subject,body,label", "Ask again,{a},{b},{y}"),
        ("备注（选填）,新工单,旧工单,是否重复", "已经核对,{a},{b},{y}"),
        ("Asked,Remarks,Stored,label", "{a},Ask again,{b},{y}"),
        ("Notes,question1,question2,label", ",{a},{b},{y}"),
        ("分类(必填),问题(必填),相似问题（选填，最多50字）,标签【1=相似，0=不相似】", "账户相关,{a},{b},{y}"),
        ("Text B (required) *,Text A (required),votes2,Label (0/1)", "{b},{a},{n},{y}"),
        ("问题(2),问题(1),label (old),is_duplicate", "{b},{a},{n},{y}"),
        ("text,pos,neg,other,label", "{a},0.{n},0.5,{b},{y}"),
        ("anchor,positive,negative,label", "{a},{b},Something else,{y}"),
        (None, "{y},{a},{b},7{n}4"),
        (None, "{n},{a},{b},{y}"),
        (None, "T-10{n},{y},{a},{b}"),
    ],
)
def test_columns_are_found(read, header, row):
    assert read(table(header, row)) == ROWS


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",text_a,text_b", "{n},{a},{b}"),
        ("id,text_a,text_b", "{n},{a},{b}"),
        ("id,text_a,text_b,priority", "{n},{a},{b},{y}"),
        ("text_a,text_b,score,prediction", "{a},{b},0.5,{y}"),
        ("New ticket,Earlier ticket", "{a},{b}"),
        ("用户问题,候选问题", "{a},{b}"),
        ("anchor,positive", "{a},{b}"),
        ("问题(必填),相似问(选填)", "{a},{b}"),
        ("Question (as the customer typed it),Candidate (from the FAQ)", "{a},{b}"),
        ("Notes,Asked,Stored", "Ask again,{a},{b}"),
        ("Duplicates, March 2024\nq1,q2", "{a},{b}"),
        (None, "50{n},{a},{b}"),
        (None, "{a},{b}"),
    ],
)
def test_files_with_no_label(read, header, row):
    assert read(table(header, row)) == [(a, b, None) for a, b, _ in ROWS]


def test_a_threshold_is_for_the_scores_of_the_input_before_those_of_a_model(read):
    assert read(table("text_a,text_b,input_score,score,prediction", "{a},{b},{y}.2,0.{n},0"), label_threshold=1) == ROWS
    assert read(table("text_a,text_b,score,prediction", "{a},{b},0.{y},0"), label_threshold=0.1) == ROWS


@pytest.mark.parametrize(
    "name", ["is_different", "Not duplicate", "是否不同", "是否不同(必填)", "label (0 = same)", "标签（1为不相似）"]
)
def test_a_negated_label_name_needs_the_order(read, refusal, name):
    content = table(f"text_a,text_b,{name}", "{a},{b},{n}")
    assert "If 1 means no match, pass --label_order 1,0" in refusal(content)
    assert read(content, label_order="1,0") == ROWS


@pytest.mark.parametrize(
    ("yes", "no", "unlabelled"),
    [("√", "×", "-"), ("重複", "不重複", "#N/A"), ("正确", "错误", "\\N"), ("same", "diff", "")],
)
def test_a_label_column_is_found_by_its_words(read, yes, no, unlabelled):
    rows = read(f"Hi,Hello,{yes}\nHi,Bye,{no}\nHi,Hey,{unlabelled}\n")
    assert [label for *_, label in rows] == [1, 0, None]


def test_words_for_a_missing_value_with_no_header(read):
    assert read("Hi,Hello,NA\nHi,Hey,NA\nHi,Bye,0\n") == [("Hi", "Hello", None), ("Hi", "Hey", None), ("Hi", "Bye", 0)]
    assert read("null,None,1\nHello,007,0\n") == [("null", "None", 1), ("Hello", "007", 0)]


@pytest.mark.parametrize("text_columns", ["subject,Reply Text", ["1", "3"], ["subject,reply_text"]])
def test_flags_settle_the_rest(read, text_columns):
    content = table("subject,body,reply_text,first,second", "{a},Some words,{b},{n},{y}")
    assert read(content, text_columns=text_columns, label_column="second") == ROWS


@pytest.mark.parametrize(
    ("header", "row", "options", "message"),
    [
        ("subject,body,reply,label", "{a},{b},{b},{y}", {}, "3 columns hold text: 'subject', 'body', 'reply'"),
        ("title,comment,category,label", "{a},{b},Billing,{y}", {}, "3 columns hold text"),
        ("text1,text2,text3", "{a},{b},{b}", {}, "--text_columns"),
        ("title1,title2,question1,question2", "{a},{b},{a},{b}", {}, "4 columns hold text"),
        ("text_a,topic,label", "{a},{b},{y}", {}, "the partner of the text column 'text_a' is missing"),
        ("question,faq_id", "{a},{n}", {}, "--mine_negatives"),
        ("text_a,text_b,label,label", "{a},{b},{y},{n}", {}, "--label_column"),
        ("text_a,text_b,ann,bob", "{a},{b},{y},1", {}, "each of 'ann', 'bob' could hold the labels"),
        ("text_a,text_b", "{a},{b}", {"text_columns": "text_a,other"}, "names 'other', which is not a column"),
        ("text_a,text_b", "{a},{b}", {"text_columns": "text_a"}, "needs two columns"),
        ("text_a,text_b", "{a},{b}", {"text_columns": "1,text_a"}, "needs two columns"),
        ("text_a,text_b", "{a},{b}", {"label_column": "gold"}, "--label_column names 'gold'"),
    ],
)
def test_refusals(refusal, header, row, options, message):
    error = refusal(table(header, row), **options)
    assert "pairs.txt, line 1: " in error
    assert message in error


def test_only_a_later_file_without_labels_may_lack_the_label_column(write):
    options = ReadOptions(label_column="gold")
    train = write(table("text_a,text_b,gold", "{a},{b},{y}"), "train")
    assert read_pair_files([train, write(table("text_a,text_b", "{a},{b}"))], options)[1].labels == [None, None]
    with pytest.raises(MatchwiseError, match="names 'gold'"):
        read_pair_files([train, write(table("text_a,text_b,label", "{a},{b},{y}"))], options)


def test_a_mostly_empty_column_holds_no_pairs(read):
    rows = [*ROWS, ("Close my account", "Delete the account", 1)]
    lines = [f"{a},{b},{y},{'Ask again' * (number == 0)}" for number, (a, b, y) in enumerate(rows)]
    assert read("\n".join(["Asked,Stored,label,To do", *lines])) == rows
    lines = [f"{'Ask again' * (number == 0)},{a},{b},{y}" for number, (a, b, y) in enumerate(rows)]
    assert read("\n".join(["To do,Asked,Stored,label", *lines])) == rows


def test_the_flag_that_a_refusal_suggests_can_be_pasted(read, refusal):
    content = table("Comment,subject,body,label", "Ask again,{a},{b},{y}")
    assert "--text_columns 2,3" in refusal(content)
    assert read(content, text_columns="2,3") == ROWS


@pytest.mark.parametrize("header", ["备注,问题(必填),分类（必填）", "Notes,Question (required),Category (optional)"])
def test_a_template_of_questions_with_notes_in_front(write, header):
    path = write(f"{header}\nAsk again,How to pay,My bill\nChecked by Ann,Ways to pay,My bill\n")
    assert read_texts(path).texts == read_groups(path, NO_OPTIONS).texts == ["How to pay", "Ways to pay"]


def test_one_line_says_what_was_chosen(write, caplog):
    path = write(table("id,q1,q2,same", "{n},{a},{b},{y}"))
    read_pair_files([path])
    assert caplog.messages == [
        f"{path}: 2 pairs (csv, utf-8; texts 'q1' and 'q2'; label 'same'; also 'id'; classes no_match < match)"
    ]


def test_columns_without_a_header_are_named_for_their_roles(write):
    (pairs,) = read_pair_files([write(table(None, "{y},{a},{b},7{n}4"))])
    assert pairs.columns == ["label", "text_a", "text_b", "column_4"]
    assert list(pairs.select([1]).rows()) == [("0", "Send an invoice", "Book a return", "714")]


def test_for_prediction_labels_are_only_carried_along(write):
    path = write(table("text_a,text_b,label,gold", "{a},{b},green,{y}"))
    (pairs,) = read_pair_files([path], labels=False)
    assert (pairs.labels, pairs.scheme, next(pairs.rows())[2]) == ([None, None], None, "green")


def test_a_stream_gives_pairs_before_it_has_read_the_file(write):
    with open_table(write("text_a,text_b\n" + "Hi,Hello\n" * 2000 + "Hi,\n"), NO_OPTIONS) as opened:
        pairs = PairReader(opened, NO_OPTIONS, labels=False).pairs()
        assert next(pairs) == (2, "Hi", "Hello", ["Hi", "Hello"])
        with pytest.raises(MatchwiseError, match="line 2002"):
            list(pairs)


def test_read_pairs_gives_a_dataset_of_three_columns(write):
    dataset = read_pairs(write("id,x,y,z\n7,Hi,Hello,4.5\n8,Hi,Bye,\n"), text_columns=["x", "y"], label_threshold=3)
    assert dataset.to_dict() == {"text_a": ["Hi", "Hi"], "text_b": ["Hello", "Bye"], "label": [1, None]}
    assert dataset.features["label"].dtype == "int64"
