"""Writes what the records show: their table and plots, the papers' table in docs/results.md, and the cards."""

import argparse
import json
import re
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from experiment_outcomes import pairs_right
from experiment_plan import PLAN, RECORDS, experiments, is_current, read_plan, resolved_settings, sections_of
from matplotlib.figure import Figure

from matchwise.evaluation.statistics import paired_p_value
from matchwise.storage.atomic import write_text

Record = dict[str, Any]

TABLE = re.compile(r"(<!-- report_experiments.py writes this -->\n).*?(<!-- end -->)", re.DOTALL)
METRICS = {"eval_accuracy": "Dev", "test_accuracy": "Test", "test_f1": "F1", "test_auc": "AUC"}
LOSSES = {"loss_sm": "L_sm", "loss_ds": "L_ds", "loss_dc": "L_dc"}
THREE_BEST = "test_accuracy_of_best_checkpoints"


@dataclass(frozen=True)
class Experiment:
    """An experiment, with the current record of each seed that has one."""

    name: str
    data: str
    encoder: str
    arm: str
    records: dict[int, Record]
    has_card: bool
    plain: "Experiment | None" = None

    def values(self, metric: str) -> list[float]:
        return [100 * record["metrics"][metric] for record in self.records.values() if metric in record["metrics"]]

    def figure(self, metric: str) -> str:
        if len(values := self.values(metric)) > 1:
            return f"{statistics.mean(values):.1f} ± {statistics.stdev(values):.1f}"
        return f"{values[0]:.1f}" if values else ""

    def precision(self) -> str:
        return ", ".join(sorted(set(map(_precision, self.records.values()))))

    def against_plain(self) -> str:
        """The mean gain in test accuracy over the seeds that both have, and McNemar's p for each."""
        rivals = self.plain.records if self.plain else {}
        runs = [(record, rivals[seed]) for seed, record in self.records.items() if seed in rivals]
        if not runs:
            return ""
        both = [(pairs_right(record), pairs_right(plain)) for record, plain in runs]
        gain = 100 * statistics.mean(right.mean() - plain.mean() for right, plain in both)
        mark = "†" * any(_precision(record) != _precision(plain) for record, plain in runs)
        return f"{gain:+.1f}{mark} (p {', '.join(f'{paired_p_value(*right):.2g}' for right in both)})"


def _precision(record: Record) -> str:
    return "bf16" if record["settings"].get("bf16") else "fp32"


def _minutes(record: Record) -> str:
    if record.get("resumed"):
        return "unknown, since it was resumed"
    return str(round(record.get("cpu_seconds", 0) / 60) or "")


def read_results(plan_file: Path, folder: Path) -> tuple[list[Experiment], int]:
    """Those with a record, and how many runs have none."""
    plan, missing = read_plan(plan_file), 0
    records: dict[str, dict[int, Record]] = {name: {} for name in plan["experiments"]}
    for run, flags in experiments(plan_file):
        stored = folder / f"{run}.json"
        if stored.exists() and is_current(stored, flags, resolved_settings(flags)):
            records[run.rpartition("-")[0]][flags["seed"]] = json.loads(stored.read_text(encoding="utf-8"))
        else:
            missing += 1
    results = {}
    for name in filter(records.get, records):
        data, encoder, arm = (section["title"] for section in sections_of(plan, name))
        results[name] = Experiment(name, data, encoder, arm, records[name], has_card=name in plan["cards"])
    baselines = {
        name: results.get(f"{name.rpartition('-')[0]}-plain") for name in results if not name.endswith("-plain")
    }
    return [replace(experiment, plain=baselines.get(name)) for name, experiment in results.items()], missing


def table(results: Sequence[Experiment], missing: int) -> str:
    lines = [
        f"| Data and encoder | Arm | Trained in | Seeds | {' | '.join(METRICS.values())} | Against plain |",
        "|---|---|---|" + "--:|" * 6,
    ]
    before = ""
    for experiment in results:
        setting = f"{experiment.data}; `{experiment.encoder}`"
        arm = f"[{experiment.arm}](../../model_cards/{experiment.name}.md)" if experiment.has_card else experiment.arm
        figures = [
            experiment.precision(),
            str(len(experiment.records)),
            *map(experiment.figure, METRICS),
            experiment.against_plain(),
        ]
        lines.append(f"| {' | '.join([setting * (setting != before), arm, *figures])} |")
        before = setting
    done = sum(len(experiment.records) for experiment in results)
    return "\n".join([*lines, "", f"**{done} of the {done + missing} listed runs have a record.**", ""])


def papers_table(results: Sequence[Experiment], plan: dict[str, Any]) -> str:
    found = {experiment.name: experiment for experiment in results}
    lines = ["| Data | Encoder | Arm | Epochs | Seeds | The paper | Ours |", "|---|---|---|" + "--:|" * 4]
    for name, paper in plan["papers"].items():
        data, encoder, arm = sections_of(plan, name)
        seeds, ours = (
            (len(found[name].records), found[name].figure("test_accuracy")) if name in found else (0, "not run")
        )
        cells = [
            data["title"],
            f"`{encoder['title']}`",
            arm["title"],
            data["num_train_epochs"],
            seeds,
            paper["accuracy"],
            ours,
        ]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join([*lines, ""])


