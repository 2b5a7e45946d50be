"""Separators, quotes, headers and bad rows."""

import pytest

from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files

ROWS = [("Cancel my plan", "End the plan", 1), ("Send an invoice", "Book a return", 0)]
HEADER = "text_a,text_b,label\n"
BODY = "Cancel my plan,End the plan,1\nSend an invoice,Book a return,0\n"


@pytest.mark.parametrize(
    "content",
    [
        *((HEADER + BODY).replace(",", separator) for separator in ["\t", ";", "|", "\x01", ", ", " ||| "]),
        *(BODY.replace(",", separator) for separator in ",\t;|"),
        (HEADER + BODY).replace("\n", "\r"),
        (HEADER + BODY).replace("\n", ",\n"),
        (HEADER + BODY).replace("\n", "\n\n,,\n  \n"),
        HEADER + BODY.replace("\n", ",\n"),
        HEADER.replace("\n", ",,\n") + BODY,
        "sep=~\n" + (HEADER + BODY).replace(",", "~"),
        "Pairs, reviewed\nExported by,Ann\n\n" + HEADER + BODY,
        "Pairs\n" + BODY,
        (HEADER + "---,:---,---:\n" + BODY).replace(",", " | "),
        HEADER.replace(",", "|") + "------+------+-----\n" + BODY.replace(",", "|"),
        "Texts,,Result\n" + HEADER + BODY,
        "0,1,2\n" + BODY,
        "asked,stored,verdict\n" + BODY,
        BODY.replace(",", ";").replace("1\n", "1,0\n").replace(";0\n", ";0,0\n"),
    ],
)
def test_dialects(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize(
    ("lines", "texts"),
    [
        # By the RFC, the first two lines would be one sound row.
        (['"Is it big\tA screen\t1', 'A 15"\tA laptop\t0'], ['"Is it big', 'A 15"']),
        (['"Is it big,A screen,1', 'A 15",A laptop,0'], ['"Is it big', 'A 15"']),
        (['"Hello"\tHi\t1', "Bye\tHi\t0"], ['"Hello"', "Bye"]),
        (['"Hello",Hi,1', "Bye,Hi,0"], ["Hello", "Bye"]),
        (['"Hello, you"\tHi\t1', "Bye\tHi\t0"], ["Hello, you", "Bye"]),
        (['"Hello, you"\tHi\t1', 'Say "bye"\tHi\t0'], ['"Hello, you"', 'Say "bye"']),
        (['"Say ""hi"""\tHi\t1', "Bye\tHi\t0"], ['Say "hi"', "Bye"]),
        (['"One, two, three', 'four",Hi,1'], ["One, two, three\nfour"]),
        (['"One, two" ,Hi,1', '"Stop" he said,"Hi, you",0'], ["One, two", '"Stop" he said']),
        (["\ufeffplain,Hi,1"], ["\ufeffplain"]),
    ],
)
def test_quotes(read, lines, texts):
    header = HEADER.replace(",", "\t") if "\t" in lines[0] else HEADER
    assert [row[0] for row in read(header + "\n".join(lines))] == texts


def test_quoting_is_judged_on_the_whole_file(read):
    rows = read("text_a\ttext_b\n" + '"Hi, you"\tb\n' + "a\tb\n" * 600 + 'A 15" screen\tb\n')
    assert (rows[0][0], len(rows)) == ('"Hi, you"', 602)


def test_stray_quotes_on_every_line_do_not_chain(read):
    assert read("text_a\ttext_b\n" + 'A 15"\t"Big one\n' * 3000) == [('A 15"', '"Big one', None)] * 3000


def test_what_is_taken_on_trust_is_said(read, caplog):
    read('text_a,text_b\n"One, two",b\nc,"cut sho')
    assert "line 3: a quote encloses no cell" in caplog.text
    assert read('text_a,text_b\n"Hi, you\nthere",b\n') == [("Hi, you\nthere", "b", None)]
    assert "line 2: a quoted text spans lines" in caplog.text


def test_texts_stay_as_typed_but_for_edges_and_accents(write):
    (pairs,) = read_pair_files([write("text_a,text_b\nNaN,0012\n1e5,TRUE\n cafe\u0301 ,a\u00a0\x08b\n'=1,\uf900\n")])
    assert pairs.text_a == ["NaN", "1e5", "café", "'=1"]
    assert pairs.text_b == ["0012", "TRUE", "a\u00a0\x08b", "\uf900"]
    assert list(pairs.rows())[2][0] == " cafe\u0301 "


@pytest.mark.parametrize(
    "first",
    [("Forgot my ID", "Lost my ID", "match"), ("question", "query", "1"), ("yes", "sure", "1"), ("No", "Nope", "yes")],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(read, first):
    rows = read(",".join(first) + "\n" + f"Cancel my plan,End the plan,{first[2]}\n" * 3)
    assert (rows[0], len(rows)) == ((*first[:2], 1), 4)


def test_a_title_with_no_header_below_it_is_shown(read, caplog):
    assert read("Hi  Hello  1\n" + BODY) == ROWS
    assert "title 'Hi  Hello  1' on line 1" in caplog.text


def test_a_header_that_is_also_a_label_word(read):
    assert read("asked,stored,duplicate\n" + BODY.replace("1", "yes").replace("0", "no")) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + BODY + "Hello, you,Hi,1\n", "line 4: the row has 4 cells, but the header has 3. Put quotes"),
        (HEADER + BODY + "Hello, you,Hi,\n", "line 4: the row has 4 cells"),
        (HEADER + BODY + "Hello,1\n", "line 4: the row has 2 cells"),
        (HEADER + BODY + '"Hello, you",1\n', "line 4: the row has 2 cells"),
        (HEADER + '"Two\nlines",b,1\n,b,0\n', "line 4: the text in column 'text_a' is empty"),
        (HEADER + '"One, two",b,1\n"Never, closed,b,1\n' + BODY, "line 3: a quote is not closed"),
        ("text_a,text_b\na,b\n\ufefftext_a,text_b\nc,d\n", "line 3: the row repeats the header"),
        ("Cancel the old plan,End the plan,ys\n" + BODY, "line 1: in column 'column_3', the label 'ys'"),
        ("退款,退钱,?\n" + BODY, "line 1: in column 'column_3', the label '?'"),
        ('text_a\ttext_b\n"Is it big\ta\nA 15"\tb\n', "line 2: a quote here and one on a later line"),
        ("Hi; you,Hello\nBye; you,Farewell\n", "could be separated by ';' or by ','"),
        (HEADER, "has no pairs"),
    ],
)
def test_refusals(refusal, content, message):
    assert message in refusal(content)


def test_skipping_lists_every_row_and_keeps_the_rest_in_step(write, caplog):
    content = "id," + HEADER + "a,Hi,,1\nb,Hi,Hey,1\nc,x,y,z,1\nd,Hi,Bye,maybe\ne,Hi,Bye,0\n"
    (pairs,) = read_pair_files([write(content)], ReadOptions(skip_bad_rows=True))
    assert (list(pairs.lines), pairs.labels, [row[0] for row in pairs.rows()]) == ([3, 6], [1, 0], ["b", "e"])
    assert [line for line, _ in pairs.origin.bad_rows.skipped] == [2, 4, 5]
    assert "skipped 3 bad rows" in caplog.text
    assert "line 5: the label 'maybe'" in caplog.text


def test_skipping_every_row_is_an_error(refusal):
    assert "every row is bad" in refusal(HEADER + "a,,1\n", skip_bad_rows=True)
