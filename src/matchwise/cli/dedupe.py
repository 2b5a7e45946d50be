"""`matchwise dedupe`."""

from typing import Annotated

import typer

from matchwise.cli.options import Candidates, Device, Encoding, Model, Output, Retriever, SkipBadRows, TextColumns


def dedupe(
    model: Model,
    texts: Annotated[str, typer.Argument(metavar="TEXTS", help="A table, or one text a line; - is standard input.")],
    output: Output = None,
    candidates: Candidates = 5,
    embedder: Retriever = None,
    device: Device = None,
    text_columns: TextColumns = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> None:
    """Group texts that mean the same. Every row is kept, and gains its group."""
    from matchwise.data.options import ReadOptions
    from matchwise.data.texts import read_texts
    from matchwise.files.output import check_output_path

    check_output_path(output)
    listed = read_texts(texts, ReadOptions(text_columns, skip_bad_rows=skip_bad_rows, encoding=encoding))

    from matchwise.inference.matcher import Matcher
    from matchwise.inference.result_files import write_groups

    matcher = Matcher.from_pretrained(model, device=device)
    write_groups(output, listed, matcher.dedupe(listed.texts, candidates=candidates, embedder=embedder))
