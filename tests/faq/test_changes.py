"""No edit loses text unless it was listed and confirmed."""

import csv
import random
from contextlib import suppress
from dataclasses import replace

import pytest
from shop import ENTRIES, write_csv

from matchwise import FAQ, MatchwiseError, read_faq
from matchwise.faq.changes import write_sheet
from matchwise.tables.faq.entries import Entries, Entry

BIKES = {"id": "bikes", "questions": ["rent a bike"], "answer": "At the gate.", "title": "Bikes", "fields": {"a": 1}}
NUMBERED = [("No.", "question", "answer"), (1, "How can I pay?", "By card."), (2, "When do you ship?", "Daily.")]
OTHER_NUMBERED = [("No.", "question", "answer"), (1, "Is there a shop?", "In Leeds."), (2, "Any vouchers?", "Some.")]


def test_labelled_queries_add_phrasings_and_blank_nothing(faq, tmp_path):
    faq.add([BIKES])
    weekly = read_faq(write_csv(tmp_path / "week.csv", [("query", "id"), ("bike hire", "bikes"), ("rental", "bikes")]))
    assert faq.add(weekly) == ["bikes"]
    assert faq.get("bikes") == Entry(**BIKES | {"questions": ["rent a bike", "bike hire", "rental"]})
    faq.add(weekly, replace=True)
    assert faq.get("bikes") == Entry(**BIKES | {"questions": ["bike hire", "rental"]})


def test_a_misspelt_id_among_labelled_queries_is_pointed_out(faq, caplog):
    faq.add([{"id": "change_pn", "questions": ["other pin"]}])
    assert "check their spelling: 'change_pn'" in caplog.text


def test_a_misspelt_id_in_a_sheet_is_refused_with_the_likely_one(faq, folder, tmp_path):
    week = read_faq(write_csv(tmp_path / "week.csv", [("query", "id"), ("a", "card_cost"), ("b", "change_pn")]))
    message = r"week.csv, line 3: no entry has the id 'change_pn' \(the nearest is 'change_pin'\)"
    with pytest.raises(MatchwiseError, match=message):
        faq.add(week, overwrite=True)
    # Where no entry has an answer, a new one needs none either.
    FAQ.build([entry | {"answer": None} for entry in ENTRIES], folder, tune=False, overwrite=True)
    faq.add(read_faq(write_csv(tmp_path / "new.csv", [("query", "id"), ("rent a bike", "bikes")])))
    with pytest.raises(MatchwiseError, match=f"{message}.*--overwrite"):
        faq.add(week)
    assert faq.get("change_pn") is None and faq.add(week, overwrite=True) == ["card_cost"]


def test_put_replaces_an_entry_whole(faq):
    faq.add([BIKES])
    assert faq.put({"id": "bikes", "questions": ["bike hire"]}) == faq.get("bikes") == Entry("bikes", ["bike hire"])


@pytest.mark.parametrize(
    ("edit", "listed"),
    [
        ({"answer": "No."}, "In 'bikes', the answer changes from 'At the gate.' to 'No.'"),
        ({"title": "Cycles"}, "the title changes from 'Bikes' to 'Cycles'"),
        ({"fields": {"a": 2}}, "the field 'a' changes from '1' to '2'"),
    ],
)
def test_overwriting_is_listed_and_refused(faq, edit, listed):
    faq.add([BIKES])
    with pytest.raises(MatchwiseError, match=f"(?s){listed}.*--replace"):
        faq.add([BIKES | edit])
    assert faq.get("bikes") == Entry(**BIKES)
    faq.add([BIKES | edit], replace=True)
    assert faq.get("bikes") == Entry(**BIKES | edit)


def test_the_advice_of_a_refusal_loses_no_other_phrasing(faq):
    faq.add([BIKES | {"questions": ["rent a bike", "bike hire", "rental"]}])
    faq.put(BIKES | {"questions": ["rent a bike", "bike hire"]})
    weekly = [{"id": "bikes", "questions": ["rental"]}]
    with pytest.raises(MatchwiseError, match=r"edit:\n.*'rental' is brought back.\nPass --overwrite"):
        faq.add(weekly)
    faq.add(weekly, overwrite=True)
    faq.add([BIKES | {"answer": "No."}], overwrite=True)
    assert faq.get("bikes") == Entry(**BIKES | {"questions": ["rent a bike", "bike hire", "rental"], "answer": "No."})


