"""Turns a command line, or a JSON or YAML file, into the settings of a run."""

import dataclasses
import difflib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import torch
import yaml
from transformers import HfArgumentParser, TrainingArguments

from matchwise.errors import MatchwiseError
from matchwise.training.flags import DataFlags, ModelFlags
from matchwise.training.method import Method

# Where these differ from TrainingArguments' own defaults. None is settled by `_plan_checkpoints`.
_DEFAULTS = {
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 32,
    "warmup_steps": 0.1,
    "logging_steps": 0.05,
    "save_total_limit": 1,
    "eval_strategy": None,
    "save_strategy": None,
    "load_best_model_at_end": None,
}
_DEV_SCORES = ("accuracy", "f1", "macro_f1", "loss")
_STAGES = {"do_train": "train_file", "do_eval": "validation_file", "do_predict": "test_file"}


@dataclass(frozen=True)
class Settings:
    model: ModelFlags
    data: DataFlags
    method: Method
    training: TrainingArguments


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise MatchwiseError(f"{message}. See `{self.prog} --help`.")


def parse_settings(method_class: type[Method], arguments: Sequence[str]) -> Settings:
    """`arguments` are flags, or a settings file and then any flags that override it."""
    groups: list[Any] = [ModelFlags, DataFlags, method_class, TrainingArguments]
    # No abbreviations: a flag added later would make them ambiguous.
    parser = _Parser(
        groups, prog=f"matchwise train {method_class.name}", usage="%(prog)s [FILE] [FLAGS]", allow_abbrev=False
    )
    parser.description = "Train, evaluate and predict. FILE is JSON or YAML that holds flags."
    parser.set_defaults(**_DEFAULTS)
    if arguments and not arguments[0].startswith("-"):
        arguments = [*_flags_in_file(Path(arguments[0])), *arguments[1:]]

    namespace, unknown = parser.parse_known_args(arguments)
    values = vars(namespace)
    if unknown:
        name = unknown[0].partition("=")[0]
        close = difflib.get_close_matches(name.lstrip("-"), values, n=1)
        parser.error(f"Unknown argument {name}" + (f": did you mean --{close[0]}" if close else ""))
    _check(values)
    _plan_stages(values)
    _plan_checkpoints(values)
    values["dataloader_pin_memory"] &= torch.cuda.is_available()
    try:
        return Settings(*(group(**_fields_of(group, values)) for group in groups))
    except (ValueError, OSError) as error:
        parser.error(str(error).rstrip("."))


def _fields_of(group: Any, values: dict[str, Any]) -> dict[str, Any]:
    return {field.name: values[field.name] for field in dataclasses.fields(group) if field.init}


def _flags_in_file(path: Path) -> list[str]:
    """The file's settings as flags, so that they get the same types and checks as typed ones."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        settings = json.loads(text) if path.suffix.lower() == ".json" else yaml.safe_load(text)
    except (OSError, ValueError, yaml.YAMLError) as error:
        cause = error.strerror if isinstance(error, OSError) else " ".join(str(error).split())
        raise MatchwiseError(
            f"Cannot read the settings file {path}: {cause}. Give JSON or YAML here, and pairs with --train_file."
        ) from error
    if not isinstance(settings, dict):
        raise MatchwiseError(f"{path} does not map flags to values. If it holds pairs, give it with --train_file.")
    flags = []
    for name, value in settings.items():
        if isinstance(value, list):
            flags += [f"--{name}", *map(str, value)] if value else []
        elif value is False and name.endswith("_strategy"):
            # YAML reads a bare `no` as false.
            flags.append(f"--{name}=no")
        elif value is not None:
            flags.append(f"--{name}={json.dumps(value) if isinstance(value, dict) else value}")
    return flags


def _check(values: dict[str, Any]) -> None:
    """Refuse what Trainer would accept and fail on later."""
    if values["output_dir"] is None:
        raise MatchwiseError("Say where the run is to be kept, with --output_dir FOLDER.")
    if values["push_to_hub"]:
        raise MatchwiseError(
            "--push_to_hub is not supported: it would upload the whole output folder, your test texts included. "
            "Train without it, then call push_to_hub() on the model and on its tokenizer."
        )
    for name in ("per_device_train_batch_size", "per_device_eval_batch_size", "gradient_accumulation_steps"):
        if values[name] < 1:
            raise MatchwiseError(f"--{name} is {values[name]}. Give 1 or more.")
    if not (0 < values["num_train_epochs"] < math.inf and 0 <= values["learning_rate"] < math.inf):
        raise MatchwiseError("--num_train_epochs must be above 0, and --learning_rate 0 or more. Correct them.")
    if (metric := values["metric_for_best_model"]) is not None and metric.removeprefix("eval_") not in _DEV_SCORES:
        raise MatchwiseError(f"--metric_for_best_model is {metric}. Choose from {', '.join(_DEV_SCORES)}.")


def _plan_stages(values: dict[str, Any]) -> None:
    """With no --do_* flag, each file that is given has its stage."""
    evaluates_in_training = values["eval_strategy"] not in (None, "no")
    if any(values[stage] for stage in _STAGES):
        values["do_eval"] |= evaluates_in_training or (values["do_train"] and values["validation_file"] is not None)
        for stage, file in _STAGES.items():
            if values[stage] and values[file] is None:
                raise MatchwiseError(f"--{stage} needs --{file}. Give one, or leave out every --do_* flag.")
    else:
        values.update({stage: values[file] is not None for stage, file in _STAGES.items()})
        if not any(values[stage] for stage in _STAGES):
            raise MatchwiseError("There is nothing to train on. Give labelled pairs with --train_file FILE.")
        # With no --validation_file, dev pairs are held out.
        values["do_eval"] |= values["do_train"]


def _plan_checkpoints(values: dict[str, Any]) -> None:
    """Unless told otherwise, save whenever the dev pairs are scored, and end with the best."""
    if values["eval_strategy"] is None:
        by_steps = values["eval_steps"] is not None or values["save_strategy"] == "steps"
        values["eval_strategy"] = ("steps" if by_steps else "epoch") if values["do_eval"] else "no"
        if values["save_strategy"] == "steps" and values["eval_steps"] is None:
            values["eval_steps"] = values["save_steps"]
    evaluates = values["eval_strategy"] != "no"
    if values["save_strategy"] is None:
        values["save_strategy"] = values["eval_strategy"] if evaluates else "epoch"
        if values["save_strategy"] == "steps" and values["save_steps"] == TrainingArguments.save_steps:
            values["save_steps"] = values["eval_steps"] or values["logging_steps"]
    if values["load_best_model_at_end"] is None:
        values["load_best_model_at_end"] = evaluates and values["save_strategy"] in (values["eval_strategy"], "best")
    if evaluates and values["metric_for_best_model"] is None:
        values["metric_for_best_model"] = "accuracy"
