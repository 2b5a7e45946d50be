"""An FAQ's evaluation in words, for the terminal, and as one HTML page that runs no script and asks no server."""

import base64
import io
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from matchwise.evaluation.faq import Figures
from matchwise.evaluation.plots import figure_class
from matchwise.storage.atomic import write_text
from matchwise.tables.formats.messages import shown

_MEASURES = {
    "accuracy": "In scope: the best entry is right",
    "coverage": "In scope: answered (coverage)",
    "answered_rightly": "In scope: answered rightly",
    "in_scope_refused": "In scope: no_match",
    "precision": "Answers that are right (precision)",
    "out_of_scope_recall": "Out of scope: no_match (recall)",
    "out_of_scope_unanswered": "Out of scope: not answered",
    "out_of_scope_auc": "Out of scope: AUC",
}
_BASELINE = "Nearest neighbour is the untuned embedder's nearest phrasing. It answers and refuses as many as the FAQ."
_SIGNIFICANT = 0.05
_CONFUSIONS_PRINTED = 5


def in_words(figures: Figures) -> str:
    width = max(map(len, _MEASURES.values()))
    table = [f"{name:{width}}  {ours:>6}  {theirs:>17}" for name, ours, theirs in _rows(figures)]
    confusions = [
        f"  {row['queries']:,} of {shown(row['entry']) if row['entry'] else 'those out of scope'} for "
        f"{shown(row['taken_for'])}, such as {shown(row['example'])}"
        for row in figures["confusions"][:_CONFUSIONS_PRINTED]
    ]
    blocks = [
        _findings(figures),
        [*table, _BASELINE],
        confusions and ["Queries most often taken for another entry", *confusions],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def write_report(path: str, figures: Figures, title: str) -> None:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string((files("matchwise.faq") / "report.html").read_text(encoding="utf-8"))
    parts = {"findings": _findings(figures), "rows": _rows(figures), "confusions": figures["confusions"]}
    write_text(path, template.render(title=title, baseline=_BASELINE, plot=_plot(figures), **parts))


def _findings(figures: Figures) -> list[str]:
    """What a reader must not miss."""
    baseline, thresholds, found = figures["nearest_neighbour"], figures["thresholds"], []
    in_scope = figures["queries"] - figures["out_of_scope"]
    if in_scope:
        low, high = figures["accuracy_interval"]
        accuracy = f"{figures['accuracy']:.1%} ({100 * low:.1f}–{100 * high:.1f})"
        found.append(f"The best entry is right for {accuracy} of the {in_scope:,} queries in scope.")
        scores = f"{baseline['accuracy']:.1%} against the FAQ's {figures['accuracy']:.1%}"
        if baseline["wins"]:
            chance = "" if baseline["p_value"] < _SIGNIFICANT else ", though the gap may be chance"
            found.append(f"Plain nearest neighbour wins: {scores}{chance}.")
        elif baseline["p_value"] >= _SIGNIFICANT:
            found.append(f"These queries do not show that the FAQ beats plain nearest neighbour, which has {scores}.")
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


def _rows(figures: Figures) -> list[list[str]]:
    """The first is the header."""
    rows = [["", "FAQ", "Nearest neighbour"]]
    for key, name in _MEASURES.items():
        if figures[key] is not None:
            form = ".3f" if key.endswith("auc") else ".1%"
            rows.append([name, format(figures[key], form), format(figures["nearest_neighbour"][key], form)])
    return rows


def _plot(figures: Figures) -> str:
    """As a data address. It holds none of the user's texts, so it needs no font beyond matplotlib's own."""
    figure, svg = figure_class()(figsize=(5.5, 3.2), layout="constrained"), io.BytesIO()
    axes = figure.subplots()
    for label, own, colour in ("FAQ", figures, "#2166ac"), ("Nearest neighbour", figures["nearest_neighbour"], "#888"):
        points = [(point["coverage"], point["precision"]) for point in own["curve"]]
        axes.plot([x for x, _ in points], [y for _, y in points], color=colour, label=label)
    if None not in (figures["coverage"], figures["precision"]):
        axes.plot(figures["coverage"], figures["precision"], "o", color="#d6604d", label="At the present thresholds")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlabel="Coverage: the share of in-scope queries answered", ylabel="Precision", xlim=(0, 1.02))
    axes.legend(frameon=False)
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
