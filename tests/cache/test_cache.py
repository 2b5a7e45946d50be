import multiprocessing
import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from matchwise import Cache, Matcher, MatchwiseError
from matchwise.matcher.recipe import load_calibration, save_calibration
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.embedders import Embedder


def vectors_in(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT count(*) FROM vectors").fetchone()[0]


def test_a_hit_says_where_it_came_from_and_is_counted(cache):
    assert cache.put("how do i pay", {"by": ["card", None]})
    equal, reworded = cache.get("how do i pay"), cache.get("how can i pay")
    assert (equal.value, equal.prompt, equal.score) == ({"by": ["card", None]}, "how do i pay", 1)
    assert (reworded.value, reworded.prompt) == (equal.value, equal.prompt) and 0 <= reworded.score <= 1
    assert cache.get("how do i not pay") is None and cache.get("how did i pay") is None
    stats = cache.stats()
    assert (stats.entries, stats.hits, stats.misses, stats.hit_rate) == (1, 2, 2, 0.5)


def test_the_nearest_prompt_does_not_hide_the_one_that_asks_for_the_same(cache):
    for prompt in ("how can i not pay", "how can you pay", "how do i pay", "how can i pay twice"):
        cache.put(prompt, prompt)
    assert cache.get("how can i pay").value == "how do i pay"


@pytest.mark.parametrize(
    ("least", "log_odds", "hits"),
    [(0.98, (5, 5), True), (0.98, (5, 3), False), (0.98, (3, 5), False), (None, (9, 9), False)],
)
def test_a_model_vouches_for_a_synonym_only_if_it_is_calibrated_for_that_and_sure_in_both_orders(
    path, shipped, monkeypatch, least, log_odds, hits
):
    def run(self, pairs, advance):
        logits = [(0.0, log_odds[a < b]) for a, b in pairs]
        return np.array(logits), np.zeros(len(pairs), dtype=bool), [None] * len(pairs)

    monkeypatch.setattr(CrossEncoder, "run", run)
    calibration, _ = load_calibration(file := shipped["ready-en"] / "calibration.json")
    save_calibration(replace(calibration, synonym_threshold=least), file)
    cache = Cache.open(path, Matcher.from_pretrained("ready-en", threshold=0))
    cache.put("how do i end my order", 1)
    assert bool(cache.get("how can i terminate my order")) == hits
    cache.put("怎么赶走鸽子", 2, scope="another language")
    assert cache.get("怎么驱赶鸽子", scope="another language") is None


def test_an_entry_is_found_only_in_its_scope_and_context(cache):
    cache.put("how do i pay", "a", scope="ann", context={"model": "m", "key": "secret"})
    for prompt in ("how do i pay", "how can i pay"):
        assert cache.get(prompt, scope="ann", context={"key": "secret", "model": "m"}).value == "a"
        assert cache.get(prompt, scope="bob", context={"model": "m", "key": "secret"}) is None
        assert cache.get(prompt, scope="ann") is None and cache.get(prompt) is None


def test_exact_holds_for_an_entry_and_for_a_lookup(cache):
    cache.put("how do i pay", 1, exact=True)
    cache.put("how do i cancel", 2)
    assert cache.get("how can i pay") is None and cache.get("how can i cancel", exact=True) is None
    assert (cache.get("how do i pay").value, cache.get("how do i cancel", exact=True).value) == (1, 2)


def test_what_is_deleted_leaves_no_trace_in_the_file(cache, path):
    for scope in ("ann", "bob", None):
        cache.put(f"how do i pay {scope}", f"answer for {scope}", scope=scope)
        cache.put("how do i cancel", "by mail", scope=scope, context="m")
    assert cache.delete("how do i cancel", scope="bob") == 1 and cache.delete("how do i cancel", scope="bob") == 0
    assert cache.get("how can i cancel", scope="bob", context="m") is None
    assert cache.clear(scope="ann") == 2 and cache.clear(scope=None) == 2
    assert (cache.stats().entries, vectors_in(path)) == (1, 1)
    assert b"pay ann" not in path.read_bytes() and b"for ann" not in path.read_bytes()
    assert cache.clear() == 1 and vectors_in(path) == 0


def test_an_entry_lives_as_long_as_its_writer_and_its_reader_allow(cache, path, trusting, monkeypatch):
    brief, now = Cache.open(path, trusting, ttl=60), time.time()
    brief.put("how do i pay", 1)
    cache.put("how do i cancel", 2)
    assert brief.get("how can i pay").value == 1
    monkeypatch.setattr(time, "time", lambda: now + 120)
    assert [cache.get("how do i pay"), cache.get("how can i pay"), brief.get("how do i cancel")] == [None] * 3
    assert cache.get("how can i cancel").value == 2 and cache.stats().entries == 1
    cache.put("how do i order", 3)
    assert vectors_in(path) == 2


@pytest.mark.parametrize("prompt", ["What is on today?", "Show the latest orders", "今天开门吗", "現在幾點"])
def test_a_prompt_about_the_present_is_stored_only_with_a_time_to_live(cache, path, trusting, prompt):
    assert not cache.put(prompt, 1) and cache.get(prompt) is None
    assert Cache.open(path, trusting, ttl=60).put(prompt, 1) and cache.get(prompt).value == 1


def test_the_oldest_entries_go_with_their_vectors(path, trusting):
    cache = Cache.open(path, trusting, max_entries=2)
    for number in (1, 2, 1, 3):
        cache.put(f"order {number}", number)
    assert [bool(cache.get(f"order {number}")) for number in (1, 2, 3)] == [True, False, True]
    assert vectors_in(path) == 2


@pytest.mark.parametrize("prompt", ["", "\ud800", "a " * 60_000], ids=["empty", "broken", "long"])
def test_a_prompt_that_no_model_can_read_hits_only_itself(cache, prompt):
    cache.put(prompt, None)
    assert cache.get(prompt).value is None and cache.get(f"{prompt} ") is None


def test_the_first_lookup_embeds_only_its_own_prompt(cache, path, trusting, monkeypatch):
    for prompt in ("how do i pay", "how do i cancel", "where is my order"):
        cache.put(prompt, prompt)
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda self, texts, *rest: embedded.extend(texts) or embed(self, texts, *rest)
    )
    reopened = Cache.open(path, Matcher.from_pretrained("ready-en", threshold=0))
    assert reopened.get("how can i pay").value == "how do i pay" and embedded == ["how can i pay"]


