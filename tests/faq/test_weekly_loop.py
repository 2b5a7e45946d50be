"""From customers' queries to a review sheet, and back into the bot."""

import csv
import json
import shutil
import subprocess

import pytest
from shop import ENTRIES, IN_SCOPE, answer_by_score, write_csv

from matchwise import FAQ, MatchwiseError, read_faq
from matchwise.faq import suggest
from matchwise.faq.review_queue import ReviewQueue

PRINTER = "reset my printer password"
LOG = ["book tables", "kayak hire", "Kayak hire?", "please kayak hire", "printing", *[PRINTER] * 2, "track my parcel"]
HEADER = "group", "times", "query", "likeliest_entry", "likeliest_answer", "mark", "entry", "answer"


@pytest.fixture(autouse=True)
def _steady_thresholds(folder):
    answer_by_score(folder)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_in(path, cells):
    return write_csv(path, [HEADER, *((row | cells.get(row["query"], {})).values() for row in rows_of(path))])


@pytest.mark.parametrize("linked_at_once", [2, 100])
def test_groups_come_largest_first_with_their_likeliest_entry(faq, monkeypatch, linked_at_once):
    monkeypatch.setattr(suggest, "_LINKED_AT_ONCE", linked_at_once)
    groups = faq.suggest([*LOG, "do not cancel my order", "do not cancel my order"])
    assert [(group.queries, group.times, group.size) for group in groups[:2]] == [
        (["kayak hire", "please kayak hire"], [2, 1], 3),
        (["do not cancel my order"], [2], 2),
    ]
    assert len(groups) == 4 and groups[1].entry.id == "cancel_order"
    assert sorted(answer.query for answer in groups.sample) == [PRINTER, PRINTER, "track my parcel"]
    assert faq.suggest([]) == [] and faq.suggest({"printing": 7})[0].size == 7
    assert faq.suggest(["printing 55501234", "printing 55509876"])[0].times == [2]
    with pytest.raises(MatchwiseError, match="--collect"):
        faq.suggest()


@pytest.mark.parametrize("source", ["log", "queue"])
def test_once_round_the_loop_on_the_command_line(matchwise_command, faq, folder, tmp_path, source):
    def run(*arguments, status=0):
        result = matchwise_command("faq", *arguments)
        assert result[0] == status, result[2]
        return result[1] + result[2]

    def answers():
        return [reply.entry.id if reply.decision == "match" else reply.reason for reply in faq.ask(queries)]

    queries, sheet = ["kayak hire", "book tables", "please printing", f"please {PRINTER}"], tmp_path / "review.csv"
    log = [write_csv(tmp_path / "log.csv", [("query",), *zip(LOG)])] * (source == "log")
    if source == "queue":
        ReviewQueue.open(folder).collect(faq.ask(LOG))
    before = answers()
    assert "3 groups" in run("suggest", folder, *log, "--output", sheet)
    assert [row["query"] for row in rows_of(sheet)[:2]] == ["kayak hire", "please kayak hire"]
    assert "7 blank rows skipped" in run("add", folder, sheet)

    cells = {"kayak hire": {"answer": "At the pier."}, "printing": {"mark": "Out of scope"}, PRINTER: {"mark": "wrong"}}
    cells |= {"track my parcel": {"mark": "right"}, "book tables": {"entry": "opening_hour"}}
    assert "(the nearest is 'opening_hours')" in run("add", folder, fill_in(sheet, cells), status=2)
    assert "would be lost" in run("suggest", folder, *log, "--output", sheet, status=2)
    assert "is a review sheet" in run("calibrate", folder, sheet, status=2)
    printed = run("add", folder, fill_in(sheet, {"book tables": {"entry": "opening_hours"}}))
    assert "1 blank row skipped" in printed and "1 of 3 sampled answers" in printed
    assert "1 of 3 sampled" in run("add", folder, sheet, "--replace") and len(faq.get("opening_hours").questions) == 4

    own = [("id", "question", "answer"), *((e["id"], text, e["answer"]) for e in ENTRIES for text in e["questions"])]
    run("build", write_csv(tmp_path / "faq.csv", own), folder, "--no_tune")
    assert answers() == ["kayak hire", "opening_hours", "marked_out_of_scope", "marked_wrong"]
    run("suggest", folder, *log, "--output", sheet)
    assert [row["query"] for row in rows_of(sheet) if row["group"].isdigit()] == [PRINTER]

    run("mark", folder, PRINTER, "right", "change_pin")
    run("marks", folder, "--output", marks := tmp_path / "marks.csv")
    run("unmark", folder, *{row["query"] for row in rows_of(marks)})
    assert answers() == before and faq.precision().marked == 1
    if source == "queue":
        assert ReviewQueue.open(folder).waiting()["kayak hire"] == 2


