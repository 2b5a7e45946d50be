"""`matchwise predict`."""

from functools import partial
from typing import Annotated

import typer

from matchwise.cli.on_ray import cluster_at
from matchwise.cli.options import (
    Device,
    Encoding,
    Model,
    Order,
    Output,
    Ray,
    SkipBadRows,
    TextColumns,
    Threads,
    Threshold,
)


def predict(
    model: Model,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The pairs, or - for standard input.")],
    output: Output = None,
    order: Order = "canonical",
    device: Device = None,
    threads: Threads = None,
    ray: Ray = None,
    text_columns: TextColumns = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
    threshold: Threshold = None,
) -> None:
    """Score pairs. Each row keeps its columns, and gains a score, a prediction and a decision."""
    from matchwise.tables.formats.output import check_output_path
    from matchwise.tables.options import ReadOptions
    from matchwise.tables.spool import spool_pairs

    # The files first, so that a mistake in them is reported before torch has to load.
    check_output_path(output)
    options = ReadOptions(text_columns, skip_bad_rows=skip_bad_rows, encoding=encoding)
    with spool_pairs(file, options) as pairs, cluster_at(ray, device) as cluster:
        from matchwise.matcher.loading import load_engine
        from matchwise.matcher.result_files import write_streamed_predictions

        engine = load_engine(model, order=order, threshold=threshold, device="cpu" if cluster else device)
        if cluster is None:
            write_streamed_predictions(output, engine, pairs)
        else:
            from matchwise.serving.cluster_jobs import MatcherJob, from_anywhere, predict_on

            job = MatcherJob(from_anywhere(model), order, threshold, device or "cpu")
            write_streamed_predictions(output, engine, pairs, partial(predict_on, cluster, job))
