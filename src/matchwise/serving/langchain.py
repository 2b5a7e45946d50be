"""For LangChain: a semantic cache that verifies a hit before it returns one, and a retriever over an FAQ."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator
from pydantic_core import to_jsonable_python

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.faq.bot import FAQ
from matchwise.lexicons.differences import find_differences
from matchwise.matcher.inputs import checked_count, checked_texts
from matchwise.matcher.matcher import Matcher
from matchwise.storage.database import Database, Schema
from matchwise.tables.table import MAX_TEXT_CHARACTERS

if not TYPE_CHECKING:
    import_extra("langchain_core", "langchain", "matchwise.serving.langchain")

from langchain_core.caches import BaseCache
from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.messages import message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, Generation
from langchain_core.retrievers import BaseRetriever

__all__ = ["FAQRetriever", "VerifiedCache"]

_CANDIDATES = 3
_TABLE = """CREATE TABLE answers (
    number INTEGER PRIMARY KEY AUTOINCREMENT, context TEXT NOT NULL, question TEXT NOT NULL, answer TEXT NOT NULL,
    UNIQUE (context, question)
)"""
_SCHEMA = Schema("cache", 1, [_TABLE], "Delete it to start an empty cache", is_marked=True)
_DROP_THE_OLDEST = "DELETE FROM answers WHERE number <= (SELECT number FROM answers ORDER BY 1 DESC LIMIT 1 OFFSET ?)"
# What a formula, a command or a piece of code says without words, and a matcher passes over.
_NOTATION = re.compile(
    r"""
    [-+*/\\^%=<>|&~#@$_\[\]{}](?<![A-Za-z]-) # An operator, but no hyphen
    | (?<=\d)!                               # A factorial
    | (?<=-)(?<![^\s-]-)\w+                  # A flag, or a negative number
    | (?:(?<=\d)|(?<=\d\ ))[a-z]?[A-Z][A-Za-z]{0,2}\b(?!-) # A unit with a capital: mW is not MW
    | (?<=\n)[\ \t]+(?=\S)                   # An indentation
    """,
    re.VERBOSE,
)


class VerifiedCache(BaseCache):
    """Returns the stored answer to a prompt that means the same. A matcher tells it from one that only looks alike.

    Of a chat, only the last message may be in other words. The messages before it, the model and its settings must be
    equal. Threads and processes may share the file.

    Args:
        path: The SQLite file, which is made if it is not there.
        matcher: A `Matcher`, or what `Matcher.from_pretrained` takes.
        max_entries: Past this many answers, the oldest are dropped.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        matcher: Matcher | str | os.PathLike[str] = "ready-en",
        *,
        max_entries: int = 10_000,
    ) -> None:
        self._max_entries = checked_count(max_entries, "max_entries")
        self._database = Database(Path(path).expanduser(), _SCHEMA)
        self._database.check_writable()
        self._matcher = matcher if isinstance(matcher, Matcher) else Matcher.from_pretrained(matcher)

    def lookup(self, prompt: str, llm_string: str) -> list[Generation] | None:
        context, question = _cache_key(prompt, llm_string)
        found = self._answer(context, question)
        if found is None and question and (paraphrase := self._stored_paraphrase(context, question)):
            return self._answer(context, paraphrase)
        return found

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        answer = json.dumps(list(map(_record, return_val)), default=to_jsonable_python)
        with self._database.changing() as store:
            store.execute("REPLACE INTO answers VALUES (NULL, ?, ?, ?)", [*_cache_key(prompt, llm_string), answer])
            store.execute(_DROP_THE_OLDEST, [self._max_entries])

    def clear(self, **kwargs: Any) -> None:
        with self._database.changing() as store:
            store.execute("DELETE FROM answers")

    def _answer(self, *key: str) -> list[Generation] | None:
        with self._database.reading() as store:
            row = store.execute("SELECT answer FROM answers WHERE context = ? AND question = ?", key).fetchone()
        return row and list(map(_generation, json.loads(row[0])))

    def _stored_paraphrase(self, context: str, question: str) -> str | None:
        with self._database.reading() as store:
            known = [text for (text,) in store.execute("SELECT question FROM answers WHERE context = ?", [context])]
        notation = Counter(_NOTATION.findall(question))
        for found in self._matcher.search([question], known, top_k=_CANDIDATES, candidates=_CANDIDATES):
            if found.decision != "match" or found.entry is None:
                break
            # A miss costs a call to the LLM and a wrong hit a wrong answer, so a difference outweighs any score. Even a
            # detail does, since it may be an instruction: "in one sentence". Only other words are left to the matcher.
            kinds = {difference.kind for difference in find_differences(question, found.entry)}
            if kinds <= {"subject"} and Counter(_NOTATION.findall(found.entry)) == notation:
                return found.entry
        return None


