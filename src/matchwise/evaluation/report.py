"""The report on pairs or on an FAQ: in words for the terminal, and as one HTML page with no script or link."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from matchwise.errors import MatchwiseError
from matchwise.evaluation.statistics import Figures
from matchwise.extras import import_extra
from matchwise.storage.atomic import check_writable, write_text
from matchwise.tables.output import refuse_to_overwrite
from matchwise.text.cleaning import inert

if TYPE_CHECKING:
    from matchwise.evaluation.pairs import Evaluation


_SIGNIFICANT = 0.05
_LONGEST_CELL = 60
_BLUE, _ORANGE, _GREY = "#2166ac", "#d6604d", "#888888"
_BASELINES = {
    "majority": "the majority class",
    "embedder": "the untuned embedder",
    "ready": "the ready matcher",
    "llm": "the LLM judge",
}
_FAQ_MEASURES = {
    "accuracy": "In scope: the best entry is right",
    "coverage": "In scope: answered (coverage)",
    "answered_rightly": "In scope: answered rightly",
    "in_scope_refused": "In scope: no_match",
    "precision": "Answers that are right (precision)",
    "out_of_scope_recall": "Out of scope: no_match (recall)",
    "out_of_scope_unanswered": "Out of scope: not answered",
    "out_of_scope_auc": "Out of scope: AUC",
}


@dataclass(frozen=True)
class Section:
    """A table under a title. On the page, a cell may also be a list of texts that `_marked` has cut into runs."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    notes: Sequence[str] = ()

    def in_words(self) -> str:
        table = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n  ".join([self.title, *lines, *self.notes])


@dataclass(frozen=True)
class Report:
    """What an evaluation found.

    Attributes:
        findings: The sentences that a reader must not miss.
        sections: The tables of figures.
        plots: By caption, what draws each plot on matplotlib's axes. None draws a user's text, which may need a font.
        examples: The tables that quote the user's texts, by their ids on the page.
        examples_printed: How many rows of each of those the terminal shows.
    """

    findings: list[str]
    sections: list[Section]
    plots: Mapping[str, Callable[[Any], None]]
    examples: dict[str, Section]
    examples_printed: int = 0

    def in_words(self) -> str:
        excerpts = [
            Section(section.title, section.header, [list(map(_shortened, row)) for row in rows])
            for section in self.examples.values()
            if (rows := section.rows[: self.examples_printed])
        ]
        return "\n\n".join(["\n".join(self.findings), *map(Section.in_words, self.sections + excerpts)])

    def write(self, path: str, title: str) -> None:
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string((files(__package__) / "report.html").read_text(encoding="utf-8"))
        images = {caption: _data_url(draw) for caption, draw in self.plots.items()}
        write_text(path, template.render(title=title, report=self, images=images))


