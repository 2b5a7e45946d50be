import socket

import pytest
from servers import serving

from matchwise.cli.serve import bind
from matchwise.serving.service import Service

ENTRY, PATH = {"questions": ["where is the shop"]}, "/v1/entries/shop"
BEARER = {"Authorization": "Bearer secret"}


def test_the_key_covers_everything_but_health(bot):
    with serving(Service.load(None, str(bot)), key="secret") as client:
        for path in ("/", "/config", "/docs", "/openapi.json", "/metrics", "/v1/entries/card_cost"):
            refused = client.get(path)
            assert refused.status_code == 401 and refused.headers["WWW-Authenticate"].startswith("Basic ")
            assert (
                client.get(path, headers=BEARER).status_code == client.get(path, auth=("", "secret")).status_code == 200
            )
        for wrong in (b"Bearer secre", b"Bearer", b"secret", b"Basic secret", b"Bearer \xff", b"Basic \xff"):
            assert client.put(PATH, json=ENTRY, headers={"Authorization": wrong}).status_code == 401
        for path in ("/gradio_api/queue/join", "/v1/marks", "/v1/unmark", "/v1/calibrate", "/v1/suggestions"):
            assert client.post(path, json={}).status_code == client.get(path).status_code == 401
        assert client.get("/health").status_code == client.head("/health").status_code == 200
        described = client.get("/openapi.json", headers=BEARER).json()
        assert described["components"]["securitySchemes"] == {"HTTPBearer": {"type": "http", "scheme": "bearer"}}
        assert described["paths"]["/v1/ask"]["post"]["security"] == [{"HTTPBearer": []}]
        assert client.put(PATH, json=ENTRY, headers=BEARER | {"Host": "bot.example"}).status_code == 200
        assert client.delete(PATH, headers=BEARER | {"Origin": "https://other.example"}).status_code == 403


def test_no_other_site_changes_entries_through_a_browser(bot):
    with serving(Service.load(None, str(bot)), hosts=["bot.example"]) as client:
        origin = str(client.base_url)
        foreign = [{"Origin": origin} for origin in ("https://other.example", "null", "http://127.0.0.1:1", "http://[")]
        for headers in [*foreign, {"Host": "other.example", "Origin": "http://other.example"}]:
            assert client.put(PATH, json=ENTRY, headers=headers).status_code == 403
            assert client.post("/gradio_api/queue/join", json={}, headers=headers).status_code == 403
        assert client.get(PATH).status_code == 404
        for headers in (
            {"Origin": origin},
            {"Host": "localhost:1"},
            {"Host": "[::1]"},
            {"Origin": "https://bot.example"},
        ):
            assert client.put(PATH, json=ENTRY, headers=headers).status_code == 200
        assert "frame-ancestors 'self'" in client.get("/").headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("flags", "key", "mention"),
    [
        ("--host 0.0.0.0", None, "Set MATCHWISE_API_KEY, or pass --no_key"),
        ("--host 0.0.0.0", " ", "Set MATCHWISE_API_KEY, or pass --no_key"),
        ("--no_key", "secret", "Choose one"),
        ("--collect", None, "--faq DIR"),
        ("--faq bot --threshold 0.5", None, "faq calibrate"),
        ("--port 0 --faq absent", None, "faq build"),
    ],
)
def test_a_mistake_is_refused_at_the_start(matchwise_command, monkeypatch, flags, key, mention):
    monkeypatch.setenv("MATCHWISE_API_KEY", key or "")
    status, _, log = matchwise_command("serve", *flags.split())
    assert status == 2 and mention in log


def test_a_port_in_use_is_named(matchwise_command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, log = matchwise_command("serve", "--port", port := taken.getsockname()[1])
    assert status == 2 and f"port {port}" in log and "--port" in log


def test_on_windows_the_port_is_not_shared(monkeypatch):
    """Only Windows has the exclusive option, so another one stands in for it."""
    monkeypatch.setattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_KEEPALIVE, raising=False)
    with bind("127.0.0.1", 0, may_be_public=False) as listener:
        assert listener.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert not listener.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)
