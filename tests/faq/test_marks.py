"""Marks take effect, outlive a rebuild, and can be undone."""

import pytest
from shop import ENTRIES, answer_by_score, write_csv

from matchwise import FAQ, MatchwiseError, read_faq
from matchwise.faq import build

# The tiny embedder knows "printer" and "kayak", and ignores "please".
PRINTER, KAYAK = "reset my printer password", {"query": "kayak hire", "verdict": "right", "answer": "At the pier."}


@pytest.fixture(autouse=True)
def _steady_thresholds(folder):
    answer_by_score(folder)


def outcomes(faq, *queries):
    return [(reply.entry and reply.entry.id, reply.reason) for reply in faq.ask(queries)]


def rebuilt(folder, entries=ENTRIES, **options):
    return FAQ.build(entries, folder, tune=False, **options)


@pytest.mark.parametrize("verdict", ["wrong", "out_of_scope"])
def test_a_mark_holds_for_its_rewordings_and_no_further_and_outlives_a_rebuild_until_it_is_undone(faq, folder, verdict):
    queries = PRINTER, f"please {PRINTER}", "reset my password", "please reset my password", "track my parcel"
    before, other = faq.ask(queries), FAQ.open(folder)
    assert [reply.entry.id for reply in before[:4]] == ["reset_password"] * 4
    other.mark([{"query": PRINTER, "verdict": verdict}])
    for bot in (faq, rebuilt(folder)):
        replies = bot.ask(queries)
        assert [reply.reason for reply in replies[:2]] == [f"marked_{verdict}"] * 2 and replies[2:] == before[2:]
        for reply in replies[:2]:
            offered = [candidate.id for candidate in reply.candidates]
            is_wrong_gone = reply.decision != "match" and len(offered) == 3 and "reset_password" not in offered
            assert is_wrong_gone if verdict == "wrong" else (reply.decision, reply.entry) == ("no_match", None)
    other.unmark([PRINTER.upper()])
    assert faq.ask(queries) == before and faq.marks() == []


def test_the_later_decision_holds(faq):
    faq.mark([{"query": "kayak hire", "verdict": "out_of_scope"}])
    faq.add([{"id": "kayaks", "questions": ["Kayak hire?"], "answer": "At the pier."}])
    assert outcomes(faq, "kayak hire") == [("kayaks", None)] and faq.marks() == []
    faq.mark([{"query": "kayak hire", "verdict": "out_of_scope"}])
    assert outcomes(faq, "kayak hire") == [(None, "marked_out_of_scope")]

    faq.mark([{"query": PRINTER, "verdict": "right", "entry": "change_pin"}])
    moved = [{"query": PRINTER, "verdict": "right", "entry": "card_cost"}]
    with pytest.raises(MatchwiseError, match=f"the phrasing '{PRINTER}' is removed"):
        faq.mark(moved)
    faq.mark(moved, overwrite=True)
    assert outcomes(faq, PRINTER) == [("card_cost", None)] and PRINTER not in faq.get("change_pin").questions
    faq.remove(["card_cost"])
    assert [mark.query for mark in faq.marks()] == ["kayak hire"]


def test_undoing_the_verdict_on_a_sampled_answer_keeps_the_phrasing_that_was_learned(faq):
    faq.mark([KAYAK])
    faq.mark([{"query": "kayak hire", "verdict": "right", "entry": "kayak hire", "sample": id} for id in ("a", "b")])
    faq.unmark(["a"])
    assert faq.precision().marked == 1 and faq.get("kayak hire")


def test_a_second_wrong_does_not_rule_out_the_next_entry(faq):
    faq.mark([{"query": PRINTER, "verdict": "wrong"}])
    with pytest.raises(MatchwiseError, match="Name the entry"):
        faq.mark([{"query": PRINTER, "verdict": "wrong"}])


def test_a_mark_keeps_no_card_number_and_holds_for_the_next_customer(faq, folder):
    faq.mark([{"query": "card 4111 1111 1111 1111 cost", "verdict": "out_of_scope"}])
    assert b"4111" not in (folder / "faq.sqlite").read_bytes()
    assert outcomes(faq, "card 5500005555555559 cost") == [(None, "marked_out_of_scope")]


@pytest.mark.parametrize(
    ("marked", "reworded", "other"),
    [
        ("kayak rental cost today", "please kayak rental cost today", "canoe kayak rental cost today"),
        ("kayak 12345678", "please kayak 87654321", "kayak number"),
    ],
)
def test_a_mark_spares_a_query_that_asks_for_something_else(faq, marked, reworded, other):
    faq.add([{"id": "boats", "questions": ["kayak hire"], "answer": "The rental of a canoe has no cost today."}])
    faq.mark([{"query": marked, "verdict": "out_of_scope"}])
    assert [reply.reason == "marked_out_of_scope" for reply in faq.ask([reworded, other])] == [True, False]


