import csv
import io
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import serve_command, serving

from matchwise import FAQ, MatchwiseError, read_faq
from matchwise.serving.service import Service

pytestmark = pytest.mark.slow

MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">七天内"


@contextmanager
def visiting(client, width=1200, **options):
    """The page, which must ask no other host for anything, and run nothing of an entry's."""
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("install Chromium to run this test")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        page.set_default_timeout(60_000)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(str(client.base_url))
        yield page
        assert [url for url in asked if not url.startswith((str(client.base_url), "data:", "blob:"))] == []
        assert page.title() == "matchwise" and page.locator("img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=role != "radio").click()


def box(page, name):
    return page.get_by_role("textbox", name=name)


def shows(page, text):
    expect(page.locator(".card:visible").filter(has_text=text)).to_be_visible()


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_bytes()


def test_compare_and_ask_on_a_phone_behind_a_key_and_a_stop_with_the_page_open(dcmatch_folder, bot, tmp_path):
    FAQ.open(bot).add([{"id": "returns", "questions": ["怎么退货"], "answer": MARKUP}])
    started = serve_command(tmp_path / "log", dcmatch_folder, "--faq", bot, "--collect", MATCHWISE_API_KEY="secret")
    with (
        started as (process, client),
        visiting(client, 375, http_credentials={"username": "", "password": "secret"}) as page,
    ):
        press(page, "Compare")
        shows(page, "Type both texts.")
        press(page, "Another number")
        expect(page.locator("mark")).to_have_text(["1234", "9876"])
        box(page, "First text").fill(f"我想取消订单{MARKUP}")
        box(page, "Second text").fill(f"我不想取消订单{MARKUP}")
        press(page, "Compare")
        shows(page, f"我不想取消订单{MARKUP}")
        expect(page.locator("mark").filter(has_text="不")).to_be_visible()

        expect(page.get_by_role("tab")).to_have_count(4)
        press(page, "Ask", "tab")
        for query, text in [("怎么退货", MARKUP), ("do not cancel my order", "has a “not”"), ("hello", "No answer")]:
            box(page, "A customer's question").fill(query)
            press(page, "Ask")
            shows(page, text)
        process.terminate()
        process.wait(60)


def test_entries(bot, tmp_path):
    faq = FAQ.open(bot)
    with serving(Service.load(None, str(bot))) as client, visiting(client) as page:
        press(page, "Entries", "tab")
        box(page, "Ways to ask it").fill(f"怎么退货\n{MARKUP}")
        box(page, "Answer").fill(f"={MARKUP}")
        press(page, "Save")
        shows(page, "Saved")
        assert (faq.get("怎么退货").questions, faq.get("怎么退货").answer) == (["怎么退货", MARKUP], f"={MARKUP}")

        box(page, "Search the entries").fill("PARCEL track")
        expect(page.get_by_role("radio")).to_have_count(1)
        press(page, "track_parcel", "radio")
        expect(box(page, "Answer")).to_have_value("About track_parcel.")
        box(page, "Answer").fill("On its way.")
        press(page, "Save")
        shows(page, "Saved")
        assert faq.get("track_parcel").answer == "On its way."
        faq.add([{"id": "track_parcel", "questions": ["track the parcel"], "answer": "A colleague's."}])
        press(page, "Save")
        shows(page, "changed after you opened it")
        press(page, "New entry")
        expect(box(page, "Answer")).to_have_value("")
        press(page, "track_parcel", "radio")
        expect(box(page, "Answer")).to_have_value("A colleague's.")
        press(page, "Delete")
        press(page, "Yes, delete this entry")
        shows(page, "Deleted")
        assert faq.get("track_parcel") is None

        page.get_by_text("Upload or download a sheet").click()
        for rows, text in [("", "sheet.csv"), (f"有发票吗,有。\n{MARKUP[:40]},好。\n", "New entries: 2")]:
            (tmp_path / "sheet.csv").write_text(f"问题,答案\n{rows}", encoding="gb18030")
            with page.expect_file_chooser() as chooser:
                press(page, "Upload a sheet")
            chooser.value.set_files(tmp_path / "sheet.csv")
            shows(page, text)
        assert faq.get("有发票吗") is None
        press(page, "Add these entries")
        shows(page, "were added")
        (tmp_path / "faq.xlsx").write_bytes(downloaded(page, "Download all entries"))
    assert read_faq(tmp_path / "faq.xlsx") == faq.entries() and faq.get("有发票吗").answer == "有。"


def test_review(bot, tmp_path):
    queries = ["zebra斑马"] * 3 + [f"zebra {MARKUP}"] * 2 + ["hello"]
    with ExitStack() as servers, ExitStack() as browser:
        client = servers.enter_context(serving(Service.load(None, str(bot), collect=True)))
        client.post("/v1/ask", json={"queries": queries})
        page = browser.enter_context(visiting(client))
        press(page, "Review", "tab")
        expect(page.locator(".rows label:visible")).to_contain_text(
            ["3 × zebra斑马", "2 × zebra <script>", "1 × hello"]
        )
        # The page stays open through a restart.
        servers.close()
        client = servers.enter_context(serving(Service.load(None, str(bot), collect=True), port=client.base_url.port))
        press(page, "斑马", "radio")
        press(page, "This entry answers it")
        shows(page, "Choose the entry")
        box(page, "Look for another entry").fill("voucher")
        expect(page.get_by_role("radio")).to_have_count(4)
        press(page, "gift_voucher", "radio")
        press(page, "This entry answers it")
        shows(page, "That entry answers it")
        press(page, "2 ×", "radio")
        box(page, "Or write a new answer").fill("No.")
        press(page, "Make a new entry")
        shows(page, "The new entry answers it")
        press(page, "hello", "radio")
        press(page, "It is out of scope")
        shows(page, "will not be listed")

        replies = client.post("/v1/ask", json={"queries": queries[2:4]}).json()["results"]
        assert [(own["decision"], own["entry"]["answer"]) for own in replies] == [
            ("match", "About gift_voucher."),
            ("match", "No."),
        ]
        page.get_by_text("Download your decisions").click()
        sheet = downloaded(page, "Download the decisions")
    rows = [row[:3] for row in csv.reader(io.StringIO(sheet.decode("utf-8-sig")))]
    assert rows[1:] == [[queries[0], "gift_voucher", "3"], [queries[3], queries[3], "2"], ["hello", "", "1"]]
    (tmp_path / "renamed.csv").write_bytes(sheet)
    with pytest.raises(MatchwiseError, match="hard cases"):
        FAQ.open(bot).calibrate(tmp_path / "renamed.csv")
