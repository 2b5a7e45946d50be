"""Gather an FAQ's rows into entries."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from matchwise.tables.columns import Column, as_text
from matchwise.tables.faq.entries import Entry, as_id
from matchwise.tables.faq.layout import Layout
from matchwise.tables.faq.options import FAQOptions
from matchwise.tables.faq.phrasings import is_blank, joiner_of, phrasings_in
from matchwise.tables.formats.cells import as_string
from matchwise.tables.formats.messages import shown
from matchwise.tables.formats.rows import Cells, Fault
from matchwise.tables.spellings import is_value, spelling, two_class_id
from matchwise.text.cleaning import clean, sameness_key

# Unrelated questions may share these.
_PLACEHOLDERS = frozenset(
    {"tbd", "tba", "todo", "待定", "待补充", "可以", "不可以", "不能", "能", "支持", "不支持", "有", "没有"}
)


@dataclass
class Draft:
    """An entry whose rows are still coming. `questions` has each phrasing with its line."""

    id: str
    questions: dict[str, int] = field(default_factory=dict)
    answer: str | None = None
    answer_line: int = 0
    title: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    rows: dict[int, Cells] = field(default_factory=dict)

    def cells_on(self, line: int) -> dict[int, object]:
        """By position. An empty cell takes the value of the entry's first row that has one."""
        return {
            position: next((row[position] for row in self.rows.values() if not is_blank(row[position])), cell)
            if is_blank(cell)
            else cell
            for position, cell in enumerate(self.rows[line])
        }

    def entry(self) -> Entry:
        return Entry(self.id, list(self.questions), self.answer, self.fields, self.title)


class Gatherer:
    """Takes the rows in order. One that raises `Fault` has changed no entry."""

    def __init__(self, layout: Layout, rows: list[Cells], options: FAQOptions, unit: str) -> None:
        self._layout, self._unit = layout, unit
        self.joiners = {column: joiner_of(column, options.split_on) for column in layout.questions}
        self._fills_down = options.fill_down or _is_filled_on_first_rows(layout, rows)
        self.drafts: dict[str, Draft] = {}
        self._by_answer: dict[str, Draft] = {}
        self._by_wording: dict[str, tuple[Draft, int]] = {}
        self._above: Draft | None = None
        self._is_above_off = False
        self.repeats = self.joined_by_answer = self.continued = 0
        self.switched_off: list[int] = []

    def add(self, line: int, cells: Cells) -> None:
        layout = self._layout
        by_column = [phrasings_in(cells[column.position], column, self.joiners[column]) for column in layout.questions]
        questions = [question for own in by_column for question in own]
        answer, group = _answer(cells, layout.answer), _id(cells, layout.group)
        continues = self._continues(group, answer, has_own_question=bool(by_column[0]))
        if self._is_off(cells) or (continues and self._is_above_off):
            self.switched_off.append(line)
            self._is_above_off = self._is_above_off or not continues
            return
        if not continues:
            # If this row is bad, those that continue it must not join the entry before.
            self._above, self._is_above_off = None, False
        if not questions:
            raise Fault(f"the question in column {shown(layout.questions[0].name)} is empty", "Fill it in")
        draft = self._above if continues else self._draft_for(cells, group, questions[0], answer)
        if draft is None:
            raise Fault("the row continues an entry, but there is none above it", "Give it an id or an answer")
        self._check(draft, questions, answer)
        self.continued += continues
        self._join(draft, line, cells, questions, answer)

    def _is_off(self, cells: Cells) -> bool:
        return any(two_class_id(spelling(cells[c.position])) == off for c, off in self._layout.switches.items())

    def _continues(self, group: str | None, answer: str | None, *, has_own_question: bool) -> bool:
        """Whether the row leaves its id and its answer to the rows above."""
        layout = self._layout
        if group is not None or (layout.group is None and (answer is not None or layout.answer is None)):
            return group is None and answer is None and not has_own_question and len(layout.questions) > 1
        return self._fills_down or not has_own_question

    def _draft_for(self, cells: Cells, group: str | None, question: str, answer: str | None) -> Draft:
        layout = self._layout
        if group is not None:
            return self.drafts.get(group) or Draft(group)
        same_question, _ = self._by_wording.get(sameness_key(question), (None, 0))
        if missing := layout.group or (layout.answer if answer is None and same_question is None else None):
            cause = f"the {'id' if layout.group else 'answer'} in column {shown(missing.name)} is empty"
            raise Fault(cause, "Fill it in, pass --fill_down if such rows continue the entry above")
        same_answer = self._by_answer.get(_answer_key(answer) or "")
        self.joined_by_answer += same_answer is not None and same_question is None
        return same_question or same_answer or Draft(_id(cells, layout.row_id) or clean(question))

    def _check(self, draft: Draft, questions: list[str], answer: str | None) -> None:
        if answer is not None and draft.answer is not None and clean(answer) != clean(draft.answer):
            cause = f"the entry {shown(draft.id)} has another answer on {self._unit} {draft.answer_line}"
            raise Fault(cause, "Give it one answer, name the column that tells entries apart with --id_column")
        for question in questions:
            owner, line = self._by_wording.get(sameness_key(question), (draft, 0))
            if owner is not draft:
                cause = (
                    f"the phrasing {shown(question)} is also under the entry {shown(owner.id)}, on {self._unit} {line}"
                )
                raise Fault(cause, "Keep it under one entry")

    def _join(self, draft: Draft, line: int, cells: Cells, questions: list[str], answer: str | None) -> None:
        self._above = self.drafts[draft.id] = draft
        draft.rows[line] = cells
        for question in questions:
            if sameness_key(question) in self._by_wording:
                self.repeats += 1
            else:
                self._by_wording[sameness_key(question)], draft.questions[question] = (draft, line), line
        if draft.answer is None and answer is not None:
            draft.answer, draft.answer_line = answer, line
            if key := _answer_key(answer):
                self._by_answer.setdefault(key, draft)
        draft.title = draft.title or _id(cells, self._layout.title)
        kept = list(self._layout.fields)
        if (column := self._layout.answer) and isinstance(listed := cells[column.position], list) and len(listed) > 1:
            kept.append(column)
        for column in kept:
            for name, value in _fields_in(cells[column.position], column).items():
                draft.fields.setdefault(name, value)