def test_the_other_columns_of_labelled_queries_do_not_become_an_entrys_fields(faq, tmp_path, caplog):
    faq.add([BIKES])
    for row in (("2026-01-02", "bike hire", "bikes"), ("2026-01-09", "rental", "bikes")):
        faq.add(read_faq(write_csv(tmp_path / "week.csv", [("date", "query", "id"), row])))
    assert faq.get("bikes") == Entry(**BIKES | {"questions": ["rent a bike", "bike hire", "rental"]})
    assert "are not stored: 'date'" in caplog.text


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("Bike hire?", "yes"), ("Any bikes?", "yes")], ["Any bikes?", "Bike hire?"]),
        ([("any bikes", "yes")], ["Any bikes?", "Bike hire?"]),
        ([("Rental?", "yes"), ("Bike hire?", "yes")], ["Any bikes?", "Bike hire?", "Rental?"]),
        ([("Any bikes?", "no"), ("Bike hire?", "yes")], ["Bike hire?"]),
    ],
)
def test_a_sheet_with_no_ids_still_names_its_entry_when_another_question_comes_first(faq, tmp_path, rows, expected):
    faq.add([{"questions": ["Any bikes?", "Bike hire?"], "answer": "Ten of them."}])
    rows = [("question", "enabled", "answer"), *[(*row, "Ten of them.") for row in rows]]
    sheet = read_faq(write_csv(tmp_path / "faq.csv", rows))
    assert faq.add(sheet, overwrite=bool(sheet.disabled)) == ["Any bikes?"]
    assert [entry.questions for entry in faq.entries()[len(ENTRIES) :]] == [expected]


def test_a_phrasing_with_no_id_does_not_give_its_new_answer_to_the_rest_of_its_entry(faq):
    with pytest.raises(MatchwiseError, match="under two entries"):
        faq.add([{"questions": ["change my pin"], "answer": "Call us."}], overwrite=True)


def test_an_inserted_row_gives_no_learnt_phrasing_another_answer(faq, tmp_path):
    faq.add(read_faq(write_csv(tmp_path / "faq.csv", NUMBERED)))
    faq.add([{"id": 1, "questions": ["Which cards?"]}, {"id": 2, "questions": ["Sent when?"]}])
    rows = [*NUMBERED[:2], (2, "Is there a shop?", "In Leeds."), (3, *NUMBERED[2][1:])]
    faq.apply(change := faq.preview(read_faq(write_csv(tmp_path / "faq.csv", rows))))
    assert "In '2', the phrasing 'Sent when?' is removed." in map(str, change.losses)
    assert [faq.get(id).questions for id in "123"] == [
        ["How can I pay?", "Which cards?"],
        ["Is there a shop?"],
        ["When do you ship?"],
    ]


def test_a_phrasing_that_moves_out_of_an_entry_with_a_disabled_row_is_not_left_under_both(faq):
    first, second, third = faq.get("change_pin").questions
    faq.add(Entries([Entry("new", [second], "Other.")], [Entry("change_pin", [first])]), overwrite=True)
    assert (faq.get("change_pin").questions, faq.get("new").questions) == ([third], [second])


@pytest.mark.parametrize(
    ("edit", "listed"),
    [
        (lambda faq: faq.remove(["bikes"]), "The entry 'bikes' is brought back"),
        (lambda faq: faq.put(BIKES | {"answer": "No."}), "the answer goes back from 'No.' to 'At the gate.'"),
        (lambda faq: faq.put(BIKES | {"answer": None}), "the answer 'At the gate.' is brought back"),
        (lambda faq: faq.put(BIKES | {"questions": ["bike hire"]}), "the phrasing 'rent a bike' is brought back"),
    ],
)
def test_an_old_listing_undoes_no_edit(faq, tmp_path, edit, listed):
    faq.add([BIKES])
    write_sheet(listing := tmp_path / "old.csv", faq.entries())
    assert not faq.preview(read_faq(listing)).differences
    edit(faq)
    edited = faq.entries()
    with pytest.raises(MatchwiseError, match=listed):
        faq.add(read_faq(listing))
    assert faq.entries() == edited


