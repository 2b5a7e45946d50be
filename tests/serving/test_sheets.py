"""The page's upload and download, without a browser."""

import csv
import random
import shutil
import subprocess

import pytest

from matchwise import FAQ, MatchwiseError, read_faq
from matchwise.faq.changes import write_sheet
from matchwise.serving.page.entries import preview_sheet

ODD = [
    {
        "id": "=1+1",
        "questions": ["a | b", "c##d", "Why?\nHow?", '["e"]', "Where? ; When?", "=A1"],
        "answer": "=B1\n<b>",
    },
    {"id": "007", "questions": ["12", "1/2", "TRUE"], "fields": {"team": ["a", 1]}, "title": "A title"},
    {"id": "N/A", "questions": ["怎么付款", "null", "-"], "answer": "0.20"},
    {"id": "phone", "questions": ['Is it "on", or off?'], "answer": "+44 20 7946 0958"},
]


@pytest.fixture
def faq(bot):
    return FAQ.open(bot)


def preview(faq, text, tmp_path):
    (tmp_path / "faq.csv").write_text(text, "utf-8", "surrogateescape")
    return preview_sheet(faq, tmp_path / "faq.csv")


def test_a_downloaded_sheet_changes_nothing(faq, tmp_path):
    faq.add(ODD)
    write_sheet(tmp_path / "faq.xlsx", faq.entries())
    assert read_faq(tmp_path / "faq.xlsx") == faq.entries()
    assert preview_sheet(faq, tmp_path / "faq.xlsx", prunes=True)[0].differences == []


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="install LibreOffice to run this test")
@pytest.mark.parametrize("form", ["xlsx", "csv"])
def test_a_downloaded_sheet_survives_libreoffice(faq, form, tmp_path, tmp_path_factory):
    faq.add(ODD)
    write_sheet(tmp_path / "faq.xlsx", faq.entries())
    profile = f"-env:UserInstallation={(tmp_path_factory.getbasetemp() / 'libreoffice').as_uri()}"
    # Commas, double quotes and UTF-8, as its dialog proposes.
    saved_as = {"xlsx": "xlsx", "csv": "csv:Text - txt - csv (StarCalc):44,34,76"}[form]
    command = ["soffice", profile, "--headless", "--convert-to", saved_as, "--outdir", "saved", "faq.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert read_faq(tmp_path / "saved" / f"faq.{form}") == faq.entries()


def test_rows_that_are_left_out_are_named(faq, tmp_path):
    change, remarks = preview(
        faq, "question,answer,enabled\nHow do I pay?,By card.,yes\nIs it free?,Never.,no\n", tmp_path
    )
    assert len(change.written) == 1 and remarks[0].startswith("faq.csv: left out line 3")


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("entry id,question,answer\na,Why?,So.\na,How?,Thus.\n", "another answer on line 2"),
        ("entry id,question,answer\na,Why?,So.\nb,,Thus.\n", "is empty. Fill it in."),
        ("entry id,question,answer\na,Why?,So.\n,How?,Thus.\n", "line 3.*Give the row the id"),
        ("question,answer\nWhy?,So.\nHow?,\nWho?,We.\n", "line 3"),
        ("id,question,answer\na,Why?,So.\nb,Cancel my order,Thus.\n", "line 3.*cancel_order"),
        ("\udcff\udcfeq\0,\0a", "line 1.*not valid utf-16"),
        ("question,answer,reply\nWhy?,So it is.,It is so.\nHow?,Like this.,This way.\n", "the columns “question”"),
    ],
)
def test_a_refusal_names_the_row_and_no_flag_or_folder(faq, text, mention, tmp_path):
    with pytest.raises(MatchwiseError, match=rf"^faq\.csv.*{mention}") as refusal:
        preview(faq, text, tmp_path)
    assert "--" not in str(refusal.value) and str(tmp_path) not in str(refusal.value)


def test_no_sequence_of_uploads_loses_a_text_that_was_not_listed(faq, tmp_path):
    """A person accepts every preview that lists no loss, and a few that do."""

    def texts():
        return {(entry.id, text) for entry in faq.entries() for text in (*entry.questions, entry.answer) if text}

    draw, path, applied = random.Random(0), tmp_path / "sheet.csv", []
    downloads = [faq.entries()]
    for _ in range(80):
        if draw.random() < 0.3:
            # An earlier download, with rows deleted and moved.
            write_sheet(path, draw.choice(downloads))
            header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
            rows = draw.sample(rows, draw.randint(1, len(rows)))
        else:
            header = draw.choice([["id", "question", "answer"], ["question", "id"], ["question", "answer"]])
            answers = {id: draw.choice(["", "Yes.", f"About {id}."]) for id in ("card_cost", "change_pin", "1", "2")}
            ids = draw.choices(list(answers), k=draw.randint(1, 4))
            cells = [{"id": id, "question": f"Is item {draw.randrange(60)} sold?", "answer": answers[id]} for id in ids]
            rows = [[row[name] for name in header] for row in cells]
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        before = texts()
        try:
            change, _ = preview_sheet(faq, path)
        except MatchwiseError:
            change = None
        assert texts() == before
        if change and (not change.losses or draw.random() < 0.5):
            faq.apply(change)
            listed = {(loss.id, loss.old) for loss in change.losses}
            removed_entries = {loss.id for loss in change.losses if loss.part == "entry"}
            assert all(lost in listed or lost[0] in removed_entries for lost in before - texts())
            applied.append(bool(change.losses))
            downloads.append(faq.entries())
    assert applied.count(False) > 15 and applied.count(True) > 2
