"""Parts a prompt of LangChain's into what may be put in other words, and what must be equal."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Self

from matchwise.errors import MatchwiseError
from matchwise.matcher.inputs import checked_texts
from matchwise.tables.formats.limits import MAX_TEXT_CHARACTERS


@dataclass(frozen=True)
class Prompt:
    """`context` is a digest, since a model's settings may hold a key. With no `question`, all must be equal."""

    context: str
    question: str

    @classmethod
    def of(cls, prompt: str, llm_string: str) -> Self:
        question, rest = _parted(prompt)
        if not _can_be_compared(question):
            question, rest = "", {"whole": prompt}
        return cls(hashlib.sha256(json.dumps([llm_string, rest], sort_keys=True).encode()).hexdigest(), question)


def _parted(prompt: str) -> tuple[Any, Any]:
    """A chat model's prompt is its messages in JSON. Only a person's last message is a question."""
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
    """LangChain gives each message a random one."""
    match message:
        case {"kwargs": dict(own)}:
            return message | {"kwargs": {name: value for name, value in own.items() if name != "id"}}
    return message


def _can_be_compared(question: Any) -> bool:
    try:
        return len(checked_texts([question], "prompts", "Prompt")[0]) <= MAX_TEXT_CHARACTERS
    except MatchwiseError:
        return False
