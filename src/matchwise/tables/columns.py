"""Choose a table's text and label columns: by the flags, then by name, then by what the cells hold."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from matchwise.errors import MatchwiseError
from matchwise.tables import names
from matchwise.tables.formats.cells import SheetError, as_number, as_string
from matchwise.tables.formats.limits import MAX_TEXT_CHARACTERS
from matchwise.tables.formats.messages import quoted_list, shown
from matchwise.tables.formats.rows import BadRows, Cells, Fault, Table, sound
from matchwise.tables.options import ReadOptions
from matchwise.tables.spellings import UNLABELLED, is_value, spelling, two_class_id
from matchwise.text.cleaning import clean, normalized

# Ids such as T-104 or a UUID, dates and times, and web addresses.
_CODE = re.compile(r"(?=.*\d)[\w#.:/+-]+( [\d:.+]+)?|https?://\S+", re.ASCII)
_COMBINING_ACCENT = re.compile("[\u0300-\u036f]")
_LARGEST_CLASS = 10
_NAME_THESE = "Give the two texts' names or positions, as in --text_columns {},{}"
_NAME_TWO = _NAME_THESE.format(1, 2)


class Column:
    """One column's name, and what its leading cells look like."""

    def __init__(self, position: int, name: str, has_header: bool, sample: Sequence[Cells]) -> None:
        self.position, self.name = position, name
        self.is_named = has_header and name != f"column_{position + 1}"
        # pandas and R leave the name above their row numbers empty.
        self._is_index = has_header and not self.is_named and position == 0
        # `unique_names` has numbered a repeated name, which says nothing about the column's role.
        self.key = names.name_key(re.sub(r" \(\d+\)$", "", name))
        self._cells = [cells[position] for cells in sample]

    @cached_property
    def values(self) -> list[str]:
        return [value for value in map(as_string, self._cells) if value]

    @cached_property
    def spelled(self) -> list[str]:
        return [value for value in map(spelling, self.values) if value not in UNLABELLED]

    @cached_property
    def numbers(self) -> list[float]:
        return [number for number in map(as_number, self.spelled) if number is not None]

    @property
    def is_id(self) -> bool:
        return self._is_index or (self.is_named and names.is_id_name(self.name))

    @property
    def has_nested_cells(self) -> bool:
        return any(isinstance(cell, list | dict) for cell in self._cells)

    @cached_property
    def is_text(self) -> bool:
        if self.is_id or self.has_nested_cells:
            return False
        texts = sum(not is_value(value) and not _CODE.fullmatch(value) for value in self.values)
        # In a column of labels, "NA" is no text; in a column that has others, it is.
        return texts * 2 >= len(self.values) > 0 and not self._is_sparse_label()

    @property
    def is_notes(self) -> bool:
        return self.is_named and names.is_notes_name(self.key)

    @property
    def holds_remarks(self) -> bool:
        """Like a sheet's column of notes: named so, or empty in most rows."""
        return self.is_notes or (self.is_named and self.key in names.VAGUE_NOTES) or self.is_sparse

    @property
    def is_sparse(self) -> bool:
        return len(self.values) * 2 < len(self._cells)

    def _is_sparse_label(self) -> bool:
        return all(value == "-1" or two_class_id(value) is not None for value in self.spelled)

    @property
    def counts_rows(self) -> bool:
        """Whether the cells run 0, 1, 2 or 7, 8, 9, as an index does."""
        numbers = self.numbers
        return len(numbers) == len(self._cells) > 1 and numbers == [numbers[0] + n for n in range(len(numbers))]

    def mostly(self, matches: int) -> bool:
        return matches * 2 > len(self.spelled)


def table_columns(table: Table) -> list[Column]:
    """The columns, with a sample of the rows. If no row is sound, that is the error, not the columns."""
    head = table.sample()
    sample = sound(head)
    if head and not sample and isinstance(fault := head[0][1], Fault):
        raise table.error(head[0][0], fault.cause, fault.fix)
    if not table.columns:
        raise table.error(head[0][0] if head else None, "the rows are empty, with no cell in them", "Export it again")
    return [Column(position, name, table.has_header, sample) for position, name in enumerate(table.columns)]


