"""`matchwise check`."""

from typing import Annotated

import typer

from matchwise.cli.options import (
    labelled_pair_flags,
    with_flags,
)
from matchwise.cli.printing import print_json, print_text
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files
from matchwise.text.cleaning import inert
from matchwise.training.corpus.audit import check_report, report_in_words

_SEED_OF_TRAINING = 42


@with_flags(labelled_pair_flags)
def check(
    options: ReadOptions,
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Pair files, the training file first; - is standard input.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with every line number.")] = False,
    max_seq_length: Annotated[
        int,
        typer.Option(
            "--max_seq_length",
            min=1,
            metavar="TOKENS",
            help="Count the pairs longer than this. Tokens are estimated from words and characters, with no tokenizer.",
        ),
    ] = 128,
    mine_negatives: Annotated[
        bool, typer.Option("--mine_negatives", help="Check the pairs that training would make of the first file.")
    ] = False,
) -> None:
    """Show how pair files are read, and find repeats, contradictions and leaks."""
    if mine_negatives:
        from matchwise.training.corpus.mining import mine_pairs, options_for_other_files

        mined, _ = mine_pairs(files[0], options, seed=_SEED_OF_TRAINING, dev_share=0)
        pair_files = [mined, *read_pair_files(files[1:], options_for_other_files(options), mined.scheme)]
    else:
        pair_files = read_pair_files(files, options)
    report = check_report(pair_files, max_seq_length)
    if as_json:
        print_json(report)
    else:
        print_text(inert(report_in_words(report, pair_files)))
