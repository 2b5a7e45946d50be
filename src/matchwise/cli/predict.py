"""`matchwise predict`."""

from typing import Annotated

import typer

from matchwise.cli.options import Device, Encoding, Model, Order, Output, SkipBadRows, TextColumns, Threshold


def predict(
    model: Model,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The pairs, or - for standard input.")],
    output: Output = None,
    order: Order = "canonical",
    device: Device = None,
    text_columns: TextColumns = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
    threshold: Threshold = None,
) -> None:
    """Score pairs. Each row keeps its columns, and gains a score, a prediction and a decision."""
    from matchwise.data.options import ReadOptions
    from matchwise.data.spool import spool_pairs
    from matchwise.files.output import check_output_path

    # The files first, so that a mistake in them is reported before torch has to load.
    check_output_path(output)
    with spool_pairs(file, ReadOptions(text_columns, skip_bad_rows=skip_bad_rows, encoding=encoding)) as pairs:
        from matchwise.inference.loading import load_engine
        from matchwise.inference.result_files import write_streamed_predictions

        write_streamed_predictions(output, load_engine(model, order=order, threshold=threshold, device=device), pairs)
