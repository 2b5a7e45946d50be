"""What every request passes first: the access rules and the limit on its body. It also times the request."""

import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from matchwise.serving.access import Access
from matchwise.serving.errors import RefusalError, failure, response_for
from matchwise.serving.metrics import Metrics

MOST_BODY_BYTES = 2 * 2**20
MOST_UPLOAD_BYTES = 20 * 2**20

_UPLOAD_PATH = "/gradio_api/upload"
# Nothing is loaded from another host, and no other site can put the page in a frame to draw clicks onto it.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'; form-action 'self'"


class Gate:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self._app, self._access, self._metrics = app, access, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await self._answer(scope, receive, send)
        else:
            await WebSocketClose()(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.perf_counter(), None

        async def send_with_policy(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).append("Content-Security-Policy", _POLICY)
            await send(message)

        try:
            await self._admitted(scope)(scope, receive, send_with_policy)
        except Exception as error:
            refusal = error if isinstance(error, RefusalError) else failure(error)
            if status is None:
                await response_for(refusal)(scope, receive, send_with_policy)
        route = getattr(scope.get("route"), "path", "") if "/gradio_api/" not in scope["path"] else "page"
        self._metrics.seconds.labels(route or "other", status).observe(time.perf_counter() - start)

    def _admitted(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        if scope["path"] != "/health":
            self._access.check(headers)
        limit = MOST_UPLOAD_BYTES if scope["path"] == _UPLOAD_PATH else MOST_BODY_BYTES
        if int(headers.get("content-length", 0)) > limit:
            raise RefusalError(413, f"The body is larger than {limit:,} bytes. Send it in several requests.")
        # For a body that does not state its length.
        return RequestBodyLimitMiddleware(self._app, limit)