@pytest.mark.parametrize(
    "text",
    [
        "Query;Likeliest entry;Mark;Entry;Answer;By\r\nvélo hire;pin;;7;;Jo\r\n=1+1;card_cost;OOS;;;\r\n;;;;;\r\n",
        "answer\tentry\tmark\tquery\n\t007 \t\tvélo hire\n\t\tout_of_scope\t'=1+1\n\t\t\tblank\n",
        "query,likeliest_entry,mark\nvélo hire,7,TRUE\n=1+1,7,out of scope\n",
    ],
)
def test_a_sheet_is_read_as_a_spreadsheet_saves_it(faq, tmp_path, text):
    faq.put({"id": "007", "questions": ["rent a bike"], "answer": "At the gate."})
    (path := tmp_path / "review.csv").write_bytes(text.encode("cp1252"))
    faq.add(read_faq(path))
    assert {(mark.query, mark.entry) for mark in faq.marks()} == {("vélo hire", "007"), ("=1+1", None)}


@pytest.mark.parametrize(
    ("cells", "message"),
    [(("maybe", "", ""), "'maybe' is no mark"), (("out of scope", "card_cost", ""), "Keep one of the two")],
)
def test_a_row_that_is_unclear_is_refused_with_its_line(tmp_path, cells, message):
    with pytest.raises(MatchwiseError, match=f"line 2: .*{message}"):
        read_faq(write_csv(tmp_path / "review.csv", [HEADER, (1, 1, "kayak hire", "change_pin", "Pin.", *cells)]))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.slow
def test_a_sheet_survives_libreoffice(faq, tmp_path):
    queries = ["=kayak hire", "怎么退款", "track my parcel", "-5 degrees, or less"]
    faq.suggest(queries).write(sheet := tmp_path / "review.csv")
    sheet.write_bytes(sheet.read_bytes().replace(b",,,\r\n", b",out of scope,,\r\n"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    # With no window, it does not take the encoding from the byte-order mark.
    command = [
        "soffice",
        profile,
        "--headless",
        "--infilter=CSV:44,34,76",
        "--convert-to",
        "xlsx",
        "--outdir",
        tmp_path,
        sheet,
    ]
    subprocess.run(command, check=True, capture_output=True)
    faq.add(read_faq(tmp_path / "review.xlsx"))
    assert {mark.query for mark in faq.marks()} == set(queries) and faq.precision().marked == 1


def test_calibrating_on_the_sample_counts_the_mistakes_that_the_marks_have_mended(matchwise_command, faq, folder):
    with pytest.raises(MatchwiseError, match="0 are marked"):
        faq.calibrate()
    answered = [reply for reply in faq.ask([query for query, _ in IN_SCOPE]) if reply.decision == "match"]
    replies = sorted(answered, key=lambda reply: reply.confidence)[:40]
    marks = [
        {"query": reply.query, "verdict": "right" if at >= 15 else "wrong", "entry": reply.entry.id, "sample": f"{at}"}
        for at, reply in enumerate(replies)
    ]
    faq.mark(marks)
    faq.mark(marks)
    assert (faq.precision().marked, faq.precision().precision) == (40, 25 / 40)

    lenient, fitted = (faq.calibrate(target_precision=target) for target in (0.5, 0.95))
    assert (lenient["answered"], fitted["queries"], fitted["right"]) == (40, 40, 25) and fitted["answered"] < 30
    assert faq.calibrate(target_precision=0.95) == fitted and faq.calibrate(target_precision=0.5) == lenient
    assert "The precision is 62%" in matchwise_command("faq", "calibrate", folder)[1]
    kept = json.loads(matchwise_command("faq", "calibrate", folder, "--json")[1])["match_confidence"]
    thresholds = FAQ.build(ENTRIES, folder, tune=False).evaluate(IN_SCOPE[:3])["thresholds"]
    assert thresholds["match_confidence"] == kept > lenient["match_confidence"]
