"""Caches the calls to a chat model, and wraps the `openai` client.

The wrapper sits under the client, where a call is an HTTP request. So `parse`, `stream`, `with_options`, retries and
errors are all the client's own.
"""

import asyncio
import json
import logging
import re
import uuid
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from matchwise.cache.guard import has_cue
from matchwise.errors import MatchwiseError

if TYPE_CHECKING:
    from matchwise.cache.cache import Cache

logger = logging.getLogger(__name__)

# Any other header may choose a model or a setting, as those of gateways do.
_IDLE_HEADER = re.compile(r"authorization|api-key|cookie|content-length|user-agent|x-stainless.*|trace.*|.*request-id")
_DONE = re.compile(rb"data: ?\[DONE\]")


@dataclass(frozen=True)
class ChatCall:
    """One call. `prompt` is its last message, or "" if that is no user's text. `messages` are (role, content)."""

    cache: "Cache"
    scope: str | None
    prompt: str
    context: Any
    messages: list[tuple[str, Any]]

    def lookup(self) -> Any:
        # Under "Translate what I write", the last message is a text to work on.
        exact = any(has_cue("wording", text_of(text) or "") for role, text in self.messages[:-1] if role != "assistant")
        hit = self.cache.get(self.prompt, scope=self.scope, context=self.context, exact=exact)
        return hit and hit.value

    def store(self, reply: Any, has_tool_calls: bool) -> None:
        """A tool's arguments repeat the prompt's very words, so such a reply is only for the equal prompt."""
        questions = (text_of(content) or "" for role, content in self.messages if role == "user")
        if self.cache.ttl or not any(has_cue("present", question) for question in questions):
            self.cache.put(self.prompt, reply, scope=self.scope, context=self.context, exact=has_tool_calls)


def text_of(content: Any) -> str | None:
    """A message's text, which may come in blocks. None if it holds anything else, such as a picture."""
    match content:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case [*blocks] if None not in (texts := list(map(text_of, blocks))):
            return "\n".join(map(str, texts))
    return None


@contextmanager
def logging_failure(action: str) -> Iterator[None]:
    """A cache only saves a call, so its failure must not cost the caller the reply."""
    try:
        yield
    except Exception as error:
        logger.warning("The cache could not %s: %s", action, error)


def wrap_client(client: Any, new_call: Callable[..., ChatCall]) -> Any:
    inner = getattr(client, "_client", None)
    if not (hasattr(client, "chat") and hasattr(client, "with_options") and inner and hasattr(inner, "send")):
        raise MatchwiseError(f"Got a {type(client).__name__} to wrap. Pass openai.OpenAI() or openai.AsyncOpenAI().")
    # A client that is wrapped again leaves its first scope, through which users would get each other's answers.
    inner = getattr(inner, "uncached", inner)

    def send(_: Any, request: Any, **options: Any) -> Any:
        exchange = _Exchange(request, new_call)
        return exchange.cached() or exchange.recording(inner.send(request, **options))

    async def send_async(_: Any, request: Any, **options: Any) -> Any:
        exchange = _Exchange(request, new_call)
        cached = await asyncio.to_thread(exchange.cached)
        return cached or await asyncio.to_thread(exchange.recording, await inner.send(request, **options))

    # A twin of the HTTP client, with its settings and its connections, which must stay open when the twin is dropped.
    methods = {"send": send_async if hasattr(inner, "aclose") else send, "__del__": lambda _: None}
    twin: Any = object.__new__(type("CachedClient", (type(inner),), methods))
    vars(twin).update(vars(inner), uncached=inner)
    return client.with_options(http_client=twin)


class _Exchange:
    """One request and its response. The cache holds the completion, or the list of a stream's chunks."""

    def __init__(self, request: Any, new_call: Callable[..., ChatCall]) -> None:
        self._request, self._new_call = request, new_call
        self._call: ChatCall | None = None
        self._received: list[bytes] = []

    def cached(self) -> Any:
        request, reply = self._request, None
        if request.method == "POST" and request.url.path.endswith("/chat/completions"):
            with logging_failure("look a prompt up"):
                self._call = self._new_call(*self._split())
                reply = self._call.lookup()
        if reply is None:
            return None
        new_id = {"id": f"chatcmpl-{uuid.uuid4().hex}"}
        if isinstance(reply, list):
            events = [*(json.dumps(chunk | new_id) for chunk in reply), "[DONE]"]
            kind, text = "text/event-stream", "".join(f"data: {event}\n\n" for event in events)
        else:
            kind, text = "application/json", json.dumps(reply | new_id)
        # The client takes either httpx or httpx2.
        http = import_module(type(request).__module__.partition(".")[0])
        return http.Response(200, headers={"content-type": kind, "x-matchwise": "hit"}, text=text, request=request)

    def recording(self, response: Any) -> Any:
        """The response, which is stored once the caller has read it to its end."""
        read, read_async = response.iter_bytes, response.aiter_bytes

        def lines(*size: Any, **options: Any) -> Iterator[bytes]:
            for block in read(*size, **options):
                for line in block.splitlines(keepends=True):
                    if self._is_last(line):
                        self._store()
                    yield line
            self._store()

        async def lines_async(*size: Any, **options: Any) -> AsyncIterator[bytes]:
            async for block in read_async(*size, **options):
                for line in block.splitlines(keepends=True):
                    if self._is_last(line):
                        await asyncio.to_thread(self._store)
                    yield line
            await asyncio.to_thread(self._store)

        if self._call and response.status_code == 200 and response.is_closed:
            self._received.append(response.content)
            self._store()
        elif self._call and response.status_code == 200:
            response.iter_bytes, response.aiter_bytes = lines, lines_async
        return response

    def _split(self) -> tuple[str, Any, list[tuple[str, Any]]]:
        body = {"stream": False} | json.loads(self._request.content)
        messages = [(message["role"], message.get("content")) for message in body["messages"]]
        if prompt := messages[-1][0] == "user" and text_of(messages[-1][1]):
            del body["messages"][-1]["content"]
        headers = {name: value for name, value in self._request.headers.items() if not _IDLE_HEADER.fullmatch(name)}
        return prompt or "", [str(self._request.url), headers, body], messages

    def _is_last(self, line: bytes) -> bool:
        """The client reads no further than a stream's last event, which the network may deliver in pieces."""
        self._received.append(line)
        return line[-1:] in b"\r\n" and bool(_DONE.search(b"".join(self._received[-16:])))

    def _store(self) -> None:
        call, self._call = self._call, None
        if call is None:
            return
        with logging_failure("store a reply"):
            body = b"".join(self._received)
            events = [line[5:] for line in body.splitlines() if line.startswith(b"data:") and not _DONE.match(line)]
            parts = list(map(json.loads, events or [body]))
            choices = [choice for part in parts for choice in part.get("choices") or ()]
            ends = {choice.get("index"): choice["finish_reason"] for choice in choices if choice.get("finish_reason")}
            is_finished = ends and len(ends) == len({choice.get("index") for choice in choices})
            is_whole = {*ends.values()} <= {"stop", "tool_calls", "function_call"}
            if is_finished and is_whole and not any(part.get("error") for part in parts):
                said = [choice.get("delta") or choice.get("message") or {} for choice in choices]
                has_calls = any(message.get("tool_calls") or message.get("function_call") for message in said)
                call.store(parts if events else parts[0], has_calls)
