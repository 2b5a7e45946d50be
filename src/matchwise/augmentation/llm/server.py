"""Any server with OpenAI's chat completions API."""

import os
import random
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import urlsplit

from matchwise.augmentation.llm.calls import Answer, Listener, Request
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra

_KEY_VARIABLE = "OPENAI_API_KEY"
# Local servers take any key, such as "none". Striking one of those from answers would strike ordinary words.
_SHORTEST_REAL_KEY = 8
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CONCURRENT_CALLS = 8
_ATTEMPTS = 5
_TIMEOUT_SECONDS = 120.0
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 300
_LONGEST_DETAIL = 300
# When a call fails for good, the answer to this tells a fault of that one text from a fault of the server.
_HARMLESS = Request((("user", "Say OK."),), max_tokens=16)


class _CallError(Exception):
    """One attempt that gave no answer. `cause` is what the summary counts it under."""

    def __init__(self, cause: str, detail: str = "", *, may_pass: bool = True, wait: float | None = None) -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause, self.may_pass, self.wait = cause, may_pass, wait


def checked_url(url: str) -> str:
    """The URL in one spelling. No message repeats a refused one, since it may hold a secret."""
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or not url.isprintable():
        raise MatchwiseError("--llm_url is not an http or https address. Give one such as http://127.0.0.1:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise MatchwiseError(
            f"--llm_url holds a password or a query. Give the plain address, and put the key in {_KEY_VARIABLE}."
        )
    return url.rstrip("/").removesuffix("/chat/completions")


class Server:
    """Calls at temperature 0, a few at a time.

    The retries are ours rather than the client's, so that they can be counted, and cut short when the job stops.
    """

    def __init__(self, name: str, url: str) -> None:
        self._name, self._url = name, url
        self._openai = import_extra("openai", "llm", "--llm_url")
        self._key = os.environ.get(_KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise MatchwiseError(f"{_KEY_VARIABLE} holds a character that no key has. Copy the key again.")
        self._has_answered = False

    def __call__(self, requests: Sequence[Request], listener: Listener) -> None:
        stop = threading.Event()
        # Leaving the pool waits for the calls under way, so their answers are kept even when the job stops.
        with self._new_client() as client, ThreadPoolExecutor(_CONCURRENT_CALLS) as pool:
            try:
                calls = []
                for request in requests:
                    calls.append(pool.submit(self._call, client, request, listener, stop))
                    if not self._has_answered:
                        # One at a time at first, so that a wrong key or name costs one call.
                        calls[-1].result()
                for call in as_completed(calls):
                    call.result()
            finally:
                stop.set()

    def _new_client(self) -> Any:
        # Texts go to the given address alone: not where a redirect points, and not by a proxy to this very machine.
        is_remote = urlsplit(self._url).hostname not in _LOOPBACK
        return self._openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            timeout=_TIMEOUT_SECONDS,
            max_retries=0,
            http_client=self._openai.DefaultHttpxClient(follow_redirects=False, trust_env=is_remote),
        )

    def _call(self, client: Any, request: Request, listener: Listener, stop: threading.Event) -> None:
        try:
            if answer := self._persist(client, request, listener, stop):
                listener.answered(request, answer)
        except _CallError as fault:
            try:
                self._persist(client, _HARMLESS, listener, stop)
            except _CallError:
                raise self._error(
                    f"answers no call ({fault})",
                    "Check that it is running, and --llm_url and --llm. The answers so far are cached",
                ) from None
            listener.failed(fault.cause)

    def _persist(self, client: Any, request: Request, listener: Listener, stop: threading.Event) -> Answer | None:
        """The answer, or None if the job stopped first."""
        attempt, wait = 0, 0.0
        while not stop.wait(wait):
            attempt += 1
            try:
                return self._attempt(client, request)
            except _CallError as fault:
                if not fault.may_pass or attempt == _ATTEMPTS:
                    raise
                # Uneven waits keep the threads from coming back all at once.
                wait = max(fault.wait or 0, _FIRST_WAIT_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1.25))
                listener.retried(fault.cause)
        return None

    def _attempt(self, client: Any, request: Request) -> Answer:
        # Each `from None` keeps the client's error out of tracebacks, since a server may quote the key in it.
        try:
            completion = client.chat.completions.create(
                model=self._name, messages=request.messages, max_completion_tokens=request.max_tokens, temperature=0
            )
        except self._openai.APITimeoutError:
            raise _CallError("time-out") from None
        except self._openai.APIConnectionError as error:
            raise _CallError("connection lost", self._detail(error.__cause__ or error)) from None
        except self._openai.APIStatusError as error:
            raise self._status_error(error.response) from None
        except ValueError:
            raise _CallError("not a chat completion") from None
        try:
            choice = completion.choices[0]
            # JSON can carry half of a surrogate pair, which no file can.
            text = (choice.message.content or "").encode(errors="replace").decode()
        except (AttributeError, LookupError, TypeError):
            raise _CallError("not a chat completion") from None
        self._has_answered = True
        if len(self._key) >= _SHORTEST_REAL_KEY:
            text = text.replace(self._key, "[key]")
        return Answer(text, is_cut_off=choice.finish_reason in ("length", "content_filter"))

    def _status_error(self, response: Any) -> Exception:
        status, detail = response.status_code, self._detail(response.text)
        said = f"HTTP {status}: {detail}" if detail else f"HTTP {status}"
        if status in (408, 409, 429) or status >= 500:
            wait = _seconds_to_wait(response.headers.get("retry-after", ""))
            if wait is not None and wait > _LONGEST_WAIT_SECONDS:
                fix = "Run the command again then. The answers so far are cached"
                return self._error(f"asks for a wait of {wait:,.0f} seconds ({said})", fix)
            return _CallError(f"HTTP {status}", detail, wait=wait)
        # Some servers also give 403 or 400 for a text that they will not take, which need not stop a job under way.
        if status == 401 or (status == 403 and not self._has_answered):
            return self._error(f"refuses the key ({said})", f"Put a valid one in {_KEY_VARIABLE}")
        if status == 404 or (self._name in response.text and not self._has_answered):
            fix = "Check --llm, and that --llm_url ends as the server expects, often in /v1"
            return self._error(f"does not serve the model {self._name!r} ({said})", fix)
        if status < 400:
            return self._error(f"redirects the call (HTTP {status})", "Give --llm_url the address that answers")
        return _CallError(f"HTTP {status}", detail, may_pass=False)

    def _detail(self, said: object) -> str:
        text = str(said).replace(self._key, "[key]") if self._key else str(said)
        return " ".join(text.split())[:_LONGEST_DETAIL]

    def _error(self, cause: str, fix: str) -> MatchwiseError:
        return MatchwiseError(f"The server at {self._url} {cause}. {fix}.")


def _seconds_to_wait(retry_after: str) -> float | None:
    """Retry-After is a number of seconds or a date."""
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date else None
