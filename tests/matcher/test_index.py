"""`Index`. The embedder is a stand-in that gives each word a random vector, and a text their sum."""

import multiprocessing
import os
import shutil
import sqlite3
import zlib
from contextlib import closing
from itertools import count

import numpy as np
import pytest

from matchwise import Index, Matcher, MatchwiseError


class Words:
    def __init__(self, seed=0, width=130):
        self.seed, self.width, self.seen = seed, width, []

    def encode(self, texts):
        self.seen += texts
        return [sum(map(self.vector, text.lower().split())) for text in texts]

    def vector(self, word):
        return np.random.default_rng([self.seed, zlib.crc32(word.encode())]).normal(size=self.width)


@pytest.fixture(scope="module")
def matcher(dcmatch_folder):
    return Matcher.from_pretrained(dcmatch_folder)


@pytest.fixture
def opened(matcher, tmp_path):
    def open_index(embedder=None, **options):
        return Index.open(tmp_path / "index.sqlite", matcher, embedder=embedder or Words(), **options)

    return open_index


def nearest(index, query):
    return index.search([query], candidates=1)[0].nearest_id


def test_it_holds_texts_under_ids(opened, matcher, tmp_path):
    index, texts = opened(), {"a": "the app crashes", "b": "my parcel is late", "c": "a secret refund"}
    assert [(found.decision, found.entry_id) for found in index.search(["hello"])] == [("no_match", None)]
    index.add(texts)
    assert len(index) == 3 and "a" in index and "z" not in index and 1 not in index
    queries = ["The app crashes.", "my parcel"]
    found, expected = index.search(queries, top_k=2), matcher.search(queries, texts.values(), top_k=2, embedder=Words())
    assert [(r.query, r.rank, r.entry, r.decision) for r in found] == [
        (r.query, r.rank, r.entry, r.decision) for r in expected
    ]
    assert [r.nearest_id for r in found] == [list(texts)[r.nearest_row] for r in expected]
    assert (found[0].entry_id, found[0].score) == ("a", 1)

    index.add({"a": "the printer jams"})
    assert index.remove(["c", "z"]) == 1
    assert len(opened()) == 2 and nearest(opened(), "printer jams") == "a"
    assert b"secret" not in (tmp_path / "index.sqlite").read_bytes()


@pytest.mark.parametrize("size", [20, 600])
def test_it_sees_the_changes_of_others_and_a_restored_backup(opened, tmp_path, size):
    writer, reader = opened(), opened()
    writer.add({str(n): f"red{n} green{n} blue{n}" for n in range(size)})
    assert [nearest(reader, f"red{n} blue{n}") for n in (0, 7, size - 1)] == ["0", "7", str(size - 1)]
    shutil.copy(tmp_path / "index.sqlite", tmp_path / "backup")
    writer.remove(["7"])
    writer.add({"new": "red7 green7 pink7"})
    assert nearest(reader, "red7 green7 blue7") == "new"
    shutil.copy(tmp_path / "backup", tmp_path / "index.sqlite")
    writer.add({"newer": "black white", "newest": "grey brown"})
    assert [nearest(reader, text) for text in ("red7 green7", "black white")] == ["7", "newer"]


def test_the_log_of_changes_stays_small(opened, tmp_path):
    index = opened()
    index.add({str(n): f"red{n} blue{n}" for n in range(300)})
    with closing(sqlite3.connect(tmp_path / "index.sqlite")) as connection, connection:
        connection.execute("UPDATE revisions SET number = 19990 WHERE number = 300")
    assert nearest(index, "red3") == "3"
    index.remove(map(str, range(20)))
    with closing(sqlite3.connect(tmp_path / "index.sqlite")) as connection:
        assert connection.execute("SELECT count(*) FROM removals").fetchone() == (10,)
    assert len(index.search(["red3"], top_k=10)) == 10 and nearest(index, "red30") == "30"


@pytest.mark.parametrize("other", [Words(seed=1), Words(width=64)])
def test_it_is_never_searched_with_another_embedder(opened, other):
    first = opened()
    first.add({"a": "the app crashes", "b": "my parcel is late"})
    with pytest.raises(MatchwiseError, match=r"index\.sqlite has the vectors of Words"):
        opened(other)
    assert nearest(opened(other, embed_again=True), "late parcel") == "b"
    for use in (lambda: first.search(["late"]), lambda: first.add({"c": "late"})):
        with pytest.raises(MatchwiseError, match="gives other ones"):
            use()


@pytest.mark.parametrize(
    ("texts", "message"),
    [(["a"], "Pass a dict"), ({1: "a"}, "Id 0 is 1"), ({"a": "fine", "b": " "}, "Text 1 is ' '")],
)
def test_bad_texts_are_refused_whole(opened, texts, message):
    with pytest.raises(MatchwiseError, match=message):
        opened().add(texts)
    assert len(opened()) == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_killed_writers_lose_nothing_that_was_acknowledged(opened):
    index, context = opened(), multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def write(name):
        for batch in count():
            index.add({f"{name}-{batch}-{row}": f"{name}{batch} row{row}" for row in range(10)})
            sender.send((name, batch))

    writers = [context.Process(target=write, args=[name], daemon=True) for name in "ab"]
    for writer in writers:
        writer.start()
    acknowledged = [receiver.recv() for _ in range(12) if receiver.poll(60)]
    for writer in writers:
        writer.kill()
        writer.join()
    assert len(acknowledged) == 12 and len(index) % 10 == 0
    assert all(nearest(index, f"{name}{batch} row9") == f"{name}-{batch}-9" for name, batch in acknowledged)
