"""A workbook's cells read as the sheet shows them."""

import datetime
import re
import zipfile

import openpyxl
import pytest

from matchwise import read_faq
from matchwise.tables.faq.queries import read_labelled_queries
from matchwise.tables.faq.reader import read_searched
from matchwise.tables.options import ReadOptions
from matchwise.tables.output import write_table
from matchwise.tables.pairs import read_pair_files, spool_pairs

SHOWN = [
    (0.15, "0%", "15%"),
    (1234.5, '"£"#,##0.00', "£1,234.50"),
    (7.5, openpyxl.styles.numbers.BUILTIN_FORMATS[44], "$7.50"),
    (501, "00000", "00501"),
    (0.1 + 0.2, "General", "0.3"),
    (4006381333931, "General", "4006381333931"),
    (True, "General", "TRUE"),
    (datetime.time(17, 30), "h:mm AM/PM", "5:30 PM"),
    (datetime.timedelta(hours=36), "[h]:mm", "36:00"),
    (datetime.datetime(2024, 3, 1), "d mmmm yyyy", "1 March 2024"),
    (datetime.datetime(2024, 3, 2), "mm-dd-yy", "2024-03-02"),
    (1e300, "0.00", "1e+300"),
]


@pytest.fixture
def sheet(tmp_path):
    sheet = openpyxl.Workbook().active
    sheet.saved = lambda: sheet.parent.save(tmp_path / "book.xlsx") or str(tmp_path / "book.xlsx")
    return sheet


def test_answers_read_in_their_number_formats(sheet):
    sheet.append(["Question", "Answer"])
    for number, (value, number_format, _) in enumerate(SHOWN, 2):
        sheet.append([f"What is figure {number}?", value])
        sheet.cell(number, 2).number_format = number_format
    expected = [text for *_, text in SHOWN]
    assert [entry.answer for entry in read_faq(sheet.saved())] == expected
    assert [str(answer) for _, answer in read_searched(sheet.saved(), ReadOptions()).cells] == expected


def test_a_linked_answer_keeps_its_address_and_a_linked_question_does_not(sheet):
    rows = [["Question", "Answer"], ["Where is the form?", "Here"], ["Your site?", "https://a.example"]]
    for row in [*rows, ["Who can help?", "help@a.example"], ["Where is the top?", "Top"]]:
        sheet.append(row)
    sheet["A2"].hyperlink = sheet["B2"].hyperlink = "https://a.example/form?a=1&b=2"
    sheet["B3"].hyperlink, sheet["B4"].hyperlink = "https://a.example/", "mailto:help@a.example"
    sheet["B5"].hyperlink = openpyxl.worksheet.hyperlink.Hyperlink("B5", location="Sheet!A1")
    entries = read_faq(sheet.saved())
    assert entries[0].questions == ["Where is the form?"]
    answers = ["Here (https://a.example/form?a=1&b=2)", "https://a.example", "help@a.example", "Top"]
    assert [entry.answer for entry in entries] == answers


def test_a_link_formula_keeps_its_address(sheet, tmp_path):
    for row in [["Question", "Answer"], ["Where is the form?", '=HYPERLINK("https://a.example/form", "Here")']]:
        sheet.append(row)
    # A spreadsheet stores each formula's result beside it, which openpyxl does not.
    with zipfile.ZipFile(sheet.saved()) as bare, zipfile.ZipFile(tmp_path / "computed.xlsx", "w") as computed:
        for name in bare.namelist():
            content = bare.read(name).replace(b'<c r="B2">', b'<c r="B2" t="str">')
            computed.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>Here</v>", content))
    assert read_faq(tmp_path / "computed.xlsx")[0].answer == "Here (https://a.example/form)"


def test_a_merged_cell_belongs_to_each_of_its_rows(sheet):
    for row in [["Question", "Answer"], [], ["Pay?", "By card."], ["Cards?"], ["Late?", "Soon."], ["Lost?", "Sorry."]]:
        sheet.append(row)
    for cells in ("A1:A2", "B1:B2", "B3:B4"):
        sheet.merge_cells(cells)
    found = [(entry.questions, entry.answer) for entry in read_faq(sheet.saved())]
    assert found == [(["Pay?", "Cards?"], "By card."), (["Late?"], "Soon."), (["Lost?"], "Sorry.")]


def test_padded_ids_name_the_same_entries_in_an_faq_and_in_its_queries(sheet):
    for row in [["faq_id", "question"], [7, "How can I pay?"]]:
        sheet.append(row)
    sheet["A2"].number_format = "000"
    assert read_faq(sheet.saved())[0].id == "007"
    assert read_labelled_queries(sheet.saved(), {"007"}).ids == ["007"]


def test_labels_and_carried_cells_keep_their_values(sheet, tmp_path):
    for row in [["text_a", "text_b", "score", "day"], ["Half", 0.5, 3.96, datetime.date(2024, 3, 1)]]:
        sheet.append(row)
    sheet["B2"].number_format, sheet["C2"].number_format = "0%", "0.0"
    (pairs,) = read_pair_files([sheet.saved()], ReadOptions(label_threshold=4))
    assert pairs.triples() == [("Half", "50%", 0)]
    with spool_pairs(sheet.saved(), ReadOptions()) as spooled:
        write_table(tmp_path / "out.xlsx", spooled.columns, [cells for *_, cells in next(spooled.chunks())])
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.value for cell in written] == ["Half", 0.5, 3.96, datetime.datetime(2024, 3, 1)]
