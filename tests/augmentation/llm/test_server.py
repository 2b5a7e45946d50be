import threading
import time
import traceback
from email.utils import formatdate

import pytest

from matchwise import MatchwiseError
from matchwise.augmentation.llm import client, server
from matchwise.augmentation.llm.calls import Answer, Failure, Request
from matchwise.augmentation.llm.client import CallCounts, open_llm

KEY = "sk-made-up-for-this-test"


def ask(url, count=1):
    counts = CallCounts()
    requests = [Request((("user", f"<text>text {number}</text>"),), 20) for number in range(count)]
    return open_llm("mock-model", url).ask(requests, counts, "Testing"), counts


def test_passing_faults_are_retried_and_counted(mock_server):
    mock_server.reply_in_turn((429, {}, {}), (500, {}, {}), None, "fine")
    answers, counts = ask(mock_server.url)
    assert answers == [Answer("fine")]
    assert counts.retried == {"HTTP 429": 1, "HTTP 500": 1, "connection lost": 1}
    assert (counts.answered, counts.failed) == (1, {})


@pytest.mark.parametrize("body", [b"<html>", {"choices": []}, {"error": "Busy"}])
def test_a_reply_that_is_no_completion_is_a_failed_call(mock_server, body):
    mock_server.reply_in_turn((200, body, {}), "OK")
    answers, counts = ask(mock_server.url)
    assert answers == [None] and counts.failed == {"not a chat completion": 1}


def test_a_slow_call_times_out_and_is_retried(mock_server, monkeypatch):
    monkeypatch.setattr(server, "_TIMEOUT_SECONDS", 0.2)
    done = threading.Event()
    mock_server.reply = lambda messages: "fine" if mock_server.calls[1:] or done.wait(5) else None
    answers, counts = ask(mock_server.url)
    done.set()
    assert answers == [Answer("fine")] and set(counts.retried) == {"time-out"}


def test_retry_after_is_waited_out(mock_server):
    times = []

    def reply(messages):
        times.append(time.monotonic())
        return "fine" if times[1:] else (429, {}, {"Retry-After": "0.3"})

    mock_server.reply = reply
    ask(mock_server.url)
    assert times[1] - times[0] >= 0.3


def test_a_retry_after_date_far_ahead_stops_the_job(mock_server):
    mock_server.reply_in_turn((429, {}, {"Retry-After": formatdate(time.time() + 3650, usegmt=True)}))
    with pytest.raises(MatchwiseError, match=r"long wait \(Retry-After: .* GMT"):
        ask(mock_server.url)
    assert len(mock_server.calls) == 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, {"error": f"Bad key {KEY}"}, {}), "refuses the key.*OPENAI_API_KEY"),
        ((404, {"error": "Unknown"}, {}), "does not serve the model 'mock-model'"),
        ((400, {"detail": "Pinned to another; requested 'mock-model'"}, {}), "does not serve the model"),
        ((307, {}, {"Location": "/elsewhere"}), "redirects"),
    ],
)
def test_a_wrong_setting_stops_at_the_first_call(mock_server, monkeypatch, reply, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    mock_server.reply = lambda messages: reply
    with pytest.raises(MatchwiseError, match=message) as raised:
        ask(mock_server.url, 20)
    assert len(mock_server.calls) == 1
    assert KEY not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("refused_fields", "limits"),
    [
        pytest.param({}, ["max_tokens"] * 3, id="Ollama, llama-cpp-python and vLLM"),
        pytest.param(
            {"max_completion_tokens": (422, {"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"]}, {})},
            ["max_tokens"] * 3,
            id="Mistral",
        ),
        pytest.param(
            {"max_tokens": (400, {"error": "Not for mock-model. Use 'max_completion_tokens' instead."}, {})},
            ["max_tokens", *["max_completion_tokens"] * 3],
            id="OpenAI's reasoning models",
        ),
    ],
)
def test_each_server_gets_the_token_limit_in_a_field_that_it_honours(mock_server, refused_fields, limits):
    mock_server.refused_fields = refused_fields
    answers, counts = ask(mock_server.url, 3)
    assert all(answers) and not counts.retried
    sent = [{name: value for name, value in call.items() if name.startswith("max_")} for call in mock_server.calls]
    assert sent == [{name: 20} for name in limits]


