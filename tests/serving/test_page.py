"""The page in Chromium. The tests share one browser and one server, whose every reply comes 250 ms late."""

import asyncio
import csv
import io
import json
import re
import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import serve_command, serving
from shop import answer_by_score

from matchwise import FAQ, MatchwiseError, read_faq
from matchwise.faq.answerer import Reply
from matchwise.serving.service import Service

pytestmark = pytest.mark.slow

MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">七天内"
# While it is taken, no reply is sent. So a test's next steps come before the reply on a machine of any speed.
REPLIES_HELD = threading.Lock()
SIGN = "getComputedStyle(document.body, '::after').content"


def delayed(app):
    async def slow_app(scope, receive, send):
        async def send_late(message):
            if b"process_completed" in message.get("body", b"") and scope["path"].endswith("/queue/data"):
                await asyncio.sleep(0.25)
                while REPLIES_HELD.locked():
                    await asyncio.sleep(0.01)
            await send(message)

        await app(scope, receive, send_late)

    return slow_app


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("install Chromium to run this test")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@contextmanager
def visiting(browser, client, width=1200, **options):
    """The page, which must ask no other host for anything, and run nothing of an entry's."""
    with browser.new_context(viewport={"width": width, "height": 900}, **options) as context:
        page, asked = context.new_page(), []
        page.set_default_timeout(90_000)
        page.on("request", lambda request: asked.append(request.url))
        page.goto(str(client.base_url))
        yield page
        assert [url for url in asked if not url.startswith((str(client.base_url), "data:", "blob:"))] == []
        assert page.title() == "matchwise" and page.locator("img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.fixture(scope="module")
def service(dcmatch_folder, built_bot, tmp_path_factory):
    bot = shutil.copytree(built_bot, tmp_path_factory.mktemp("page") / "bot")
    answer_by_score(bot)
    return Service.load(str(dcmatch_folder), str(bot), collect=True)


@pytest.fixture(scope="module")
def faq(service):
    return service.answering.faq


@pytest.fixture(scope="module")
def page(browser, service):
    with serving(service, wrap=delayed) as client, visiting(browser, client) as page:
        yield page


@pytest.fixture
def editor(page):
    press(page, "Entries", "tab")
    press(page, "New entry")
    box(page, "Search the entries").fill("")
    # A test that holds the replies back would else wait for this list in vain.
    expect(page.get_by_role("radio", name="card_cost")).to_be_visible()
    return page


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=role != "radio").click()


def box(page, name):
    return page.get_by_role("textbox", name=name)


def shows(page, text):
    expect(page.locator(".card:visible").filter(has_text=text)).to_be_visible()


def open_entry(page, id, answer=None):
    press(page, id, "radio")
    expect(box(page, "Answer")).to_have_value(answer or f"About {id}.")


def type_entry(page, questions, answer):
    box(page, "Ways to ask it").fill(questions)
    box(page, "Answer").fill(answer)


def unfold(page, accordion, button):
    if not page.get_by_role("button", name=button, exact=True).is_visible():
        page.get_by_text(accordion).click()


def upload(page, path, text, encoding="utf-8"):
    path.write_text(text, encoding=encoding)
    unfold(page, "Upload or download a sheet", "Upload a sheet")
    with page.expect_file_chooser() as chooser:
        press(page, "Upload a sheet")
    chooser.value.set_files(path)


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_bytes()


def review(page, service, *queries):
    service.answering.queue.collect([Reply(query, "no_match", 0, None, [], 0, None) for query in queries])
    press(page, "Ask", "tab")
    press(page, "Review", "tab")
    press(page, "Unanswered", "tab")


def test_compare_shows_the_last_example_that_was_clicked(page):
    press(page, "Compare", "tab")
    with REPLIES_HELD:
        press(page, "A “not”")
        press(page, "Another number")
        expect(box(page, "Second text")).to_have_value("Where is order 9876?")
    expect(page.locator("mark")).to_have_text(["1234", "9876"])
    box(page, "Second text").fill("Where is my order?")
    expect(page.locator(".card:visible")).to_have_count(0)