def test_the_vectors_of_another_embedder_are_replaced(cache, path, trusting):
    cache.put("how do i pay", 1)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE embedder SET fingerprint = 'another'")
        connection.execute("UPDATE vectors SET vector = zeroblob(6)")
    assert Cache.open(path, trusting).get("how can i pay").value == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda cache: cache.put("a", {1, 2}), "value is not JSON"),
        (lambda cache: cache.get("a", context=object()), "context is not JSON"),
        (lambda cache: cache.get([{"role": "user"}]), "Give a string"),
        (lambda cache: cache.put("a", 1, scope=7), "Give a string"),
        (lambda cache: cache.clear(scope=""), "not empty"),
        (lambda cache: cache.wrap(object()), "openai.OpenAI"),
        (lambda cache: Cache.open("unused.sqlite", ttl=0), "ttl is 0"),
        (lambda cache: Cache.open("unused.sqlite", max_entries=0), "max_entries is 0"),
    ],
)
def test_a_mistake_is_named(cache, mistake, message):
    with pytest.raises(MatchwiseError, match=message):
        mistake(cache)


def test_threads_and_other_openers_see_each_entry(cache, path, trusting):
    other = Cache.open(path, trusting)

    def put_and_get(number):
        cache.put(f"how do i pay order {number}", number, scope=str(number % 3))
        return other.get(f"how can i pay order {number}", scope=str(number % 3)).value

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(put_and_get, range(12))) == list(range(12))


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_only_its_owner_can_read_the_file(cache, path):
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")
def test_a_kill_loses_nothing_that_was_acknowledged(cache, path, trusting, monkeypatch):
    # Torch must not run in a forked process.
    vectors = cache._table.embed(["order"])
    monkeypatch.setattr(cache._table, "embed", lambda texts: vectors)

    def write(round_, pipe):
        for number in count():
            cache.put(f"order {round_} {number}", number)
            pipe.send(number)

    acknowledged = {}
    for round_ in range(4):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        writer = multiprocessing.get_context("fork").Process(target=write, args=(round_, sender))
        writer.start()
        sender.close()
        numbers = [receiver.recv() for _ in range(3)]
        time.sleep(round_ / 500)
        os.kill(writer.pid, signal.SIGKILL)
        writer.join()
        with pytest.raises(EOFError):
            while True:
                numbers.append(receiver.recv())
        acknowledged |= {f"order {round_} {number}": number for number in numbers}
    reopened = Cache.open(path, trusting)
    assert {prompt: reopened.get(prompt).value for prompt in acknowledged} == acknowledged
    assert vectors_in(path) == reopened.stats().entries
