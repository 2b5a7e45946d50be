"""`matchwise search`."""

import os
import re
from typing import Annotated

import typer

from matchwise.cli.options import (
    Candidates,
    Device,
    Encoding,
    Model,
    Output,
    Retriever,
    SkipBadRows,
    Threads,
    Threshold,
)
from matchwise.errors import MatchwiseError


def search(
    model: Model,
    entries: Annotated[str, typer.Argument(metavar="ENTRIES", help="The texts to find: a table, or one a line.")],
    queries: Annotated[str, typer.Argument(metavar="QUERIES", help="The texts to look up, or - for standard input.")],
    output: Output = None,
    top_k: Annotated[int, typer.Option("--top_k", min=1, metavar="N", help="Rows for each query.")] = 1,
    candidates: Candidates = 10,
    embedder: Retriever = None,
    device: Device = None,
    threads: Threads = None,
    entry_column: Annotated[
        str | None, typer.Option("--entry_column", metavar="NAME", help="The entries' text column.")
    ] = None,
    query_column: Annotated[
        str | None, typer.Option("--query_column", metavar="NAME", help="The queries' text column.")
    ] = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
    threshold: Threshold = None,
) -> None:
    """Find the entry that each query means, or say that none does."""
    from matchwise.tables.faq.searched import read_searched
    from matchwise.tables.formats.output import check_output_path
    from matchwise.tables.options import ReadOptions
    from matchwise.tables.texts import read_texts

    check_output_path(output)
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