def test_compare_says_that_it_lacks_a_language(page):
    press(page, "Compare", "tab")
    box(page, "First text").fill("Wie kann ich meine Bestellung stornieren?")
    box(page, "Second text").fill("Ich möchte meine Bestellung rückgängig machen")
    press(page, "Compare")
    shows(page, "Not sure")
    shows(page, "language")


def test_ask_drops_no_question_and_shows_no_old_answer_under_a_new_one(page, service):
    press(page, "Ask", "tab")
    query = box(page, "A customer's question")
    query.fill("track the parcel")
    press(page, "Ask")
    shows(page, "About track_parcel.")
    page.evaluate("""() => {
        window.shown = [];
        const observer = new MutationObserver(() => shown.push(document.body.innerText));
        observer.observe(document.body, {subtree: true, childList: true});
    }""")
    with REPLIES_HELD:
        query.fill("cancel my order")
        expect(page.locator(".card:visible")).to_have_count(0)
        for text in ("cancel my order", "hello", "reset my password"):
            query.fill(text)
            query.press("Enter")
    shows(page, "About reset_password.")
    assert not page.evaluate("shown.some(text => /About cancel_order|No answer/.test(text))")
    assert "hello" in service.answering.queue.waiting()


def test_the_last_entry_that_was_clicked_is_opened(editor):
    with REPLIES_HELD:
        press(editor, "card_cost", "radio")
        press(editor, "change_pin", "radio")
        expect(box(editor, "Answer")).to_be_disabled()
    expect(box(editor, "Answer")).to_have_value("About change_pin.")
    expect(box(editor, "Name")).to_be_disabled()


def test_a_second_entry_after_save_does_not_overwrite_the_first(editor, faq):
    type_entry(editor, f"怎么退货\n{MARKUP}", f"={MARKUP}")
    editor.get_by_role("button", name="Save").dblclick()
    shows(editor, "Saved “怎么退货”")
    type_entry(editor, "kayak hire", "Kayaks.")
    with REPLIES_HELD:
        press(editor, "Save")
        type_entry(editor, "canoe hire", "Canoes.")
    shows(editor, "Saved “kayak hire”")
    press(editor, "Save")
    shows(editor, "Saved “canoe hire”")
    assert (faq.get("怎么退货").questions, faq.get("怎么退货").answer) == (["怎么退货", MARKUP], f"={MARKUP}")
    assert [faq.get(id).answer for id in ("kayak hire", "canoe hire")] == ["Kayaks.", "Canoes."]
    type_entry(editor, "kayak hire", "Other kayaks.")
    press(editor, "Save")
    shows(editor, "already called")


def test_an_overwrite_is_listed_and_the_confirmation_saves_what_was_listed(editor, faq):
    open_entry(editor, "refund_time")
    box(editor, "Answer").fill("In a week.")
    with REPLIES_HELD:
        press(editor, "Save")
        press(editor, "opening_hours", "radio")
    shows(editor, "from 'About refund_time.' to 'In a week.'")
    expect(box(editor, "Answer")).to_have_value("About opening_hours.")
    assert faq.get("refund_time").answer == "About refund_time."
    press(editor, "Yes, change it")
    shows(editor, "Saved “refund_time”")
    assert [faq.get(id).answer for id in ("refund_time", "opening_hours")] == ["In a week.", "About opening_hours."]
    expect(box(editor, "Answer")).to_have_value("About opening_hours.")


def test_a_long_text_that_would_be_lost_can_be_read_whole(editor, faq):
    opening = "Our tables can be booked on any day of the week. " * 4
    faq.put({"id": "book_tables", "questions": ["book tables"], "answer": f"{opening}Call us."})
    box(editor, "Search the entries").fill("tables")
    open_entry(editor, "book_tables", f"{opening}Call us.")
    box(editor, "Answer").fill(f"{opening}Write to us.")
    press(editor, "Save")
    editor.get_by_text("The whole text").click()
    expect(editor.locator("details p")).to_have_text([f"Now: {opening}Call us.", f"Afterwards: {opening}Write to us."])
    press(editor, "Cancel")


