"""The texts that `search` looks among: a list of them, or an FAQ in any form that `read_faq` takes."""

from matchwise.errors import MatchwiseError
from matchwise.tables.columns import table_columns
from matchwise.tables.faq.grouping import Gatherer
from matchwise.tables.faq.layout import Layout, asks, choose_layout, sound_rows
from matchwise.tables.faq.options import FAQOptions
from matchwise.tables.faq.phrasings import is_blank, joiner_of
from matchwise.tables.faq.rasa import FORMAT, is_rasa
from matchwise.tables.faq.reading import gather, read_plain
from matchwise.tables.formats.decoding import TextFile
from matchwise.tables.formats.rows import Cells, Table
from matchwise.tables.options import ReadOptions
from matchwise.tables.tables import TwoSeparatorsError, open_table
from matchwise.tables.texts import TextList, table_or_lines, texts_of


def read_searched(path: str, options: ReadOptions) -> TextList:
    """A file whose rows each stand alone, or whose column the user names, is read row by row."""
    faq_options = FAQOptions(skip_bad_rows=options.skip_bad_rows, encoding=options.encoding)
    with open_table(path, options, _plain) as table:
        if options.text_columns is None and _needs_gathering(table, faq_options):
            return _a_row_a_phrasing(table, *gather(table, faq_options))
        return texts_of(table, options, "--entry_column")


def _plain(file: TextFile, options: ReadOptions) -> Table:
    if is_rasa(file):
        return read_plain(file, options)
    if options.text_columns is None:
        try:
            table = read_plain(file, FAQOptions().for_table())
        except TwoSeparatorsError:
            return table_or_lines(file, options)
        if len(table.columns) > 1 and _is_question_and_answer(table):
            return table
    return table_or_lines(file, options)


def _is_question_and_answer(table: Table) -> bool:
    """With no header, only question marks tell these from a list of texts that hold commas."""
    shares = [asks(column) for column in table_columns(table) if column.is_text]
    return not table.has_header and len(shares) == 2 and shares[0] >= 0.5 > shares[1]


def _needs_gathering(table: Table, options: FAQOptions) -> bool:
    if len(table.columns) == 1 or not table.sample():
        return False
    if table.format == FORMAT or _is_question_and_answer(table):
        return True
    rows = sound_rows(table)
    try:
        layout = choose_layout(table, rows, options)
    except MatchwiseError:
        # It need not be an FAQ, and the reader of lists has its own messages.
        return False
    first, *more = layout.questions
    has_variants = bool(more) or first.has_nested_cells or joiner_of(first, None) is not None
    return table.has_header and (has_variants or bool(layout.switches) or _leaves_answers_out(layout, rows))


def _leaves_answers_out(layout: Layout, rows: list[Cells]) -> bool:
    """Whether some rows rely on another for their answer."""
    if layout.answer is None:
        return False
    bare = [cells for cells in rows if is_blank(cells[layout.answer.position])]
    if layout.group is None:
        return len(rows) <= len(bare) * 3 < len(rows) * 3
    answered = {str(cells[layout.group.position]) for cells in rows if not is_blank(cells[layout.answer.position])}
    return any(is_blank(group := cells[layout.group.position]) or str(group) in answered for cells in bare)


def _a_row_a_phrasing(table: Table, layout: Layout, gatherer: Gatherer) -> TextList:
    """Each with its entry's cells."""
    texts, lines, rows = [], [], list[Cells]()
    text, *variants = layout.questions
    kept = [position for position in range(len(table.columns)) if position not in {c.position for c in variants}]
    for draft in gatherer.drafts.values():
        for question, line in draft.questions.items():
            texts.append(question)
            lines.append(line)
            cells = draft.cells_on(line) | {text.position: question}
            rows.append([cells[position] for position in kept])
    names = list(table.columns)
    if not table.has_header:
        names[text.position] = "text"
        if layout.answer:
            names[layout.answer.position] = "answer"
    return TextList(table.name, texts, lines, [names[position] for position in kept], names[text.position], rows)