def test_a_rebuild_remembers_what_was_removed(faq, folder):
    FAQ.build(ENTRIES[1:], folder, tune=False, overwrite=True)
    FAQ.build(ENTRIES[1:], folder, tune=False)
    with pytest.raises(MatchwiseError, match="'cancel_order' is brought back"):
        faq.add(ENTRIES)


@pytest.mark.parametrize(("first_columns", "second_columns"), [(3, 3), (2, 3), (2, 2)])
def test_two_files_that_number_their_entries_are_not_mixed(faq, tmp_path, first_columns, second_columns):
    faq.add(read_faq(write_csv(tmp_path / "first.csv", [row[:first_columns] for row in NUMBERED])))
    second = read_faq(write_csv(tmp_path / "second.csv", [row[:second_columns] for row in OTHER_NUMBERED]))
    with pytest.raises(MatchwiseError, match=r"(?s)'How can I pay\?' is removed.*give them other ids"):
        faq.add(second)
    faq.add(second, replace=True)
    assert [faq.get("1"), faq.get("2")] == second


def test_labelled_queries_may_name_numbered_entries(faq, tmp_path):
    faq.add(read_faq(write_csv(tmp_path / "first.csv", NUMBERED)))
    faq.add(read_faq(write_csv(tmp_path / "week.csv", [("query", "id"), ("Which cards?", 1), ("Sent when?", 2)])))
    assert faq.get("1") == Entry("1", ["How can I pay?", "Which cards?"], "By card.")


def test_rows_that_are_now_disabled_are_taken_out(faq):
    parcel, pin = faq.get("track_parcel"), faq.get("change_pin")
    # The first stands for a whole entry, which has gained phrasings since. The second is one row of an entry in use.
    disabled = [replace(entry, questions=entry.questions[:1]) for entry in (parcel, pin)]
    sheet = Entries(
        [replace(pin, questions=pin.questions[1:])], [*disabled, Entry("draft", ["is there a sale"], "Soon")]
    )
    with pytest.raises(MatchwiseError, match=r"(?s)'change my pin' is removed.*The entry 'track_parcel' is removed"):
        faq.add(sheet)
    faq.add(sheet, replace=True)
    assert (faq.get("track_parcel"), faq.get("draft"), faq.get("change_pin")) == (None, None, sheet[0])


def test_a_disabled_row_does_not_take_out_an_unrelated_entry_with_its_id(faq):
    assert not faq.preview(Entries([], [Entry("change_pin", ["is there a sale"], "Soon")])).differences


def test_a_sheet_that_disables_a_row_takes_effect(faq, tmp_path):
    def sheet(enabled):
        rows = [("question", "answer", "enabled"), ("Any bikes?", "Ten.", "yes"), ("Any kayaks?", "Two.", enabled)]
        return read_faq(write_csv(tmp_path / "faq.csv", rows))

    faq.add(sheet("yes"))
    faq.add(sheet("no"), replace=True)
    assert faq.get("Any bikes?") and not faq.get("Any kayaks?")


def test_a_clash_is_found_by_the_preview_and_names_its_row(faq, tmp_path):
    rows = [("id", "question", "answer"), ("bikes", "Any bikes?", "Ten."), ("late", "Cancel my order!", "Never.")]
    with pytest.raises(MatchwiseError, match=r"line 3: the phrasing 'Cancel my order!' is under two entries"):
        faq.preview(read_faq(write_csv(tmp_path / "faq.csv", rows)), mode="replace")


def test_a_change_is_applied_only_as_it_was_previewed(faq, folder):
    faq.add([BIKES])
    change = faq.preview([BIKES | {"answer": "No."}], mode="replace", remove=["change_pin"])
    assert change.summary() == "1 entry removed, 1 answer overwritten." and faq.get("change_pin")
    faq.add([{"id": "unrelated", "questions": ["kayak hire"]}])
    assert faq.preview(change.given, mode="replace", remove=["change_pin"]).digest == change.digest

    FAQ.open(folder).add([{"id": "bikes", "questions": ["bike hire"]}])
    with pytest.raises(MatchwiseError, match="edited after the preview"):
        faq.apply(change)
    assert faq.get("change_pin") and faq.get("bikes").questions == ["rent a bike", "bike hire"]
    again = faq.preview(change.given, mode="replace", remove=["change_pin"])
    faq.apply(again)
    assert again.digest != change.digest and (faq.get("change_pin"), faq.get("bikes").answer) == (None, "No.")