def test_search_a_colleagues_edit_and_delete(editor, faq):
    box(editor, "Search the entries").fill("ACCOUNT close")
    expect(editor.get_by_role("radio")).to_have_count(1)
    open_entry(editor, "close_account")
    faq.put({"id": "close_account", "questions": ["close my account"], "answer": "A colleague's."})
    press(editor, "Save")
    shows(editor, "changed after you opened it")
    press(editor, "New entry")
    open_entry(editor, "close_account", "A colleague's.")
    press(editor, "Delete")
    press(editor, "Cancel")
    expect(editor.locator(".card:visible")).to_have_count(0)
    assert faq.get("close_account")
    press(editor, "Delete")
    press(editor, "Yes, delete it")
    shows(editor, "Deleted “close_account”")
    expect(editor.get_by_role("radio")).to_have_count(0)
    assert faq.get("close_account") is None


def test_a_sheet_is_previewed_merged_and_downloaded(editor, faq, tmp_path):
    path = tmp_path / "sheet.csv"
    upload(editor, path, "问题,答案\n")
    shows(editor, "sheet.csv")
    upload(editor, path, "id,question,answer\na,Why?,So.\nb,Cancel my order,Thus.\n")
    shows(editor, "sheet.csv, line 3")
    upload(editor, path, f"问题,答案\n有发票吗,有。\n{MARKUP[:40]},好。\n", "gb18030")
    shows(editor, "2 entries added")
    assert faq.get("有发票吗") is None
    press(editor, "Yes, add it")
    shows(editor, "The sheet was added")

    upload(editor, path, "id,question,answer\nspare_filter,Any filters?,In stock.\n")
    shows(editor, "from 'About spare_filter.' to 'In stock.'")
    press(editor, "From the sheet's entries, remove the ways to ask that the sheet does not have", "checkbox")
    shows(editor, "3 phrasings removed")
    editor.get_by_role("checkbox").uncheck()
    expect(editor.locator(".card:visible")).to_have_text(re.compile("^(?!.*removed).*In stock", re.DOTALL))
    faq.put({"id": "spare_filter", "questions": ["XK-250 spare filter"], "answer": "A colleague's."})
    press(editor, "Yes, add it")
    shows(editor, "A colleague's.")
    press(editor, "Yes, add it")
    shows(editor, "The sheet was added")
    assert faq.get("spare_filter").questions == ["XK-250 spare filter", "Any filters?"]
    (tmp_path / "faq.xlsx").write_bytes(downloaded(editor, "Download all entries"))
    assert read_faq(tmp_path / "faq.xlsx") == faq.entries() and faq.get("有发票吗").answer == "有。"


def test_only_an_uploaded_file_is_read(editor, tmp_path):
    (private := tmp_path / "private.csv").write_text("question,answer\nWhat is private?,This.\n")

    def name_another_file(route):
        body = route.request.post_data_json
        data = [value | {"path": str(private)} if isinstance(value, dict) else value for value in body["data"]]
        route.continue_(post_data=json.dumps(body | {"data": data}))

    with editor.route("**/queue/join*", name_another_file):
        upload(editor, tmp_path / "sheet.csv", "question,answer\nWhy?,So.\n")
        shows(editor, "That did not work")


