"""Opens an LLM by its name, caches its answers, and counts its calls."""

import hashlib
import json
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from tqdm.auto import tqdm

from matchwise.augmentation.llm.calls import LLM, Answer, Backend, Failure, Record, Request, is_empty
from matchwise.augmentation.llm.server import Server, checked_url
from matchwise.errors import MatchwiseError
from matchwise.storage.cache import cache_folder
from matchwise.storage.database import Database, Schema
from matchwise.tables.messages import counted

logger = logging.getLogger(__name__)

_ANSWERS = Schema(
    kind="cache of answers",
    format=1,
    tables=["CREATE TABLE answers (key TEXT PRIMARY KEY, text TEXT NOT NULL, is_cut_off INTEGER NOT NULL)"],
    if_damaged="Delete it, or set MATCHWISE_CACHE to another folder",
)

# The subfolders of a `matchwise train generator` run, each with the model of one finished stage.
SUPERVISED, REWARD, REINFORCEMENT = "supervised", "reward", "reinforcement"


class AnswerCache:
    """Keeps each answer of one model as it arrives, so that a stopped job resumes without paying twice.

    An empty answer mostly comes from a fault of the server, so it is never stored or served.
    """

    def __init__(self, model_identity: str) -> None:
        self._identity = model_identity
        self._database = Database(cache_folder("llm") / "answers.sqlite3", _ANSWERS)
        # Now, so that a cache which cannot keep an answer is found out before one is paid for.
        self._database.check_writable()

    def find(self, requests: Iterable[Request]) -> dict[Request, Answer]:
        query = "SELECT text, is_cut_off FROM answers WHERE key = ?"
        with self._database.reading() as connection:
            rows = {request: connection.execute(query, [self._key(request)]).fetchone() for request in requests}
        answers = {request: Answer(row[0], bool(row[1])) for request, row in rows.items() if row}
        return {request: answer for request, answer in answers.items() if not is_empty(answer)}

    def store(self, request: Request, answer: Answer) -> None:
        if not is_empty(answer):
            row = self._key(request), answer.text, answer.is_cut_off
            with self._database.changing() as connection:
                connection.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", row)

    def _key(self, request: Request) -> str:
        """This recipe is part of the cache's stored format, so it must not change."""
        call = json.dumps([self._identity, request.turns, request.max_tokens], separators=(",", ":"))
        return hashlib.sha256(call.encode()).hexdigest()


@dataclass
class CallCounts:
    answered: int = 0
    cached: int = 0
    empty: int = 0
    retried: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)

    def log(self) -> None:
        retried = tally(self.retried)
        logger.info("Calls: %s answered, %s from the cache. Retries: %s.", self.answered, self.cached, retried)
        if self.failed:
            failed = counted(self.failed.total(), "call")
            logger.warning("%s failed (%s). Another run makes only those again.", failed, tally(self.failed))
        if self.empty:
            logger.warning("%s had no text, or only thoughts. Another run asks again.", counted(self.empty, "answer"))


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
        missing, lock = [request for request in distinct if request not in answers], threading.Lock()

        def record(request: Request, result: Answer | Failure) -> None:
            with lock:
                if isinstance(result, Failure):
                    (counts.retried if result.is_retried else counts.failed)[result.cause] += 1
                else:
                    if self._cache:
                        self._cache.store(request, result)
                    answers[request] = result
                    counts.answered += 1
                    counts.empty += is_empty(result)
                progress.update(isinstance(result, Answer) or not result.is_retried)

        if missing:
            backend = self._backend()
            with tqdm(total=len(missing), desc=purpose, unit="call", delay=2, disable=None) as progress:
                backend(missing, record)
        return [answers.get(request) for request in requests]


def open_llm(llm: str | Path | LLM, url: str | None = None) -> Client:
    """Opens a user's object, or a model on the server at `url`. Without `url`, a model always runs on this machine."""
    if isinstance(llm, str | Path):
        if not (name := str(llm)).strip():
            raise MatchwiseError("--llm is empty. Give a model's name, or the folder that holds it.")
        if url is None:
            name = chat_model_in(name)
            return Client(partial(_start_local_model, name), AnswerCache(_local_identity(name)))
        url = checked_url(url)
        return Client(partial(Server, name, url), AnswerCache(f"server {url} {name}"))
    if url is not None:
        raise MatchwiseError("llm_url goes with a model's name, but llm is an object. Leave llm_url out.")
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


def _ask_in_turn(llm: LLM, requests: Sequence[Request], record: Record) -> None:
    for request in requests:
        text = llm.chat(request.messages)
        if not isinstance(text, str):
            raise MatchwiseError(f"{type(llm).__name__}.chat returned {text!r:.80}. Return the answer as a string.")
        record(request, Answer(text))


def chat_model_in(name: str) -> str:
    """For the folder of a `train generator` run, the model of its last finished stage. Otherwise `name` itself."""
    folders = [name, str(Path(name, REINFORCEMENT)), str(Path(name, SUPERVISED))]
    return next((folder for folder in folders if Path(folder, "config.json").is_file()), name)
