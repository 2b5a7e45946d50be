"""Choose which columns of an FAQ hold what: by the flags, then by name, then by what the cells hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from matchwise.tables import names
from matchwise.tables.columns import Column, column_error, require_column, table_columns
from matchwise.tables.faq.options import NONE, FAQOptions
from matchwise.tables.faq.roles import Role, role_of
from matchwise.tables.formats.cells import as_string
from matchwise.tables.formats.messages import quoted_list, shown
from matchwise.tables.formats.rows import Cells, Table, sound
from matchwise.tables.spellings import is_value

_NAME_THEM = "Name the columns, or their positions from 1, with --question_columns and --answer_column"
_IDENTIFIER = re.compile(r"[\w./-]+", re.ASCII)


@dataclass(frozen=True)
class Layout:
    """Rows with one value in `group` are one entry. Without it, rows with the same question or answer are.

    `row_id` numbers rows, not entries, so an entry takes that of its first row. `switches` has the columns that take a
    row out of use, each with the value that does: 1 for a yes.
    """

    questions: list[Column]
    answer: Column | None
    group: Column | None
    row_id: Column | None
    title: Column | None
    switches: dict[Column, int]
    fields: list[Column]

    def in_words(self) -> list[str]:
        parts: dict[str, Sequence[Column | None]] = {
            "phrasings in": self.questions,
            "answers in": [self.answer],
            "ids in": [self.group or self.row_id],
            "titles in": [self.title],
            "not searched:": self.fields,
        }
        named = {what: [column.name for column in columns if column] for what, columns in parts.items()}
        return [f"{what} {quoted_list(found)}" for what, found in named.items() if found]


def choose_layout(table: Table, rows: Sequence[Cells], options: FAQOptions) -> Layout:
    """`rows` are all the sound ones, since a file may show only late that an id repeats."""
    columns = [Column(column.position, column.name, table.has_header, rows) for column in table_columns(table)]
    roles = _Roles(table, columns)
    questions = [roles.take(name, "--question_columns") for name in options.question_columns or ()]
    answer = roles.take(options.answer_column, "--answer_column") if _names_one(options.answer_column) else None
    group = roles.take(options.id_column, "--id_column") if _names_one(options.id_column) else None
    if answer in questions:
        raise column_error(table, "--question_columns and --answer_column name the same column", _NAME_THEM)
    if not options.answer_column:
        answer = _named_answer(table, roles, group)
    if not questions:
        questions = _named_questions(table, roles, group) or _unnamed_questions(table, roles, answer)
        _refuse_stray_questions(table, roles)
    if not options.answer_column and answer is None:
        answer = _unnamed_answer(table, roles)
    row_id = None
    if not options.id_column:
        group, row_id = _group(table, roles, rows, answer, has_variants=holds_variants(questions))
    title = next(iter(roles.named("title") + (roles.named("intent") if group else [])), None)
    if title is not None and group is not None and not _follows(title, group, rows):
        title = None
    switches = {column: int(role == "off") for role in ("off", "on") for column in roles.named(role)}
    used = [*questions, answer, group, row_id, title]
    # The answer groups rows by default, and is too long to be an id.
    group = None if group is answer else group
    fields = [column for column in columns if column not in used and column.values]
    return Layout(questions, answer, group, row_id, title, switches, fields)


def holds_variants(questions: Sequence[Column]) -> bool:
    """Whether one row has several phrasings."""
    return len(questions) > 1 or questions[0].has_nested_cells or role_of(questions[0].name) == "variants"


def asks(column: Column) -> float:
    """The share of its cells that end with a question mark."""
    return fmean(value.endswith(("?", "？")) for value in column.values) if column.values else 0.0


def _names_one(flag: str | None) -> bool:
    return bool(flag) and flag != NONE


class _Roles:
    """The columns that have no use yet, by what their names say."""

    def __init__(self, table: Table, columns: list[Column]) -> None:
        self._table, self.columns = table, columns
        self._free = {column: role_of(column.name) if column.is_named else None for column in columns}

    def take(self, name: str | None, flag: str) -> Column:
        return self.use([require_column(self._table, self.columns, str(name), flag)])[0]

    def use(self, columns: list[Column]) -> list[Column]:
        for column in columns:
            self._free.pop(column, None)
        return columns

    def named(self, *roles: Role | None) -> list[Column]:
        return [column for column, role in self._free.items() if role in roles]

    def unknown_texts(self) -> list[Column]:
        return [column for column in self.named(None) if column.is_text and not _holds_codes(column)]


def _holds_codes(column: Column) -> bool:
    """Such as `card_arrival` or `17`."""
    return bool(column.values) and all(map(_IDENTIFIER.fullmatch, column.values))


def _repeats(column: Column) -> bool:
    return len(set(column.values)) < len(column.values)


def _named_answer(table: Table, roles: _Roles, group: Column | None) -> Column | None:
    found = roles.named("answer") or ([group] if group and role_of(group.name) == "answer" else [])
    found = [column for column in found if column.values] or found[:1]
    if len(found) > 1:
        cause = f"each of {quoted_list(column.name for column in found)} could hold the answers"
        raise column_error(table, cause, "Name one with --answer_column")
    return roles.use(found)[0] if found else None


def _named_questions(table: Table, roles: _Roles, group: Column | None) -> list[Column]:
    main = roles.named("question") or ([group] if group and role_of(group.name) == "question" else [])
    if len({column.key.rstrip("0123456789") for column in main}) > 1:
        # Beside `question`, `text` is as likely the answer as another phrasing.
        cause = f"each of {quoted_list(column.name for column in main)} could hold the questions"
        raise column_error(table, cause, _NAME_THEM)
    found = main + roles.named("variants")
    if not found:
        return roles.use([column for column in roles.named("title", "label") if asks(column) >= 0.5][:1])
    # A list of variants often runs on past the last name in the header.
    for column in roles.unknown_texts():
        before = roles.columns[column.position - 1]
        if not column.is_named and before in found and (holds_variants([before]) or before not in main):
            found.append(column)
    return roles.use(found)


def _unnamed_questions(table: Table, roles: _Roles, answer: Column | None) -> list[Column]:
    texts = roles.unknown_texts()
    if titles := roles.named("title"):
        texts = titles if answer else titles + texts
    if len(roles.columns) == 1 and not roles.named("answer", "id", "group_id"):
        texts = roles.named(None, "title")
    if not table.has_header:
        _refuse_unknown_header(table, texts)
    if len(texts) == 2 and answer is None:
        first, second = texts
        if abs(asks(first) - asks(second)) >= 0.5:
            texts = [max(texts, key=asks)]
        elif asks(second) < 0.25 and (_length(first) * 1.5 < _length(second) or _repeats(second) > _repeats(first)):
            # Short texts that repeat are the names of intents.
            texts = [second if _repeats(first) and not _repeats(second) else first]
    if len(texts) != 1:
        listed = quoted_list(column.name for column in texts)
        cause = f"each of {listed} could hold the questions" if texts else "no column holds the questions"
        raise column_error(table, cause, _NAME_THEM)
    return roles.use(texts)


def _length(column: Column) -> float:
    return fmean(map(len, column.values))


def _refuse_unknown_header(table: Table, texts: list[Column]) -> None:
    """Names such as `Frage,Antwort` would become an entry."""
    below = [value for column in texts for value in column.values[1:]]
    first = [column.values[0] for column in texts]
    if (
        len(texts) > 1
        and below
        and all(map(names.could_be_name, first))
        and fmean(map(names.could_be_name, below)) < 0.2
    ):
        line, _ = table.sample()[0]
        cause = f"{quoted_list(first)} may be a header, with names that are not known"
        raise table.error(line, cause, f"{_NAME_THEM}: by name if it is a header, and by position if it is not")


def _refuse_stray_questions(table: Table, roles: _Roles) -> None:
    if stray := [column for column in roles.unknown_texts() if asks(column) >= 0.5]:
        cause = f"{shown(stray[0].name)} holds questions, which may or may not be more phrasings"
        raise column_error(table, cause, "Name every column of phrasings with --question_columns")


def _unnamed_answer(table: Table, roles: _Roles) -> Column | None:
    texts = roles.unknown_texts()
    if len(texts) > 1 or (texts and asks(texts[0]) >= 0.5 and table.has_header):
        cause = f"{quoted_list(column.name for column in texts)} may hold the answers"
        raise column_error(table, cause, f"Name their column with --answer_column, or pass --answer_column {NONE}")
    return roles.use(texts)[0] if texts else None


def _group(
    table: Table, roles: _Roles, rows: Sequence[Cells], answer: Column | None, *, has_variants: bool
) -> tuple[Column | None, Column | None]:
    """The column whose values are entries, or else the one that only numbers the rows."""
    ids = [column for column in roles.named("group_id") + roles.named("id") if column.values]
    # pandas and R write an index with no name.
    index = [column for column in roles.named(None) if column.is_id]
    codes = [column for column in roles.named(None) if not column.is_named and _holds_codes(column)]
    codes = [column for column in codes if column not in index and (answer is None or _follows(answer, column, rows))]
    intents = [column for column in roles.named("intent") if column.values] or _vague_intents(roles, rows, answer)
    # An id of something else, such as `category_id`, has several answers.
    ids = [c for c in ids if role_of(c.name) == "group_id" or c.key == "id" or not answer or _follows(answer, c, rows)]
    if intents:
        same = [column for column in ids if _follows(column, intents[0], rows) and _follows(intents[0], column, rows)]
        finer = [column for column in ids if role_of(column.name) == "group_id"]
        return roles.use((same or finer or intents)[:1])[0], None
    found = ids or codes
    found = [column for column in found if _repeats(column) or len(column.values) < len(rows)] or found
    if len(found) > 1 and not all(_follows(a, b, rows) for a in found for b in found):
        cause = f"each of {quoted_list(column.name for column in found)} could be the entries' id"
        raise column_error(table, cause, "Name one with --id_column")
    is_unique = not found or len(set(found[0].values)) == len(rows)
    if is_unique and answer is None and not has_variants:
        _refuse_category(table, roles)
    if not found:
        return None, None
    may_number_rows = is_unique and not has_variants and role_of(found[0].name) != "group_id"
    numbers_rows = may_number_rows and answer is not None and _is_shared(answer, rows)
    return (None, found[0]) if numbers_rows else (found[0], None)


def _vague_intents(roles: _Roles, rows: Sequence[Cells], answer: Column | None) -> list[Column]:
    """A `label` may name an entry or a topic. It is an entry's where it has one answer, or where there are none."""
    if answer is not None:
        labels = [column for column in roles.named("label") if column.values]
        return [column for column in labels if _follows(answer, column, rows) and len(set(column.values)) > 1]
    spelled_as_intents = [c for c in roles.named("category") if _holds_codes(c) and "_" in "".join(c.values)]
    return [column for column in roles.named("label") if column.values] or spelled_as_intents