def test_review_saves_under_the_question_that_it_shows(page, service, faq):
    review(page, service, "kiwi jam", "jazz printing", "quiz night")
    press(page, "kiwi jam", "radio")
    box(page, "Or write a new answer").fill("Meant for the jam.")
    with REPLIES_HELD:
        press(page, "jazz printing", "radio")
        expect(box(page, "The question")).to_have_value("jazz printing")
        expect(box(page, "Or write a new answer")).to_have_value("")
        box(page, "Or write a new answer").fill("On Fridays.")
        press(page, "Make a new entry")
        press(page, "quiz night", "radio")
        box(page, "Or write a new answer").fill("On Mondays.")
    shows(page, "“jazz printing” is answered")
    expect(page.locator("#waiting").get_by_role("radio", name="jazz printing")).to_have_count(0)
    expect(page.locator("#waiting :checked")).to_have_value("quiz night")
    press(page, "Make a new entry")
    shows(page, "“quiz night” is answered")
    assert [faq.get(id).answer for id in ("jazz printing", "quiz night")] == ["On Fridays.", "On Mondays."]
    assert faq.get("kiwi jam") is None


def test_review_assigns_dismisses_and_downloads(page, service, faq, tmp_path):
    review(page, service, *["zebra jump for Jo, jo@example.com"] * 3, f"zebra {MARKUP}")
    press(page, "It is out of scope")
    shows(page, "Choose a question")
    press(page, "× zebra jump for Jo, [email]", "radio")
    press(page, "This entry answers it")
    shows(page, "Choose the entry")
    box(page, "The question").fill("zebra jump")
    box(page, "Look for another entry").fill("voucher")
    expect(page.locator("fieldset", has_text="Which entry").get_by_role("radio")).to_have_count(1)
    # Only now, since the queries that are alike come in a reply of their own.
    for alike in page.get_by_role("checkbox").all():
        alike.uncheck()
    press(page, "gift_voucher", "radio")
    press(page, "This entry answers it")
    shows(page, "“zebra jump” is answered by “gift_voucher”")
    press(page, "zebra <script>", "radio")
    press(page, "It is out of scope")
    shows(page, "is out of scope")
    assert (len(faq.get("gift_voucher").questions), faq.ask(["zebra jump"])[0].entry.answer) == (
        4,
        "About gift_voucher.",
    )

    press(page, "Marks", "tab")
    unfold(page, "Download your decisions", "Download the decisions")
    sheet = downloaded(page, "Download the decisions")
    rows = [row[:3] for row in csv.reader(io.StringIO(sheet.decode("utf-8-sig")))]
    assert rows[-2:] == [["zebra jump for Jo, [email]", "gift_voucher", "3"], [f"zebra {MARKUP}", "", "1"]]
    (tmp_path / "renamed.csv").write_bytes(sheet)
    with pytest.raises(MatchwiseError, match="hard cases"):
        faq.calibrate(tmp_path / "renamed.csv")


def test_once_round_the_weekly_loop(browser, bot):
    answer_by_score(bot)
    service, printer = Service.load(None, str(bot), collect=True), "reset my printer password"
    faq = service.answering.faq
    faq.add([{"id": f"item {n}", "questions": [f"item {n}"], "answer": f"Shelf {n}."} for n in range(20)])

    def ask(query, shown):
        press(page, "Ask", "tab")
        box(page, "A customer's question").fill(query)
        press(page, "Ask")
        shows(page, shown)

    with serving(service, wrap=delayed) as client, visiting(browser, client) as page:
        client.post("/v1/ask", json={"queries": ["printing", "kayak hire", "kayak hire", "please kayak hire", printer]})
        ask("do not cancel my order", "Not sure")
        with REPLIES_HELD:
            press(page, "cancel my order", "radio")
            page.wait_for_function(f"{SIGN}.includes('Working')")
        shows(page, "About cancel_order.")
        page.wait_for_function(f"{SIGN} === 'none'")
        press(page, "Out of scope")
        shows(page, "is out of scope")

        with REPLIES_HELD:
            press(page, "Review", "tab")
            page.wait_for_function(f"{SIGN}.includes('Working')")
        expect(page.locator("#waiting label")).to_have_text(["3 × kayak hire (and 1 like it)", "1 × printing"])
        box(page, "Search this list").fill("please")
        expect(page.locator("#waiting label")).to_have_count(1)
        press(page, "kayak hire", "radio")
        expect(page.get_by_role("checkbox", name="please kayak hire")).to_be_checked()
        box(page, "Or write a new answer").fill("At the pier.")
        press(page, "Make a new entry")
        shows(page, "The same goes for 1 more")
        press(page, "Answered", "tab")
        shows(page, "About reset_password.")
        press(page, "Wrong answer")
        expect(page.get_by_text("0 of 1 sampled answer")).to_be_visible()

        FAQ.build([entry for entry in faq.entries() if entry.id != "kayak hire"], bot, tune=False)
        ask("please kayak hire", "At the pier.")
        ask(f"please {printer}", "was marked as a wrong answer")
        press(page, "Entries", "tab")
        press(page, "Next")
        expect(page.get_by_text("Entries: 26 to 31 of 31").last).to_be_visible()
        open_entry(page, "kayak hire", "At the pier.")

        press(page, "Review", "tab")
        press(page, "Marks", "tab")
        press(page, "no longer gets", "radio")
        press(page, "Undo this mark")
        shows(page, "has no mark now")
        ask(printer, "About reset_password.")


