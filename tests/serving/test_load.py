import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
from servers import serve_command, serving, wait_until

from matchwise import FAQ, Matcher
from matchwise.matcher import notices
from matchwise.matcher.engine import Engine
from matchwise.serving.service import PairJob, Service


def match(client, *texts):
    return client.post("/v1/match", json={"pairs": [[text, "pay"] for text in texts]})


def waiting(client, count):
    return f'matchwise_waiting{{queue="pairs"}} {count}.0' in client.get("/metrics").text


def test_requests_share_a_batch_fail_alone_and_are_refused_past_the_queue(dcmatch_folder, monkeypatch, caplog):
    service = Service.load(str(dcmatch_folder), None)
    expected = Matcher.from_pretrained(dcmatch_folder).score([("a", "pay"), ("b", "pay")])
    sizes, go_on, judge = [], threading.Event(), Engine.judge

    def held(self, pairs):
        sizes.append(len(pairs))
        go_on.wait(120)
        if ("private" + "text", "pay") in pairs:
            raise ValueError(pairs)
        return judge(self, pairs)

    monkeypatch.setattr(Engine, "judge", held)
    with serving(service, max_queue=4) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(match, client, "first")
        wait_until(lambda: sizes)
        others = [pool.submit(match, client, text) for text in ("a", "privatetext")]
        wait_until(lambda: waiting(client, 3))
        others.append(pool.submit(match, client, "b", "c"))
        wait_until(lambda: waiting(client, 5))
        refused = match(client, "late"), client.post("/rerank", json={"query": "a", "texts": ["b"]})
        go_on.set()
        a, failed, b = (each.result() for each in others)

        assert [(each.status_code, each.headers["Retry-After"]) for each in refused] == [(503, "1"), (429, "1")]
        assert sizes[:2] == [1, 4] and (first.result().status_code, failed.status_code) == (200, 500)
        assert [each.json()["results"][0]["score"] for each in (a, b)] == pytest.approx(expected, abs=1e-5)
        assert "ValueError" in caplog.text and "privatetext" not in caplog.text
        assert match(client, *"abcdef").status_code == 200 and waiting(client, 0)


def test_on_a_cpu_short_pairs_are_not_padded_to_a_long_one(dcmatch_folder, monkeypatch):
    pairs = [("how do i pay", "pay"), ("cancel my order " * 24, "pay"), ("where is it", "pay"), ("a " * 190, "pay")]
    expected = Matcher.from_pretrained(dcmatch_folder, device="cpu").score(pairs)
    matching, judged, judge = Service.load(str(dcmatch_folder), None, device="cpu").matching, [], Engine.judge
    monkeypatch.setattr(Engine, "judge", lambda self, each: judged.append(each) or judge(self, each))
    results = matching.run(list(map(PairJob, pairs)))
    assert [each.score for each in results] == pytest.approx(expected, abs=1e-5)
    assert judged == [[pairs[1], pairs[3]], [pairs[0], pairs[2]]]


def test_a_warning_comes_again_after_an_hour_and_not_with_each_request(dcmatch_folder, monkeypatch, caplog):
    matching, now = Service.load(str(dcmatch_folder), None).matching, notices.time.monotonic()
    for later, count in ((0, 1), (3599, 1), (3601, 2)):
        monkeypatch.setattr(notices.time, "monotonic", lambda later=later: now + later)
        matching.run([PairJob(("сменить пароль " * 200, "мой заказ " * 200))])
        assert caplog.text.count("were truncated") == caplog.text.count("scores mean little") == count


@pytest.mark.slow
def test_sigterm_finishes_what_was_accepted(dcmatch_folder, tmp_path):
    texts, log = [f"privatetext {number} " * 30 for number in range(2000)], tmp_path / "log"
    with serve_command(log, dcmatch_folder, "--max_texts", 2000) as (process, client), ThreadPoolExecutor() as pool:
        reply = pool.submit(match, client, *texts)
        wait_until(lambda: waiting(client, 2000))
        process.terminate()
        assert len(reply.result().json()["results"]) == 2000
        process.wait(60)
    assert "Traceback" not in log.read_text() and "privatetext" not in log.read_text()


@pytest.mark.slow
def test_servers_share_a_folder_and_a_kill_loses_no_acknowledged_entry(bot, tmp_path):
    acknowledged, numbers = [], itertools.count()

    def write(client):
        with suppress(httpx.TransportError):
            for number in numbers:
                client.put(f"/v1/entries/n{number}", json={"questions": [f"item {number}"]}).raise_for_status()
                acknowledged.append(number)

    with (
        serve_command(tmp_path / "log", "--faq", bot) as (process, client),
        serving(Service.load(None, str(bot))) as other,
    ):
        with ThreadPoolExecutor() as pool:
            writers = [pool.submit(write, client) for _ in range(4)]
            wait_until(lambda: len(acknowledged) > 30 or any(each.done() for each in writers))
            process.kill()
        assert [each.result() for each in writers] == [None] * 4
        replies = other.post("/v1/ask", json={"queries": [f"item {number}" for number in acknowledged]}).json()
    assert [each["entry"]["id"] for each in replies["results"]] == [f"n{number}" for number in acknowledged]
    assert {f"n{number}" for number in acknowledged} <= {entry.id for entry in FAQ.open(bot).entries()}