def text_rows(table: Table, columns: Sequence[Column], bad_rows: BadRows) -> Iterator[tuple[int, list[str], Cells]]:
    """One pass over the sound rows: each one's line, its texts in these columns, and all its cells."""
    for line, cells in table.rows:
        try:
            if isinstance(cells, Fault):
                bad_rows.add(line, cells)
            else:
                yield line, [as_text(cells[column.position], column.name) for column in columns], cells
        except Fault as fault:
            bad_rows.add(line, fault)


def as_text(cell: object, column: str) -> str:
    """A cell as the text to match: as typed, but trimmed and with its accents composed."""
    if type(cell) is str:
        text = cell.strip()
    elif isinstance(cell, SheetError):
        raise Fault(f"column {shown(column)} holds the Excel error {cell}", "Type the text there again")
    elif isinstance(cell, list | dict | bytes):
        raise Fault(f"column {shown(column)} holds {shown(cell)}, which is not a text", "Put one text there")
    else:
        text = as_string(cell)
    if not text or (not text[0].isalnum() and not clean(text)):
        raise Fault(f"the text in column {shown(column)} is empty", "Fill it in or delete the row")
    if len(text) > MAX_TEXT_CHARACTERS:
        length = f"{len(text):,} characters, past the limit of {MAX_TEXT_CHARACTERS:,}"
        raise Fault(f"the text in column {shown(column)} has {length}", "Shorten it")
    return normalized("NFC", text) if _COMBINING_ACCENT.search(text) else text