def test_deleting_and_moving_rows_of_a_listing_changes_no_answer(faq, tmp_path):
    before = faq.entries()
    write_sheet(listing := tmp_path / "faq.csv", before)
    header, *rows = csv.reader(listing.read_text(encoding="utf-8-sig").splitlines())
    rows = [row for at, row in enumerate(rows) if at % 3]
    random.Random(0).shuffle(rows)
    faq.add(read_faq(write_csv(listing, [header, *rows])), replace=True)
    assert [(e.id, e.answer, set(e.questions)) for e in faq.entries()] == [
        (e.id, e.answer, set(e.questions[1:])) for e in before
    ]


def texts_in(entries):
    parts = (
        (entry.id, text)
        for entry in entries
        for text in (*entry.questions, entry.answer, entry.title, *entry.fields.items())
    )
    return {part for part in parts if part[1] is not None}


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_default_adds_loses_text_or_brings_any_back(faq, tmp_path, seed):
    draw, listings, removed, accepted = random.Random(seed), [], set(), 0

    def random_entry(id):
        questions = [f"item {draw.randrange(60)}" for _ in range(draw.randint(1, 3))]
        answer, title = (draw.choice([None, None, f"{part} {id}", f"{part} {id}", "other"]) for part in "AT")
        return Entry(id, questions, answer, draw.choice([{}, {}, {"team": draw.choice("ab")}]), title)

    for step in range(80):
        before = faq.entries()
        if step % 10 == 9:
            write_sheet(listing := tmp_path / f"{step}.csv", before)
            listings.append(listing)
            victim = draw.choice(before)
            faq.remove([victim.id]) if step % 20 == 9 else faq.put(Entry(victim.id, victim.questions[:1]))
            removed |= texts_in(before) - texts_in(faq.entries())
            continue
        given = [random_entry(id) for id in draw.sample("12345678", draw.randint(1, 2))]
        if listings and draw.random() < 0.2:
            given = read_faq(draw.choice(listings))
        expected = texts_in(before)
        with suppress(MatchwiseError):
            faq.add(given)
            accepted, expected = accepted + 1, expected | texts_in(given)
        assert texts_in(faq.entries()) == expected
        assert removed.isdisjoint(expected)
    assert 10 < accepted < 70


@pytest.mark.parametrize("columns", [("No.", "question", "answer", "enabled"), ("question", "answer", "enabled")])
def test_no_sequence_of_confirmed_sheets_gives_a_phrasing_another_topics_answer(faq, tmp_path, columns):
    """Each sheet has some of the topics, sorted and numbered afresh, with some of their phrasings."""
    draw, accepted = random.Random(0), 0
    faq.remove([entry["id"] for entry in ENTRIES])
    for _ in range(40):
        rows = []
        for number, topic in enumerate(draw.sample(["bikes", "kayaks", "tents", "maps"], draw.randint(2, 4)), 1):
            answer = f"{topic} {draw.choice(['are in stock', 'are sold out'])}"
            for way in draw.sample(range(6), draw.randint(1, 3)):
                row = number, f"{topic} question {way}", answer, draw.choice(["yes"] * 5 + ["no"])
                rows.append(row[-len(columns) :])
        with suppress(MatchwiseError):
            sheet = read_faq(write_csv(tmp_path / "faq.csv", [columns, *rows]))
            faq.add(sheet, overwrite=True, replace=draw.random() < 0.2)
            accepted += 1
        phrasings = [(text, entry.answer) for entry in faq.entries() for text in entry.questions]
        assert len(dict(phrasings)) == len(phrasings)
        assert all(text.split()[0] == answer.split()[0] for text, answer in phrasings)
    assert accepted > 10
