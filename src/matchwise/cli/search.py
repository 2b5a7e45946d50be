"""`matchwise search` and `matchwise dedupe`."""

import os
import re
from typing import Annotated

import typer

from matchwise.cli import options
from matchwise.cli.predict import cluster_at
from matchwise.errors import MatchwiseError


def search(
    model: options.Model,
    entries: Annotated[str, typer.Argument(metavar="ENTRIES", help="The texts to find: a table, or one a line.")],
    queries: Annotated[str, typer.Argument(metavar="QUERIES", help="The texts to look up, or - for standard input.")],
    output: options.Output = None,
    top_k: Annotated[int, typer.Option("--top_k", min=1, metavar="N", help="Entries to list for a query.")] = 1,
    candidates: options.Candidates = 10,
    embedder: options.Retriever = None,
    device: options.Device = None,
    threads: options.Threads = None,
    entry_column: Annotated[
        str | None, typer.Option("--entry_column", metavar="NAME", help="The entries' text column.")
    ] = None,
    query_column: Annotated[
        str | None, typer.Option("--query_column", metavar="NAME", help="The queries' text column.")
    ] = None,
    skip_bad_rows: options.SkipBadRows = False,
    encoding: options.Encoding = None,
    threshold: options.Threshold = None,
) -> None:
    """Find the entry that each query means, or say that none does."""
    from matchwise.tables.faq.reader import read_searched
    from matchwise.tables.options import ReadOptions
    from matchwise.tables.output import check_output_path
    from matchwise.tables.texts import read_texts

    check_output_path(output, entries, queries)
    if entries == queries == "-":
        raise MatchwiseError("Standard input (-) can be read only once. Pass the entries by their path.")
    refuse_a_query_as_path(queries)
    of_entries, of_queries = (
        ReadOptions(column and [column], skip_bad_rows=skip_bad_rows, encoding=encoding)
        for column in (entry_column, query_column)
    )
    listed, asked = read_searched(entries, of_entries), read_texts(queries, of_queries, "--query_column")

    from matchwise.matcher.matcher import Matcher
    from matchwise.matcher.result_files import write_search_results

    matcher = Matcher.from_pretrained(model, device=device, threshold=threshold)
    results = matcher.search(asked.texts, listed.texts, top_k=top_k, candidates=candidates, embedder=embedder)
    write_search_results(output, asked, listed, results)


def refuse_a_query_as_path(queries: str) -> None:
    if not os.path.lexists(queries) and re.search(r"[ ?？]", queries) and not re.search(r"/|\.\w+$", queries):
        raise MatchwiseError(f"{queries}: no such file. To ask one query, pipe it in and give - as QUERIES.")


def dedupe(
    model: options.Model,
    texts: Annotated[str, typer.Argument(metavar="TEXTS", help="A table, or one text a line; - is standard input.")],
    output: options.Output = None,
    candidates: options.Candidates = 5,
    embedder: options.Retriever = None,
    device: options.Device = None,
    threads: options.Threads = None,
    ray: options.Ray = None,
    text_columns: Annotated[
        str | None,
        typer.Option("--text_columns", metavar="NAME,...", help="The text column, or a ticket's title and body."),
    ] = None,
    skip_bad_rows: options.SkipBadRows = False,
    encoding: options.Encoding = None,
    threshold: options.Threshold = None,
    review: Annotated[
        str | None, typer.Option("--review", metavar="FILE", help="Write the undecided pairs, the likeliest first.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option("--id_column", metavar="NAME", help="The column of ids, if it is not found.")
    ] = None,
    index: Annotated[
        str | None, typer.Option("--index", metavar="FILE", help="Check against the rows kept there, and add these.")
    ] = None,
) -> None:
    """Group texts that mean the same. Every row is kept, and gains its group."""
    from matchwise.tables.options import ReadOptions
    from matchwise.tables.output import check_output_path
    from matchwise.tables.texts import read_texts_or_tickets, row_ids

    check_output_path(output, texts)
    for flag, path, others in (("--review", review, [index]), ("--index", index, [])):
        if path is not None and os.path.realpath(path) in map(os.path.realpath, filter(None, [texts, output, *others])):
            raise MatchwiseError(f"{flag} {path} would overwrite another file of this run. Give a file of its own.")
    if review is not None:
        check_output_path(review, texts)
    listed = read_texts_or_tickets(texts, ReadOptions(text_columns, skip_bad_rows=skip_bad_rows, encoding=encoding))
    ids = row_ids(listed, id_column)

    from matchwise.matcher.dedupe import dedupe_rows
    from matchwise.matcher.loading import load_engine
    from matchwise.matcher.result_files import write_groups, write_undecided

    with cluster_at(ray, device) as cluster:
        engine = load_engine(model, threshold=threshold, device="cpu" if cluster else device)
        found = dedupe_rows(engine, listed, ids, index, embedder, candidates, cluster.grouping if cluster else None)
    if review is not None:
        write_undecided(review, listed, found)
    write_groups(output, listed, found)
