import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from release.stored import CHECKPOINTS
from shop import ENTRIES

from matchwise import FAQ, MatchwiseError

BIKES = {"id": "bikes", "questions": ["do you rent bikes", "bike rental"], "answer": "Yes.", "fields": {"team": [1]}}


def nearest(faq, query):
    return faq.ask([query])[0].candidates[0].id


def test_a_change_is_seen_at_once_by_another_reader(faq, folder):
    other = FAQ.open(folder)
    assert nearest(other, "do you rent bikes today") != "bikes"
    assert faq.add([BIKES]) == []
    assert nearest(other, "do you rent bikes today") == "bikes"
    assert other.get("bikes").fields == {"team": [1]}

    assert faq.add([{"id": "bikes", "questions": ["kayak hire"], "answer": "No."}], replace=True) == ["bikes"]
    assert other.ask(["kayak hire"])[0].entry.answer == "No."
    assert other.ask(["bike rental"])[0].score < 1

    faq.remove(["bikes"])
    assert "bikes" not in [candidate.id for candidate in other.ask(["kayak hire"], top_k=20)[0].candidates]
    assert other.get("bikes") is None


def test_a_changed_entry_keeps_its_place_and_a_phrasing_can_move(faq):
    first, second = ENTRIES[:2]
    faq.add([second | {"questions": first["questions"]}, first | {"questions": second["questions"]}], replace=True)
    assert [entry.id for entry in faq.entries()] == [entry["id"] for entry in ENTRIES]
    assert nearest(faq, first["questions"][0]) == second["id"]


def test_changes_are_all_or_nothing(faq):
    before = faq.entries()
    with pytest.raises(MatchwiseError, match="'Cancel my order!' is under two entries, 'cancel_order' and 'late'"):
        faq.add([BIKES, ENTRIES[1] | {"answer": "New."}, {"id": "late", "questions": ["Cancel my order!"]}])
    with pytest.raises(MatchwiseError, match=r"no entry has the id 'card_costs' \(the nearest is 'card_cost'\)"):
        faq.remove(["cancel_order", "card_costs"])
    assert faq.entries() == before


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (BIKES, "where a list of entries belongs"),
        ("faq.csv", "read_faq"),
        ([{"question": "why"}], "Entry 0 has the key 'question'"),
        ([BIKES, {"questions": "why"}], "Entry 1 has the questions 'why'"),
        ([{"questions": ["why", ""]}], "Entry 0 has the questions"),
        ([BIKES, BIKES], "Entries 0 and 1 both have the id"),
        ([BIKES | {"answer": 5}], "the answer 5"),
        ([BIKES | {"fields": {"when": object()}}], "JSON"),
    ],
)
def test_bad_entries_are_refused_with_their_place(faq, entries, message):
    with pytest.raises(MatchwiseError, match=message):
        faq.add(entries)


def test_one_id_is_not_taken_for_its_letters(faq):
    with pytest.raises(MatchwiseError, match="list of ids"):
        faq.remove("cancel_order")


def test_an_emptied_faq_answers_nothing_and_can_be_filled_again(faq):
    faq.remove([entry.id for entry in faq.entries()])
    (reply,) = faq.ask(["cancel my order"])
    assert (reply.decision, reply.entry, reply.candidates, faq.check()) == ("no_match", None, [], [])
    faq.add([BIKES])
    assert faq.ask(["bike rental please"])[0].entry.id == "bikes"


def test_entries_are_found_by_characters_before_and_after_the_index_is_merged(faq):
    for start in (0, 200, 400):
        faq.add([{"id": f"p{n}", "questions": [f"part zq{n * 7919}"]} for n in range(start, start + 200)])
        faq.remove([f"p{start + 1}"])
        assert [nearest(faq, f"zq{n * 7919} in stock") for n in (150, start + 199)] == ["p150", f"p{start + 199}"]
        assert nearest(faq, f"zq{(start + 1) * 7919} in stock") != f"p{start + 1}"


