"""Gather an FAQ's rows into entries."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from matchwise.tables.cells import as_list, as_shown, as_string, as_text, is_blank, is_value
from matchwise.tables.columns import Column
from matchwise.tables.faq.entries import Entry, as_id
from matchwise.tables.faq.layout import Layout, is_in_use
from matchwise.tables.messages import shown
from matchwise.tables.table import Cells, Fault
from matchwise.text.cleaning import clean, sameness_key

# Unrelated questions may share these answers.
_PLACEHOLDER = re.compile("tbd|tba|todo|待定|待补充|不?(可以|能|支持)|没?有")
_AS_ABOVE = re.compile(
    r"\W*((the )?(same|see|as)( answer)?( as)?( the)? (above|before|previous)( answer| row| question)?|ditto|idem"
    r"|(答案)?[同见見如]上[一题条行]*|上記と同じ|〃)\W*|[\"″”^↑]+",
    re.IGNORECASE,
)
_BULLET = re.compile(r"^\s*[-*•]\s+")
_FILL_DOWN = ["--fill_down if such rows continue the entry above"]


@dataclass
class PartialEntry:
    """An entry whose rows are still coming. `questions` has each phrasing with its line, and `rows` each row."""

    id: str
    questions: dict[str, int] = field(default_factory=dict)
    answer: str | None = None
    answer_line: int = 0
    title: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    rows: dict[int, Cells] = field(default_factory=dict)

    def entry(self) -> Entry:
        return Entry(self.id, list(self.questions), self.answer, self.fields, self.title)


class Gatherer:
    """Takes the rows in order. One that raises `Fault` has changed no entry."""

    def __init__(self, layout: Layout, unit: str, *, fill_down: bool) -> None:
        self._layout, self._unit = layout, unit
        self._fills_down = fill_down and bool(layout.group or layout.answer)
        self.entries: dict[str, PartialEntry] = {}
        self.disabled: dict[str, PartialEntry] = {}
        self._by_answer: dict[str, PartialEntry] = {}
        self._by_wording: dict[str, tuple[PartialEntry, int]] = {}
        self._above: PartialEntry | None = None
        self.repeats = self.joined_by_answer = 0
        self.disabled_lines: list[int] = []

    def add(self, line: int, cells: Cells | Fault) -> None:
        # If this row is bad, those that continue it must not join the entry before.
        layout, above, self._above = self._layout, self._above, None
        if isinstance(cells, Fault):
            raise cells
        by_column = [self._phrasings(cells, column) for column in layout.questions]
        questions = [question for phrasings in by_column for question in phrasings]
        answer, group = self._answer(cells), self._text(cells, layout.group)
        pointer = answer if answer and not layout.is_listing and _AS_ABOVE.fullmatch(answer) else None
        answer = None if pointer else answer
        # A row of variants alone continues the question above it, whatever the flags say.
        continues = group is None and bool(layout.group or answer is None) and (self._fills_down or not by_column[0])
        if continues:
            self._above = above
        if self._is_disabled(cells, above if continues or pointer else None, group if answer is None else None):
            self._disable(line, questions, answer, above.id if continues and above else group, continues=continues)
            return
        if not questions:
            raise Fault(f"the question in column {shown(next(iter(layout.questions)).name)} is empty", "Fill it in")
        if pointer and not self._fills_down:
            raise Fault(f"the answer {shown(pointer)} points to another row", "Write the answer out", _FILL_DOWN)
        if not continues and not pointer:
            entry = self._entry_for(cells, group, questions[0], answer)
        elif above is None:
            raise Fault("the row continues an entry, but there is none above it", "Give it an id or an answer")
        else:
            entry = above if continues else self._entry_for(cells, group, questions[0], answer := above.answer)
        self._check(entry, questions, answer, self._text(cells, layout.title))
        self._join(entry, line, cells, questions, answer)

    def _is_disabled(self, cells: Cells, continued: PartialEntry | None, group: str | None) -> bool:
        """A row that takes its answer from the `continued` entry, or from its `group`, goes out of use with that."""
        values = {c: as_string(cells[c.position]) for c in self._layout.switches if not is_blank(cells[c.position])}
        states = {column: is_in_use(column, value) for column, value in values.items()}
        if False in states.values() or (continued and self.disabled.get(continued.id) is continued):
            return True
        if unclear := [column for column, state in states.items() if state is None]:
            value = f"{shown(values[unclear[0]])} in column {shown(unclear[0].name)}"
            raise Fault(f"{value} does not say whether the row is in use", "Write 'published' or 'draft' there")
        return not states and group in self.disabled and group not in self.entries and bool(self.disabled[group].answer)

    def _disable(
        self, line: int, questions: list[str], answer: str | None, entry_id: str | None, *, continues: bool
    ) -> None:
        self.disabled_lines.append(line)
        if questions:
            entry_id = entry_id or clean(questions[0])
            entry = self.disabled.setdefault(entry_id, PartialEntry(entry_id))
            entry.questions |= dict.fromkeys(questions, line)
            entry.answer = entry.answer or answer
            self._above = self._above if continues else entry

    def _entry_for(self, cells: Cells, group: str | None, question: str, answer: str | None) -> PartialEntry:
        layout = self._layout
        if group is not None:
            return self.entries.get(group) or PartialEntry(group)
        if layout.group:
            cause = f"the id in column {shown(layout.group.name)} is empty"
            raise Fault(cause, "Give the row the id of its entry, or a new id", _FILL_DOWN if answer is None else ())
        same_question, _ = self._by_wording.get(sameness_key(question), (None, 0))
        if layout.answer and answer is None and same_question is None:
            raise Fault(f"the answer in column {shown(layout.answer.name)} is empty", "Fill it in", _FILL_DOWN)
        same_answer = self._by_answer.get(clean(answer or ""))
        self.joined_by_answer += same_answer is not None and same_question is None
        return same_question or same_answer or PartialEntry(self._text(cells, layout.row_id) or clean(question))

    def _check(self, entry: PartialEntry, questions: list[str], answer: str | None, title: str | None) -> None:
        if answer and entry.answer and clean(answer) != clean(entry.answer):
            cause = f"the entry {shown(entry.id)} has another answer on {self._unit} {entry.answer_line}"
            raise Fault(cause, "Give it one answer", ["--id_column with the column that tells entries apart"])
        if self._layout.is_listing and title and entry.title and title != entry.title:
            raise Fault(f"the entry {shown(entry.id)} has another title above", "Give it one title")
        for question in questions:
            owner, line = self._by_wording.get(sameness_key(question), (entry, 0))
            if owner is not entry:
                place = f"the entry {shown(owner.id)}, on {self._unit} {line}"
                raise Fault(f"the phrasing {shown(question)} is also under {place}", "Keep it under one entry")

    def _join(self, entry: PartialEntry, line: int, cells: Cells, questions: list[str], answer: str | None) -> None:
        fields = list(self._layout.fields)
        # Of a list of responses the first is the answer, and all are kept.
        if (column := self._layout.answer) and isinstance(listed := cells[column.position], list) and len(listed) > 1:
            fields.append(column)
        for name, value in [item for column in fields for item in _fields_in(cells[column.position], column).items()]:
            entry.fields.setdefault(name, value)
        self._above = self.entries[entry.id] = entry
        entry.rows[line], entry.title = cells, entry.title or self._text(cells, self._layout.title)
        for question in questions:
            if (key := sameness_key(question)) in self._by_wording:
                self.repeats += 1
            else:
                self._by_wording[key], entry.questions[question] = (entry, line), line
        if entry.answer is None and answer is not None:
            entry.answer, entry.answer_line = answer, line
            bare = clean(answer).lower().rstrip(".。!！")
            if not is_value(bare) and not _PLACEHOLDER.fullmatch(bare):
                self._by_answer.setdefault(clean(answer), entry)

    def _is_blank(self, cell: object) -> bool:
        return not clean(as_string(cell)) if self._layout.is_listing else is_blank(cell)

    def _text(self, cells: Cells, column: Column | None) -> str | None:
        if column is None or self._is_blank(cell := cells[column.position]):
            return None
        return as_id(cell) if isinstance(cell, float) and cell.is_integer() else as_text(cell, column.name)

    def _answer(self, cells: Cells) -> str | None:
        if (column := self._layout.answer) is None:
            return None
        cell = cells[column.position]
        cell = next(iter(cell), None) if isinstance(cell, list) else as_shown(cell)
        return None if self._is_blank(cell) else as_text(cell, column.name)

    def _phrasings(self, cells: Cells, column: Column) -> list[str]:
        cell, joiner = cells[column.position], self._layout.questions[column]
        is_verbatim = self._layout.is_listing and column.name == "question"
        parts = None if is_verbatim else as_list(cell, column.name)
        if parts is None and isinstance(cell, str) and joiner and joiner in cell:
            parts = [_BULLET.sub("", part) for part in cell.split(joiner)]
        parts = [cell] if parts is None else parts
        return [as_text(part, column.name) for part in parts if not self._is_blank(part)]


def _fields_in(cell: object, column: Column) -> dict[str, Any]:
    """`faq list` writes all of an entry's fields into one cell."""
    if column.name == "fields":
        with suppress(ValueError, RecursionError):
            if isinstance(fields := json.loads(cell) if isinstance(cell, str) else cell, dict):
                return _as_json(fields)
    return {column.name: _as_json(as_shown(cell))} if as_string(cell) else {}


def _as_json(cell: object) -> Any:
    """Dates become their text, and NaN a null."""
    text = json.dumps(cell.strip() if isinstance(cell, str) else cell, default=str)
    return json.loads(text, parse_constant=lambda _: None)
