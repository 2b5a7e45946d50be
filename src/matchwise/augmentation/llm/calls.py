"""What is asked of an LLM, what comes back, and how the sentences are read out of an answer."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

# Some chat templates put the opening tag in the prompt, and an answer that is cut off lacks the closing one.
_THOUGHTS = re.compile(r"\A(?:.*(?:</think(?:ing)?>|\[/THINK])|\s*(?:<think(?:ing)?>|\[THINK]).*)", re.DOTALL)
_MARKUP = re.compile(r"</?text>|```[a-z]*|\*\*")
_JSON_STRING = r'"(?:[^"\\]|\\.)*"'
_JSON_LIST = re.compile(rf"(?:^|(?<=[:：]))\s*(\[\s*{_JSON_STRING}(?:\s*,\s*{_JSON_STRING})*\s*\])", re.MULTILINE)
_BULLET = re.compile(r"[-*]\s+|[•·]\s*|\d{1,2}[.．](?!\d)\s*|\d{1,2}[)）、]\s*|[(（]\d{1,2}[)）]\s*")
_LEAD_IN = re.compile(
    r"^(?:(?:sure|certainly|of course|okay|here)\b|好的|当然|以下"
    r"|(?!(?:wh(?:at|ich|o|y|ere|en)|how|is|are|can|do|does|should)\b)"
    r"[^:：]{0,20}?(?:paraphras|reword|rewrit|version|synonyms|word order|casual|改写|说法|语序|口语|近义词))"
    r"[^:：?？]{0,80}[:：](?!\d)\s*",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'"([^"]*)",?|“([^“”]*)”|「([^「」]*)」|\'([^\']*)\'')
_NONE = re.compile(r"\W*(?:NONE\b|(?i:none)\W*$|[无無]\W*$)")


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
class Failure:
    """An attempt that gave no answer. The job's summary counts failures by `cause`."""

    cause: str
    detail: str = ""
    is_retried: bool = False


# Called with the result of each attempt as it ends, possibly from several threads.
Record = Callable[[Request, Answer | Failure], None]
# Makes the calls, in any order. It raises an error that would spoil every call, and records any other.
Backend = Callable[[Sequence[Request], Record], None]


def plain_text(answer: Answer) -> str:
    """The answer without a model's thoughts, our tags or Markdown."""
    return _MARKUP.sub("", _THOUGHTS.sub("", answer.text))


def is_empty(answer: Answer) -> bool:
    return not plain_text(answer).strip()


def parse_sentences(answer: Answer) -> list[str]:
    """The items of a list, or else the lines. The line in which an answer was cut off is left out."""
    text = plain_text(answer)
    finished = text.rpartition("\n")[0] if answer.is_cut_off else text
    lines = [line.strip() for line in finished.splitlines() if line.strip()]
    bulleted = [line[bullet.end() :] for line in lines if (bullet := _BULLET.match(line))]
    plain = [_LEAD_IN.sub("", line, count=1) for line in lines if not line.endswith((":", "："))]
    items = [sentence for item in _json_list(text) or bulleted or plain if (sentence := _unquoted(item))]
    # What follows an opening NONE is only the reason for it.
    return [] if items and _NONE.match(items[0]) else [item for item in items if not _NONE.match(item)]


def _json_list(text: str) -> list[str]:
    found = _JSON_LIST.search(text)
    try:
        items = json.loads(found[1]) if found else []
    except ValueError:
        return []
    return [" ".join(item.encode(errors="replace").decode().split()) for item in items]


def _unquoted(item: str) -> str:
    quoted = _QUOTED.fullmatch(item)
    return ("".join(filter(None, quoted.groups())) if quoted else item).strip()
