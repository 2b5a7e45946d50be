"""Reads experiments.yaml, and tells whether a record still answers to it."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from matchwise import DASAConfig, DCMatchConfig
from matchwise.training.methods.dasa import DASAMethod
from matchwise.training.methods.dcmatch import DCMatchMethod
from matchwise.training.parser import parse_run_arguments

PLAN = Path(__file__).parent / "experiments.yaml"
SCRIPTS = Path(__file__).parents[1] / "run_scripts"
RECORDS = Path(__file__).parent / "results" / "records"
METHODS = {"dcmatch": (DCMatchMethod, DCMatchConfig), "dasa": (DASAMethod, DASAConfig)}
EMBEDDER = "embedder"
# Keys of the plan that are no training flags.
RUNNER_KEYS = ("method", "title", "random_keywords", "augment", "best_checkpoints")
# Those of TrainingArguments that change what is learned.
TRAINING_FLAGS = (
    *("learning_rate", "lr_scheduler_type", "warmup_steps", "optim", "weight_decay", "max_grad_norm", "max_steps"),
    *("num_train_epochs", "per_device_train_batch_size", "gradient_accumulation_steps", "label_smoothing_factor"),
    *("train_sampling_strategy", "eval_strategy", "metric_for_best_model", "bf16", "fp16", "seed"),
)

Flags = dict[str, Any]


def read_plan(plan_file: Path) -> dict[str, Any]:
    return yaml.safe_load(plan_file.read_text(encoding="utf-8"))


def sections_of(plan: dict[str, Any], name: str) -> list[Flags]:
    """The data, the encoder and the arm of an experiment."""
    return [plan[section][key] for section, key in zip(("data", "encoders", "arms"), name.split("-"), strict=True)]


def experiments(plan_file: Path) -> Iterator[tuple[str, Flags]]:
    plan = read_plan(plan_file)
    for turn in range(max(map(len, plan["experiments"].values()))):
        for name, seeds in plan["experiments"].items():
            data, encoder, arm = sections_of(plan, name)
            for seed in seeds[turn : turn + 1]:
                flags = data | encoder | arm | {"seed": seed}
                if recipe := flags.pop("recipe", None):
                    flags = _read_recipe(recipe) | flags
                given = {key: value for key, value in flags.items() if key != "title" and value is not None}
                yield f"{name}-{seed}", given


def _read_recipe(name: str) -> Flags:
    """Without its data set, which the plan gives as files."""
    flags = read_plan(SCRIPTS / "configs" / f"{name}.yaml")
    # YAML reads 2e-5 as a string.
    return flags | {"task_name": None, "learning_rate": float(flags["learning_rate"])}


def as_arguments(flags: Flags) -> list[str]:
    arguments = []
    for name, value in flags.items():
        if isinstance(value, list):
            arguments += [f"--{name}", *value]
        elif name not in RUNNER_KEYS:
            arguments.append(f"--{name}={json.dumps(value) if isinstance(value, dict) else value}")
    return arguments


def resolved_settings(flags: Flags) -> Flags:
    """The flags, with the defaults that stand in for those not given."""
    if flags["method"] == EMBEDDER:
        return {name: flags[name] for name in ("method", "model_name_or_path", "validation_file", "test_file")}
    method_class, config_class = METHODS[flags["method"]]
    arguments = as_arguments(flags | {"output_dir": "unused"})
    settings, (method,) = parse_run_arguments(flags["method"], arguments, method_class)
    values = {name: getattr(settings.training, name) for name in TRAINING_FLAGS}
    for name, value in dataclasses.asdict(method).items():
        values[name] = getattr(config_class, name, None) if value is None else value
    return json.loads(json.dumps({name: value for name, value in (values | flags).items() if value is not None}))


def is_current(stored: Path, flags: Flags, settings: Flags) -> bool:
    """A setting that did not exist when the record was made does not outdate it, unless the experiment gives it.

    Nor does bf16, which is chosen to suit the machine.
    """
    if not stored.exists():
        return False
    before = json.loads(stored.read_text(encoding="utf-8"))["settings"]
    return all(before.get(name) == settings.get(name) for name in {*before, *flags} - {"bf16"})
