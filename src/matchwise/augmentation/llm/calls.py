"""What is asked of an LLM, what comes back, and the two interfaces that carry them."""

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


class Listener(Protocol):
    """Hears of each call as it ends, possibly from several threads."""

    def answered(self, request: Request, answer: Answer) -> None: ...

    def failed(self, cause: str) -> None: ...

    def retried(self, cause: str) -> None: ...


# Makes the calls, in any order. A fault that would spoil every call is raised, and any other goes to the listener.
Backend = Callable[[Sequence[Request], Listener], None]
