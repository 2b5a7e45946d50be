"""`matchwise train`."""

import json
import logging
import sys
from contextlib import redirect_stdout
from functools import partial

import typer

from matchwise.cli.generator import generator
from matchwise.cli.help import GroupedHelp
from matchwise.cli.options import Threads
from matchwise.storage.disk import writing_to

logger = logging.getLogger(__name__)

train = typer.Typer(help="Train a matcher on labelled pairs.", no_args_is_help=True)

# The flags, --help among them, are HfArgumentParser's to read.
_PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


@train.command(context_settings=_PASS_THROUGH)
def auto(context: typer.Context, threads: Threads = None) -> None:
    """Start here: train what the pairs are enough for, and join it with a ready matcher."""
    _train("auto", context.args)


@train.command(context_settings=_PASS_THROUGH)
def dcmatch(context: typer.Context, threads: Threads = None) -> None:
    """DC-Match: match keywords and intents apart, on any encoder."""
    _train("dcmatch", context.args)


@train.command(context_settings=_PASS_THROUGH)
def dasa(context: typer.Context, threads: Threads = None) -> None:
    """DASA: match with a word lattice, word senses and negators."""
    _train("dasa", context.args)


train.command(cls=GroupedHelp)(generator)


def _train(method: str, arguments: list[str]) -> None:
    from matchwise.training.command_line import as_flags, refuse_used_folder

    flags = as_flags(arguments)
    refuse_used_folder(flags)

    from matchwise.training.arguments import parse_auto_settings, parse_settings
    from matchwise.training.auto.run import run_auto
    from matchwise.training.methods import METHODS
    from matchwise.training.run import run

    if method == "auto":
        by_language, own = parse_auto_settings(flags)
        settings, work = by_language["en"], partial(run_auto, by_language, own)
    else:
        settings = parse_settings(METHODS[method], flags)
        work = partial(run, settings)
    # Trainer prints its log, and standard output is for results.
    with redirect_stdout(sys.stderr), writing_to(settings.training.output_dir):
        results, summary = work()
    if settings.training.process_index == 0:
        print(json.dumps(results, indent=2, sort_keys=True), flush=True)
        logger.info(summary)
