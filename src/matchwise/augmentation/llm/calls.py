"""What is asked of an LLM, what comes back, and the interfaces that carry them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable


@runtime_checkable
class LLM(Protocol):
    """A user's own model. This is public: objects that are written for it must keep working."""

    def chat(self, messages: list[dict[str, str]]) -> str:
        """The assistant's next turn. Each message has a `role` (system, user or assistant) and a `content`."""
        ...


@dataclass(frozen=True)
class Request:
    """A dialogue of (role, content) that ends with the user's turn."""

    turns: tuple[tuple[str, str], ...]
    max_tokens: int

    @property
    def messages(self) -> list[dict[str, str]]:
        return [{"role": role, "content": content} for role, content in self.turns]


@dataclass(frozen=True)
class Answer:
    text: str
    is_cut_off: bool = False


@dataclass(frozen=True)
class Fault:
    """An attempt that gave no answer. `cause` is what the summary counts it under."""

    cause: str
    detail: str = ""
    is_retried: bool = False


# Hears of each attempt as it ends, possibly from several threads.
Record = Callable[[Request, Answer | Fault], None]
# Makes the calls, in any order. A fault that would spoil every call is raised, and any other is recorded.
Backend = Callable[[Sequence[Request], Record], None]
