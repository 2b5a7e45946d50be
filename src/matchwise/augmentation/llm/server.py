"""Any server with OpenAI's chat completions API."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import Any
from urllib.parse import urlsplit

from matchwise.augmentation.llm.calls import Answer, Failure, Record, Request
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra

_KEY_VARIABLE = "OPENAI_API_KEY"
# Local servers take any key, such as "none". Striking one of those from answers would strike ordinary words.
_SHORTEST_REAL_KEY = 8
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CONCURRENT_CALLS = 8
_RETRIES = 4
_TIMEOUT_SECONDS = 120.0
_LONGEST_DETAIL = 300
_NEWER_LIMIT = "max_completion_tokens"
_CAUSES = {"timeout": "time-out", "connection": "connection lost"}
# When a call fails for good, the answer to this tells a fault of that one text from a fault of the server.
_HARMLESS = Request((("user", "Say OK."),), max_tokens=16)


def checked_url(url: str) -> str:
    """Checks and normalizes the URL. No message repeats a refused URL, since it may hold a secret."""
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
    """Calls a server at temperature 0, a few requests at a time. OpenAI's client makes the retries."""

    def __init__(self, name: str, url: str) -> None:
        self._name, self._url = name, url
        self._openai = import_extra("openai", "llm", "--llm_url")
        self._key = os.environ.get(_KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise MatchwiseError(f"{_KEY_VARIABLE} holds a character that no key has. Copy the key again.")
        self._has_answered = False
        # Mistral refuses the newer `max_completion_tokens`, and Ollama and llama-cpp-python ignore it. So that one is
        # sent only to a server that asks for it, as OpenAI does for its reasoning models. OpenAI refuses both at once.
        self._limit_field = "max_tokens"

    def __call__(self, requests: Sequence[Request], record: Record) -> None:
        stop = threading.Event()

        def call(request: Request) -> None:
            result = self._ask(client, request, record, stop)
            if isinstance(result, Failure) and isinstance(self._ask(client, _HARMLESS, record, stop), Failure):
                fix = "Check that it is running, and --llm_url and --llm. The answers so far are cached"
                raise self._error(f"answers no call ({_described(result)})", fix)
            record(request, result)

        with self._new_client() as client, ThreadPoolExecutor(_CONCURRENT_CALLS) as pool:
            waiting = iter(requests)
            # One at a time at first, so that a wrong key or name costs one call.
            while not self._has_answered and (request := next(waiting, None)):
                call(request)
            try:
                for done in as_completed([pool.submit(call, request) for request in waiting]):
                    done.result()
            finally:
                # This waits for the calls under way, so their answers are kept even when the job stops.
                stop.set()
                pool.shutdown(cancel_futures=True)

    def _new_client(self) -> Any:
        # Texts go to the given address alone: not where a redirect points, and not by a proxy to this very machine.
        is_remote = urlsplit(self._url).hostname not in _LOOPBACK
        return self._openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            timeout=_TIMEOUT_SECONDS,
            max_retries=_RETRIES,
            http_client=self._openai.DefaultHttpxClient(follow_redirects=False, trust_env=is_remote),
        )

    def _ask(self, client: Any, request: Request, record: Record, stop: threading.Event) -> Answer | Failure:
        def before_retry(event: Any) -> None:
            if stop.is_set():
                raise CancelledError
            record(request, Failure(_CAUSES.get(event.reason, f"HTTP {event.status_code}"), is_retried=True))

        endings: list[Any] = []
        limit = {self._limit_field: request.max_tokens}
        chat = client.with_options(on_retry=before_retry, on_call_finished=endings.append).chat
        try:
            choice = chat.completions.create(
                model=self._name, messages=request.messages, temperature=0, **limit
            ).choices[0]
            # JSON can carry half of a surrogate pair, which no file can.
            text = (choice.message.content or "").encode(errors="replace").decode()
        except self._openai.APITimeoutError:
            return Failure(_CAUSES["timeout"])
        except self._openai.APIConnectionError as error:
            return Failure(_CAUSES["connection"], self._detail(error.__cause__ or error))
        except self._openai.APIStatusError as error:
            if not self._has_answered and _NEWER_LIMIT not in limit and _NEWER_LIMIT in error.response.text:
                self._limit_field = _NEWER_LIMIT
                return self._ask(client, request, record, stop)
            fault = Failure(f"HTTP {error.status_code}", self._detail(error.response.text))
            if reason := self._reason_to_stop(error.response, _described(fault), endings[-1].stop_reason):
                # The client's error stays out of the traceback, since a server may quote the key in it.
                raise reason from None
            return fault
        except (AttributeError, LookupError, TypeError, ValueError):
            return Failure("not a chat completion")
        self._has_answered = True
        if len(self._key) >= _SHORTEST_REAL_KEY:
            text = text.replace(self._key, "[key]")
        return Answer(text, is_cut_off=choice.finish_reason in ("length", "content_filter"))

    def _reason_to_stop(self, response: Any, said: str, ending: str) -> MatchwiseError | None:
        status = response.status_code
        if ending == "retry_delay_exceeded":
            wait = self._detail(response.headers.get("retry-after", "over two minutes"))
            fix = "Run the command again then. The answers so far are cached"
            return self._error(f"asks for a long wait (Retry-After: {wait}; {said})", fix)
        if ending == "retries_exhausted":
            return None
        # Some servers also give 403 or 400 for a text that they will not take, which need not stop a job under way.
        if status == 401 or (status == 403 and not self._has_answered):
            return self._error(f"refuses the key ({said})", f"Put a valid one in {_KEY_VARIABLE}")
        if status == 404 or (self._name in response.text and not self._has_answered):
            fix = "Check --llm, and that --llm_url ends as the server expects, often in /v1"
            return self._error(f"does not serve the model {self._name!r} ({said})", fix)
        if status < 400:
            return self._error(f"redirects the call (HTTP {status})", "Give --llm_url the address that answers")
        return None

    def _detail(self, said: object) -> str:
        text = str(said).replace(self._key, "[key]") if self._key else str(said)
        return " ".join(text.split())[:_LONGEST_DETAIL]

    def _error(self, cause: str, fix: str) -> MatchwiseError:
        return MatchwiseError(f"The server at {self._url} {cause}. {fix}.")


def _described(fault: Failure) -> str:
    return f"{fault.cause}: {fault.detail}" if fault.detail else fault.cause
