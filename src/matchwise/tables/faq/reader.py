"""Read an FAQ as people keep it: as entries, or as the texts that `search` looks among."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from matchwise.errors import MatchwiseError
from matchwise.tables.cells import as_shown, as_string, is_blank
from matchwise.tables.columns import ColumnChooser
from matchwise.tables.faq.entries import Entries, Entry
from matchwise.tables.faq.gatherer import Gatherer, PartialEntry
from matchwise.tables.faq.layout import Layout, choose_layout
from matchwise.tables.faq.marks import is_review_sheet, read_marks
from matchwise.tables.faq.pages import first_question_line, page_table
from matchwise.tables.formats.markup import is_html, read_markup
from matchwise.tables.formats.rasa import FORMAT, is_rasa, read_rasa
from matchwise.tables.formats.sources import TextFile, open_source, open_text
from matchwise.tables.messages import at_lines, counted, quoted_list, shown
from matchwise.tables.names import role_of
from matchwise.tables.options import NO_OPTIONS, ReadOptions
from matchwise.tables.reader import TwoSeparatorsError, open_table, read_delimited
from matchwise.tables.table import BadRows, Cells, Fault, Table, sound
from matchwise.tables.texts import TextList, table_or_lines, texts_of
from matchwise.text.cleaning import sameness_key

logger = logging.getLogger(__name__)

_PAGE_SUFFIXES = (".html", ".htm", ".md", ".markdown", ".mdx", ".txt")
_SAMPLE_CHARACTERS = 20_000
_MARK_THEM = "Make each question a heading, or start it with Q: and its answer with A:"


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
) -> Entries:
    """Read a table, Rasa's `nlu.yml`, a help page or a folder of help pages. The log says what was understood.

    Each entry has `id`, `questions`, `answer`, `fields` and `title`. Where the file has no ids, an entry's id is its
    first question. The list's `disabled` has the entries that the file marks as not in use.

    The options are for a file that leaves something open, and its error names the one to give.

    Args:
        question_columns: Every column of phrasings, by name or by position from 1.
        answer_column: The column of answers, or `"none"`.
        id_column: The column whose values tell entries apart, or `"none"`.
        split_on: What joins several phrasings in one cell, or `"none"`.
        fill_down: A row with no id and no answer continues the entry above.
        skip_bad_rows: Go on past rows that cannot be read, and list them.
        encoding: The encoding of a text file, in place of the one that is found.
    """
    options = ReadOptions(
        question_columns,
        id_column,
        answer_column=answer_column,
        split_on=split_on,
        fill_down=fill_down,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
    )
    if (folder := Path(path).expanduser()).is_dir():
        return _read_folder(folder, options)
    with open_table(os.fspath(path), options, _read_faq_text, reads_html=True) as table:
        if is_review_sheet(table):
            return read_marks(table, skip_bad_rows)
        if not table.sample():
            raise BadRows(table, skip_bad_rows).nothing_left("entries")
        if not table.has_header and options.text_columns is None:
            _refuse_prose(table)
        return _entries_of(table, options)


def read_searched(path: str, options: ReadOptions) -> TextList:
    """A list of texts, or the phrasings of an FAQ. A file whose rows each stand alone is read row by row."""
    with open_table(path, options, _read_searched_text) as table:
        if options.text_columns is None and (layout := _layout_to_gather(table)):
            return _phrasings_as_rows(table, layout, _gather(table, layout, options))
        listed = texts_of(table, options, "--entry_column")
    answers = [position for position, name in enumerate(listed.columns) if role_of(name) == "answer"]
    return replace(listed, cells=[_with_shown(cells, answers) for cells in listed.cells]) if answers else listed


def count_in_words(entries: int, phrasings: int) -> str:
    return f"{counted(entries, 'entry')} with {counted(phrasings, 'phrasing')}"


def _entries_of(table: Table, options: ReadOptions) -> Entries:
    gatherer = _gather(table, choose_layout(table, options), options)
    entries = gatherer.entries.values()
    places = {text: f"{table.name}, {table.unit} {line}" for entry in entries for text, line in entry.questions.items()}
    return Entries(map(PartialEntry.entry, entries), map(PartialEntry.entry, gatherer.disabled.values()), places)


def _read_folder(folder: Path, options: ReadOptions) -> Entries:
    """Every help page in it and below it. Pictures and styles are expected there, so only the log counts them."""
    files = [
        path for path in sorted(folder.rglob("*")) if path.is_file() and "/." not in f"/{path.relative_to(folder)}"
    ]
    pages = [path for path in files if path.suffix.lower() in _PAGE_SUFFIXES]
    entries, owners = Entries(), dict[str, tuple[Entry, str]]()
    for path in pages:
        with open_source(path) as stream:
            file = open_text(stream, str(path), options.encoding)
            table = page_table(file, read_markup(file), is_article=True)
        found = _entries_of(table, options) if table.sample() else Entries()
        for entry in found:
            place = found.places[entry.questions[0]]
            first, first_place = owners.setdefault(sameness_key(entry.id), (entry, place))
            if first is entry:
                entries.append(entry)
            elif (first.questions, first.answer) != (entry.questions, entry.answer):
                raise MatchwiseError(f"{place}: {shown(entry.id)} is also asked in {first_place}. Reword one of them.")
        entries.disabled += found.disabled
        entries.places |= found.places
    if not entries and not entries.disabled:
        raise MatchwiseError(f"{folder}: no help page in this folder has a question. Name a file, if it is a table.")
    if others := [path.name for path in files if path not in pages]:
        logger.info("%s: left out %s, as no help pages", folder, quoted_list(others, 5))
    return entries


def _gather(table: Table, layout: Layout, options: ReadOptions) -> Gatherer:
    gatherer = Gatherer(layout, table.unit, fill_down=options.fill_down)
    bad_rows = BadRows(table, options.skip_bad_rows)
    for line, cells in table.rows:
        try:
            gatherer.add(line, cells)
        except Fault as fault:
            bad_rows.add(line, fault)
    if lines := gatherer.disabled_lines:
        logger.warning("%s: left out %s, which the file marks as not in use.", table.name, at_lines(lines, table.unit))
    if not gatherer.entries and not gatherer.disabled:
        raise bad_rows.nothing_left("entries")
    logger.info("%s: %s", table.name, _summary(table, layout, gatherer))
    # `Pay` beside `pay` is most often a slip, but generated ids may differ in their case alone.
    firsts: dict[str, PartialEntry] = {}
    for entry in gatherer.entries.values() if layout.group else ():
        if (first := firsts.setdefault(sameness_key(entry.id), entry)) is not entry:
            place = at_lines([min(first.rows), min(entry.rows)], table.unit)
            message = "%s, %s: %s and %s are read as two entries. If they are one, spell its id in one way."
            logger.warning(message, table.name, place, shown(first.id), shown(entry.id))
    bad_rows.report()
    return gatherer


def _summary(table: Table, layout: Layout, gatherer: Gatherer) -> str:
    parts, entries = [table.describe(), *layout.describe()], gatherer.entries.values()
    if gatherer.joined_by_answer:
        parts.append(f"{counted(gatherer.joined_by_answer, 'row')} joined to an entry with the same answer")
    if gatherer.repeats:
        parts.append(f"{counted(gatherer.repeats, 'repeated phrasing')} kept once")
    if layout.answer and (unanswered := sum(entry.answer is None for entry in entries)):
        parts.append(f"no answer for {unanswered:,} of the entries")
    return f"{count_in_words(len(entries), sum(len(entry.questions) for entry in entries))} ({'; '.join(parts)})"


def _read_faq_text(file: TextFile, options: ReadOptions) -> Table:
    """A text file that is not JSON. It may be a bare list of questions, whose commas part no cells."""
    # Any other YAML, such as Rasa's `domain.yml`, gets its refusal from there too.
    if is_rasa(file) or file.name.lower().endswith((".yml", ".yaml")):
        return read_rasa(file)
    if is_html(file):
        return _read_page(file)
    # A table's answers may hold headings, and a page's answers tables, so whichever starts first decides.
    page_line = None if options.text_columns else first_question_line(read_markup(file, _SAMPLE_CHARACTERS))
    try:
        table = read_delimited(file, options)
    except MatchwiseError:
        if page_line is None:
            raise
        return _read_page(file)
    if len(table.columns) > 1 and (table.has_header or _has_cells(table)):
        line = table.header_line or next(line for line, cells in table.sample() if not isinstance(cells, Fault))
        is_whole = "question" in map(role_of, table.columns) and len(sound(table.sample())) == len(table.sample())
        return table if page_line is None or line < page_line or is_whole else _read_page(file)
    return _read_page(file) if page_line else table_or_lines(file, options if table.has_header else NO_OPTIONS)


def _read_page(file: TextFile) -> Table:
    if not (table := page_table(file, read_markup(file))).sample():
        raise table.error(None, "the page has no question with an answer", _MARK_THEM)
    return table


def _has_cells(table: Table) -> bool:
    head = table.sample()
    whole = sound(head)
    # In a sentence a space follows a comma, and no question mark comes before one.
    is_prose = [str(cells[1]).startswith(" ") and not str(cells[0]).endswith(("?", "？")) for cells in whole]
    return len(whole) * 2 > len(head) and fmean(is_prose) <= 0.5


def _refuse_prose(table: Table) -> None:
    """Where nothing marks the questions of a page, each line would become an entry with no answer."""
    for line, cells in table.sample():
        if not isinstance(cells, Fault) and len(cells) == 1 and not as_string(cells[0]).endswith(("?", "？")):
            cause = f"{shown(as_string(cells[0]))} may be a question, a heading or an answer"
            raise table.error(line, cause, _MARK_THEM, ["--question_columns 1 for a list of questions"])


def _read_searched_text(file: TextFile, options: ReadOptions) -> Table:
    if is_rasa(file):
        return read_rasa(file)
    with suppress(TwoSeparatorsError):
        if options.text_columns is None and _is_bare_faq(table := read_delimited(file, options)):
            return table
    return table_or_lines(file, options)


def _is_bare_faq(table: Table) -> bool:
    """With no header, only question marks tell questions and answers from a list of texts that hold commas."""
    if table.has_header or len(table.columns) == 1 or not _has_cells(table):
        return False
    shares = [column.question_share for column in ColumnChooser(table).columns if column.is_text]
    return len(shares) == 2 and shares[0] >= 0.5 > shares[1]


def _layout_to_gather(table: Table) -> Layout | None:
    """The layout of an FAQ whose rows do not stand alone: they hold variants, are disabled, or share one answer."""
    if len(table.columns) == 1 or not table.sample() or not (table.has_header or _is_bare_faq(table)):
        return None
    try:
        layout = choose_layout(table, NO_OPTIONS)
    except MatchwiseError:
        # It need not be an FAQ, and the reader of lists has its own messages.
        return None
    (first, joiner), *more = layout.questions.items()
    if not table.has_header or table.format == FORMAT or more or joiner or first.holds_lists or first.is_id:
        return layout
    answer, group = layout.answer, layout.group
    # Tickets have a status too, and an archived one is still to be found.
    if any(column.role != "status" or (answer and answer.role == "answer") for column in layout.switches):
        return layout
    if answer is None or group is None or any(map(is_blank, group.cells)):
        return None
    rows = {(as_string(key), is_blank(cell)) for key, cell in zip(group.cells, answer.cells, strict=True)}
    return layout if len(rows) > len(dict(rows)) else None


def _phrasings_as_rows(table: Table, layout: Layout, gatherer: Gatherer) -> TextList:
    """A row for each phrasing. An empty cell takes the value of the entry's first row that has one."""
    text, *variants = layout.questions
    names = dict(enumerate(table.columns))
    if not table.has_header:
        names |= {column.position: name for column, name in [(text, "text"), (layout.answer, "answer")] if column}
    for column in variants:
        del names[column.position]
    texts, lines, rows = [], [], list[Cells]()
    for entry in gatherer.entries.values():
        filled = {p: next((row[p] for row in entry.rows.values() if not is_blank(row[p])), None) for p in names}
        for question, line in entry.questions.items():
            cells = filled | {p: cell for p in names if not is_blank(cell := entry.rows[line][p])}
            cells |= {text.position: question} | ({layout.answer.position: entry.answer} if layout.answer else {})
            texts.append(question)
            lines.append(line)
            rows.append(list(cells.values()))
    if not texts:
        raise MatchwiseError(f"{table.name}: every row is marked as not in use, so there is nothing to search.")
    return TextList(table.name, texts, lines, list(names.values()), names[text.position], rows)


def _with_shown(cells: Cells, answers: list[int]) -> Cells:
    return [as_shown(cell) if position in answers else cell for position, cell in enumerate(cells)]
