"""The flags that every command shares. They are the fields of `matchwise.data.pairs.ReadOptions`."""

from typing import Annotated

import typer

TextColumns = Annotated[
    str | None,
    typer.Option("--text_columns", metavar="A,B", help="The text columns, by name or by position from 1."),
]
LabelColumn = Annotated[
    str | None,
    typer.Option("--label_column", metavar="NAME", help="The label column, by name or by position from 1."),
]
LabelOrder = Annotated[
    str | None,
    typer.Option("--label_order", metavar="LOW,...,HIGH", help="Every label, from no match to best match."),
]
LabelThreshold = Annotated[
    float | None,
    typer.Option("--label_threshold", metavar="SCORE", help="For graded scores: the lowest that is a match."),
]
SkipBadRows = Annotated[
    bool,
    typer.Option("--skip_bad_rows", help="Go on past rows that cannot be read, and list them."),
]
