"""Writes what the records show: the table of results/README.md, its plot, and the cards that the plan names."""

import argparse
import json
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from experiment_outcomes import pairs_right
from experiment_plan import PLAN, RECORDS, experiments, is_current, read_plan, resolved_settings
from matplotlib.figure import Figure

from matchwise.evaluation.statistics import paired_p_value
from matchwise.storage.atomic import write_text

Record = dict[str, Any]

TABLE = re.compile(r"(<!-- report_experiments.py writes this -->\n).*?(<!-- end -->)", re.DOTALL)
METRICS = {"eval_accuracy": "Dev", "test_accuracy": "Test", "test_f1": "F1", "test_auc": "AUC"}
THREE_BEST = "test_accuracy_of_best_checkpoints"


@dataclass(frozen=True)
class Recipe:
    """An experiment, with the current record of each seed that has one."""

    name: str
    data: str
    encoder: str
    arm: str
    records: dict[int, Record]
    has_card: bool
    plain: "Recipe | None" = None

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
        runs = [(own, rivals[seed]) for seed, own in self.records.items() if seed in rivals]
        if not runs:
            return ""
        both = [(pairs_right(own), pairs_right(plain)) for own, plain in runs]
        gain = 100 * statistics.mean(own.mean() - plain.mean() for own, plain in both)
        mark = "†" * any(_precision(own) != _precision(plain) for own, plain in runs)
        return f"{gain:+.1f}{mark} (p {', '.join(f'{paired_p_value(*right):.2g}' for right in both)})"


def _precision(record: Record) -> str:
    return "bf16" if record["settings"].get("bf16") else "fp32"


def read_recipes(plan_file: Path, folder: Path) -> tuple[list[Recipe], int]:
    """Those with a record, and how many runs have none."""
    plan, missing = read_plan(plan_file), 0
    records: dict[str, dict[int, Record]] = {name: {} for name in plan["experiments"]}
    for run, flags in experiments(plan_file):
        stored = folder / f"{run}.json"
        if stored.exists() and is_current(stored, flags, resolved_settings(flags)):
            records[run.rpartition("-")[0]][flags["seed"]] = json.loads(stored.read_text(encoding="utf-8"))
        else:
            missing += 1
    recipes = {}
    for name in filter(records.get, records):
        parts = zip(("data", "encoders", "arms"), name.split("-"), strict=True)
        data, encoder, arm = (plan[section][key]["title"] for section, key in parts)
        recipes[name] = Recipe(name, data, encoder, arm, records[name], has_card=name in plan["cards"])
    baselines = {
        name: recipes.get(f"{name.rpartition('-')[0]}-plain") for name in recipes if not name.endswith("-plain")
    }
    return [replace(recipe, plain=baselines.get(name)) for name, recipe in recipes.items()], missing


def table(recipes: Sequence[Recipe], missing: int) -> str:
    lines = [
        f"| Data and encoder | Arm | Trained in | Seeds | {' | '.join(METRICS.values())} | Against plain |",
        "|---|---|---|" + "--:|" * 6,
    ]
    before = ""
    for recipe in recipes:
        setting = f"{recipe.data}; `{recipe.encoder}`"
        arm = f"[{recipe.arm}](../../model_cards/{recipe.name}.md)" if recipe.has_card else recipe.arm
        figures = [recipe.precision(), str(len(recipe.records)), *map(recipe.figure, METRICS), recipe.against_plain()]
        lines.append(f"| {' | '.join([setting * (setting != before), arm, *figures])} |")
        before = setting
    done = sum(len(recipe.records) for recipe in recipes)
    return "\n".join([*lines, "", f"**{done} of the {done + missing} listed runs have a record.**", ""])


def plot(recipes: Sequence[Recipe], path: Path) -> None:
    figure = Figure(figsize=(9, 1 + 0.25 * len(recipes)), layout="constrained")
    axes = figure.subplots()
    settings = list(dict.fromkeys((recipe.data, recipe.encoder) for recipe in recipes))
    for row, recipe in enumerate(recipes):
        values, colour = recipe.values("test_accuracy"), f"C{settings.index((recipe.data, recipe.encoder))}"
        axes.plot(values, [row] * len(values), "o", color=colour)
    axes.set_yticks(range(len(recipes)), [recipe.name for recipe in recipes])
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.set_xlabel("Test accuracy, %. A dot is a seed; compare within a colour")
    figure.savefig(path, dpi=90)


def card(recipe: Recipe) -> str:
    first = next(iter(recipe.records.values()))
    names = METRICS | {THREE_BEST: "Test, mean of the best checkpoints"}
    results = [(title, recipe.figure(metric)) for metric, title in names.items()]
    results.append(("Test accuracy against plain fine-tuning", recipe.against_plain()))
    runs = [
        f"| {seed} | `{record['commit']}` | {record['hardware']['gpu'] or record['hardware']['cpu']} | "
        f"{_precision(record)} | {round(record.get('cpu_seconds', 0) / 60) or ''} |"
        for seed, record in recipe.records.items()
    ]
    shared = {name: value for name, value in first["settings"].items() if name not in ("seed", "bf16")}
    settings = ", ".join(f"{name} `{value}`" for name, value in sorted(shared.items()))
    lines = [
        f"# {recipe.arm} on {recipe.data}\n",
        f"A matcher from `{recipe.encoder}`. Its weights are not published. In a clone, this trains it again:\n",
        f"```sh\npython benchmarks/run_experiments.py '{recipe.name}-*'\n```\n",
        f"It trained on {first['metrics']['train_samples']:,} pairs and was tested on {first['test_pairs_scored']:,}, "
        "uncalibrated. It is evidence about the method, and no\ngeneral matcher. "
        # Not a link, since the card is installed without the docs.
        "The clone's `docs/results.md` explains the figures, and credits the data, whose terms apply.\n",
        "| Measure | % |\n|---|--:|",
        *(f"| {title} | {figure} |" for title, figure in results if figure),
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
    recipes, missing = read_recipes(options.plan, options.records)

    page = options.root / "benchmarks" / "results" / "README.md"
    text, found = TABLE.subn(lambda marks: marks[1] + table(recipes, missing) + marks[2], page.read_text("utf-8"))
    if not found:
        parser.error(f"{page} lacks the two comments between which the table goes.")
    write_text(page, text)
    plot(recipes, page.with_name("accuracy.png"))
    for outdated in (options.root / "model_cards").glob("*-*-*.md"):
        outdated.unlink()
    for recipe in recipes:
        if recipe.has_card:
            write_text(options.root / "model_cards" / f"{recipe.name}.md", card(recipe))


if __name__ == "__main__":
    main()
