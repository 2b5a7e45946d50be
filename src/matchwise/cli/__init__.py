"""The `matchwise` command. A command imports the heavy libraries only when it runs."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import typer

from matchwise.cli.calibrate import calibrate
from matchwise.cli.evaluate import evaluate
from matchwise.cli.export import export
from matchwise.cli.faq import faq
from matchwise.cli.options import GroupedHelp
from matchwise.cli.pair_files import augment, check
from matchwise.cli.predict import explain, predict
from matchwise.cli.search import dedupe, search
from matchwise.cli.serve import serve
from matchwise.cli.train import push, train
from matchwise.errors import MatchwiseError
from matchwise.storage.disk import writing_to
from matchwise.text.cleaning import inert

_USER_MISTAKE = 2
_KILLED = 128

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(train, name="train")
app.add_typer(faq, name="faq")
for command in (predict, evaluate, calibrate, explain, search, dedupe, serve, augment, export, push, check):
    app.command(cls=GroupedHelp)(command)


@app.callback()
def _matchwise() -> None:
    """Decide whether two short texts mean the same, in English and Chinese."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake ends with status 2 and one message, with no traceback."""
    logger = logging.getLogger("matchwise")
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_InertFormatter())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with _unwinding_when_killed(), writing_to("the command's output"):
            app(arguments, prog_name="matchwise")
    except MatchwiseError as error:
        print(inert(f"matchwise: error: {error}"), file=sys.stderr)
        _drop_unwritable_output()
        sys.exit(_USER_MISTAKE)
    finally:
        logger.removeHandler(handler)


class _InertFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return inert(super().format(record))


@contextmanager
def _unwinding_when_killed() -> Iterator[None]:
    """Python's default ends the process on the spot, which would leave its draft files behind."""
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    with ExitStack() as stack:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            # Under nohup, or in a program with handlers of its own, the choice is made already.
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, lambda received, _: sys.exit(_KILLED + received))
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _drop_unwritable_output() -> None:
    """Or Python would try it again as it exits, and end with a second error and another status."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