def test_a_failed_save_does_not_say_saved_and_a_restart_and_a_reload_keep_what_was_typed(browser, bot):
    service = Service.load(None, str(bot), collect=True)
    with ExitStack() as server, ExitStack() as visit:
        client = server.enter_context(serving(service, wrap=delayed))
        page = visit.enter_context(visiting(browser, client))
        review(page, service, "kiwi jam")
        press(page, "kiwi jam", "radio")
        box(page, "Or write a new answer").fill("Sold out.")
        press(page, "Entries", "tab")
        type_entry(page, "kayak hire", "Kayaks.")
        press(page, "Save")
        shows(page, "Saved")
        open_entry(page, "kayak hire", "Kayaks.")
        server.close()
        press(page, "Save")
        expect(page.locator(".card:visible").filter(has_text="Saved")).to_have_count(0)
        box(page, "Ways to ask it").fill("kayak hire\nrent a kayak")

        server.enter_context(serving(service, wrap=delayed, port=client.base_url.port))
        page.reload()
        press(page, "Entries", "tab")
        expect(box(page, "Ways to ask it")).to_have_value("kayak hire\nrent a kayak")
        expect(box(page, "Name")).to_be_disabled()
        press(page, "Save")
        shows(page, "Saved")
        press(page, "Review", "tab")
        press(page, "Make a new entry")
        shows(page, "“kiwi jam” is answered")
    faq = service.answering.faq
    assert (faq.get("kayak hire").questions[-1], faq.get("kiwi jam").answer) == ("rent a kayak", "Sold out.")


def test_compare_and_ask_on_a_phone_behind_a_key_and_a_stop_with_the_page_open(browser, dcmatch_folder, bot, tmp_path):
    FAQ.open(bot).add([{"id": "returns", "questions": ["怎么退货"], "answer": MARKUP}])
    started = serve_command(tmp_path / "log", dcmatch_folder, "--faq", bot, "--collect", MATCHWISE_API_KEY="secret")
    with (
        started as (process, client),
        visiting(browser, client, 375, http_credentials={"username": "", "password": "secret"}) as page,
    ):
        press(page, "Compare")
        shows(page, "Type both texts.")
        box(page, "First text").fill(f"Cancel my order {MARKUP}")
        box(page, "Second text").fill(f"Do not cancel my order {MARKUP}")
        press(page, "Compare")
        shows(page, f"Do not cancel my order {MARKUP}")
        expect(page.locator("mark").filter(has_text="not")).to_be_visible()

        expect(page.get_by_role("tab")).to_have_count(4)
        press(page, "Ask", "tab")
        for query, text in [("怎么退货", MARKUP), ("do not cancel my order", "has a “not”"), ("hello", "No answer")]:
            box(page, "A customer's question").fill(query)
            press(page, "Ask")
            shows(page, text)
        process.terminate()
        process.wait(60)
