import sqlite3
from contextlib import closing

import pytest
from shop import ENTRIES

from matchwise import FAQ, MatchwiseError
from matchwise.serving import review_queue
from matchwise.serving.review_queue import QUEUE_FILE, ReviewQueue
from matchwise.serving.service import QueryJob, Service


@pytest.fixture
def answering(bot):
    return Service.load(None, str(bot), collect=True).answering


def ask(answering, *queries):
    return answering.run([QueryJob(query, 1) for query in queries])


def waiting(queue):
    return [(own.text, own.times) for own in queue.waiting(10)[0]]


def test_unanswered_queries_wait_by_frequency_and_labels_outlive_a_restart_and_a_build(answering, bot):
    ask(answering, "kiwi jam", "Zebra jump", "cancel my order", "zebra jump?", "z" * 1001)
    assert waiting(answering.queue) == [("Zebra jump", 2), ("kiwi jam", 1)]
    with answering.queue.labelling("Zebra jump", None):
        pass
    with pytest.raises(KeyError), answering.queue.labelling("kiwi jam", "card_cost"):
        raise KeyError
    with pytest.raises(MatchwiseError, match="no longer waiting"), answering.queue.labelling("Zebra jump", "card_cost"):
        pass
    ask(answering, "zebra jump")

    FAQ.build(ENTRIES, bot, tune=False, embedder=next(bot.rglob("config.json")).parent)
    reopened = ReviewQueue.open(bot)
    assert waiting(reopened) == [("kiwi jam", 1)] and reopened.labels() == [("Zebra jump", 2, None)]


def test_a_query_of_marks_alone_can_be_labelled(answering):
    ask(answering, " ?? ")
    with answering.queue.labelling(waiting(answering.queue)[0][0], None):
        pass
    assert answering.queue.labels() == [("??", 1, None)]


def test_a_full_queue_drops_the_rarest_and_oldest(answering, monkeypatch):
    monkeypatch.setattr(review_queue, "MOST_WAITING", 2)
    for query in ("zebra", "zebra", "kiwi", "jazz"):
        ask(answering, query)
    assert waiting(answering.queue) == [("zebra", 2), ("jazz", 1)]


def test_nothing_is_kept_unless_asked_and_a_damaged_queue_stops_no_answer(bot, caplog):
    ask(Service.load(None, str(bot)).answering, "kiwi jam")
    assert not (bot / QUEUE_FILE).exists()
    answering = Service.load(None, str(bot), collect=True).answering
    (bot / QUEUE_FILE).write_bytes(b"damaged" * 100)
    assert ask(answering, "kiwi jam")[0].decision == "no_match" and "were not kept for review" in caplog.text


def test_a_newer_format_is_refused(tmp_path):
    ReviewQueue.open(tmp_path)
    with closing(sqlite3.connect(tmp_path / QUEUE_FILE)) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(MatchwiseError, match="format 99"):
        ReviewQueue.open(tmp_path)