def _refuse_category(table: Table, roles: _Roles) -> None:
    if found := [c for c in roles.named("category", "title", None) if _repeats(c) and c.is_text]:
        name = shown(found[0].name)
        cause = f"there are no answers, and {name} may name each question's entry, or only its topic"
        fix = f"Pass --id_column {name} to group the questions by it, or --id_column {NONE} to keep them apart"
        raise column_error(table, cause, fix)


def _is_shared(answer: Column, rows: Sequence[Cells]) -> bool:
    """Whether most rows have their answer in common with another row, or leave it to one."""
    counts = Counter(value for value in answer.values if not is_value(value.rstrip(".。!！")))
    return (sum(count for count in counts.values() if count > 1) + len(rows) - len(answer.values)) * 2 >= len(rows)


def _follows(column: Column, group: Column, rows: Sequence[Cells]) -> bool:
    """Whether no value of `group` has two values of `column`."""
    seen = defaultdict(set)
    for cells in rows:
        key, value = as_string(cells[group.position]), as_string(cells[column.position])
        if key and value:
            seen[key].add(value)
    return all(len(values) == 1 for values in seen.values())


def sound_rows(table: Table) -> list[Cells]:
    """All of them, which `table.rows` still yields afterwards."""
    rows = list(table.rows)
    table.rows = iter(rows)
    return sound(rows)
