"""Writes an evaluation as one HTML page that needs no other file, runs no script and asks no server."""

from collections.abc import Sequence
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, StrictUndefined

from matchwise.errors import MatchwiseError
from matchwise.evaluation.plots import figure_class, plots
from matchwise.evaluation.summary import findings, sections
from matchwise.storage.atomic import check_writable, write_text

if TYPE_CHECKING:
    from matchwise.evaluation.evaluation import Evaluation
    from matchwise.lexicons.spans import TextSpan


def check_report_path(path: str) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise MatchwiseError(f"{path}: the report is a web page, so give it a name that ends in .html.")
    check_writable(path)
    figure_class()


def write_report(path: str, evaluation: "Evaluation", model_name: str) -> None:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string((files("matchwise.evaluation") / "report.html").read_text(encoding="utf-8"))
    page = template.render(
        model=model_name,
        evaluation=evaluation,
        findings=findings(evaluation.figures),
        sections=sections(evaluation.figures),
        plots=plots(evaluation),
        pieces=_pieces,
    )
    write_text(path, page)


def _pieces(text: str, spans: "Sequence[TextSpan] | None") -> list[tuple[bool, str]]:
    """The text in runs that are marked or not."""
    marked = {position for span in spans or () for position in range(span.start, span.end)}
    runs = groupby(enumerate(text), key=lambda item: item[0] in marked)
    return [(is_marked, "".join(character for _, character in run)) for is_marked, run in runs]
