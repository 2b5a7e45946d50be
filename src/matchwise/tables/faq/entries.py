"""An FAQ's entry, and the checks on those that a program hands over."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.tables.messages import quoted_list, shown
from matchwise.tables.table import MAX_TEXT_CHARACTERS
from matchwise.text.cleaning import clean, sameness_key

_KEYS = ("id", "questions", "answer", "fields", "title")
_EXAMPLE = "[{'id': 'pay', 'questions': ['How can I pay?'], 'answer': 'By card.'}, ...]"
# A server could not send much deeper ones.
_DEEPEST_FIELDS = 32
_SURROGATE = re.compile("[\ud800-\udfff]")
_BETWEEN_WORDS = re.compile(r"[\s_/.:-]+|(?<=[a-z])(?=[A-Z])")
_SAYS_NOTHING = frozenset({"faq", "intent", "utter", "entry", "item", "question", "answer", "id", "q", "qa", "kb"})
# Such as `billing_2`, `Q17` or a UUID.
_SERIAL = re.compile(r".*\d$|[\da-f-]{16,}$|\d+[a-z]$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Entry:
    """One answer, and the ways to ask for it. `fields` holds a file's other columns, and is never searched."""

    id: str
    questions: list[str]
    answer: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    title: str | None = None


class Entries(list[Entry]):
    """A file's entries.

    `disabled` has the entries made of the rows that the file marks as not in use. `places` says where each phrasing
    stands, such as "faq.csv, line 5".
    """

    def __init__(
        self, entries: Iterable[Entry] = (), disabled: Iterable[Entry] = (), places: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(entries)
        self.disabled, self.places = list(disabled), dict(places or {})


def heading(entry: Entry) -> str | None:
    """The title, or else the id, as words to search: `card_arrival` is "card arrival". A serial number has none."""
    name = clean(entry.id if entry.title is None else entry.title)
    if entry.title is None and _SERIAL.match(name):
        return None
    text = name
    if " " not in name:
        text = (
            " ".join(word for word in _BETWEEN_WORDS.split(name) if word.lower() not in _SAYS_NOTHING).lower().strip()
        )
    is_repeat = not {sameness_key(name), sameness_key(text)}.isdisjoint(map(sameness_key, entry.questions))
    return None if is_repeat or sum(map(str.isalpha, text)) < 2 else text


def with_questions(entry: Entry, questions: list[str]) -> Entry:
    """With the heading that it had. An id that repeats a phrasing would else bring that back as one."""
    return replace(entry, questions=questions, title=entry.title if heading(entry) else "")


def as_id(value: object) -> str | None:
    """None for what cannot be an id. A number is the id of its digits."""
    if isinstance(value, Integral) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return value.strip() if _is_text(value) and isinstance(value, str) else None


def checked_entries(entries: Any) -> Entries:
    """From what `read_faq` gives, or from dicts with the same keys."""
    if isinstance(entries, str | bytes | Mapping | Entry) or not isinstance(entries, Iterable):
        fix = "Read a file with read_faq(path)" if isinstance(entries, str) else f"Pass a list: {_EXAMPLE}"
        raise MatchwiseError(f"Got a {type(entries).__name__} where a list of entries belongs. {fix}.")
    checked = [checked_entry(entry, f"Entry {position}") for position, entry in enumerate(entries)]
    positions: dict[str, int] = {}
    owners: dict[str, str] = {}
    for position, entry in enumerate(checked):
        if positions.setdefault(entry.id, position) != position:
            raise MatchwiseError(
                f"Entries {positions[entry.id]} and {position} both have the id {shown(entry.id)}. Join them, or give "
                "each an id of its own."
            )
        for question in entry.questions:
            if (owner := owners.setdefault(sameness_key(question), entry.id)) != entry.id:
                raise shared_phrasing(question, owner, entry.id)
    return Entries(checked, entries.disabled, entries.places) if isinstance(entries, Entries) else Entries(checked)


def checked_ids(ids: Any) -> list[str]:
    if isinstance(ids, str | bytes | Mapping) or not isinstance(ids, Iterable):
        raise MatchwiseError(f"Got a {type(ids).__name__} where a list of ids belongs. Pass one: ['pay', ...].")
    checked = []
    for given in ids:
        if (entry_id := as_id(given)) is None:
            raise MatchwiseError(f"{given!r:.80} is no id. Give a string that is not empty.")
        checked.append(entry_id)
    return checked


def shared_phrasing(question: str, first: str, second: str, place: str | None = None) -> MatchwiseError:
    cause = f"phrasing {shown(question)} is under two entries, {shown(first)} and {shown(second)}. Keep it under one."
    return MatchwiseError(f"{place}: the {cause}" if place else f"The {cause}")


def checked_entry(entry: Any, place: str) -> Entry:
    given = {key: getattr(entry, key) for key in _KEYS} if isinstance(entry, Entry) else entry
    if not isinstance(given, Mapping):
        raise MatchwiseError(f"{place} is {entry!r:.80}. Pass what read_faq gives, or dicts: {_EXAMPLE}.")
    if unknown := [key for key in given if key not in _KEYS]:
        raise MatchwiseError(
            f"{place} has the key {shown(unknown[0])}. The keys are {quoted_list(_KEYS)}. Put others in 'fields'."
        )
    questions = given.get("questions")
    if not isinstance(questions, list | tuple) or not questions or not all(map(_is_text, questions)):
        raise MatchwiseError(
            f"{place} has the questions {questions!r:.80}. Give a list of one or more texts, each with 1 to "
            f"{MAX_TEXT_CHARACTERS:,} characters of valid Unicode."
        )
    entry_id = as_id(questions[0] if given.get("id") is None else given["id"])
    if entry_id is None:
        raise MatchwiseError(f"{place} has the id {given['id']!r:.80}. Give a string that is not empty.")
    for key in ("answer", "title"):
        if given.get(key) not in (None, "") and not _is_text(given[key]):
            raise MatchwiseError(f"{place} has the {key} {given[key]!r:.80}. Give a text, or None.")
    distinct: dict[str, str] = {}
    for question in questions:
        distinct.setdefault(sameness_key(question), str(question).strip())
    fields = _checked_fields(given.get("fields") or {}, place)
    return Entry(entry_id, list(distinct.values()), given.get("answer") or None, fields, given.get("title") or None)


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, Mapping | list | tuple):
        return False
    items = value.values() if isinstance(value, Mapping) else value
    return levels == 0 or any(_is_deeper(item, levels - 1) for item in items)


def _checked_fields(fields: Any, place: str) -> dict[str, Any]:
    if _is_deeper(fields, _DEEPEST_FIELDS):
        raise MatchwiseError(f"{place} has fields that are nested over {_DEEPEST_FIELDS} deep. Flatten them.")
    try:
        return json.loads(json.dumps({**fields}, ensure_ascii=False, allow_nan=False).encode())
    except (TypeError, ValueError) as error:
        raise MatchwiseError(f"{place} has the fields {fields!r:.80}. Give a dict that JSON can hold.") from error


def _is_text(value: object) -> bool:
    is_short = isinstance(value, str) and len(value) <= MAX_TEXT_CHARACTERS
    return is_short and bool(clean(str(value))) and not _SURROGATE.search(str(value))
