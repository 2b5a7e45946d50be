"""`matchwise faq`."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, fields
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import matchwise
from matchwise.cli.options import AsJson, Device, Encoding, GroupedHelp, Output, Ray, SkipBadRows, Threads, with_flags
from matchwise.cli.predict import cluster_at
from matchwise.cli.printing import print_json, print_text
from matchwise.cli.search import refuse_a_query_as_path
from matchwise.errors import MatchwiseError
from matchwise.tables.messages import counted, quoted_list
from matchwise.tables.options import ReadOptions

if TYPE_CHECKING:
    from matchwise.faq.answerer import Reply
    from matchwise.faq.store import Store
    from matchwise.tables.faq.queries import LabelledQueries

logger = logging.getLogger(__name__)

faq = typer.Typer(
    help="Build a bot from an FAQ, ask it, and keep it up to date.", no_args_is_help=True, rich_markup_mode=None
)

Folder = Annotated[str, typer.Argument(metavar="DIR", help="The FAQ's folder.")]
File = Annotated[str, typer.Argument(metavar="FILE", help="A table, a help page, a folder of pages, or nlu.yml.")]
_LABELLED = "Queries, each with its entry's id, or none if it is out of scope."
Labelled = Annotated[str, typer.Argument(metavar="LABELLED", help=_LABELLED)]
IdColumn = Annotated[str | None, typer.Option("--id_column", metavar="NAME", help="The column of the entries' ids.")]
QueryColumn = Annotated[str | None, typer.Option("--query_column", metavar="NAME", help="The column of queries.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Make the changes that a refusal lists.")]
Verdict = Literal["right", "wrong", "out_of_scope"]
_GUARD = "What checks a query that looks like a phrasing: rules, none, or a matcher. By default the FAQ's, or rules."
GuardName = Annotated[str | None, typer.Option("--guard", metavar="NAME", help=_GUARD)]

_REPLY_COLUMNS = ("decision", "score", "entry", "nearest", "answer", "confidence", "reason", "candidates", "passage")
_CALIBRATED = (
    "`match` now needs a confidence of {match_confidence:.2f}, and a score under {no_match_score:.2f} is `no_match`.\n"
    "The bot then answers {answered:,} of the {queries:,} queries, and is right for {right:,}. "
    "They {shown} a precision of {target_precision:g}."
)


def entry_flags(
    question_columns: Annotated[
        str | None, typer.Option("--question_columns", metavar="NAME,...", help="Every column of phrasings.")
    ] = None,
    answer_column: Annotated[
        str | None, typer.Option("--answer_column", metavar="NAME", help="The column of answers, or none.")
    ] = None,
    id_column: IdColumn = None,
    split_on: Annotated[
        str | None, typer.Option("--split_on", metavar="TEXT", help="What joins the phrasings in one cell, or none.")
    ] = None,
    fill_down: Annotated[
        bool, typer.Option("--fill_down", help="A row with no id and no answer continues the entry above.")
    ] = False,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> dict[str, Any]:
    """The options of `read_faq`, which have these names."""
    return locals()


def labelled_query_flags(
    query_column: QueryColumn = None,
    id_column: IdColumn = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> ReadOptions:
    return ReadOptions(query_column and [query_column], id_column, skip_bad_rows=skip_bad_rows, encoding=encoding)


@faq.command(cls=GroupedHelp)
@with_flags(entry_flags)
def build(
    reading: dict[str, Any],
    file: File,
    folder: Folder,
    no_tune: Annotated[bool, typer.Option("--no_tune", help="Skip the tuning, and take only seconds.")] = False,
    embedder: Annotated[
        str | None, typer.Option("--embedder", metavar="NAME", help="A sentence-transformers model.")
    ] = None,
    guard: GuardName = None,
    seed: Annotated[int, typer.Option("--seed", min=0, metavar="N", help="The tuning's random seed.")] = 42,
    overwrite: Annotated[bool, typer.Option("--overwrite", "--replace", help="Rebuild even if text is lost.")] = False,
    int8: Annotated[bool, typer.Option("--int8", help="Keep the models as int8 graphs, which are faster.")] = False,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Tune an embedder on an FAQ's phrasings, and write the bot's folder.

    The default embedder is `all-MiniLM-L6-v2` for English, and otherwise `paraphrase-multilingual-MiniLM-L12-v2`. A
    rebuild keeps the embedder, the guard, the marks and any calibration that still fits.
    """
    entries = matchwise.read_faq(file, **reading)
    models: dict[str, Any] = {"embedder": embedder, "guard": guard, "device": device, "int8": int8}
    matchwise.FAQ.build(entries, folder, tune=not no_tune, seed=seed, overwrite=overwrite, **models)


