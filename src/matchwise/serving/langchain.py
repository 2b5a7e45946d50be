"""For LangChain: a semantic cache that verifies a hit before it returns one, and a retriever over an FAQ."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, Field, field_validator

from matchwise.extras import import_extra
from matchwise.faq.bot import FAQ
from matchwise.lexicons.differences import find_differences
from matchwise.matcher.inputs import checked_count
from matchwise.matcher.matcher import Matcher
from matchwise.serving.cache_store import CacheStore
from matchwise.serving.notation import have_same_notation
from matchwise.serving.prompts import Prompt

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
        self._store = CacheStore.open(Path(path).expanduser(), checked_count(max_entries, "max_entries"))
        self._matcher = matcher if isinstance(matcher, Matcher) else Matcher.from_pretrained(matcher)

    def lookup(self, prompt: str, llm_string: str) -> list[Generation] | None:
        asked = Prompt.of(prompt, llm_string)
        stored = self._store.answer(asked.context, asked.question)
        if stored is None and asked.question and (same := self._same_as(asked)) is not None:
            stored = self._store.answer(asked.context, same)
        return None if stored is None else list(map(_generation, stored))

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        asked = Prompt.of(prompt, llm_string)
        self._store.put(asked.context, asked.question, list(map(_record, return_val)))

    def clear(self, **kwargs: Any) -> None:
        self._store.clear()

    def _same_as(self, asked: Prompt) -> str | None:
        known = self._store.questions(asked.context)
        for found in self._matcher.search([asked.question], known, top_k=_CANDIDATES, candidates=_CANDIDATES):
            if found.decision != "match" or found.entry is None:
                break
            # A miss costs a call to the LLM and a wrong hit a wrong answer, so a difference outweighs any score. Even a
            # detail does, since it may be an instruction: "in one sentence". Only other words are left to the matcher.
            kinds = {own.kind for own in find_differences(asked.question, found.entry)}
            if kinds <= {"subject"} and have_same_notation(asked.question, found.entry):
                return found.entry
        return None


class FAQRetriever(BaseRetriever):
    """Gives the entry that answers a query, up to `k` where the FAQ is not sure, and none where it is out of scope.

    A document's text is the entry's answer, or its nearest phrasing where it has none. Its metadata has `decision`,
    `score` and `phrasing`. `faq` is an `FAQ`, or its folder.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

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
                own.answer or own.phrasing,
                id=own.id,
                metadata={"decision": reply.decision, "score": own.score, "phrasing": own.phrasing},
            )
            for own in reply.candidates[:count]
        ]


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
