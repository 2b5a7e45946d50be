import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from matchwise.augmentation.llm import paraphrases


def paraphrase(messages):
    """Two paraphrases in stage 1, and a new one in each later turn."""
    asked = max(position for position, message in enumerate(messages) if "<text>" in message["content"])
    text = re.search("<text>(.*)</text>", messages[asked]["content"], re.DOTALL)[1]
    turn = (len(messages) - 1 - asked) // 2
    return f"{['', 'So', 'Well', 'Hey'][turn]}, {text}" if turn else f"1. Please, {text}\n2. Tell me, {text}"


class MockServer(ThreadingHTTPServer):
    """`reply(messages)` gives a text, a tuple of status, body and headers, or None to drop the connection."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls, self.keys = [], []
        self.reply = paraphrase
        self.refused_fields = {}

    def reply_in_turn(self, *replies):
        """Give these replies first, and paraphrases afterwards."""
        waiting = list(replies)
        self.reply = lambda messages: waiting.pop(0) if waiting else paraphrase(messages)

    def handle_error(self, request, client_address):
        """Clients time out and are killed on purpose."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(call)
        self.server.keys.append(self.headers["Authorization"])
        refusal = next((self.server.refused_fields[name] for name in call if name in self.server.refused_fields), None)
        reply = refusal or self.server.reply(call["messages"])
        if reply is None:
            return
        if isinstance(reply, str):
            reply = 200, {"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]}, {}
        status, body, headers = reply
        # The client would otherwise wait for seconds before it tries again.
        headers = headers or {"Retry-After": "0.001"}
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class Scripted:
    """A user's own LLM."""

    def __init__(self, reply=paraphrase):
        self.reply, self.calls = reply, []

    def chat(self, messages):
        self.calls.append(messages)
        return self.reply(messages)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """An empty cache, no key, and an embedder that dislikes only the word "unrelated"."""

    def cosines(pairs):
        return [0.1 if "unrelated" in rewrite else 0.9 for _, rewrite in pairs]

    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr(paraphrases, "_load_cosines", lambda name, languages: cosines)


@pytest.fixture
def mock_server(monkeypatch):
    # Loading certificates takes a tenth of a second for each client, and the mock speaks plain HTTP.
    for loader in ("load_verify_locations", "set_default_verify_paths"):
        monkeypatch.setattr(ssl.SSLContext, loader, lambda *arguments, **options: None)
    with MockServer() as mock:
        threading.Thread(target=mock.serve_forever, args=[0.005], daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def scripted():
    return Scripted


@pytest.fixture
def augment_command(matchwise_command, mock_server):
    """Runs `matchwise augment` against the mock server."""
    flags = ["--llm", "mock-model", "--llm_url", mock_server.url]
    return lambda *arguments: matchwise_command("augment", *arguments, *flags)