def _is_filled_on_first_rows(layout: Layout, rows: list[Cells]) -> bool:
    """Whether empty cells are the file's way to say "as above". A few of them are more likely gaps."""
    column = layout.group or layout.answer
    if column is None:
        return False
    values = [as_string(cells[column.position]) for cells in rows if not is_blank(cells[column.position])]
    if len(set(values)) < len(values) and layout.group:
        return False
    # Someone who writes "N/A" does not mean "as above".
    empty = [cells for cells in rows if not clean(as_string(cells[column.position]))]
    if len(empty) + len(values) < len(rows):
        return False
    if layout.group and layout.answer and not all(is_blank(cells[layout.answer.position]) for cells in empty):
        return False
    return len(empty) * 3 >= len(rows)


def _answer(cells: Cells, column: Column | None) -> str | None:
    """Of a list of responses, the first."""
    cell = cells[column.position] if column else None
    if isinstance(cell, list):
        cell = next(iter(cell), None)
    return None if column is None or is_blank(cell) else as_text(cell, column.name)


def _answer_key(answer: str | None) -> str | None:
    if answer is None or is_value(sameness_key(answer)) or sameness_key(answer) in _PLACEHOLDERS:
        return None
    return clean(answer)


def _id(cells: Cells, column: Column | None) -> str | None:
    if column is None or is_blank(cell := cells[column.position]):
        return None
    return as_id(cell) if isinstance(cell, float) and cell.is_integer() else as_text(cell, column.name)


def _fields_in(cell: object, column: Column) -> dict[str, Any]:
    """`faq list` writes all of an entry's fields into one cell."""
    if column.name == "fields":
        with suppress(ValueError, RecursionError):
            if isinstance(own := json.loads(cell) if isinstance(cell, str) else cell, dict):
                return _as_json(own)
    return {column.name: _as_json(cell)} if as_string(cell) else {}


def _as_json(cell: object) -> Any:
    """Dates become their text, and NaN a null."""
    return json.loads(
        json.dumps(cell.strip() if isinstance(cell, str) else cell, default=str), parse_constant=lambda _: None
    )
