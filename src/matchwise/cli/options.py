"""The arguments and flags that several commands share, and the headings that `--help` sorts them under."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from matchwise.tables.options import ReadOptions
from matchwise.threads import use_threads

TextColumns = Annotated[
    str | None,
    typer.Option("--text_columns", metavar="FIRST,SECOND", help="The text columns, by name or by position from 1."),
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
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="The files' encoding, such as gb18030. By default it is found."),
]

Model = Annotated[str, typer.Argument(metavar="MODEL", help="ready-en, ready-zh, a folder or a Hub id.")]
Output = Annotated[
    str | None,
    typer.Option("--output", metavar="FILE", help="Write a .csv, .tsv, .jsonl or .xlsx file, and do not print."),
]
Order = Annotated[
    Literal["canonical", "average", "given"],
    typer.Option("--order", help="Score each pair in a fixed order, in both orders, or as it comes."),
]
Device = Annotated[
    str | None, typer.Option("--device", metavar="NAME", help="cpu, cuda:1 or the like. By default any GPU.")
]
Threads = Annotated[
    int | None,
    typer.Option(
        "--threads", min=1, metavar="N", callback=use_threads, help="CPU threads. By default one for each core."
    ),
]
Ray = Annotated[
    str | None,
    typer.Option("--ray", metavar="ADDRESS", help="Share the work on a Ray cluster: HOST:PORT, auto or local."),
]
Retriever = Annotated[
    str | None,
    typer.Option(
        "--embedder",
        metavar="NAME",
        help="The sentence-transformers model that finds candidates. By default the calibration's, or the language's.",
    ),
]
Candidates = Annotated[
    int, typer.Option("--candidates", min=1, metavar="N", help="How many of the nearest texts the matcher verifies.")
]
Threshold = Annotated[
    float | None,
    typer.Option("--threshold", metavar="SCORE", help="The lowest score of a match, in place of the calibration's."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
SaveEmbedder = Annotated[
    bool, typer.Option("--save_embedder", help="Keep a copy of the embedder with the model, for use with no network.")
]

Command = Callable[..., None]


def with_flags(group: Callable[..., object]) -> Callable[[Command], Command]:
    """Give a command the parameters of `group` as flags. What `group` returns is the command's first argument."""
    flags = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            command(group(**{name: values.pop(name) for name in flags}), **values)

        # typer finds a command's flags in its signature and its annotations.
        _, *parameters = inspect.signature(command).parameters.values()
        run.__signature__ = inspect.Signature([*parameters, *flags.values()])  # type: ignore[attr-defined]
        run.__annotations__ = command.__annotations__ | group.__annotations__
        return run

    return decorate


def labelled_pair_flags(
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_order: LabelOrder = None,
    label_threshold: LabelThreshold = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> ReadOptions:
    return ReadOptions(text_columns, label_column, label_order, label_threshold, skip_bad_rows, encoding)


_HEADINGS = {
    "Reading files": re.compile(r"--(\w+_columns?|label_\w+|split_on|fill_down|skip_bad_rows|encoding)"),
    "Hardware": re.compile(r"--(device|threads|ray|bf16|use_cpu)"),
}


class GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[Any]] = {heading: [] for heading in ("Arguments", "Options", *_HEADINGS)}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                groups[_heading(parameter.opts[0])].append(record)
        for heading, records in groups.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def _heading(name: str) -> str:
    if not name.startswith("-"):
        return "Arguments"
    return next((heading for heading, flags in _HEADINGS.items() if flags.fullmatch(name)), "Options")
