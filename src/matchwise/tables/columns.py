"""Choose a table's columns: by the flags, then by name, then by what the cells hold. Every reader chooses here."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

from matchwise.errors import MatchwiseError
from matchwise.tables import names
from matchwise.tables.cells import (
    SPELLED_LIST,
    UNLABELLED,
    as_number,
    as_string,
    as_text,
    is_value,
    spelling,
    two_class_id,
)
from matchwise.tables.messages import quoted_list, shown
from matchwise.tables.options import ReadOptions
from matchwise.tables.table import BadRows, Cells, Fault, Table, sound
from matchwise.text.cleaning import clean

logger = logging.getLogger(__name__)

# Ids such as T-104 or a UUID, dates and times, and web addresses.
_CODE = re.compile(r"(?=.*\d)[\w#.:/+-]+( [\d:.+]+)?|https?://\S+", re.ASCII)
_IDENTIFIER = re.compile(r"[\w./-]+", re.ASCII)
_LARGEST_CLASS = 10
_NAME_THESE = "Give the two texts' names or positions, as in --text_columns {},{}"
_NAME_TWO = _NAME_THESE.format(1, 2)
_GROUP_ROLES: tuple[names.Role, ...] = ("group_id", "intent", "group")


class Column:
    """One column's name, and what a sample of its cells looks like."""

    def __init__(self, position: int, name: str, has_header: bool, sample: Sequence[Cells]) -> None:
        self.position, self.name = position, name
        self.is_named = has_header and name != f"column_{position + 1}"
        self.role = names.role_of(name) if self.is_named else None
        # pandas and R leave the name above their row numbers empty.
        self.is_id = names.is_id_name(name) if self.is_named else has_header and position == 0
        # `unique_names` has numbered a repeated name, which says nothing about the column's role.
        self.key = names.name_key(re.sub(r" \(\d+\)$", "", name))
        self.cells = [cells[position] for cells in sample]

    @cached_property
    def values(self) -> list[str]:
        """The cells that are not empty."""
        return [value for value in map(as_string, self.cells) if value]

    @cached_property
    def spelled(self) -> list[str]:
        """The cells as labels, without the marks for a missing one."""
        return [value for value in map(spelling, self.values) if value not in UNLABELLED]

    @cached_property
    def numbers(self) -> list[float]:
        return [number for number in map(as_number, self.spelled) if number is not None]

    @cached_property
    def is_text(self) -> bool:
        if self.is_id or self.has_nested_cells:
            return False
        texts = sum(not is_value(value) and not _CODE.fullmatch(value) for value in self.values)
        # In a column of labels, "NA" is no text; in a column that has others, it is.
        is_label = all(value == "-1" or two_class_id(value) is not None for value in self.spelled)
        return texts * 2 >= len(self.values) > 0 and not is_label

    @property
    def has_nested_cells(self) -> bool:
        return any(isinstance(cell, list | dict) for cell in self.cells)

    @property
    def holds_lists(self) -> bool:
        return self.has_nested_cells or (bool(self.values) and all(map(SPELLED_LIST.fullmatch, self.values)))

    @property
    def holds_identifiers(self) -> bool:
        """Whether every cell is like `card_arrival` or `17`."""
        return bool(self.values) and all(map(_IDENTIFIER.fullmatch, self.values))

    @property
    def holds_remarks(self) -> bool:
        """Whether it is like a sheet's column of notes: named so, or empty in most rows."""
        return self.role in ("notes", "comment") or self.is_sparse

    @property
    def is_sparse(self) -> bool:
        return len(self.values) * 2 < len(self.cells)

    @property
    def repeats(self) -> bool:
        return len(set(self.values)) < len(self.values)

    @property
    def question_share(self) -> float:
        """The share of its cells that end with a question mark."""
        return fmean(value.endswith(("?", "？")) for value in self.values) if self.values else 0.0

    @property
    def counts_rows(self) -> bool:
        """Whether the cells run 0, 1, 2 or 7, 8, 9, as an index does."""
        numbers = self.numbers
        return len(numbers) == len(self.cells) > 1 and numbers == [numbers[0] + n for n in range(len(numbers))]

    def mostly(self, matches: int) -> bool:
        return matches * 2 > len(self.spelled)

    def follows(self, other: "Column") -> bool:
        """Whether no value of `other` stands beside two different values of this column."""
        rows = {row for row in zip(map(as_string, other.cells), map(as_string, self.cells), strict=True) if all(row)}
        return len(rows) == len(dict(rows))


