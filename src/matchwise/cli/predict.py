"""`matchwise predict`."""

from typing import Annotated

import typer

from matchwise.cli.options import SkipBadRows, TextColumns


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A trained model: a folder or a Hub id.")],
    file: Annotated[str, typer.Argument(metavar="FILE", help="The pairs, or - for standard input.")],
    output: Annotated[
        str | None,
        typer.Option("--output", metavar="FILE", help="A .csv, .tsv, .jsonl or .xlsx file. By default, print."),
    ] = None,
    text_columns: TextColumns = None,
    skip_bad_rows: SkipBadRows = False,
) -> None:
    """Score pairs. Each row keeps its columns, and gains a score and a prediction."""
    from matchwise.data.output import check_output_path, write_predictions
    from matchwise.data.pairs import ReadOptions, read_pair_files

    # The files first, so that a mistake in them is reported before torch has to load.
    if output is not None:
        check_output_path(output)
    (pairs,) = read_pair_files([file], ReadOptions(text_columns, skip_bad_rows=skip_bad_rows), labels=False)

    from matchwise.inference.matcher import Matcher, prediction_columns

    probabilities = Matcher.from_pretrained(model)._probabilities(zip(pairs.text_a, pairs.text_b, strict=True))
    write_predictions(output, pairs, prediction_columns(probabilities))