def check_report_path(path: str, *inputs: str) -> None:
    """Refuses, before any work is done, a report that could not be written or would replace an input."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise MatchwiseError(f"{path}: the report is a web page, so give it a name that ends in .html.")
    refuse_to_overwrite(path, *inputs)
    check_writable(path)
    _new_figure()


def pair_report(evaluation: "Evaluation") -> Report:
    figures = evaluation.figures

    def scores(axes: Any) -> None:
        for label, rows, colour in (("match", evaluation.is_match, _BLUE), ("no match", ~evaluation.is_match, _ORANGE)):
            axes.hist(evaluation.scores[rows], np.linspace(0, 1, 21), color=colour, alpha=0.6, label=label)
        axes.set(xlabel="Score", ylabel="Pairs")
        axes.legend(frameon=False)

    def reliability(axes: Any) -> None:
        axes.plot([0, 1], [0, 1], "--", color=_GREY, linewidth=1)
        axes.plot(*_columns(figures["reliability"], "score", "matches"), "o-", color=_BLUE)
        axes.set(xlabel="Mean score", ylabel="Share of matches")

    def lengths(axes: Any) -> None:
        tokens, accuracies, intervals = _columns(figures["by_length"], "tokens", "accuracy", "accuracy_interval")
        errors = np.abs(np.transpose(intervals) - accuracies)
        axes.errorbar([f"{low}–{high}" for low, high in tokens], accuracies, errors, fmt="o", color=_BLUE, capsize=3)
        axes.set(xlabel="Tokens in a pair", ylabel="Accuracy")

    def divergences(axes: Any) -> None:
        axes.hist(evaluation.divergences, 30, color=_BLUE, log=True)
        axes.set(xlabel="KL(P, Q)", ylabel="Pairs")

    plots = {
        "Scores, by true label": scores,
        "Calibration: on the diagonal, a score is a true probability": reliability,
        "Accuracy by length, with 95% intervals": lengths,
    }
    if evaluation.divergences is not None:
        plots["KL(P, Q): how far a pair's answer is from that of its two views"] = divergences
    return Report(_pair_findings(figures), _pair_sections(figures), plots, _pair_examples(evaluation))


def _pair_findings(figures: Figures) -> list[str]:
    found = [f"Accuracy is {_with_interval(figures)} on {figures['pairs']:,} pairs."]
    for key, baseline in figures["baselines"].items():
        found += _against(_BASELINES[key], baseline, "the model", baseline["model_accuracy"])
    if not figures["calibrated"]:
        found.append("The model is not calibrated, so its decisions promise no precision.")
    for name, promise in figures["promised"].items():
        precision, promised = figures["decisions"][name]["precision"], promise["precision"]
        if promise["is_estimate"]:
            found.append(f"The threshold of {name} is an estimate, from which to expect a precision of {promised:.1%}.")
        elif precision is not None and precision < promised:
            found.append(f"The decision {name} misses its target precision: {precision:.1%} against {promised:.1%}.")
    if figures["truncated"]:
        found.append(f"{figures['truncated']:,} of the pairs were truncated.")
    return found


def _pair_sections(figures: Figures) -> list[Section]:
    scores = [_percent(figures[key]) for key in ("f1", "macro_f1")]
    scores += [_decimal(figures[key]) for key in ("auc", "calibration_error")]
    decisions = [[key, _percent(row["share"]), _percent(row["precision"])] for key, row in figures["decisions"].items()]
    lengths = [["{}–{}".format(*row["tokens"]), *_size_and_accuracy(row)] for row in figures["by_length"]]
    baselines, notes = [], []
    for key, row in figures["baselines"].items():
        name = _BASELINES[key].removeprefix("the ")
        baselines.append([name, *_size_and_accuracy(row), _percent(row["model_accuracy"]), _decimal(row["p_value"])])
        if "name" in row:
            notes.append(f"the {name}: {row['name']}")
        if "unparsed" in row:
            notes.append(f"{row['unparsed']} of the LLM's answers could not be read, and are left out.")
    sections = [
        Section("Scores", ["F1", "Macro-F1", "AUC", "Calibration error"], [scores]),
        Section("Decisions", ["Decision", "Share", "Precision"], decisions),
        Section("Baselines", ["Baseline", "Pairs", "Accuracy", "Model", "p"], baselines, notes),
        Section("Accuracy by length", ["Tokens", "Pairs", "Accuracy"], lengths),
    ]
    if spread := figures["kl_divergence"]:
        names = {"mean": "Mean", "median": "Median", "p90": "90%", "p99": "99%", "max": "Largest"}
        cells = [f"{spread['pairs']:,}", *(_decimal(spread[key]) for key in names)]
        sections.append(Section("KL(P, Q): the whole pair against its views", ["Pairs", *names.values()], [cells]))
    if edits := figures.get("robustness"):
        rows = [[kind, row["edit"], *_size_and_accuracy(row)] for kind, row in edits.items()]
        notes = [f"{kind} was not run. {row['not_run']}" for kind, row in edits.items() if "not_run" in row]
        sections.append(Section("Robustness", ["Edit", "Effect", "Pairs", "Accuracy"], rows, notes))
    return sections


def _pair_examples(evaluation: "Evaluation") -> dict[str, Section]:
    errors = []
    for line, label, found in evaluation.worst_errors:
        first = _marked(found.text_a, found.keywords_a or found.negators_a)
        second = _marked(found.text_b, found.keywords_b or found.negators_b)
        decision = [_marked(found.decision + (f" ({found.reason})" if found.reason else "")), _marked(found.summary)]
        errors.append([str(line), [first, second], label, _decimal(found.score), decision])
    advice = "Some may be wrong labels. DC-Match's keywords, or DASA's negators, are marked."
    note = f"The model was surest of these, and wrong. {advice}" if errors else "The model made no error."
    examples = {"errors": Section("The worst errors", ["Line", "Pair", "Label", "Score", "Decision"], errors, [note])}
    if edits := [
        [kind, [_marked(text_a), _marked(text_b)], _decimal(score)]
        for kind, failures in evaluation.failed_edits.items()
        for text_a, text_b, score in failures
    ]:
        note = "Rules and other models made these pairs, so some of their labels are wrong."
        examples["edits"] = Section("Edits that the model got wrong", ["Edit", "Pair", "Score"], edits, [note])
    return examples


def faq_report(figures: Figures) -> Report:
    """`figures` is what `FAQ.evaluate` returns."""
    baseline = figures["nearest_neighbour"]

    def curves(axes: Any) -> None:
        for label, system, colour in (("FAQ", figures, _BLUE), ("Nearest neighbour", baseline, _GREY)):
            axes.plot(*_columns(system["curve"], "coverage", "precision"), color=colour, label=label)
        if None not in (figures["coverage"], figures["precision"]):
            axes.plot(figures["coverage"], figures["precision"], "o", color=_ORANGE, label="At the present thresholds")
        axes.set(xlabel="Coverage: the share of in-scope queries answered", ylabel="Precision", xlim=(0, 1.02))
        axes.legend(frameon=False)

    rows = [
        [name, *map(_decimal if key.endswith("auc") else _percent, (figures[key], baseline[key]))]
        for key, name in _FAQ_MEASURES.items()
        if figures[key] is not None
    ]
    note = "Nearest neighbour is the untuned embedder's nearest phrasing. It answers and refuses as many as the FAQ."
    scores = Section("Scores", ["Measure", "FAQ", "Nearest neighbour"], rows, [note])
    rows = [
        [row["entry"] or "(out of scope)", row["taken_for"], f"{row['queries']:,}", row["example"]]
        for row in figures["confusions"]
    ]
    advice = "Add phrasings that tell the two apart, or join them if they have one answer."
    note = advice if rows else "No query was taken for another entry."
    confusions = Section("Confused entries", ["Right entry", "Taken for", "Queries", "Example"], rows, [note])
    plots = {"Precision against coverage": curves}
    return Report(_faq_findings(figures), [scores], plots, {"confusions": confusions}, examples_printed=5)


def _faq_findings(figures: Figures) -> list[str]:
    thresholds, found = figures["thresholds"], []
    if in_scope := figures["queries"] - figures["out_of_scope"]:
        found.append(f"The best entry is right for {_with_interval(figures)} of the {in_scope:,} queries in scope.")
        found += _against("plain nearest neighbour", figures["nearest_neighbour"], "the FAQ", figures["accuracy"])
    counts = figures["decisions"]
    found.append("Of all queries, {match:,} get match, {review:,} review and {no_match:,} no_match.".format(**counts))
    if thresholds["source"] == "queries" and not thresholds["vouched"]:
        found.append("The calibration's queries did not show its precision. Calibrate on more, or for a lower one.")
    elif not thresholds["vouched"]:
        found.append("The thresholds are estimates, and promise no precision. `matchwise faq calibrate` fits them.")
    if figures["precision"] is not None and figures["precision"] < (target := thresholds["target_precision"]):
        found.append(f"The answers miss their target precision here: {figures['precision']:.1%} against {target:.1%}.")
    if figures["calibrated_on_these"]:
        found.append("The thresholds were fitted on these very queries. Measure the decisions on others.")
    if figures["own_phrasings"]:
        found.append(f"{figures['own_phrasings']:,} of the queries are phrasings in the FAQ, which flatters it.")
    if not figures["out_of_scope"]:
        found.append("No query is out of scope, so the precision is higher than real traffic will give.")
    return found


def _against(name: str, baseline: Figures, system: str, accuracy: float | None) -> list[str]:
    """A sentence about a baseline, unless the system clearly beats it."""
    scores = f"{_percent(baseline['accuracy'])} against {_percent(accuracy)}"
    is_clear = baseline["p_value"] < _SIGNIFICANT
    if baseline["wins"]:
        caveat = "" if is_clear else ", though the gap may be chance"
        return [f"{name[0].upper()}{name[1:]} beats {system}: {scores}{caveat}."]
    if is_clear or accuracy is None:
        return []
    return [f"The data does not show that {system} beats {name}, which has {scores}."]


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def _with_interval(row: Figures) -> str:
    if row["accuracy"] is None:
        return "–"
    low, high = row["accuracy_interval"]
    return f"{row['accuracy']:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def _size_and_accuracy(row: Figures) -> list[str]:
    return [f"{row['pairs']:,}", _with_interval(row)]


def _columns(rows: Sequence[Figures], *keys: str) -> list[list[Any]]:
    return [[row[key] for row in rows] for key in keys]


def _marked(text: str, spans: Sequence[Any] | None = None) -> list[tuple[bool, str]]:
    """The text in runs, each with whether it lies in one of the spans."""
    marked = {position for span in spans or () for position in range(span.start, span.end)}
    runs = groupby(enumerate(text), key=lambda item: item[0] in marked)
    return [(is_marked, "".join(character for _, character in run)) for is_marked, run in runs]


def _shortened(text: str) -> str:
    """A user's text on one short line, with nothing in it that a terminal would obey."""
    line = inert(" ".join(text.split()))
    return line if len(line) <= _LONGEST_CELL else f"{line[: _LONGEST_CELL - 1]}…"


def _new_figure() -> Any:
    return import_extra("matplotlib.figure", "report", "The report").Figure(figsize=(4.6, 2.7), layout="constrained")


def _data_url(draw: Callable[[Any], None]) -> str:
    figure, svg = _new_figure(), io.BytesIO()
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    draw(axes)
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