@faq.command(cls=GroupedHelp)
def ask(
    folder: Folder,
    queries: Annotated[
        str, typer.Argument(metavar="QUERIES", help="A table, a query a line, or - for standard input.")
    ],
    output: Output = None,
    top_k: Annotated[int, typer.Option("--top_k", min=1, metavar="N", help="How many candidates to list.")] = 3,
    guard: GuardName = None,
    device: Device = None,
    threads: Threads = None,
    ray: Ray = None,
    query_column: QueryColumn = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> None:
    """Find the entry that answers each query, or say that none does.

    Each row gains the fields of `Reply`. `entry` and `answer` are the best entry's id and answer, and are empty at
    `no_match`. `nearest` and `candidates` are the ids of the best entry and of the `--top_k` best, whatever the
    decision. `passage` is the sentence of the answer that decided it, if no phrasing did.
    """
    from matchwise.tables.output import output_columns, write_table
    from matchwise.tables.texts import read_texts

    refuse_a_query_as_path(queries)
    # A file that an earlier run wrote may lack the last column.
    _check_output(output, _REPLY_COLUMNS[:-1], _store(folder), queries)
    options = ReadOptions(query_column and [query_column], skip_bad_rows=skip_bad_rows, encoding=encoding)
    asked = read_texts(queries, options, "--query_column")
    with cluster_at(ray, device) as cluster:
        if cluster is None:
            replies = matchwise.FAQ.open(folder, guard=guard, device=device).ask(asked.texts, top_k=top_k)
        else:
            replies = cluster.ask(folder, asked.texts, guard, top_k)
    rows = ([*cells, *_reply_cells(reply)] for cells, reply in zip(asked.cells, replies, strict=True))
    write_table(output, output_columns(asked.columns, _REPLY_COLUMNS), rows)
    decisions = Counter(reply.decision for reply in replies)
    message = "Of the queries, %d match an entry, %d need review, and %d are out of scope."
    logger.info(message, decisions["match"], decisions["review"], decisions["no_match"])


@faq.command(cls=GroupedHelp)
@with_flags(labelled_query_flags)
def calibrate(
    reading: ReadOptions,
    folder: Folder,
    labelled: Annotated[
        str | None, typer.Argument(metavar="[LABELLED]", help=f"{_LABELLED} By default the marked sample of answers.")
    ] = None,
    target_precision: Annotated[
        float, typer.Option("--target_precision", metavar="P", help="The precision that match must reach.")
    ] = 0.9,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a calibration on far more queries.")] = False,
    as_json: AsJson = False,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Fit the thresholds of the decisions to real queries."""
    queries = None if labelled is None else _labelled(folder, labelled, reading)
    bot = matchwise.FAQ.open(folder, device=device)
    fitted = bot.calibrate(queries, target_precision=target_precision, replace=replace)
    if as_json:
        print_json(fitted)
        return
    if labelled is None:
        print_text(str(bot.precision()))
    print_text(_CALIBRATED.format(**fitted, shown="show" if fitted["vouched"] else "cannot yet vouch for"))


@faq.command(cls=GroupedHelp)
@with_flags(labelled_query_flags)
def evaluate(
    reading: ReadOptions,
    folder: Folder,
    labelled: Labelled,
    as_json: AsJson = False,
    report: Annotated[
        str | None, typer.Option("--report", metavar="FILE.html", help="Write a page with a plot and confused entries.")
    ] = None,
    guard: GuardName = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Measure the bot on labelled queries, beside plain nearest neighbour.

    Nearest neighbour is made to answer and refuse as many queries. In `--json`, `precision` is the share of answers
    that are right. Of the in-scope queries, `accuracy` is the share whose best entry is right, `coverage` the share
    that get `match`, `answered_rightly` a right `match`, and `in_scope_refused` `no_match`. Of the others,
    `out_of_scope_recall` is the share that get `no_match`, and `out_of_scope_unanswered` anything but `match`.
    """
    from matchwise.evaluation.report import check_report_path, faq_report

    if report is not None:
        check_report_path(report, labelled)
    queries = _labelled(folder, labelled, reading)
    figures = matchwise.FAQ.open(folder, guard=guard, device=device).evaluate(queries)
    if report is not None:
        faq_report(figures).write(report, f"{folder} on {queries.name}")
    if as_json:
        print_json(figures)
    else:
        print_text(faq_report(figures).in_words())


@faq.command(cls=GroupedHelp)
@with_flags(entry_flags)
def add(
    reading: dict[str, Any],
    folder: Folder,
    file: File,
    overwrite: Overwrite = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="As --overwrite, and also remove phrasings that the file lacks.")
    ] = False,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Add a file's entries, or a review sheet's marks. An entry that is there already gains the file's phrasings."""
    from matchwise.tables.faq.marks import Marks

    _store(folder)
    entries = matchwise.read_faq(file, **reading)
    # A sampled answer is judged as the bot gives it, which is with its guard.
    has_sample = isinstance(entries, Marks) and any(mark.sample for mark in entries.marks)
    bot = matchwise.FAQ.open(folder, guard=None if has_sample else "none", device=device)
    bot.add(entries, overwrite=overwrite, replace=replace)
    if has_sample:
        print_text(str(bot.precision()))


@faq.command(cls=GroupedHelp)
def suggest(
    folder: Folder,
    log: Annotated[
        str | None, typer.Argument(metavar="[LOG]", help="Queries, as for ask. By default those of serve --collect.")
    ] = None,
    output: Output = None,
    device: Device = None,
    threads: Threads = None,
    query_column: QueryColumn = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> None:
    """Write a review sheet for add: the unanswered queries in groups, and a sample of the answered ones."""
    from matchwise.tables.faq.marks import REVIEW_COLUMNS
    from matchwise.tables.texts import read_texts

    store = _store(folder)
    if _check_output(output, REVIEW_COLUMNS, store, log) and output and _is_edited(output, store):
        raise MatchwiseError(f"{output}: this sheet has marks that would be lost. Add it, or write to another path.")
    options = ReadOptions(query_column and [query_column], skip_bad_rows=skip_bad_rows, encoding=encoding)
    queries = None if log is None else read_texts(log, options, "--query_column").texts
    groups = matchwise.FAQ.open(folder, device=device).suggest(queries)
    groups.write(output)
    message = "The sheet has %s of unanswered queries, and below them %s. Fill it in for `faq add`."
    logger.info(message, counted(len(groups), "group"), counted(len(groups.sample), "sampled answer"))


@faq.command(cls=GroupedHelp)
def mark(
    folder: Folder,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="The query, in quotes.")],
    verdict: Annotated[Verdict, typer.Argument(metavar="VERDICT", help="right, wrong or out_of_scope.")],
    entry: Annotated[str | None, typer.Argument(metavar="[ID]", help="The entry. For wrong it is optional.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Teach the bot a query's right entry, or stop it from giving a wrong answer or any."""
    marked = {"query": query, "verdict": verdict, "entry": entry}
    matchwise.FAQ.open(folder, guard="none", device="cpu").mark([marked], overwrite=overwrite)


@faq.command(cls=GroupedHelp)
def unmark(
    folder: Folder, queries: Annotated[list[str], typer.Argument(metavar="QUERY", help="The queries, each in quotes.")]
) -> None:
    """Undo the marks of queries, all or none. A phrasing that was learned is removed."""
    matchwise.FAQ.open(folder, guard="none", device="cpu").unmark(queries)


@faq.command()
def marks(folder: Folder, output: Output = None) -> None:
    """Write the marks that are in effect, with the phrasings that were learned, in a form that add reads."""
    from matchwise.tables.output import write_table

    _check_output(output, columns := ("query", "mark", "entry"), store := _store(folder))
    with store.reading() as stored:
        found = stored.marks()
    write_table(output, columns, ([mark.query, mark.verdict, mark.entry] for mark in found))


@faq.command(cls=GroupedHelp)
def remove(folder: Folder, ids: Annotated[list[str], typer.Argument(metavar="ID", help="The entries' ids.")]) -> None:
    """Remove entries, all or none."""
    from matchwise.faq.changes import Change
    from matchwise.tables.faq.entries import Entries, checked_ids

    with _store(folder).changing() as stored:
        Change.plan(stored, Entries(), "whole", checked_ids(ids)).write(stored)
    logger.info("%s: removed %s.", folder, quoted_list(ids))


@faq.command("list")
def list_entries(folder: Folder, output: Output = None) -> None:
    """Write the entries, in a form that build and add read."""
    from matchwise.faq.changes import SHEET_COLUMNS, write_sheet

    if _check_output(output, SHEET_COLUMNS[2:], store := _store(folder)) and output and _is_edited(output, store):
        raise MatchwiseError(f"{output}: this listing has edits that would be lost. Add it, or write to another path.")
    with store.reading() as stored:
        entries = stored.entries()
    write_sheet(output, entries)


@faq.command(cls=GroupedHelp)
def check(folder: Folder, output: Output = None) -> None:
    """Find entries that overlap, and phrasings that sit in the wrong entry."""
    from matchwise.faq.check import Finding
    from matchwise.tables.output import write_table

    _check_output(output, columns := [field.name for field in fields(Finding)], _store(folder))
    findings = matchwise.FAQ.open(folder, guard="none", device="cpu").check()
    write_table(output, columns, map(astuple, findings))
    kinds = Counter(finding.kind for finding in findings)
    overlaps, misplaced = counted(kinds["overlap"], "overlap"), counted(kinds["misplaced"], "phrasing")
    logger.info("Found %s between entries, and %s that may be in the wrong entry.", overlaps, misplaced)


def _reply_cells(reply: "Reply") -> list[object]:
    ids = [candidate.id for candidate in reply.candidates]
    entry, answer = (reply.entry.id, reply.entry.answer) if reply.entry else (None, None)
    nearest, passage = (ids[0], reply.candidates[0].passage) if ids else (None, None)
    return [reply.decision, reply.score, entry, nearest, answer, reply.confidence, reply.reason, ids, passage]


def _check_output(output: str | None, columns: Sequence[str], store: "Store", *inputs: str | None) -> bool:
    """Refuses to overwrite an input, or the FAQ's sheet: a table with its texts that lacks this command's `columns`.

    Returns whether the file has rows that this command wrote earlier.
    """
    from matchwise.tables.output import check_output_path
    from matchwise.tables.reader import open_table

    check_output_path(output, *inputs)
    if output is None or not Path(output).expanduser().exists():
        return False
    texts: set[str] = set()
    with suppress(MatchwiseError), open_table(output, ReadOptions(columns)) as table:
        if set(columns) <= set(table.columns):
            return bool(table.sample())
        for cell in chain(table.columns, *(row for _, row in table.sample() if isinstance(row, Sequence))):
            texts.update(map(str, cell if isinstance(cell, list) else [cell]))
    with store.reading() as stored:
        entries = stored.entries()
    if any(texts.intersection([*entry.questions, entry.answer]) for entry in entries):
        raise MatchwiseError(f"{output}: this file holds the FAQ's texts, and would be lost. Write to another path.")
    return False


def _is_edited(sheet: str, store: "Store") -> bool:
    """Whether it has a mark that the FAQ lacks, or a text that it never had. One that cannot be read was edited too."""
    from matchwise.faq.changes import Change

    with suppress(MatchwiseError), store.reading() as stored:
        change = Change.plan(stored, matchwise.read_faq(sheet), "merge")
        has_new_text = any(difference.kind in ("added", "overwritten") for difference in change.differences)
        return has_new_text or bool(change.marks.sampled) or not all(mark.is_learned for mark in change.marks.added)
    return True


def _store(folder: str) -> "Store":
    """It needs no model, so a wrong folder is refused at once."""
    from matchwise.faq.store import Store

    store = Store(folder)
    with store.reading():
        return store


def _labelled(folder: str, path: str, reading: ReadOptions) -> "LabelledQueries":
    from matchwise.tables.faq.queries import read_labelled_queries

    with _store(folder).reading() as stored:
        ids = set(stored.ids())
    return read_labelled_queries(path, ids, reading)