class ColumnChooser:
    """Hands out a table's columns, each for one use. `free` has those that are left.

    The leading rows decide, or with `whole` all of them, since a file may show only late that an id repeats.
    """

    def __init__(self, table: Table, *, whole: bool = False) -> None:
        rows = table.load() if whole else table.sample()
        sample = sound(rows)
        # If no row is sound, that is the error, and not the columns.
        if rows and not sample and isinstance(fault := rows[0][1], Fault):
            raise table.error(rows[0][0], fault.cause, fault.fix)
        if not table.columns:
            raise table.error(
                rows[0][0] if rows else None, "the rows are empty, with no cell in them", "Export it again"
            )
        self.table = table
        self.columns = [Column(position, name, table.has_header, sample) for position, name in enumerate(table.columns)]
        self.free = list(self.columns)

    def error(self, cause: str, fix: str) -> MatchwiseError:
        table, head = self.table, self.table.sample()
        line = table.header_line or (head[0][0] if head else None)
        example = (
            "" if table.has_header or not sound(head) else f", as in {quoted_list(map(as_string, sound(head)[0]))}"
        )
        return table.error(line, f"{cause}. The columns are {quoted_list(table.columns)}{example}", fix)

    def find(self, wanted: str) -> Column | None:
        """A column by its exact name, by its name in any case and spacing, or by its position from 1."""
        key, columns = names.name_key(wanted), self.columns
        found = [column for column in columns if column.name == wanted] or [c for c in columns if key and c.key == key]
        if len(found) == 1:
            return found[0]
        return columns[int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= len(columns) else None

    def take(self, wanted: str, flag: str | None = None) -> Column:
        """The column that the user's `flag` names, or else one that the file must have."""
        if (column := self.find(wanted)) is None and flag:
            raise self.error(f"{flag} names {shown(wanted)}, which is not a column", "Give a name or a position")
        if column is None:
            raise self.error(f"there is no column {shown(wanted)}", "Add it")
        return self.use([column])[0]

    def use(self, columns: list[Column]) -> list[Column]:
        self.free = [column for column in self.free if column not in columns]
        return columns

    def named(self, *roles: names.Role | None) -> list[Column]:
        """The free columns whose names give one of these roles. None stands for an unknown name, or no name."""
        return [column for column in self.free if column.role in roles]

    def one(self, found: list[Column], what: str, fix: str) -> Column:
        """Take the only column that could hold `what`. Several, or none, are an error."""
        if len(found) != 1:
            several = f"each of {quoted_list(column.name for column in found)} could hold {what}"
            raise self.error(several if found else f"no column holds {what}", fix)
        return self.use(found)[0]

    def text(self, options: ReadOptions, flag: str = "--text_columns") -> Column:
        """The one column of texts. `flag` is how the user sets `options.text_columns`."""
        if options.text_columns is not None:
            if len(options.text_columns) != 1:
                raise self.error(
                    f"{flag} names {len(options.text_columns)} columns for one text", f"Name one with {flag}"
                )
            return self.take(options.text_columns[0], flag)
        named = [column for column in self.free if column.is_named and names.is_single_text_name(column.name)]
        texts = [column for column in self.free if column.is_text]
        texts = [column for column in texts if column.role != "notes"] or texts
        described = [column for column in texts if column.is_named and names.describes_text(column.name)]
        found = self.free if len(self.free) == 1 else named or described or texts
        column = self.one(found, "the texts", f"Name one with {flag}")
        # Answers may be what the user means to read, so they get a warning. Ids and labels are no texts at all.
        name = column.name if column.is_named else next(iter(column.values), "")
        is_code = column.is_id or names.is_label_name(name) or column.role in _GROUP_ROLES
        if not named and column.is_named and is_code and all(map(is_value, column.values)):
            fix = f"Add a column named 'question' or 'text', or read this one with {flag} {shown(name)}"
            raise self.error(f"the questions seem to be missing: {shown(name)} is a name for something else", fix)
        is_name = not named and names.is_known_name(name) and names.could_be_name(name) and not is_value(name)
        if is_name and names.role_of(name) in ("answer", "id", "group_id", "intent", "label", "category"):
            logger.warning(
                "%s: the texts are headed %s, so they may not be the questions.", self.table.name, shown(name)
            )
        return column

    def text_and_group(self, options: ReadOptions) -> tuple[Column, Column]:
        """The columns of questions and of their FAQ ids, for `--mine_negatives`."""
        if options.label_column is not None:
            group = self.take(options.label_column, "--label_column")
        else:
            found = self.named(*_GROUP_ROLES) or [
                c for c in self.free if c.repeats and (not c.is_text or _holds_tags(c))
            ]
            # An id and its name, such as `intent_id` and `intent`, leave nothing to choose.
            are_alike = all(a.follows(b) and len(a.values) == len(b.values) for a in found for b in found)
            fix = "Pass --text_columns FIRST,SECOND for matching pairs, or --text_columns QUESTION --label_column ID"
            group = self.one(found[:1] if are_alike else found, "the FAQ id that --mine_negatives needs", fix)
        if (text := self.text(options)) is group:
            raise self.error("the text and the FAQ id are the same column", "Name the id with --label_column")
        return text, group

    def pair_options(self, options: ReadOptions) -> ReadOptions | None:
        """The options that read a file's matching pairs for `--mine_negatives`. None if it has one text a row."""
        if options.text_columns is not None:
            return None if len(options.text_columns) == 1 else options
        if len(named := [column.name for column in self.named_pair() if not column.has_nested_cells]) == 2:
            # Of `anchor,positive,negative`, only the matches are read.
            return replace(options, text_columns=named)
        texts = [c for c in self.free if c.is_text and c.role != "notes" and not _holds_tags(c)]
        return (
            options
            if self.named_pair() or self.triplet() or (len(texts) > 1 and not self.named(*_GROUP_ROLES))
            else None
        )

    def triplet(self) -> tuple[Column, dict[Column, str]] | None:
        """The query's column, and the label for each column of its partners, if a row can hold more than one pair."""
        roles = {column: role for column in self.free if (role := names.triplet_role(column.name))}
        queries = [column for column in roles if roles[column] == "query"]
        # Under `pos` and `neg`, a file may as well have a sentiment's scores.
        partners = {c: roles[c] for c in roles if c not in queries and (c.is_text or c.holds_lists or not c.values)}
        has_several = len(partners) > 1 or any(column.holds_lists for column in partners)
        has_positives = any(column.values and label == "match" for column, label in partners.items())
        return (queries[0], partners) if len(queries) == 1 and has_several and has_positives else None

    def named_pair(self) -> list[Column]:
        """The columns whose names make them a pair. More than two means that the names leave a choice."""
        columns = self.free if self.table.has_header else []
        sets = names.numbered_sets([column.name for column in columns])
        if len(sets) > 1:
            # `q1` and `q2` may be the ids of `question1` and `question2`.
            sets = [found for found in sets if columns[found[0]].is_text] or sets
        if not sets:
            position = {column.key: index for index, column in enumerate(columns) if column.is_text}
            sets = [(position[a], position[b]) for a, b in names.NAMED_PAIRS if a in position and b in position]
        return [columns[index] for index in dict.fromkeys(index for found in sets for index in found)]

    def pair_and_label(
        self, options: ReadOptions, *, labels: bool, label_may_lack: bool
    ) -> tuple[list[Column], Column | None]:
        """The two texts and the label. Without `labels`, that is looked for only to keep it out of the texts."""
        label = self.find(options.label_column) if options.label_column else None
        self.use([label] if label else [])
        if options.text_columns is None:
            texts = self.use(self._pair(options))
        else:
            texts = [self.take(name, "--text_columns") for name in options.text_columns]
            if len(texts) != 2 or texts[0] is texts[1] or label in texts:
                given = quoted_list(options.text_columns)
                raise self.error(f"--text_columns needs two columns other than the label, but got {given}", _NAME_TWO)
        if label is not None:
            return texts, label
        is_scored = {"score", "prediction"} <= {column.name for column in self.free}
        found = _label_candidates([c for c in self.free if not (is_scored and c.name in names.RESULTS)], options)
        if options.label_threshold is not None:
            found = found or _label_candidates(self.free, options)
        if labels and options.label_column and (found or not label_may_lack):
            self.take(options.label_column, "--label_column")
        is_needed = len(found) == 1 or (labels and found)
        return texts, self.one(found, "the labels", "Name one with --label_column") if is_needed else None

    def _pair(self, options: ReadOptions) -> list[Column]:
        found = self.named_pair() or self._pair_by_cells(options)
        if len(found) > 2:
            cause = f"{len(found)} columns hold text: {quoted_list(column.name for column in found)}"
            likeliest = sorted(found, key=lambda column: column.holds_remarks)[:2]
            raise self.error(cause, _NAME_THESE.format(*(column.position + 1 for column in likeliest)))
        if len(found) < 2:
            fix = (
                "Put a comma, tab, semicolon or | between the cells"
                if self.table.separator
                else "Give each row two texts"
            )
            if len(self.columns) > 1:
                mining = ". To train on questions that each have an FAQ id, give --mine_negatives to `train` or `check`"
                fix = _NAME_TWO + (mining if found else "")
            holder = f"only {shown(found[0].name)}" if found else "none"
            raise self.error(f"a pair needs two text columns, but {holder} holds text", fix)
        return found

    def _pair_by_cells(self, options: ReadOptions) -> list[Column]:
        halves = [column for column in self.free if column.is_named and names.is_half_of_pair(column.key)]
        if len(halves) == 1:
            raise self.error(f"the partner of the text column {shown(halves[0].name)} is missing", _NAME_TWO)
        found = [
            c for c in self.free if c.is_text and not names.is_label_name(c.name) and not _holds_ordered(c, options)
        ]
        sets = names.numbered_sets([column.name for column in found], any_stem=True)
        found = next(([found[index] for index in numbered] for numbered in sets if len(numbered) == len(found)), found)
        # A "comment" may be a text, as in `title,comment,category`, so such a name counts only at the end of a row.
        texts = [column for column in found if not column.holds_remarks]
        plain = [
            column for column in found if not (column.role == "notes" or (column is found[0] and column.is_sparse))
        ]
        return texts if len(texts) == 2 and texts == plain[:2] else found


def text_rows(
    table: Table, columns: Sequence[Column], bad_rows: BadRows, *, leaves_out_empty: bool = False
) -> Iterator[tuple[int, list[str], Cells]]:
    """One pass over the sound rows: each one's line, its texts in these columns, and all its cells.

    With `leaves_out_empty`, a row is sound if any of those columns is filled in.
    """
    for line, cells in table.rows:
        try:
            if isinstance(cells, Fault):
                bad_rows.add(line, cells)
            else:
                filled = leaves_out_empty and [c for c in columns if clean(as_string(cells[c.position]))]
                yield line, [as_text(cells[column.position], column.name) for column in filled or columns], cells
        except Fault as fault:
            bad_rows.add(line, fault)


def _holds_tags(column: Column) -> bool:
    """Whether the cells name groups: by the column's name, or because they repeat and look like `card_arrival`."""
    is_named = column.role in ("category", "answer", "label") and column.key not in ("a", "output")
    return is_named or (column.repeats and all(value.isascii() and " " not in value for value in column.values))


def _holds_ordered(column: Column, options: ReadOptions) -> bool:
    """Whether the cells are mostly the words of `--label_order`."""
    words = set(map(spelling, options.label_order or ()))
    return column.mostly(sum(value in words for value in column.spelled))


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
    if _holds_ordered(column, options):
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
