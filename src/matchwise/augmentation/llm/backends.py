"""Opens an LLM, and puts the cache and the counting of calls around it."""

import json
import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from tqdm.auto import tqdm

from matchwise.augmentation.llm.cache import AnswerCache
from matchwise.augmentation.llm.calls import LLM, Answer, Backend, Listener, Request
from matchwise.augmentation.llm.server import Server, checked_url
from matchwise.errors import MatchwiseError
from matchwise.files.messages import counted

logger = logging.getLogger(__name__)


@dataclass
class CallCounts:
    answered: int = 0
    cached: int = 0
    retried: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)

    def log(self) -> None:
        retried = tally(self.retried)
        logger.info("Calls: %s answered, %s from the cache. Retries: %s.", self.answered, self.cached, retried)
        if self.failed:
            failed = counted(self.failed.total(), "call")
            logger.warning("%s failed (%s). Another run makes only those again.", failed, tally(self.failed))


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{cause} {count:,}" for cause, count in counts.most_common() if count) or "none"


class Client:
    """Answers requests from the cache, and the rest from a back end that is started only if it is needed."""

    def __init__(self, start_backend: Callable[[], Backend], answers: AnswerCache | None) -> None:
        self._backend, self._cache = cache(start_backend), answers

    def ask(self, requests: Sequence[Request], counts: CallCounts, purpose: str) -> list[Answer | None]:
        """Each request's answer, or None where its call failed. `purpose` names the progress bar."""
        distinct = list(dict.fromkeys(requests))
        answers = self._cache.find(distinct) if self._cache else {}
        counts.cached += len(answers)
        if missing := [request for request in distinct if request not in answers]:
            backend = self._backend()
            with tqdm(total=len(missing), desc=purpose, unit="call", delay=2, disable=None) as progress:
                backend(missing, _Recorder(answers, self._cache, counts, progress))
        return [answers.get(request) for request in requests]


@dataclass
class _Recorder:
    answers: dict[Request, Answer]
    cache: AnswerCache | None
    counts: CallCounts
    progress: tqdm
    lock: threading.Lock = field(default_factory=threading.Lock)

    def answered(self, request: Request, answer: Answer) -> None:
        with self.lock:
            if self.cache:
                self.cache.store(request, answer)
            self.answers[request] = answer
            self.counts.answered += 1
            self.progress.update()

    def failed(self, cause: str) -> None:
        with self.lock:
            self.counts.failed[cause] += 1
            self.progress.update()

    def retried(self, cause: str) -> None:
        with self.lock:
            self.counts.retried[cause] += 1


def open_llm(name: str, url: str | None = None) -> Client:
    """The model `name` on the server at `url`. Without `url` it runs on this machine, whatever the environment says."""
    if not name.strip():
        raise MatchwiseError("--llm is empty. Give a model's name, or the folder that holds it.")
    if url is None:
        return Client(partial(_start_local_model, name), AnswerCache(_local_identity(name)))
    url = checked_url(url)
    return Client(partial(Server, name, url), AnswerCache(f"server {url} {name}"))


def as_client(llm: str | Path | LLM | Client, url: str | None = None) -> Client:
    if isinstance(llm, str | Path):
        return open_llm(str(llm), url)
    if url is not None:
        raise MatchwiseError("llm_url goes with a model's name, but llm is an object. Leave llm_url out.")
    if isinstance(llm, Client):
        return llm
    if not isinstance(llm, LLM):
        raise MatchwiseError(f"llm is a {type(llm).__name__}. Give a model's name, or an object with chat(messages).")
    # Nothing tells one such object from another between runs, so its answers cannot be cached.
    return Client(lambda: partial(_ask_in_turn, llm), None)


def _start_local_model(name: str) -> Backend:
    from matchwise.augmentation.llm.local import LocalModel

    return LocalModel(name)


def _local_identity(name: str) -> str:
    folder = Path(name)
    if not folder.is_dir():
        return f"hub {name}"
    # A model that is trained again into its folder is another model.
    files = sorted(path for path in folder.iterdir() if path.suffix in (".safetensors", ".bin", ".json", ".jinja"))
    versions = [[path.name, path.stat().st_size, path.stat().st_mtime_ns] for path in files if path.is_file()]
    return f"folder {folder.resolve()} {json.dumps(versions)}"


def _ask_in_turn(llm: LLM, requests: Sequence[Request], listener: Listener) -> None:
    for request in requests:
        text = llm.chat(request.messages)
        if not isinstance(text, str):
            raise MatchwiseError(f"{type(llm).__name__}.chat returned {text!r:.80}. Return the answer as a string.")
        listener.answered(request, Answer(text))
