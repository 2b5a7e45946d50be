"""An evaluation's figures as sentences and small tables, which the terminal and the report both show."""

from dataclasses import dataclass
from typing import Any

Figures = dict[str, Any]

_BASELINES = {
    "majority": "the majority class",
    "embedder": "the untuned embedder",
    "ready": "the ready matcher",
    "llm": "the LLM judge",
}
_SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Section:
    """The first row is the header."""

    title: str
    rows: list[list[str]]
    notes: list[str]


def in_words(figures: Figures) -> str:
    blocks = ["\n".join(findings(figures))]
    for section in sections(figures):
        widths = [max(map(len, column)) for column in zip(*section.rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in section.rows]
        blocks.append("\n".join([section.title, *(f"  {line}" for line in (*lines, *section.notes))]))
    return "\n\n".join(blocks)


def findings(figures: Figures) -> list[str]:
    """What a reader must not miss."""
    found = [f"Accuracy is {_with_interval(figures)} on {figures['pairs']:,} pairs."]
    for key, baseline in figures["baselines"].items():
        name = _BASELINES[key]
        scores = f"{_percent(baseline['accuracy'])} against {_percent(baseline['model_accuracy'])}"
        if baseline["wins"]:
            chance = "" if baseline["p_value"] < _SIGNIFICANT else ", though the gap may be chance"
            found.append(f"{name[0].upper()}{name[1:]} beats the model: {scores}{chance}.")
        elif baseline["pairs"] and baseline["p_value"] >= _SIGNIFICANT:
            found.append(f"These pairs do not show that the model beats {name} ({scores}).")
    if not figures["calibrated"]:
        found.append("The model is not calibrated, so its decisions promise no precision.")
    for name, promise in figures["promised"].items():
        precision, promised = figures["decisions"][name]["precision"], _percent(promise["precision"])
        if promise["is_estimate"]:
            found.append(f"The threshold of {name} is an estimate, from which to expect a precision of {promised}.")
        elif precision is not None and precision < promise["precision"]:
            shares = f"{_percent(precision)} against {promised}"
            found.append(f"The decision {name} misses its target precision here: {shares}.")
    if figures["truncated"]:
        found.append(f"{figures['truncated']:,} of the pairs were truncated.")
    return found


def sections(figures: Figures) -> list[Section]:
    scores = [_percent(figures["f1"]), _percent(figures["macro_f1"]), _decimal(figures["auc"])]
    found = [
        Section(
            "Scores",
            [["F1", "Macro-F1", "AUC", "Calibration error"], [*scores, _decimal(figures["calibration_error"])]],
            [],
        ),
        _decisions(figures["decisions"]),
        _baselines(figures["baselines"]),
        Section(
            "Accuracy by length",
            [["Tokens", "Pairs", "Accuracy"]]
            + [
                ["{}–{}".format(*row["tokens"]), f"{row['pairs']:,}", _with_interval(row)]
                for row in figures["by_length"]
            ],
            [],
        ),
    ]
    if spread := figures["kl_divergence"]:
        names = {"mean": "Mean", "median": "Median", "p90": "90%", "p99": "99%", "max": "Largest"}
        rows = [["Pairs", *names.values()], [f"{spread['pairs']:,}", *(_decimal(spread[key]) for key in names)]]
        found.append(Section("KL(P, Q): the whole pair against its views", rows, []))
    if edits := figures.get("robustness"):
        rows = [[kind, row["edit"], f"{row['pairs']:,}", _with_interval(row)] for kind, row in edits.items()]
        notes = [f"{kind} was not run. {row['not_run']}" for kind, row in edits.items() if "not_run" in row]
        found.append(Section("Robustness", [["Edit", "Effect", "Pairs", "Accuracy"], *rows], notes))
    return found


def _decisions(decisions: Figures) -> Section:
    rows = [[name, _percent(row["share"]), _percent(row["precision"])] for name, row in decisions.items()]
    return Section("Decisions", [["Decision", "Share", "Precision"], *rows], [])


def _baselines(baselines: Figures) -> Section:
    rows = [
        [
            _BASELINES[key].removeprefix("the "),
            f"{row['pairs']:,}",
            _with_interval(row),
            _percent(row["model_accuracy"]),
            _decimal(row["p_value"]),
        ]
        for key, row in baselines.items()
    ]
    notes = [f"{_BASELINES[key]}: {row['name']}" for key, row in baselines.items() if "name" in row]
    if "llm" in baselines:
        notes.append(f"{baselines['llm']['unparsed']} of the LLM's answers could not be read, and are left out.")
    return Section("Baselines", [["Baseline", "Pairs", "Accuracy", "Model", "p"], *rows], notes)


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def _with_interval(row: Figures) -> str:
    if row["accuracy"] is None:
        return "–"
    low, high = row["accuracy_interval"]
    return f"{row['accuracy']:.1%} ({100 * low:.1f}–{100 * high:.1f})"