def test_a_phrasing_that_was_learned_with_a_mask_answers_the_next_customer(faq):
    faq.add([{"id": "part", "questions": ["cost of part 1234567"]}])
    learned = {"jazz [number]": "track_parcel", "kiwi [number]": "part"}
    faq.mark([{"query": query, "verdict": "right", "entry": id} for query, id in learned.items()])
    parcel, part = faq.ask(["Jazz 55501234", "kiwi 7654321"])
    assert (parcel.decision, parcel.entry.id, parcel.score) == ("match", "track_parcel", 1) and part.score < 1


def test_a_removed_entry_does_not_hand_its_phrasings_to_one_with_the_same_answer(faq, folder, caplog):
    sheet = [{"questions": [question], "answer": "Yes."} for question in ("do you sell vouchers", "are you open")]
    rebuilt(folder, sheet, overwrite=True)
    faq.mark([{"query": "buy a gift", "verdict": "right", "entry": "do you sell vouchers"}])
    assert rebuilt(folder, sheet[1:], overwrite=True).get("are you open").questions == ["are you open"]
    assert "went with their entries: 'buy a gift'" in caplog.text


def test_what_was_learned_outlives_a_rebuild_until_it_is_undone_or_the_sheet_takes_it_over(faq, folder, tmp_path):
    faq.mark([KAYAK, KAYAK | {"query": "canoe hire"}, {"query": PRINTER, "verdict": "right", "entry": "change_pin"}])
    faq.add(read_faq(write_csv(tmp_path / "week.csv", [("query", "id"), ("book tables", "opening_hours")])))
    learned = faq.entries()
    assert rebuilt(folder).entries() == rebuilt(folder, overwrite=True).entries() == learned
    assert faq.get("kayak hire").questions == ["kayak hire", "canoe hire"]

    faq.unmark(["kayak hire", "canoe hire", PRINTER])
    assert rebuilt(folder).get("kayak hire") is None and PRINTER not in faq.get("change_pin").questions
    rebuilt(folder, faq.entries())
    with pytest.raises(MatchwiseError, match="'book tables' is removed"):
        rebuilt(folder)


def test_what_is_learned_during_a_rebuild_is_kept(faq, folder, monkeypatch):
    load = build.Guard.load
    monkeypatch.setattr(build.Guard, "load", lambda *arguments: faq.mark([KAYAK]) or load(*arguments))
    assert outcomes(rebuilt(folder), "kayak hire") == [("kayak hire", None)]


def test_marks_follow_their_entries_when_the_sheet_is_numbered_anew(faq, folder):
    def numbered(entries):
        return [entry | {"id": number} for number, entry in enumerate(entries, 1)]

    rebuilt(folder, numbered(ENTRIES), overwrite=True)
    faq.mark([{"query": PRINTER, "verdict": "wrong"}, {"query": "kayak hire", "verdict": "right", "entry": 2}])
    faq.mark([{"query": "canoe hire", "verdict": "right", "entry": 1}])
    rebuilt(folder, numbered(ENTRIES[1:]), overwrite=True)
    assert [(mark.query, faq.get(mark.entry).answer) for mark in faq.marks()] == [
        (PRINTER, "About reset_password."),
        ("kayak hire", "About track_parcel."),
    ]
    assert outcomes(faq, "kayak hire") == [("1", None)]


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ("kayak hire", "a list of marks"),
        ([{"query": "a", "verdict": "bad"}], "Mark 0, verdict"),
        ([{"query": "a", "verdict": "wrong", "id": "card_cost"}], "Mark 0, id"),
        ([{"query": " ", "verdict": "out_of_scope"}], "Mark 0"),
        ([{"query": "a", "verdict": "right"}], "has no entry"),
        ([KAYAK | {"query": "[email]"}], "no word to learn"),
        ([{"query": "a", "verdict": "right", "entry": "card_cots"}], "the nearest is 'card_cost'"),
        ([KAYAK, {"query": "Kayak hire", "verdict": "out_of_scope"}], "contradict"),
        ([KAYAK | {"entry": "boats"}, KAYAK | {"entry": "boats", "answer": "No."}], "two answers"),
        ([KAYAK | {"entry": "card_cost"}], "the answer changes"),
        ([{"query": "change my pin", "verdict": "right", "entry": "card_cost"}], "under two entries"),
    ],
)
def test_a_bad_mark_changes_nothing(faq, marks, message):
    entries = faq.entries()
    with pytest.raises(MatchwiseError, match=message):
        faq.mark(marks)
    with pytest.raises(MatchwiseError, match="has no mark"):
        faq.unmark(["change my pin"])
    assert (faq.entries(), faq.marks()) == (entries, [])