def test_threads_ask_during_changes_and_never_see_half_of_one(faq, folder):
    def version(number):
        return [{"id": id, "questions": [f"{id} hire"], "answer": str(number)} for id in ("kayak", "canoe")]

    def ask_until_done():
        seen = []
        while not done.is_set() or not seen:
            first, second = faq.ask(["kayak hire", "canoe hire"])
            assert first.entry.answer == second.entry.answer
            seen.append(int(first.entry.answer))
        return seen

    done, writers = threading.Event(), [faq, FAQ.open(folder)]
    faq.add(version(0))
    with ThreadPoolExecutor(3) as pool:
        askers = [pool.submit(ask_until_done) for _ in range(3)]
        try:
            for number in range(1, 13):
                writers[number % 2].add(version(number), replace=True)
                assert faq.ask(["kayak hire"])[0].entry.answer == str(number)
        finally:
            done.set()
    histories = [asker.result() for asker in askers]
    assert all(seen == sorted(seen) for seen in histories) and len(set().union(*histories)) > 1


_KILLED_WRITER = """
import os, signal, sys
from pathlib import Path
from matchwise.faq.store import Store

store = Store(Path(sys.argv[1]))
with store.changing() as stored:
    stored.delete("cancel_order")
with store.changing() as stored:
    stored.delete("track_parcel")
    # More than SQLite's cache holds, so that the change reaches the file itself.
    stored.set("rarity", bytes(8 << 20))
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_killed_writer_loses_only_the_change_that_it_had_not_finished(faq, folder):
    faq.ask(["warm"])
    assert subprocess.run([sys.executable, "-c", _KILLED_WRITER, folder], check=False).returncode == -signal.SIGKILL
    assert (folder / "faq.sqlite-journal").exists() and (folder / "faq.sqlite").stat().st_size > 4 << 20
    for reader in (faq, FAQ.open(folder)):
        assert reader.get("cancel_order") is None
        assert nearest(reader, "please track the parcel") == "track_parcel"
    assert faq.add([BIKES]) == []


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_an_open_faq_follows_a_backup_that_is_restored(faq, folder, tmp_path, is_rebuilt):
    backup = shutil.copytree(folder, tmp_path / "backup")
    faq.add([BIKES])
    faq.remove(["cancel_order"])
    if is_rebuilt:
        FAQ.build(faq.entries(), folder, tune=False)
    assert nearest(faq, "can i rent bikes") == "bikes"

    shutil.rmtree(folder)
    with pytest.raises(MatchwiseError, match="is no folder"):
        faq.check_health()
    # The restored FAQ is edited as often as the lost one was, so only a change's token tells them apart.
    restored = FAQ.open(shutil.copytree(backup, folder))
    restored.add([{"id": "kayaks", "questions": ["kayak hire"]}])
    restored.remove(["change_pin"])
    faq.check_health()
    queries = ["please cancel my order", "can i hire a kayak", "can i rent bikes", "please change my pin"]
    assert faq.ask(queries, top_k=20) == restored.ask(queries, top_k=20)


def test_a_read_only_folder_of_an_earlier_format_opens_unchanged(tmp_path, monkeypatch):
    folder = shutil.copytree(CHECKPOINTS / "format1-faq/bot", tmp_path / "bot")
    before, connect = (folder / "faq.sqlite").read_bytes(), sqlite3.connect

    def connect_read_only(path, *arguments, uri=False, **options):
        """File modes do not bind root."""
        return connect(path if uri else f"{path.as_uri()}?mode=ro", *arguments, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", connect_read_only)
    faq = FAQ.open(folder)
    assert [faq.ask(["Cancel my order!"])[0].score for _ in range(2)] == [1, 1]
    with pytest.raises(MatchwiseError, match="can be written"):
        faq.add([BIKES | {"id": "new", "questions": ["kayak"]}])
    assert (folder / "faq.sqlite").read_bytes() == before
