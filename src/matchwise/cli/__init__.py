"""The `matchwise` command. Each module here is one command, and imports the heavy libraries only when it runs."""

import logging
import sys
from collections.abc import Sequence

import typer

from matchwise.cli.augment import augment
from matchwise.cli.calibrate import calibrate
from matchwise.cli.check import check
from matchwise.cli.dedupe import dedupe
from matchwise.cli.evaluate import evaluate
from matchwise.cli.explain import explain
from matchwise.cli.export import export
from matchwise.cli.predict import predict
from matchwise.cli.push import push
from matchwise.cli.search import search
from matchwise.cli.train import train
from matchwise.errors import MatchwiseError

_USER_MISTAKE = 2

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(train, name="train")
for command in (predict, evaluate, calibrate, explain, search, dedupe, augment, export, push, check):
    app.command()(command)


@app.callback()
def _matchwise() -> None:
    """Decide whether two short texts mean the same, in English and Chinese."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake ends with status 2 and one message, with no traceback."""
    logger = logging.getLogger("matchwise")
    handler = logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="matchwise")
    except MatchwiseError as error:
        print(f"matchwise: error: {error}", file=sys.stderr)
        sys.exit(_USER_MISTAKE)
    finally:
        logger.removeHandler(handler)