def _find_column(columns: Sequence[Column], wanted: str) -> Column | None:
    """A column by its exact name, by its name in any case and spacing, or by its position from 1."""
    key = names.name_key(wanted)
    found = [column for column in columns if column.name == wanted] or [c for c in columns if key and c.key == key]
    if len(found) == 1:
        return found[0]
    return columns[int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= len(columns) else None


def require_column(table: Table, columns: Sequence[Column], wanted: str, flag: str) -> Column:
    column = _find_column(columns, wanted)
    if column is None:
        raise column_error(table, f"{flag} names {shown(wanted)}, which is not a column", "Give a name or a position")
    return column


def column_error(table: Table, cause: str, fix: str) -> MatchwiseError:
    head = table.sample()
    line = table.header_line or (head[0][0] if head else None)
    example = f", as in {quoted_list(map(as_string, sound(head)[0]))}" if not table.has_header and sound(head) else ""
    return table.error(line, f"{cause}. The columns are {quoted_list(table.columns)}{example}", fix)


def choose_pair_columns(
    table: Table, options: ReadOptions, *, labels: bool, label_may_lack: bool
) -> tuple[list[Column], Column | None]:
    """The texts and the label. Without `labels`, that is looked for only to keep it out of the texts."""
    columns = table_columns(table)
    label = _find_column(columns, options.label_column) if options.label_column else None
    texts = _text_columns(table, columns, options, label)
    if label is None:
        others = [column for column in columns if column not in texts]
        found = _label_candidates(_without_results(others), options)
        if options.label_threshold is not None:
            found = found or _label_candidates(others, options)
        if labels and options.label_column and (found or not label_may_lack):
            require_column(table, columns, options.label_column, "--label_column")
        if labels and len(found) > 1:
            cause = f"each of {quoted_list(column.name for column in found)} could be the label"
            raise column_error(table, cause, "Name one with --label_column")
        label = found[0] if len(found) == 1 else None
    return texts, label


def _text_columns(table: Table, columns: list[Column], options: ReadOptions, label: Column | None) -> list[Column]:
    if options.text_columns is not None:
        chosen = [require_column(table, columns, name, "--text_columns") for name in options.text_columns]
        if len(chosen) != 2 or chosen[0] is chosen[1] or label in chosen:
            cause = (
                f"--text_columns needs two columns other than the label, but got {quoted_list(options.text_columns)}"
            )
            raise column_error(table, cause, _NAME_TWO)
        return chosen
    free = [column for column in columns if column is not label]
    candidates = named_text_columns(free) if table.has_header else []
    if not candidates:
        candidates = [column for column in free if column.is_text and not _is_label(column, options)]
        halves = [column for column in free if column.is_named and names.is_half_of_pair(column.key)]
        if len(halves) == 1:
            raise column_error(table, f"the partner of the text column {shown(halves[0].name)} is missing", _NAME_TWO)
        for numbered in names.numbered_sets([column.name for column in candidates], any_stem=True):
            if len(numbered) == len(candidates):
                candidates = [candidates[index] for index in numbered]
                break
        # A "comment" may be a text, as in `title,comment,category`, so such a name counts only at the end of a row.
        texts = [column for column in candidates if not column.holds_remarks]
        plain = [c for c in candidates if not (c.is_notes or (c is candidates[0] and c.is_sparse))]
        if len(texts) == 2 and texts == plain[:2]:
            candidates = texts
    if len(candidates) > 2:
        cause = f"{len(candidates)} columns hold text: {quoted_list(column.name for column in candidates)}"
        likeliest = sorted(candidates, key=lambda column: column.holds_remarks)[:2]
        raise column_error(table, cause, _NAME_THESE.format(*(column.position + 1 for column in likeliest)))
    if len(candidates) < 2:
        found = f"only {shown(candidates[0].name)} holds text" if candidates else "none holds text"
        widen = "Put a comma, tab, semicolon or | between the cells" if table.separator else "Give each row two texts"
        fix = widen if len(columns) == 1 else _NAME_TWO
        if len(columns) > 1 and candidates:
            fix += ". To train on questions that each have an FAQ id, give --mine_negatives to `train` or `check`"
        raise column_error(table, f"a pair needs two text columns, but {found}", fix)
    return candidates


def named_text_columns(columns: Sequence[Column]) -> list[Column]:
    """The columns whose names make them a pair. More than two means that the names leave a choice."""
    sets = names.numbered_sets([column.name for column in columns])
    if len(sets) > 1:
        # `q1` and `q2` may be the ids of `question1` and `question2`.
        sets = [found for found in sets if columns[found[0]].is_text] or sets
    if not sets:
        position = {column.key: index for index, column in enumerate(columns) if column.is_text}
        sets = [(position[a], position[b]) for a, b in names.NAMED_PAIRS if a in position and b in position]
    return [columns[index] for index in dict.fromkeys(index for found in sets for index in found)]


def _is_label(column: Column, options: ReadOptions) -> bool:
    return (column.is_named and names.is_label_name(column.name)) or _holds_ordered_words(column, options)


def _holds_ordered_words(column: Column, options: ReadOptions) -> bool:
    words = set(map(spelling, options.label_order or ()))
    return column.mostly(sum(value in words for value in column.spelled))


def _without_results(columns: list[Column]) -> list[Column]:
    is_scored = {"score", "prediction"} <= {column.name for column in columns}
    return [column for column in columns if not (is_scored and column.name in names.RESULTS)]


def _label_candidates(others: list[Column], options: ReadOptions) -> list[Column]:
    for tier in names.LABEL_TIERS:
        if named := [c for c in others if c.is_named and c.key in tier]:
            return named
    others = [column for column in others if column.spelled and not column.is_id and column.key not in names.NOT_LABELS]
    found = [column for column in others if _holds_labels(column, options, is_last_left=len(others) == 1)]
    if len(found) > 1:
        return [column for column in found if not column.counts_rows] or found[-1:]
    # A lone column of 1, 2, 3 in front is an index; behind the texts, it takes more rows to be sure of that.
    if found and found[0].counts_rows and found[0].numbers != [0, 1]:
        return [] if found[0].position == 0 or len(found[0].numbers) > 3 else found
    return found


def _holds_labels(column: Column, options: ReadOptions, *, is_last_left: bool) -> bool:
    if _holds_ordered_words(column, options):
        return True
    labelled = [value for value in column.spelled if value != "-1"]
    if sum(two_class_id(value) is not None for value in labelled) * 4 >= len(labelled) * 3:
        return True
    # Among several named columns, numbers could be anything: a count, a priority, a year.
    if column.is_named and not is_last_left and column.key not in names.VAGUE_LABELS:
        return False
    if options.label_threshold is not None and is_last_left:
        return column.mostly(len(column.numbers))
    is_small = all(abs(number) <= _LARGEST_CLASS for number in column.numbers)
    return is_small and column.mostly(sum(map(is_value, column.spelled)))