class FAQRetriever(BaseRetriever):
    """Gives the entry that answers a query, up to `k` where the FAQ is not sure, and none where it is out of scope.

    A document's text is the entry's answer, or its nearest phrasing where it has none. Its metadata has `decision`,
    `score` and `phrasing`. `faq` is an `FAQ`, or its folder.
    """

    faq: FAQ
    k: int = Field(3, ge=1)

    @field_validator("faq", mode="before")
    @classmethod
    def _opened(cls, given: Any) -> Any:
        return FAQ.open(given) if isinstance(given, str | os.PathLike) else given

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        (reply,) = self.faq.ask([query], top_k=self.k)
        count = {"match": 1, "review": self.k, "no_match": 0}[reply.decision]
        return [
            Document(
                candidate.answer or candidate.phrasing,
                id=candidate.id,
                metadata={"decision": reply.decision, "score": candidate.score, "phrasing": candidate.phrasing},
            )
            for candidate in reply.candidates[:count]
        ]


def _cache_key(prompt: str, llm_string: str) -> tuple[str, str]:
    """The context, which must be equal, and the question, which may be in other words and is empty if there is none.

    The context is a digest, since a model's settings may hold a key.
    """
    question, rest = _split(prompt)
    if not _can_be_compared(question):
        question, rest = "", {"whole": prompt}
    return hashlib.sha256(json.dumps([llm_string, rest], sort_keys=True).encode()).hexdigest(), question


def _split(prompt: str) -> tuple[Any, Any]:
    """The question and the rest. A chat's prompt is its messages in JSON, and the question is a person's last one."""
    try:
        messages = json.loads(prompt)
    except (ValueError, RecursionError):
        return prompt, None
    match messages:
        case [*_, {"lc": 1, "id": [*_, "HumanMessage"], "kwargs": {"content": str()} as last}]:
            return last.pop("content"), list(map(_without_id, messages))
    # A tool's result, a picture, or data in JSON.
    return None, None


def _without_id(message: Any) -> Any:
    """LangChain gives each message a random id."""
    match message:
        case {"kwargs": dict(fields)}:
            fields.pop("id", None)
    return message


def _can_be_compared(question: Any) -> bool:
    try:
        return len(checked_texts([question], "prompts", "Prompt")[0]) <= MAX_TEXT_CHARACTERS
    except MatchwiseError:
        return False


def _record(generation: Generation) -> dict[str, Any]:
    """Plain data, since LangChain's own `loads` would build whatever class the file names."""
    record: dict[str, Any] = {"generation_info": generation.generation_info}
    if isinstance(generation, ChatGeneration):
        return record | {"message": message_to_dict(generation.message)}
    return record | {"text": generation.text}


def _generation(record: dict[str, Any]) -> Generation:
    if "message" in record:
        (message,) = messages_from_dict([record["message"]])
        return ChatGeneration(message=message, generation_info=record["generation_info"])
    return Generation(text=record["text"], generation_info=record["generation_info"])
