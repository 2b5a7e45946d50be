"""`matchwise faq`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matchwise.cli.help import GroupedHelp
from matchwise.cli.on_ray import cluster_at
from matchwise.cli.options import AsJson, Device, Encoding, Output, Ray, SkipBadRows, Threads
from matchwise.cli.printing import print_json, print_text
from matchwise.cli.search import refuse_a_query_as_path
from matchwise.tables.formats.messages import quoted_list

if TYPE_CHECKING:
    from matchwise.faq.store import Store
    from matchwise.tables.faq.queries import LabelledQueries

logger = logging.getLogger(__name__)

faq = typer.Typer(
    help="Build a bot from an FAQ, ask it, and keep it up to date.", no_args_is_help=True, rich_markup_mode=None
)

Folder = Annotated[str, typer.Argument(metavar="DIR", help="The FAQ's folder.")]
File = Annotated[str, typer.Argument(metavar="FILE", help="A table of questions and answers, or Rasa's nlu.yml.")]
Labelled = Annotated[
    str, typer.Argument(metavar="LABELLED", help="Queries, each with its entry's id, or none if it is out of scope.")
]
QuestionColumns = Annotated[
    str | None,
    typer.Option(
        "--question_columns", metavar="NAME,...", help="Every column of phrasings, by name or position from 1."
    ),
]
AnswerColumn = Annotated[
    str | None, typer.Option("--answer_column", metavar="NAME", help="The column of answers, or none.")
]
IdColumn = Annotated[str | None, typer.Option("--id_column", metavar="NAME", help="The column of the entries' ids.")]
QueryColumn = Annotated[str | None, typer.Option("--query_column", metavar="NAME", help="The column of queries.")]
SplitOn = Annotated[
    str | None, typer.Option("--split_on", metavar="TEXT", help="What joins several phrasings in one cell, or none.")
]
FillDown = Annotated[
    bool, typer.Option("--fill_down", help="A row with no id and no answer continues the entry above.")
]
_GUARD = "What checks a query that looks like a phrasing: rules, none, or a matcher such as ready-en."
Guard = Annotated[str | None, typer.Option("--guard", metavar="NAME", help=f"{_GUARD} By default the build's.")]


@faq.command(cls=GroupedHelp)
def build(
    file: File,
    folder: Folder,
    no_tune: Annotated[
        bool, typer.Option("--no_tune", help="Leave the embedder as it is, which takes seconds.")
    ] = False,
    embedder: Annotated[
        str | None,
        typer.Option("--embedder", metavar="NAME", help="A sentence-transformers model. By default the language's."),
    ] = None,
    guard: Annotated[str, typer.Option("--guard", metavar="NAME", help=_GUARD)] = "rules",
    seed: Annotated[int, typer.Option("--seed", min=0, metavar="N", help="For the tuning and the estimates.")] = 42,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Go on though entries that were added after the last build are lost.")
    ] = False,
    int8: Annotated[
        bool, typer.Option("--int8", help="Keep the models as int8 graphs, which answer faster and without torch.")
    ] = False,
    device: Device = None,
    threads: Threads = None,
    question_columns: QuestionColumns = None,
    answer_column: AnswerColumn = None,
    id_column: IdColumn = None,
    split_on: SplitOn = None,
    fill_down: FillDown = False,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> None:
    """Tune an embedder on an FAQ's phrasings, and write the bot's folder."""
    from matchwise.tables.faq.options import FAQOptions
    from matchwise.tables.faq.reading import read_entries

    options = FAQOptions(question_columns, answer_column, id_column, split_on, fill_down, skip_bad_rows, encoding)
    entries = read_entries(file, options)

    from matchwise.faq.bot import FAQ

    FAQ.build(
        entries,
        folder,
        tune=not no_tune,
        embedder=embedder,
        guard=guard,
        device=device,
        seed=seed,
        overwrite=overwrite,
        int8=int8,
    )


@faq.command(cls=GroupedHelp)
def ask(
    folder: Folder,
    queries: Annotated[
        str, typer.Argument(metavar="QUERIES", help="A table, a query a line, or - for standard input.")
    ],
    output: Output = None,
    top_k: Annotated[int, typer.Option("--top_k", min=1, metavar="N", help="How many candidates to list.")] = 3,
    guard: Guard = None,
    device: Device = None,
    threads: Threads = None,
    ray: Ray = None,
    query_column: QueryColumn = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> None:
    """Find the entry that answers each query, or say that none does."""
    from matchwise.tables.formats.output import check_output_path
    from matchwise.tables.options import ReadOptions
    from matchwise.tables.texts import read_texts

    check_output_path(output)
    refuse_a_query_as_path(queries)
    _store(folder)
    options = ReadOptions(query_column and [query_column], skip_bad_rows=skip_bad_rows, encoding=encoding)
    asked = read_texts(queries, options, "--query_column")

    from matchwise.faq.bot import FAQ
    from matchwise.faq.result_files import write_replies

    with cluster_at(ray, device) as cluster:
        if cluster is None:
            replies = FAQ.open(folder, guard=guard, device=device).ask(asked.texts, top_k=top_k)
        else:
            from matchwise.serving.cluster_jobs import FAQJob, ask_on, from_anywhere

            job = FAQJob(from_anywhere(folder), guard and from_anywhere(guard), device or "cpu", top_k)
            replies = ask_on(cluster, job, asked.texts)
    write_replies(output, asked, replies)


@faq.command(cls=GroupedHelp)
def calibrate(
    folder: Folder,
    labelled: Labelled,
    target_precision: Annotated[
        float, typer.Option("--target_precision", metavar="P", help="What match must reach.")
    ] = 0.9,
    device: Device = None,
    threads: Threads = None,
    query_column: QueryColumn = None,
    id_column: IdColumn = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> None:
    """Fit the thresholds of the decisions to real queries."""
    queries = _labelled(folder, labelled, query_column, id_column, skip_bad_rows, encoding)

    from matchwise.faq.bot import FAQ

    print_json(FAQ.open(folder, device=device).calibrate(queries, target_precision=target_precision))


@faq.command(cls=GroupedHelp)
def evaluate(
    folder: Folder,
    labelled: Labelled,
    as_json: AsJson = False,
    report: Annotated[
        str | None, typer.Option("--report", metavar="FILE.html", help="Write a page with a plot and confused entries.")
    ] = None,
    guard: Guard = None,
    device: Device = None,
    threads: Threads = None,
    query_column: QueryColumn = None,
    id_column: IdColumn = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> None:
    """Measure the bot on labelled queries, beside plain nearest neighbour."""
    from matchwise.evaluation.report import check_report_path

    if report is not None:
        check_report_path(report)
    queries = _labelled(folder, labelled, query_column, id_column, skip_bad_rows, encoding)

    from matchwise.faq.bot import FAQ
    from matchwise.faq.report import in_words, write_report
    from matchwise.text.cleaning import inert

    figures = FAQ.open(folder, guard=guard, device=device).evaluate(queries)
    if report is not None:
        write_report(report, figures, f"{folder} on {queries.name}")
    if as_json:
        print_json(figures)
    else:
        print_text(inert(in_words(figures)))


@faq.command(cls=GroupedHelp)
def add(
    folder: Folder,
    file: File,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let the file remove and overwrite text in the entries that it names.")
    ] = False,
    device: Device = None,
    threads: Threads = None,
    question_columns: QuestionColumns = None,
    answer_column: AnswerColumn = None,
    id_column: IdColumn = None,
    split_on: SplitOn = None,
    fill_down: FillDown = False,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> None:
    """Add a file's entries. One whose id is there gains the file's phrasings."""
    from matchwise.tables.faq.options import FAQOptions
    from matchwise.tables.faq.reading import read_entries

    _store(folder)
    options = FAQOptions(question_columns, answer_column, id_column, split_on, fill_down, skip_bad_rows, encoding)
    entries = read_entries(file, options)

    from matchwise.faq.bot import FAQ

    FAQ.open(folder, guard="none", device=device).add(entries, replace=replace)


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
    from matchwise.faq.changes import write_sheet

    with _store(folder).reading() as stored:
        entries = stored.entries()
    write_sheet(output, entries)


@faq.command(cls=GroupedHelp)
def check(folder: Folder, output: Output = None) -> None:
    """Find entries that overlap, and phrasings that sit in the wrong entry."""
    from matchwise.faq.bot import FAQ
    from matchwise.faq.result_files import write_findings
    from matchwise.tables.formats.output import check_output_path

    check_output_path(output)
    write_findings(output, FAQ.open(folder, guard="none", device="cpu").check())


def _store(folder: str) -> "Store":
    """It needs no model, so a wrong folder is told at once."""
    from matchwise.faq.store import Store

    store = Store(Path(folder).expanduser())
    with store.reading():
        return store


def _labelled(
    folder: str, path: str, query_column: str | None, id_column: str | None, skip_bad_rows: bool, encoding: str | None
) -> "LabelledQueries":
    from matchwise.tables.faq.queries import read_labelled_queries
    from matchwise.tables.options import ReadOptions

    with _store(folder).reading() as stored:
        ids = set(stored.ids())
    options = ReadOptions(query_column and [query_column], id_column, skip_bad_rows=skip_bad_rows, encoding=encoding)
    return read_labelled_queries(path, ids, options)
