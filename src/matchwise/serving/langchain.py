"""For LangChain: a semantic cache that verifies a hit before it returns one, and a retriever over an FAQ."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator
from pydantic_core import to_jsonable_python

from matchwise.cache.cache import Cache, can_be_compared, checked_scope
from matchwise.cache.chat import ChatCall, logging_failure, text_of
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.faq.bot import FAQ
from matchwise.matcher.matcher import Matcher

if not TYPE_CHECKING:
    import_extra("langchain_core", "langchain", "matchwise.serving.langchain")

from langchain_core.caches import BaseCache
from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, Generation
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor

__all__ = ["FAQRetriever", "VerifiedCache"]

_ROLES = {"HumanMessage": "user", "SystemMessage": "system"}
# Unless a model can be serialized, its `llm_string` is a list of its parameters. Only some classes list the model.
_NAMES_A_MODEL = re.compile(
    r"\('(?:\w*model(?:_name|_id|_path)?|\w*deployment\w*|repo_id|endpoint_\w+|responses)', ['\[]"
)


class VerifiedCache(BaseCache):
    """A `matchwise.Cache`, which is its attribute `cache`, as LangChain's cache.

    Of a chat, only the last message may be in other words. The messages before it, the model and its settings must be
    equal. The arguments are those of `Cache.open`, and the `scope` of every entry.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        matcher: Matcher | str | os.PathLike[str] = "ready-en",
        *,
        max_entries: int = 10_000,
        ttl: float | None = None,
        scope: str | None = None,
    ) -> None:
        self._scope = checked_scope(scope) or None
        self.cache = Cache.open(path, matcher, ttl=ttl, max_entries=max_entries)

    def lookup(self, prompt: str, llm_string: str) -> list[Generation] | None:
        if self._scope is None and llm_string.startswith("[(") and not _NAMES_A_MODEL.search(llm_string):
            raise MatchwiseError(
                "LangChain does not tell the cache which model this is, so one model would get another's answers. "
                "Give each model a cache with its own scope: ChatOllama(cache=VerifiedCache(path, scope='llama3'))."
            )
        with logging_failure("look a prompt up"):
            records = self._call(prompt, llm_string).lookup()
            return records and list(map(_generation, records))
        return None

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        if any(map(_is_cut_short, return_val)):
            return
        with logging_failure("store a reply"):
            messages = [each.message for each in return_val if isinstance(each, ChatGeneration)]
            records = to_jsonable_python(list(map(_record, return_val)))
            self._call(prompt, llm_string).store(records, any(map(_has_tool_calls, messages)))

    def clear(self, **kwargs: Any) -> None:
        """Deletes the entries of the `scope` that is given here, or else of this cache's, or else all."""
        if unknown := sorted(kwargs.keys() - {"scope"}):
            raise MatchwiseError(f"The cache cannot be cleared by {unknown[0]}. Give a scope, or no filter at all.")
        self.cache.clear(scope=kwargs.get("scope", self._scope or ...))

    def _call(self, prompt: str, llm_string: str) -> ChatCall:
        question, rest, messages = _split(prompt)
        if not question or not can_be_compared(question):
            question, rest = "", {"whole": prompt}
        context = hashlib.sha256(json.dumps([llm_string, rest], sort_keys=True).encode()).hexdigest()
        return ChatCall(self.cache, self._scope, question, context, messages)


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

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        sync = run_manager.get_sync()
        return await run_in_executor(None, self._get_relevant_documents, query, run_manager=sync, **kwargs)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        (reply,) = self.faq.ask([query], top_k=(k := kwargs.get("k", self.k)))
        count = {"match": 1, "review": k, "no_match": 0}[reply.decision]
        return [
            Document(
                candidate.answer or candidate.phrasing,
                id=candidate.id,
                metadata={"decision": reply.decision, "score": candidate.score, "phrasing": candidate.phrasing},
            )
            for candidate in reply.candidates[:count]
        ]


def _split(prompt: str) -> tuple[str | None, Any, list[tuple[str, Any]]]:
    """The question, the rest, and each message's role and content. A chat's prompt is its messages in JSON."""
    try:
        parsed = json.loads(prompt)
    except (ValueError, RecursionError):
        return prompt, None, [("user", prompt)]
    messages: list[tuple[str, Any]] = []
    for message in parsed if isinstance(parsed, list) else ():
        match message:
            case {"lc": 1, "id": [*_, kind], "kwargs": dict(fields)}:
                messages.append((_ROLES.get(kind) or fields.get("role", "assistant"), fields.get("content")))
                # LangChain gives each message a random id.
                fields.pop("id", None)
    match parsed:
        case [*_, {"lc": 1, "id": [*_, "HumanMessage"], "kwargs": {"content": _} as last}]:
            return text_of(last.pop("content")), parsed, messages
    # A tool's result, or data in JSON.
    return None, None, messages or [("user", prompt)]


def _is_cut_short(generation: Generation) -> bool:
    said = generation.message.response_metadata if isinstance(generation, ChatGeneration) else {}
    fields = said | (generation.generation_info or {})
    reasons = {str(fields.get(name)).lower() for name in ("finish_reason", "stop_reason", "done_reason")}
    return bool(reasons & {"length", "max_tokens", "content_filter"})


def _has_tool_calls(message: BaseMessage) -> bool:
    fields = vars(message) | message.additional_kwargs
    return any(map(fields.get, ("tool_calls", "invalid_tool_calls", "function_call")))


def _record(generation: Generation) -> dict[str, Any]:
    """Plain data, since LangChain's own `loads` would build whatever class the file names."""
    record: dict[str, Any] = {"generation_info": generation.generation_info}
    if isinstance(generation, ChatGeneration):
        return record | {"message": message_to_dict(generation.message)}
    return record | {"text": generation.text}


def _generation(record: dict[str, Any]) -> Generation:
    if "message" in record:
        (message,) = messages_from_dict([record["message"]])
        # LangGraph would put a message with a known id in the place of the earlier one.
        message.id = message.id and f"lc_{uuid.uuid4()}"
        return ChatGeneration(message=message, generation_info=record["generation_info"])
    return Generation(text=record["text"], generation_info=record["generation_info"])
