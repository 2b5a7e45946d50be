"""The middleware that every request passes first: the key, the rules against other web sites, and the body's limit."""

import base64
import binascii
import ipaddress
import secrets
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from prometheus_client import Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from matchwise.serving.errors import RefusalError, failure, response_for

_MOST_BODY_BYTES = 2 * 2**20
_MOST_UPLOAD_BYTES = 20 * 2**20
# Nothing is loaded from another host, and no other site can put the page in a frame to draw clicks onto it.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'; form-action 'self'"
# A browser cannot send a bearer token. This makes it ask its user for the key.
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="matchwise: any name, and the key as the password", charset="UTF-8"'}


@dataclass(frozen=True)
class Gate:
    """`hosts` are the server's names, beyond localhost and its addresses. `seconds` gets each request's latency."""

    app: ASGIApp
    key: str | None
    hosts: frozenset[str]
    seconds: Histogram

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handlers: dict[str, ASGIApp] = {"lifespan": self.app, "http": self._answer, "websocket": WebSocketClose()}
        await handlers[scope["type"]](scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.perf_counter(), None

        async def send_with_policy(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).append("Content-Security-Policy", _POLICY)
            await send(message)

        headers, path = Headers(scope=scope), scope["path"]
        limit = _MOST_UPLOAD_BYTES if path == "/gradio_api/upload" else _MOST_BODY_BYTES
        try:
            if path != "/health":
                self._check_access(headers)
            if int(headers.get("content-length", 0)) > limit:
                raise RefusalError(413, f"The body is larger than {limit:,} bytes. Send it in several requests.")
            # The middleware stops a body that does not state its length.
            await RequestBodyLimitMiddleware(self.app, limit)(scope, receive, send_with_policy)
        except Exception as error:
            refusal = error if isinstance(error, RefusalError) else failure(error)
            if status is None:
                await response_for(refusal)(scope, receive, send_with_policy)
        route = "page" if "/gradio_api/" in path else getattr(scope.get("route"), "path", "")
        self.seconds.labels(route or "other", status).observe(time.perf_counter() - start)

    def _check_access(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        # Any site can point a name of its own at this address. It would not know a key, but there may be none.
        if self.key is None and not self._is_known(_host_name(f"//{host}")):
            raise RefusalError(403, "The server has no key and does not know this host name. See --allowed_host.")
        # A browser sends a key that it remembers with any site's request, and names that site here.
        origin = headers.get("origin", "").lower()
        if origin and origin.partition("://")[2] != host and _host_name(origin) not in self.hosts:
            raise RefusalError(403, "Requests from other web sites are refused. Behind a proxy, see --allowed_host.")
        if self.key is not None and not secrets.compare_digest(_key_in(headers), self.key.encode()):
            message = "The key is missing or wrong. Send it as `Authorization: Bearer KEY`."
            raise RefusalError(401, message, headers=_CHALLENGE)

    def _is_known(self, name: str) -> bool:
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name == "localhost" or name in self.hosts
        return True


def _host_name(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


def _key_in(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    given = credentials.strip().encode("latin-1")
    if scheme.lower() != "basic":
        return given if scheme.lower() == "bearer" else b""
    try:
        return base64.b64decode(given).partition(b":")[2]
    except binascii.Error:
        return b""
