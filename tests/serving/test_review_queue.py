import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
from runs import ROOT
from shop import ENTRIES

from matchwise import FAQ, MatchwiseError
from matchwise.faq import review_queue
from matchwise.faq.review_queue import QUEUE_FILE, ReviewQueue
from matchwise.serving.service import QueryJob, Service
from matchwise.text.masking import masked


@pytest.fixture
def answering(bot):
    return Service.load(None, str(bot), collect=True).answering


def ask(answering, *queries):
    return answering.run([QueryJob(query, 1) for query in queries])


def waiting(queue):
    return list(queue.waiting().items())


def test_unanswered_queries_wait_by_frequency_and_labels_outlive_a_restart_and_a_build(answering, bot):
    ask(answering, "kiwi jam", "Zebra jump", "cancel my order", "zebra jump?", "z" * 1001)
    assert waiting(answering.queue) == [("Zebra jump", 2), ("kiwi jam", 1)]
    answering.faq.mark([{"query": "Zebra jump", "verdict": "out_of_scope"}])
    ask(answering, "zebra jump")

    FAQ.build(ENTRIES, bot, tune=False, embedder=next(bot.rglob("config.json")).parent)
    reopened = ReviewQueue.open(bot)
    assert waiting(reopened) == [("kiwi jam", 1)] and reopened.labels() == [("Zebra jump", 2, None)]


def test_a_query_of_marks_alone_can_be_labelled(answering):
    ask(answering, " ?? ")
    answering.faq.mark([{"query": waiting(answering.queue)[0][0], "verdict": "out_of_scope"}])
    assert answering.queue.labels() == [("??", 1, None)]


def test_the_sample_is_drawn_evenly_from_all_answers_and_a_wrong_one_waits(answering, monkeypatch):
    monkeypatch.setattr(review_queue._RANDOM, "getrandbits", random.Random(0).getrandbits)
    early, late = answering.faq.ask(["track my parcel to jo@example.com", "cancel my order"])
    for reply in [replace(early, decision="match", reason=None)] * 3 + [late]:
        answering.queue.collect([reply] * 200)
    sample = answering.faq.suggest().sample
    drawn = Counter(answer.query for answer in sample)
    assert len(sample) == 50 and 30 <= drawn["track my parcel to [email]"] <= 45
    answering.faq.mark([{"query": sample[0].query, "verdict": "wrong", "sample": sample[0].id}])
    assert answering.faq.suggest().sample == sample[1:] and waiting(answering.queue) == [(sample[0].query, 1)]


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


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("My card 4111 1111 1111 1111 was declined", "My card [number] was declined"),
        ("card 4111-1111-1111-1112, cvv 123", "card [number], cvv [number]"),
        ("Write to jo.o'neil+shop@mail.example.co.uk.", "Write to [email]."),
        ("Call +44 (0)20 7946 0958 or (415) 555-0132", "Call [number] or [number]"),
        ("Is DE89 3704 0044 0532 0130 00 right?", "Is [number] right?"),
        ("gb29nwbk60161331926819 or FR14 2004 1010 0505 0001 3M02 606", "[number] or [number]"),
        ("MT84 MALT 0110 0001 2345 MTLC AST0 01S please", "[number] please"),
        ("On 01.02.2024 4111111111111111 failed", "On 01.02.2024 [number] failed"),
        ("请发到a_b@example.com谢谢", "请发到[邮箱]谢谢"),
        ("手机１３８００１３８０００，身份证11010519491231002X", "手机[号码]，身份证[号码]"),
        ("Was order 1234 sent on 2024-01-15, or in 2023-2024?", None),
        ("Do 2 XK-250 @ 1,299.99 fit a PS45 with 2 pads?", None),
    ],
)
def test_private_numbers_and_addresses_are_masked(query, kept):
    assert masked(query) == masked(masked(query)) == (kept or query)


def test_the_file_holds_no_card_number_and_a_masked_phrasing_answers_the_next_customer(answering, bot):
    ask(answering, "rent a kayak with 4111 1111 1111 1111", "Rent a kayak with 5500005555555559?")
    assert waiting(answering.queue) == [("rent a kayak with [number]", 2)]
    assert b"1111" not in (bot / QUEUE_FILE).read_bytes()
    answering.faq.add([{"id": "rental", "questions": [waiting(answering.queue)[0][0]]}])
    (reply,) = ask(answering, "rent a kayak with 4012 8888 8888 1881")
    # The tiny embedder cannot read the number, but no rule takes it for another one than the phrasing's.
    assert reply.entry.id == "rental" and reply.reason in (None, "unread")


def test_an_old_queue_is_masked_and_merged_and_loses_no_row(tmp_path):
    path = shutil.copy(ROOT / "tests/checkpoints/format1-serving" / QUEUE_FILE, tmp_path / QUEUE_FILE)
    with closing(sqlite3.connect(path, isolation_level=None)) as store:
        store.executescript("""
            PRAGMA secure_delete = OFF;
            DELETE FROM waiting; DELETE FROM labels;
            INSERT INTO waiting VALUES
                ('a', 'Card 4111111111111111', 2, 1), ('b', 'Card 4012888888881881', 3, 2), ('c', 'now here', 1, 3),
                ('deleted', printf('%.*c', 90000, '4') || '111111111111111', 1, 1);
            INSERT INTO labels VALUES
                ('a', 'Mail a@example.com', 1, 'mail'), ('b', 'Mail b@example.com', 2, 'mail'),
                ('c', 'Mail c@example.com', 4, 'other');
            DELETE FROM waiting WHERE wording = 'deleted';
        """)
    queue = ReviewQueue.open(tmp_path)
    assert waiting(queue) == [("Card [number]", 5), ("now here", 1)]
    assert queue.labels() == [("Mail [email]", 3, "mail"), ("Mail [email]", 4, "other")]
    assert not any(secret in path.read_bytes() for secret in (b"11111111", b"44444444", b"example.com"))


def test_the_file_is_no_more_readable_than_the_faqs_also_after_it_was_deleted(bot):
    path = bot / QUEUE_FILE
    for mode in (0o644, 0o640, 0o600):
        (bot / "faq.sqlite").chmod(mode)
        answering = Service.load(None, str(bot), collect=True).answering
        assert path.stat().st_mode & 0o777 == mode
    ask(answering, "kiwi jam")
    path.unlink()
    ask(answering, "zebra jump")
    assert waiting(answering.queue) == [("zebra jump", 1)] and path.stat().st_mode & 0o777 == 0o600
