"""The report's plots. They hold none of the user's texts, so they need no font beyond matplotlib's own."""

import base64
import io
from typing import TYPE_CHECKING, Any

import numpy as np

from matchwise.extras import import_extra

if TYPE_CHECKING:
    from matchwise.evaluation.evaluation import Evaluation

_BLUE, _ORANGE, _GREY = "#2166ac", "#d6604d", "#888888"


def figure_class() -> Any:
    return import_extra("matplotlib.figure", "report", "The report").Figure


def plots(evaluation: "Evaluation") -> dict[str, str]:
    """Each plot's caption, and its SVG as a data address."""
    drawings = {
        "Scores, by true label": _scores,
        "Calibration: on the diagonal, a score is a true probability": _reliability,
        "Accuracy by length, with 95% intervals": _lengths,
    }
    if evaluation.divergences is not None:
        drawings["KL(P, Q): how far a pair's answer is from that of its two views"] = _divergences
    found = {}
    for caption, draw in drawings.items():
        figure, svg = figure_class()(figsize=(4.6, 2.7), layout="constrained"), io.BytesIO()
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes, evaluation)
        figure.savefig(svg, format="svg", metadata={"Date": None})
        found[caption] = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return found


def _scores(axes: Any, evaluation: "Evaluation") -> None:
    for label, own, colour in (("match", evaluation.is_match, _BLUE), ("no match", ~evaluation.is_match, _ORANGE)):
        axes.hist(evaluation.scores[own], np.linspace(0, 1, 21), color=colour, alpha=0.6, label=label)
    axes.set(xlabel="Score", ylabel="Pairs")
    axes.legend(frameon=False)


def _reliability(axes: Any, evaluation: "Evaluation") -> None:
    bins = evaluation.figures["reliability"]
    axes.plot([0, 1], [0, 1], "--", color=_GREY, linewidth=1)
    axes.plot([row["score"] for row in bins], [row["matches"] for row in bins], "o-", color=_BLUE)
    axes.set(xlabel="Mean score", ylabel="Share of matches")


def _lengths(axes: Any, evaluation: "Evaluation") -> None:
    groups = evaluation.figures["by_length"]
    names, accuracies = ["{}–{}".format(*row["tokens"]) for row in groups], [row["accuracy"] for row in groups]
    reach = np.abs(np.array([row["accuracy_interval"] for row in groups]).T - accuracies)
    axes.errorbar(names, accuracies, reach, fmt="o", color=_BLUE, capsize=3)
    axes.set(xlabel="Tokens in a pair", ylabel="Accuracy")


def _divergences(axes: Any, evaluation: "Evaluation") -> None:
    axes.hist(evaluation.divergences, 30, color=_BLUE, log=True)
    axes.set(xlabel="KL(P, Q)", ylabel="Pairs")
