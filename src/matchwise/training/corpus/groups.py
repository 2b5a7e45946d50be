"""Read a file that has no non-matches as groups of texts that mean the same."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from matchwise.errors import MatchwiseError
from matchwise.tables import names
from matchwise.tables.augmented import generated_rows
from matchwise.tables.columns import Column, column_error, named_text_columns, require_column, table_columns, text_rows
from matchwise.tables.formats.cells import as_string
from matchwise.tables.formats.messages import counted, quoted_list, shown
from matchwise.tables.formats.rows import BadRows, Fault, Table
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import Origin, PairFile, read_pair_table
from matchwise.tables.spellings import UNLABELLED, spelling
from matchwise.tables.tables import open_table
from matchwise.tables.texts import choose_text_column
from matchwise.tables.triplets import triplet_columns
from matchwise.text.cleaning import sameness_key

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Groups:
    """Distinct texts, each with its first line. `members` and `matches` hold positions in `texts`."""

    origin: Origin
    texts: list[str]
    lines: list[int]
    members: list[list[int]]
    # The file's own pairs, or None if it gave group ids.
    matches: list[tuple[int, int]] | None
    # The texts that an LLM wrote, which are never dev texts.
    generated: frozenset[int] = frozenset()

    @property
    def name(self) -> str:
        return self.origin.table.name


def read_groups(path: str | Path, options: ReadOptions) -> Groups:
    """Read matching pairs, or questions with an FAQ id, for which the flags name one text and the id column."""
    with open_table(path, options) as table:
        columns = table_columns(table)
        named = [column for column in named_text_columns(columns) if not column.has_nested_cells]
        if options.text_columns is None and len(named) == 2:
            # So that of `anchor,positive,negative` the matches are read alone.
            options = replace(options, text_columns=[column.name for column in named])
        if _holds_pairs(columns, options):
            return _from_pairs(read_pair_table(table, options, None))
        return _from_ids(table, columns, options)


def _holds_pairs(columns: list[Column], options: ReadOptions) -> bool:
    if options.text_columns is not None:
        return len(options.text_columns) != 1
    if named_text_columns(columns) or triplet_columns(columns):
        return True
    if any(column.is_named and names.is_group_name(column.name) for column in columns):
        return False
    return sum(column.is_text and not column.is_notes and not _holds_tags(column) for column in columns) > 1


def _holds_tags(column: Column) -> bool:
    """Whether the cells name groups: by the column's name, or because they look like `card_arrival`."""
    if column.is_named and names.is_category_name(column.name):
        return True
    return _repeats(column) and all(value.isascii() and " " not in value for value in column.values)


def _repeats(column: Column) -> bool:
    return len(set(column.values)) < len(column.values)


def _from_pairs(pairs: PairFile) -> Groups:
    assert pairs.reading is not None, "the pairs were read from a file"
    added = generated_rows(pairs)
    own = pairs.select(row for row in range(len(pairs)) if row not in added) if added else pairs
    if pairs.scheme is not None and set(own.labels) != {None}:
        best = len(pairs.scheme.names) - 1
        for line, label in zip(own.lines, own.labels, strict=True):
            if label != best:
                cause = "is unlabelled among labelled ones" if label is None else "is not labelled as a match"
                raise MatchwiseError(
                    f"{pairs.name}, {pairs.unit} {line}: this pair {cause}, but --mine_negatives is for files "
                    "of matches alone. Leave the flag out, or keep only the matches."
                )
    first_lines: dict[str, int] = {}
    for line, a, b in zip(pairs.lines, pairs.text_a, pairs.text_b, strict=True):
        first_lines.setdefault(a, line)
        first_lines.setdefault(b, line)
    position = {text: index for index, text in enumerate(first_lines)}
    matches = [(position[a], position[b]) for a, b in zip(pairs.text_a, pairs.text_b, strict=True)]
    first_of_wording: dict[str, int] = {}
    alike = [(index, first_of_wording.setdefault(sameness_key(text), index)) for text, index in position.items()]
    members = connected(len(position), matches + alike)
    generated = frozenset(position[text] for text in position.keys() - {*own.text_a, *own.text_b})
    return Groups(pairs.reading, list(first_lines), list(first_lines.values()), members, matches, generated)


def connected(size: int, links: list[tuple[int, int]]) -> list[list[int]]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array(([True] * len(links), tuple(zip(*links, strict=True))), shape=(size, size))
    count, components = connected_components(graph, directed=False)
    members: list[list[int]] = [[] for _ in range(count)]
    for index, component in enumerate(components):
        members[component].append(index)
    return members


def _from_ids(table: Table, columns: list[Column], options: ReadOptions) -> Groups:
    id_column = _id_column(table, columns, options)
    text_column = choose_text_column(table, [column for column in columns if column is not id_column], options)
    if text_column.position == id_column.position:
        raise column_error(table, "the text and the FAQ id are the same column", "Name the id with --label_column")
    bad_rows = BadRows(table, options.skip_bad_rows)
    first_lines: dict[str, int] = {}
    first_of_wording: dict[str, tuple[str, int]] = {}
    members: defaultdict[str, list[int]] = defaultdict(list)
    repeated = 0
    for line, (text,), cells in text_rows(table, [text_column], bad_rows):
        group = as_string(cells[id_column.position])
        # Questions that were left unassigned do not mean the same.
        if (spelled := spelling(group)) in UNLABELLED or spelled == "-1":
            state = f"{shown(group)}, which stands for none" if group else "empty"
            bad_rows.add(line, Fault(f"the FAQ id in column {shown(id_column.name)} is {state}", "Fill it in"))
            continue
        first_group, first_line = first_of_wording.setdefault(sameness_key(text), (group, line))
        if first_group != group:
            cause = f"the question has the id {shown(group)}, but {shown(first_group)} on {table.unit} {first_line}"
            bad_rows.add(line, Fault(cause, "Give it one id"))
        elif text in first_lines:
            repeated += 1
        else:
            members[group].append(len(first_lines))
            first_lines[text] = line
    if not first_lines:
        raise bad_rows.nothing_left("questions")
    summary = f"{table.describe()}; text {shown(text_column.name)}; FAQ id {shown(id_column.name)}"
    repeats = f", not counting {counted(repeated, 'repeat')}" if repeated else ""
    logger.info("%s: %s (%s)%s", table.name, counted(len(first_lines), "question"), summary, repeats)
    bad_rows.report()
    origin = Origin(table, bad_rows, [text_column.name], id_column.name, summary)
    return Groups(origin, list(first_lines), list(first_lines.values()), list(members.values()), None)


def _grouping(column: Column) -> tuple[int, ...]:
    first_rows: dict[str, int] = {}
    return tuple(first_rows.setdefault(value, row) for row, value in enumerate(column.values))


def _id_column(table: Table, columns: list[Column], options: ReadOptions) -> Column:
    if options.label_column is not None:
        return require_column(table, columns, options.label_column, "--label_column")
    named = [column for column in columns if column.is_named and names.is_group_name(column.name)]
    found = named or [column for column in columns if _repeats(column) and (not column.is_text or _holds_tags(column))]
    # An id and its name, such as `intent_id` and `intent`, leave nothing to choose.
    if len(set(map(_grouping, found))) == 1:
        return found[0]
    cause = f"each of {quoted_list(c.name for c in found)} could be the FAQ id" if found else "no column is an FAQ id"
    raise column_error(
        table,
        f"--mine_negatives needs matching pairs or questions with an FAQ id, and {cause}",
        "Pass --text_columns FIRST,SECOND for pairs, or --text_columns QUESTION --label_column ID",
    )