def test_a_server_that_refuses_both_token_limits_is_quoted(mock_server):
    mock_server.reply = lambda messages: (400, {"error": "max_tokens or max_completion_tokens is too large"}, {})
    with pytest.raises(MatchwiseError, match=r"answers no call.*too large"):
        ask(mock_server.url, 20)
    assert len(mock_server.calls) == 3


@pytest.mark.parametrize("status", [400, 500])
def test_a_text_that_always_fails_is_counted_and_asked_again_next_time(mock_server, status):
    mock_server.reply = lambda messages: (status, {}, {}) if "text 0" in messages[0]["content"] else "fine"
    answers, counts = ask(mock_server.url, 3)
    assert answers == [None, Answer("fine"), Answer("fine")]
    assert counts.failed == {f"HTTP {status}": 1}

    mock_server.reply = lambda messages: "mended"
    answers, counts = ask(mock_server.url, 3)
    assert [answer.text for answer in answers] == ["mended", "fine", "fine"]
    assert (counts.answered, counts.cached) == (1, 2)


def test_an_outage_stops_the_job_and_keeps_its_answers(mock_server):
    mock_server.reply = lambda messages: (503, {}, {}) if mock_server.calls[1:] else "fine"
    with pytest.raises(MatchwiseError, match=r"answers no call \(HTTP 503"):
        ask(mock_server.url, 200)
    assert len(mock_server.calls) < 200
    assert ask(mock_server.url)[1].cached == 1


def test_a_job_that_stops_cuts_its_retries_short(mock_server):
    refusal = threading.Barrier(2, timeout=5)

    def reply(messages):
        if "text 0" in messages[0]["content"]:
            return "fine"
        if len(mock_server.calls) <= 3:
            refusal.wait()
        return (401, {}, {}) if "text 1" in messages[0]["content"] else (503, {}, {"Retry-After": "0.3"})

    mock_server.reply = reply
    with pytest.raises(MatchwiseError, match="refuses the key"):
        ask(mock_server.url, 3)
    assert sum("text 2" in str(call) for call in mock_server.calls) <= server._RETRIES


def test_calls_overlap_up_to_the_bound(mock_server, monkeypatch):
    monkeypatch.setattr(server, "_CONCURRENT_CALLS", 3)
    together, running, most = threading.Barrier(3, timeout=5), [], []

    def reply(messages):
        running.append(messages)
        most.append(len(running))
        if mock_server.calls[1:]:
            together.wait()
            time.sleep(0.02)
        running.remove(messages)
        return messages[0]["content"]

    mock_server.reply = reply
    answers, _ = ask(mock_server.url, 7)
    assert max(most) == 3
    assert [answer.text for answer in answers] == [f"<text>text {number}</text>" for number in range(7)]


def test_cut_off_and_broken_contents_survive_the_cache(mock_server):
    choice = {"message": {"content": "How"}, "finish_reason": "length"}
    mock_server.reply_in_turn((200, {"choices": [choice]}, {}), "half \ud83d")
    for _ in range(2):
        assert ask(mock_server.url, 2)[0] == [Answer("How", is_cut_off=True), Answer("half ?")]
    assert len(mock_server.calls) == 2


def test_the_key_is_sent_and_never_stored(mock_server, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    caplog.set_level("DEBUG")
    mock_server.reply_in_turn(f"Your key is {KEY}")
    ask(mock_server.url)
    assert mock_server.keys == [f"Bearer {KEY}"]
    (stored,) = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert b"Your key is" in stored and KEY.encode() not in stored and KEY not in caplog.text


def test_the_environment_cannot_send_texts_to_a_server(mock_server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", mock_server.url)
    monkeypatch.setattr(client, "_start_local_model", lambda name: lambda asked, record: record(*asked, Failure(name)))
    assert ask(None)[1].failed == {"mock-model": 1}
    assert mock_server.calls == []


@pytest.mark.parametrize("url", ["", "127.0.0.1/secret", "http://me:secret@127.0.0.1", "http://127.0.0.1?key=secret"])
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(MatchwiseError, match="--llm_url") as raised:
        open_llm("mock-model", url)
    assert "secret" not in str(raised.value)
