"""Takes the sentences out of an answer, however the LLM wrapped them."""

import json
import re
from dataclasses import dataclass

from matchwise.augmentation.llm.calls import Answer

# Some chat templates put the opening tag in the prompt, and an answer that is cut off lacks the closing one.
_THOUGHTS = re.compile(r"\A(?:.*(?:</think(?:ing)?>|\[/THINK])|\s*(?:<think(?:ing)?>|\[THINK]).*)", re.DOTALL)
_MARKUP = re.compile(r"</?text>|```[a-z]*|\*\*")
_JSON_STRING = r'"(?:[^"\\]|\\.)*"'
_JSON_LIST = re.compile(rf"(?:^|(?<=[:：]))\s*(\[\s*{_JSON_STRING}(?:\s*,\s*{_JSON_STRING})*\s*\])", re.MULTILINE)
_BULLET = re.compile(r"[-*]\s+|[•·]\s*|\d{1,2}[.．](?!\d)\s*|\d{1,2}[)）、]\s*|[(（]\d{1,2}[)）]\s*")
_LEAD_IN = re.compile(
    r"(?:(?:sure|certainly|of course|okay|here)\b|好的|当然|以下"
    r"|(?!(?:wh(?:at|ich|o|y|ere|en)|how|is|are|can|do|does|should)\b)"
    r"[^:：]{0,20}?(?:paraphras|reword|rewrit|version|synonyms|word order|casual|改写|说法|语序|口语|近义词))"
    r"[^:：?？]{0,80}[:：](?!\d)\s*",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'"([^"]*)",?|“([^“”]*)”|「([^「」]*)」|\'([^\']*)\'')
_NONE = re.compile(r"\W*(?:NONE\b|(?i:none)\W*$|[无無]\W*$)")


@dataclass(frozen=True)
class Parsed:
    """`flaw` is what the summary counts the answer under. One with a flaw may still have sentences."""

    sentences: list[str]
    flaw: str | None = None


def plain_text(answer: Answer) -> str:
    """The answer without a model's thoughts, our tags or Markdown."""
    return _MARKUP.sub("", _THOUGHTS.sub("", answer.text))


def is_empty(answer: Answer) -> bool:
    return not plain_text(answer).strip()


def parse_sentences(answer: Answer) -> Parsed:
    """The items of a list, or else the lines. The line in which an answer was cut off is left out."""
    text = plain_text(answer)
    lines = _stripped_lines(text.rpartition("\n")[0] if answer.is_cut_off else text)
    if listed := _json_list(text):
        items, has_prose = listed, not text.strip().startswith("[")
    elif bulleted := [line[bullet.end() :] for line in lines if (bullet := _BULLET.match(line))]:
        items, has_prose = bulleted, len(bulleted) < len(lines)
    else:
        items = [_without_lead_in(line) for line in lines if not line.endswith((":", "："))]
        has_prose = items != lines
    items = [sentence for item in items if (sentence := _unquoted(item))]
    sentences = [item for item in items if not _NONE.match(item)]
    if items and (not sentences or _NONE.match(items[0])):
        return Parsed([], "NONE")
    if answer.is_cut_off:
        return Parsed(sentences, "cut off")
    if not sentences:
        return Parsed([], "empty")
    return Parsed(sentences, "prose around the list" if has_prose else None)


def _stripped_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _json_list(text: str) -> list[str]:
    found = _JSON_LIST.search(text)
    try:
        items = json.loads(found[1]) if found else []
    except ValueError:
        return []
    return [" ".join(item.encode(errors="replace").decode().split()) for item in items]


def _without_lead_in(line: str) -> str:
    lead_in = _LEAD_IN.match(line)
    return line[lead_in.end() :] if lead_in else line


def _unquoted(item: str) -> str:
    quoted = _QUOTED.fullmatch(item)
    return ("".join(filter(None, quoted.groups())) if quoted else item).strip()
