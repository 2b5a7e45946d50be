"""Read an FAQ as people keep it."""

import logging
import os
import unicodedata
from collections.abc import Sequence
from statistics import fmean

from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.grouping import Draft, Gatherer
from matchwise.tables.faq.layout import Layout, choose_layout, sound_rows
from matchwise.tables.faq.options import FAQOptions
from matchwise.tables.faq.rasa import is_rasa, read_rasa
from matchwise.tables.formats.decoding import TextFile
from matchwise.tables.formats.messages import at_lines, counted, shown
from matchwise.tables.formats.rows import BadRows, Fault, Table, sound
from matchwise.tables.options import ReadOptions
from matchwise.tables.tables import open_table, read_delimited
from matchwise.tables.texts import table_or_lines
from matchwise.text.cleaning import sameness_key

logger = logging.getLogger(__name__)


def read_faq(
    path: str | os.PathLike[str],
    *,
    question_columns: Sequence[str] | None = None,
    answer_column: str | None = None,
    id_column: str | None = None,
    split_on: str | None = None,
    fill_down: bool = False,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
) -> list[Entry]:
    """Read a CSV, TSV, JSON, Parquet or xlsx file, or Rasa's `nlu.yml`. The log says what was understood.

    Each entry has `id`, `questions`, `answer`, `fields` and `title`. Where the file has no ids, an entry's id is its
    first question. The options are for a file that leaves something open, and its error names the one to give.

    Args:
        question_columns: Every column of phrasings, by name or by position from 1.
        answer_column: The column of answers, or `"none"`.
        id_column: The column whose values tell entries apart, or `"none"`.
        split_on: What joins several phrasings in one cell, or `"none"`.
        fill_down: A row with no id and no answer continues the entry above.
        skip_bad_rows: Go on past rows that cannot be read, and list them.
        encoding: The encoding of a text file, in place of the one that is found.
    """
    options = FAQOptions(question_columns, answer_column, id_column, split_on, fill_down, skip_bad_rows, encoding)
    return read_entries(os.fspath(path), options)


def read_entries(path: str, options: FAQOptions) -> list[Entry]:
    with open_table(path, options.for_table(), _read_faq_text) as table:
        _, gatherer = gather(table, options)
    return [draft.entry() for draft in gatherer.drafts.values()]


def gather(table: Table, options: FAQOptions) -> tuple[Layout, Gatherer]:
    rows, bad_rows = sound_rows(table), BadRows(table, options.skip_bad_rows)
    if not table.sample():
        raise bad_rows.nothing_left("entries")
    layout = choose_layout(table, rows, options)
    gatherer = Gatherer(layout, rows, options, table.unit)
    for line, cells in table.rows:
        try:
            if isinstance(cells, Fault):
                bad_rows.add(line, cells)
            else:
                gatherer.add(line, cells)
        except Fault as fault:
            bad_rows.add(line, fault)
    if lines := gatherer.switched_off:
        logger.warning("%s: left out %s, which the file marks as not in use.", table.name, at_lines(lines, table.unit))
    if not gatherer.drafts:
        raise bad_rows.nothing_left("entries")
    logger.info("%s: %s", table.name, _in_words(table, layout, gatherer))
    if layout.group:
        _warn_of_like_ids(table, gatherer)
    bad_rows.report()
    return layout, gatherer


def _warn_of_like_ids(table: Table, gatherer: Gatherer) -> None:
    """`Pay` beside `pay` is most often a slip, but generated ids may differ in their case alone."""
    firsts: dict[str, Draft] = {}
    for draft in gatherer.drafts.values():
        first = firsts.setdefault(sameness_key(unicodedata.normalize("NFKC", draft.id)), draft)
        if first is not draft:
            logger.warning(
                "%s, %s: %s and %s are read as two entries. If they are one, spell its id in one way.",
                table.name,
                at_lines([min(first.rows), min(draft.rows)], table.unit),
                shown(first.id),
                shown(draft.id),
            )


def _read_faq_text(file: TextFile, options: ReadOptions) -> Table:
    """Any other YAML, such as Rasa's `domain.yml`, would be read as a question a line."""
    return read_rasa(file) if file.name.lower().endswith((".yml", ".yaml")) else read_plain(file, options)


def read_plain(file: TextFile, options: ReadOptions) -> Table:
    """A text file that is not JSON. It may be a bare list of questions, whose commas part no cells."""
    if is_rasa(file):
        return read_rasa(file)
    table = read_delimited(file, options)
    if len(table.columns) > 1 and (table.has_header or _has_cells(table)):
        return table
    return table_or_lines(file, ReadOptions())


def _has_cells(table: Table) -> bool:
    head = table.sample()
    whole = sound(head)
    # In a sentence a space follows a comma, and no question mark comes before one.
    is_prose = [str(cells[1]).startswith(" ") and not str(cells[0]).endswith(("?", "？")) for cells in whole]
    return len(whole) * 2 > len(head) and fmean(is_prose) <= 0.5


def count_in_words(entries: int, phrasings: int) -> str:
    return f"{entries:,} {'entry' if entries == 1 else 'entries'} with {counted(phrasings, 'phrasing')}"


def _in_words(table: Table, layout: Layout, gatherer: Gatherer) -> str:
    parts = [table.describe(), *layout.in_words()]
    parts += [f"{shown(column.name)} is split at {joiner!r}" for column, joiner in gatherer.joiners.items() if joiner]
    counts = {
        "joined to an entry with the same answer": gatherer.joined_by_answer,
        "joined to the entry above": gatherer.continued,
    }
    parts += [f"{counted(count, 'row')} {what}" for what, count in counts.items() if count]
    if gatherer.repeats:
        parts.append(f"{counted(gatherer.repeats, 'repeated phrasing')} kept once")
    drafts = gatherer.drafts.values()
    if layout.answer and (unanswered := sum(draft.answer is None for draft in drafts)):
        parts.append(f"no answer for {unanswered:,} of the entries")
    return f"{count_in_words(len(drafts), sum(len(draft.questions) for draft in drafts))} ({'; '.join(parts)})"
