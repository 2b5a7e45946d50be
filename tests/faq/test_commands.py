import csv
import json
import shutil
import subprocess

import pytest
from shop import ENTRIES, IN_SCOPE, OUT_OF_SCOPE, write_csv

from matchwise import FAQ, read_faq


def table(printed):
    return list(csv.DictReader(printed.splitlines(), delimiter="\t"))


@pytest.fixture
def run(matchwise_command):
    def run(*arguments):
        status, output, log = matchwise_command("faq", *arguments)
        assert status == 0, log
        return output, log

    return run


def test_from_a_sheet_to_answers(run, tmp_path, shop_embedder):
    rows = [(question, entry["id"], entry["answer"]) for entry in ENTRIES for question in entry["questions"]]
    sheet, bot = write_csv(tmp_path / "faq.csv", [("question", "intent", "answer"), *rows]), tmp_path / "bot"
    output, log = run("build", sheet, bot, "--embedder", shop_embedder)
    assert output == "" and "10 entries with 30 phrasings" in log and ", tuned." in log and "are defaults" in log

    queries = write_csv(tmp_path / "queries.csv", [("query", "score"), ("Cancel my order", "7"), ("hello", "8")])
    first, second = table(run("ask", bot, queries, "--top_k", 2)[0])
    assert list(first)[:7] == ["query", "input_score", "decision", "score", "entry", "nearest", "answer"]
    assert list(first.values())[1:7] == ["7", "match", "1.0", "cancel_order", "cancel_order", "About cancel_order."]
    assert (second["decision"], second["entry"], second["answer"], second["reason"]) == ("no_match", "", "", "greeting")
    assert second["nearest"] == json.loads(second["candidates"])[0] and len(json.loads(second["candidates"])) == 2


def test_add_remove_and_check(run, folder, tmp_path):
    rows = [("id", "question", "answer"), ("bikes", "Do you rent bikes?", "Yes."), ("card_cost", "Is it free?", "No.")]
    log = run("add", folder, write_csv(tmp_path / "new.csv", rows), "--replace")[1]
    assert "1 entry added, 3 phrasings removed, 1 phrasing added, 1 answer overwritten." in log
    run("remove", folder, "cancel_order", "change_pin")
    listed = {row["id"]: row["answer"] for row in table(run("list", folder)[0])}
    assert (len(listed), listed["bikes"], listed["card_cost"]) == (9, "Yes.", "No.")
    assert run("check", folder)[0] == "kind\tentry\tother_entry\tscore\tphrasing\tother_phrasing\n"


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "xlsx"])
def test_a_listing_reads_back_as_it_was(run, faq, folder, tmp_path, extension):
    odd = {"id": "007", "questions": ['=1+1, "or" a|b?', "怎么退款"], "answer": "- One\n- Two", "title": "Sums"}
    faq.add([odd | {"fields": {"team": "A", "tags": [1, 2]}}, {"id": "bare", "questions": ["a; b"]}])
    faq.add([{"id": text, "questions": [text, f'["{text}"]'], "answer": text} for text in ("N/A", "null", "-")])
    faq.add([{"id": "lines", "questions": ["one\ntwo", "a ## b"], "answer": "Same as above"}])
    run("list", folder, "--output", tmp_path / f"faq.{extension}")
    assert read_faq(tmp_path / f"faq.{extension}") == faq.entries()


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.slow
def test_a_listing_survives_libreoffice(run, faq, folder, tmp_path):
    faq.add([{"id": "007", "questions": ["=1+1", "N/A"], "answer": "0.20\nor less", "fields": {"team": "A"}}])
    run("list", folder, "--output", listing := tmp_path / "faq.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "saved", listing]
    subprocess.run(command, check=True, capture_output=True)
    assert read_faq(tmp_path / "saved/faq.xlsx") == faq.entries()


@pytest.mark.parametrize("command", ["check", "list", "ask"])
def test_an_output_takes_the_place_of_an_earlier_one_but_not_of_the_faqs_sheet(
    matchwise_command, run, folder, tmp_path, command
):
    queries = write_csv(tmp_path / "queries.csv", [("query",), ("cancel my order",)])
    sheet = write_csv(tmp_path / "faq.csv", [("question", "answer"), ("a##b", "About change_pin.")])
    arguments = [command, folder, *[queries] * (command == "ask"), "--output"]
    for _ in range(2):
        run(*arguments, tmp_path / "output.csv")
    for path in (sheet, queries):
        before = path.read_bytes()
        status, _, log = matchwise_command("faq", *arguments, path)
        assert (status, path.read_bytes()) == (2, before) and "would be lost" in log


@pytest.mark.parametrize("edit", [("About change_pin.", "Call."), ("change my pin", "new pin"), ("change_pin,", ",")])
def test_a_listing_takes_the_place_of_an_older_one_unless_that_was_edited(matchwise_command, run, faq, folder, edit):
    run("list", folder, "--output", listing := folder.with_name("listing.csv"))
    faq.remove(["cancel_order"])
    faq.put({"id": "card_cost", "questions": ["is it free"], "answer": "No."})
    run("list", folder, "--output", listing)
    assert read_faq(listing) == faq.entries()
    listing.write_bytes(edited := listing.read_bytes().replace(*map(str.encode, edit)))
    status, _, log = matchwise_command("faq", "list", folder, "--output", listing)
    assert (status, listing.read_bytes()) == (2, edited) and "has edits that would be lost" in log


def test_calibrate_and_evaluate(run, folder, tmp_path):
    odd = ("<script>cancel my order</script>", "track_parcel")
    labelled = write_csv(tmp_path / "dev.csv", [("query", "intent"), *IN_SCOPE, *OUT_OF_SCOPE, odd])
    assert "thresholds are estimates" in run("evaluate", folder, labelled)[0]
    assert "a precision of 0.8." in run("calibrate", folder, labelled, "--target_precision", 0.8)[0]
    assert json.loads(run("calibrate", folder, labelled, "--json")[0])["target_precision"] == 0.9
    figures = json.loads(run("evaluate", folder, labelled, "--json", "--report", tmp_path / "report.html")[0])
    assert figures == FAQ.open(folder).evaluate(labelled) and figures["out_of_scope"] == len(OUT_OF_SCOPE)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;cancel" in page and "<script" not in page and "data:image/svg+xml" in page


def test_mistakes_end_with_one_message_that_has_the_place(matchwise_command, folder, tmp_path):
    labelled = write_csv(tmp_path / "dev.csv", [("query", "intent"), *IN_SCOPE[:3], ("why", "cancel")])
    cases = {
        "dev.csv, line 5: no entry has the id 'cancel'": ["evaluate", folder, labelled],
        "no entry has the id 'absent'": ["remove", folder, "absent"],
        "pipe it in": ["ask", folder, "How do I pay?"],
        "matchwise faq build": ["ask", tmp_path / "absent", labelled],
        "empty.csv": ["build", write_csv(tmp_path / "empty.csv", [("question", "answer")]), folder],
    }
    for message, arguments in cases.items():
        status, output, log = matchwise_command("faq", *arguments)
        assert (status, output) == (2, "") and message in log
