"""The real `openai` client, against a server on loopback."""

import asyncio
import gc
import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pytest
from pydantic import BaseModel

from matchwise import Cache

CALL = {"index": 0, "id": "1", "type": "function", "function": {"name": "pay", "arguments": "{}"}}
TOOLS = [{"type": "function", "function": {"name": "pay"}}]


class Handler(BaseHTTPRequestHandler):
    """Each reply has its number. The model's name says what goes wrong."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(body)
        model, text = body["model"], json.dumps({"number": len(self.server.requests)})
        head = {"id": "first", "created": 1, "model": model}
        end = {"index": 0, "finish_reason": "length" if model == "long" else "stop"}
        calls = {"tool_calls": [CALL]} if body.get("tools") else {}
        if body.get("stream"):
            deltas = [{"role": "assistant", "content": text[:5], **calls}, {"content": text[5:]}]
            choices = [*({"index": 0, "delta": delta} for delta in deltas), end | {"delta": {}}]
            events = [json.dumps(head | {"object": "chat.completion.chunk", "choices": [one]}) for one in choices]
            endings = {"cut": events[:2], "broken": [*events, '{"error": {"message": "no"}}'], "terse": events}
            reply = "".join(f"data: {event}\n\n" for event in endings.get(model, [*events, "[DONE]"]))
        else:
            choice = end | {"message": {"role": "assistant", "content": text, **calls}}
            reply = json.dumps(head | {"object": "chat.completion", "choices": [choice], "data": [{"embedding": [1]}]})
        self.send_response(500 if model == "failing" else 200)
        self.send_header("content-type", "text/event-stream" if body.get("stream") else "application/json")
        self.send_header("content-encoding", "gzip")
        self.end_headers()
        self.wfile.write(gzip.compress(reply.encode()))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.options = {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "api_key": "k", "max_retries": 0}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(cache, server):
    with cache.wrap(openai.OpenAI(**server.options)) as client:
        yield client


def request(prompt, *earlier, **settings):
    return {"model": "m", "messages": [*earlier, {"role": "user", "content": prompt}]} | settings


def ask(client, *arguments, **settings):
    """The number of the reply that came."""
    reply = client.chat.completions.create(**request(*arguments, **settings))
    if settings.get("stream"):
        return json.loads("".join(chunk.choices[0].delta.content or "" for chunk in reply))["number"]
    return json.loads(reply.choices[0].message.content)["number"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_paraphrase_is_answered_without_a_call(client, server, stream):
    prompts = ["how do i pay", "how can i pay", [{"type": "text", "text": "how do i pay"}], "how do i not pay"]
    assert [ask(client, prompt, stream=stream) for prompt in prompts] == [1, 1, 1, 2]
    assert len(server.requests) == 2 and server.requests[0]["messages"][0]["content"] == "how do i pay"


def test_the_async_client_shares_the_entries(cache, client, server):
    async def converse():
        async with cache.wrap(openai.AsyncOpenAI(**server.options)) as client:
            for prompt in ("how do i pay", "how can i pay"):
                reply = await client.chat.completions.create(**request(prompt))
                async with await client.chat.completions.create(**request(prompt, stream=True)) as stream:
                    text = "".join([chunk.choices[0].delta.content or "" async for chunk in stream])
                assert (reply.choices[0].message.content, text) == ('{"number": 1}', '{"number": 2}')
            async with await client.chat.completions.create(**request("left early", stream=True)) as stream:
                await anext(stream)

    asyncio.run(converse())
    assert [ask(client, "how can i pay", stream=stream) for stream in (False, True)] == [1, 2]
    assert cache.stats().entries == 2


def test_it_is_the_real_client(client, server):
    class Reply(BaseModel):
        number: int

    assert type(client) is openai.OpenAI
    first, again = (client.chat.completions.with_raw_response.create(**request("how do i pay")) for _ in "12")
    assert (first.headers.get("x-matchwise"), again.headers.get("x-matchwise")) == (None, "hit")
    assert again.parse().choices == first.parse().choices and again.parse().id != first.parse().id
    assert ask(client.with_options(timeout=5), "how can i pay") == 1
    for _ in "12":
        parsed = client.chat.completions.parse(**request("how do i pay", response_format=Reply))
        with client.chat.completions.stream(**request("how do i pay")) as stream:
            streamed = stream.get_final_completion().choices[0].message.content
        assert (parsed.choices[0].message.parsed.number, streamed) == (2, '{"number": 3}')
    for _ in "12":
        client.embeddings.create(model="m", input="how do i pay")
    assert len(server.requests) == 5


def test_the_first_client_is_left_as_it_was(cache, server):
    with openai.OpenAI(**server.options) as plain:
        assert [ask(cache.wrap(plain, scope=user), "how do i pay") for user in ("ann", "bob", "ann")] == [1, 2, 1]
        gc.collect()
        assert [ask(plain, "how do i pay") for _ in "12"] == [3, 4]


def test_a_client_that_is_wrapped_again_has_only_its_new_scope(cache, client):
    assert [ask(cache.wrap(client, scope=user), "how do i pay") for user in ("ann", "bob", "ann")] == [1, 2, 1]
    assert ask(client, "how do i pay") == 3


def test_all_but_the_last_message_must_be_equal(client):
    calls = [
        lambda: ask(client, "how do i pay"),
        lambda: ask(client, "how do i pay", model="other"),
        lambda: ask(client, "how do i pay", temperature=0),
        lambda: ask(client, "how do i pay", extra_body={"top_k": 3}),
        lambda: ask(client, "how do i pay", extra_headers={"x-route": "b"}),
        lambda: ask(client, "how do i pay", tools=TOOLS),
        lambda: ask(client, "how do i pay", {"role": "system", "content": "be brief"}),
        lambda: ask(client.with_options(base_url=f"{client.base_url}b"), "how do i pay"),
        lambda: ask(client, [{"type": "text", "text": "how do i pay"}, {"type": "image_url", "image_url": "a"}]),
        lambda: ask(client, [{"type": "text", "text": "how do i pay"}, {"type": "image_url", "image_url": "b"}]),
    ]
    assert [call() for call in calls * 2] == [*range(1, 11)] * 2


@pytest.mark.parametrize("stream", [False, True])
def test_tool_calls_are_only_for_the_equal_prompt(client, stream):
    prompts = ("how do i pay", "how do i pay", "how can i pay")
    assert [ask(client, prompt, tools=TOOLS, stream=stream) for prompt in prompts] == [1, 1, 2]


def test_earlier_messages_may_make_the_wording_or_the_time_count(client):
    translate, weather = {"role": "system", "content": "Translate."}, {"role": "user", "content": "Any rain today?"}
    assert [ask(client, prompt, translate) for prompt in ("how do i pay", "how can i pay", "how do i pay")] == [1, 2, 1]
    assert [ask(client, "and in Oslo", weather) for _ in "12"] == [3, 4]


def test_only_a_finished_reply_is_stored(cache, client):
    for settings in ({"model": "long"}, {"model": "long", "stream": True}, {"model": "cut", "stream": True}):
        ask(client, "how do i pay", **settings)
    for settings in ({"model": "failing"}, {"model": "broken", "stream": True}):
        with pytest.raises(openai.APIError):
            ask(client, "how do i pay", **settings)
    with client.chat.completions.create(**request("how do i pay", stream=True)) as stream:
        next(stream)
    assert cache.stats().entries == 0
    assert [ask(client, "how do i pay", model="terse", stream=True) for _ in "12"] == [7, 7]


@pytest.mark.parametrize("stream", [False, True])
def test_a_damaged_cache_costs_no_reply(client, path, caplog, stream):
    path.write_bytes(b"no database" * 100)
    assert ask(client, "how do i pay", stream=stream) == 1
    assert "could not look a prompt up" in caplog.text and "could not store a reply" in caplog.text


def test_the_file_holds_no_key(path, trusting, server):
    with Cache.open(path, trusting).wrap(openai.OpenAI(**server.options | {"api_key": "sk-secret"})) as client:
        assert ask(client, "how do i pay", {"role": "system", "content": "a private rule"}) == 1
    assert b"sk-secret" not in path.read_bytes() and b"private rule" not in path.read_bytes()
