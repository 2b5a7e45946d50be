"""`matchwise dedupe`."""

import os
from functools import partial
from typing import Annotated

import typer

from matchwise.cli.on_ray import cluster_at
from matchwise.cli.options import (
    Candidates,
    Device,
    Encoding,
    Model,
    Output,
    Ray,
    Retriever,
    SkipBadRows,
    TextColumns,
    Threads,
    Threshold,
)
from matchwise.errors import MatchwiseError


def dedupe(
    model: Model,
    texts: Annotated[str, typer.Argument(metavar="TEXTS", help="A table, or one text a line; - is standard input.")],
    output: Output = None,
    candidates: Candidates = 5,
    embedder: Retriever = None,
    device: Device = None,
    threads: Threads = None,
    ray: Ray = None,
    text_columns: TextColumns = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
    threshold: Threshold = None,
    review: Annotated[
        str | None, typer.Option("--review", metavar="FILE", help="Write the undecided pairs, the likeliest first.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option("--id_column", metavar="NAME", help="The ids that name groups. By default found.")
    ] = None,
) -> None:
    """Group texts that mean the same. Every row is kept, and gains its group."""
    from matchwise.tables.formats.output import check_output_path
    from matchwise.tables.ids import row_ids
    from matchwise.tables.options import ReadOptions
    from matchwise.tables.texts import read_texts

    check_output_path(output)
    if review is not None:
        check_output_path(review)
        if os.path.realpath(review) in map(os.path.realpath, (texts, output or "-")):
            raise MatchwiseError(
                f"--review {review} would overwrite the texts or the groups. Give it a file of its own."
            )
    listed = read_texts(texts, ReadOptions(text_columns, skip_bad_rows=skip_bad_rows, encoding=encoding))
    ids = row_ids(listed, id_column)

    from matchwise.matcher import searching
    from matchwise.matcher.loading import load_engine
    from matchwise.matcher.notices import Notices
    from matchwise.matcher.result_files import write_groups, write_undecided

    with cluster_at(ray, device) as cluster:
        engine = load_engine(model, threshold=threshold, device="cpu" if cluster else device)
        group = partial(searching.dedupe, engine, Notices(engine), listed.texts, embedder, candidates)
        if cluster is None:
            groups = group()
        else:
            from matchwise.serving.cluster_jobs import MatcherJob, from_anywhere, grouping_on

            job = MatcherJob(from_anywhere(model), "canonical", threshold, device or "cpu")
            groups = group(partial(grouping_on, cluster, job))
    if review is not None:
        write_undecided(review, listed, groups, ids)
    write_groups(output, listed, groups, ids)