def fill(page: Path, content: str) -> None:
    text, found = TABLE.subn(lambda marks: marks[1] + content + marks[2], page.read_text("utf-8"))
    if not found:
        sys.exit(f"{page} lacks the two comments between which the table goes.")
    write_text(page, text)


def plot_accuracies(results: Sequence[Experiment], path: Path) -> None:
    figure = Figure(figsize=(9, 1 + 0.25 * len(results)), layout="constrained")
    axes = figure.subplots()
    settings = list(dict.fromkeys((experiment.data, experiment.encoder) for experiment in results))
    for row, experiment in enumerate(results):
        values, colour = experiment.values("test_accuracy"), f"C{settings.index((experiment.data, experiment.encoder))}"
        axes.plot(values, [row] * len(values), "o", color=colour)
    axes.set_yticks(range(len(results)), [experiment.name for experiment in results])
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.set_xlabel("Test accuracy, %. A dot is a seed; compare within a colour")
    figure.savefig(path, dpi=90)


def plot_losses(results: Sequence[Experiment], path: Path) -> None:
    """DC-Match's three losses in each experiment's first seed, and the loss of plain fine-tuning beside them."""
    figure = Figure(figsize=(4.5 * len(results), 3.5), layout="constrained")
    for axes, experiment in zip(figure.subplots(1, len(results), sharey=True, squeeze=False)[0], results, strict=True):
        seed, record = next(iter(experiment.records.items()))
        curves = {title: record["curves"].get(name) for name, title in LOSSES.items()}
        plain = experiment.plain.records.get(seed, {}) if experiment.plain else {}
        curves["L_sm of plain fine-tuning"] = plain.get("curves", {}).get("loss_sm")
        for title, curve in curves.items():
            if curve:
                axes.semilogy(
                    *zip(*sorted((float(epoch), loss) for epoch, loss in curve.items()), strict=True), label=title
                )
        axes.set(title=f"{experiment.data}; {experiment.encoder}", xlabel="Epoch", ylabel="Training loss")
        axes.grid(alpha=0.3)
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=90)


def card(experiment: Experiment) -> str:
    first = next(iter(experiment.records.values()))
    names = METRICS | {THREE_BEST: "Test, mean of the best checkpoints"}
    names["test_accuracy_at_dev_threshold"] = "Test, at the threshold that is best on dev"
    figures = [(title, experiment.figure(metric)) for metric, title in names.items()]
    figures.append(("Test accuracy against plain fine-tuning", experiment.against_plain()))
    runs = [
        f"| {seed} | `{record['commit']}` | {record['hardware']['gpu'] or record['hardware']['cpu']} | "
        f"{_precision(record)} | {_minutes(record)} |"
        for seed, record in experiment.records.items()
    ]
    shared = {name: value for name, value in first["settings"].items() if name not in ("seed", "bf16")}
    settings = ", ".join(f"{name} `{value}`" for name, value in sorted(shared.items()))
    lines = [
        f"# {experiment.arm} on {experiment.data}\n",
        f"A matcher from `{experiment.encoder}`. Its weights are not published. In a clone, this trains it again:\n",
        f"```sh\npython benchmarks/run_experiments.py '{experiment.name}-*'\n```\n",
        f"It trained on {first['metrics']['train_samples']:,} pairs and was tested on {first['test_pairs_scored']:,}, "
        "uncalibrated. It is evidence about the method, and no\ngeneral matcher. "
        # Not a link, since the card is installed without the docs.
        "The clone's `docs/results.md` explains the figures, and credits the data, whose terms apply.\n",
        "| Measure | % |\n|---|--:|",
        *(f"| {title} | {figure} |" for title, figure in figures if figure),
        "\n| Seed | Commit | Hardware | Trained in | Processor minutes |\n|---|---|---|---|--:|",
        *runs,
        f"\nSettings: {settings}.\n",
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plan", type=Path, default=PLAN)
    parser.add_argument("--records", type=Path, default=RECORDS)
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[1], help="the clone to write into")
    options = parser.parse_args()
    results, missing = read_results(options.plan, options.records)

    page = options.root / "benchmarks" / "results" / "README.md"
    fill(page, table(results, missing))
    plan = read_plan(options.plan)
    fill(options.root / "docs" / "results.md", papers_table(results, plan))
    plot_accuracies(results, page.with_name("accuracy.png"))
    if plotted := [experiment for experiment in results if experiment.name in plan["loss_plots"]]:
        plot_losses(plotted, page.with_name("losses.png"))
    for outdated in (options.root / "model_cards").glob("*-*-*.md"):
        outdated.unlink()
    for experiment in results:
        if experiment.has_card:
            write_text(options.root / "model_cards" / f"{experiment.name}.md", card(experiment))


if __name__ == "__main__":
    main()
