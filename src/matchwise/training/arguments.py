"""Turns a command line, or a JSON or YAML file, into the settings of a run."""

import dataclasses
import difflib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import torch
from transformers import HfArgumentParser, TrainingArguments

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.training.auto.flags import AutoFlags
from matchwise.training.command_line import as_flags
from matchwise.training.flags import CalibrationFlags, DataFlags, ModelFlags, near_miss_share
from matchwise.training.methods import METHOD_FOR
from matchwise.training.methods.base import Method
from matchwise.training.resuming import LATEST

# Where these differ from TrainingArguments' own defaults. None is settled by `_plan_checkpoints`.
_DEFAULTS = {
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 32,
    "warmup_steps": 0.1,
    "logging_steps": 0.05,
    "save_total_limit": 1,
    "eval_strategy": None,
    "save_strategy": None,
    "save_steps": None,
    "load_best_model_at_end": None,
}
# For the runs that do more than train a cross-encoder. The default encoders are small, and bear the higher rate.
_SHORT_SCHEDULE = {"num_train_epochs": 2, "learning_rate": 1e-4}
_DEV_SCORES = ("accuracy", "f1", "macro_f1", "loss")
_NEEDS_ALL_SCORES = "the dev score needs all predictions at once. Leave it out."
_UNSUPPORTED = {
    "batch_eval_metrics": _NEEDS_ALL_SCORES,
    "prediction_loss_only": _NEEDS_ALL_SCORES,
    "eval_do_concat_batches": _NEEDS_ALL_SCORES,
    "length_column_name": "the run counts each pair's tokens itself. Leave it out.",
}
_RANGES = {
    **dict.fromkeys(("per_device_train_batch_size", "per_device_eval_batch_size"), (1, math.inf)),
    **dict.fromkeys(("num_train_epochs", "learning_rate", "weight_decay", "adam_epsilon"), (0, math.inf)),
    **dict.fromkeys(("label_smoothing_factor", "adam_beta1", "adam_beta2"), (0, 1)),
    **dict.fromkeys(("seed", "data_seed"), (0, 2**32)),
    **dict.fromkeys(("gradient_accumulation_steps", "lora_rank", "early_stopping_patience"), (1, math.inf)),
    **dict.fromkeys(("max_train_samples", "max_eval_samples", "max_predict_samples"), (1, math.inf)),
}
_STAGES = {"do_train": "train_file", "do_eval": "validation_file", "do_predict": "test_file"}


@dataclass(frozen=True)
class Settings:
    model: ModelFlags
    data: DataFlags
    method: Method
    calibration: CalibrationFlags
    training: TrainingArguments
    # The run pushes by itself, once the calibration and the card are there, so `training` says not to.
    pushes: bool


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise MatchwiseError(f"{message}. See `{self.prog} --help`.")


def parse_settings(method_class: type[Method], arguments: Sequence[str]) -> Settings:
    """`arguments` are flags, or a settings file and then any flags that override it."""
    settings_with, (method,) = _parse(method_class.name, [method_class], arguments)
    return settings_with(method=method)


def parse_auto_settings(arguments: Sequence[str]) -> tuple[dict[str, Settings], AutoFlags]:
    """The settings for each language, since the texts have yet to show which it is."""
    settings_with, (own, *methods) = _parse("auto", [AutoFlags, *METHOD_FOR.values()], arguments)
    return {language: settings_with(method=one) for language, one in zip(METHOD_FOR, methods, strict=True)}, own


def _parse(name: str, own_groups: list[Any], arguments: Sequence[str]) -> tuple[Callable[..., Settings], list[Any]]:
    groups: list[Any] = [DataFlags, ModelFlags, *own_groups, CalibrationFlags, TrainingArguments]
    # No abbreviations: a flag added later would make them ambiguous.
    parser = _Parser(groups, prog=f"matchwise train {name}", usage="%(prog)s [FILE] [FLAGS]", allow_abbrev=False)
    parser.description = "FILE is JSON or YAML that holds flags. --threads N sets a CPU's threads."
    parser.description += (
        " With no --model_name_or_path, `train auto` and --own_embeddings default to {num_train_epochs} epochs at a "
        "rate of {learning_rate:g}."
    ).format(**_SHORT_SCHEDULE)
    parser.set_defaults(**_DEFAULTS)
    parser._option_string_actions["--near_misses"].type = near_miss_share
    resume = parser._option_string_actions["--resume_from_checkpoint"]
    resume.nargs, resume.const = "?", LATEST[0]
    resume.help = "A run's folder, or one of its checkpoints. Given bare, the newest whole one in --output_dir."

    flags = as_flags(arguments)
    given, _ = parser.parse_known_args(flags)
    if given.model_name_or_path is None and (name == "auto" or given.own_embeddings):
        parser.set_defaults(**_SHORT_SCHEDULE)
    namespace, unknown = parser.parse_known_args(flags)
    values = vars(namespace)
    if unknown:
        typed = unknown[0].partition("=")[0]
        close = difflib.get_close_matches(typed.lstrip("-"), values, n=1)
        parser.error(f"Unknown argument {typed}" + (f": did you mean --{close[0]}" if close else ""))
    _check(values)
    _plan_stages(values)
    _plan_checkpoints(values)
    values["dataloader_pin_memory"] &= torch.cuda.is_available()
    if str(values["resume_from_checkpoint"]).lower() == "false":
        values["resume_from_checkpoint"] = None
    pushes, values["push_to_hub"] = values["push_to_hub"], False
    if pushes and not values["do_train"]:
        raise MatchwiseError("--push_to_hub uploads the model that the run trains. For another, use `matchwise push`.")
    if values["deepspeed"]:
        import_extra("deepspeed", "deepspeed", "--deepspeed")
    try:
        data, model, *own, calibration, training = (group(**_fields_of(group, values)) for group in groups)
        return partial(Settings, model, data, calibration=calibration, training=training, pushes=pushes), own
    except (ValueError, OSError) as error:
        parser.error(str(error).rstrip("."))


def _fields_of(group: Any, values: dict[str, Any]) -> dict[str, Any]:
    return {field.name: values[field.name] for field in dataclasses.fields(group) if field.init}


def _check(values: dict[str, Any]) -> None:
    """Refuse what Trainer would accept and fail on later."""
    if values["output_dir"] is None:
        raise MatchwiseError("Say where the run is to be kept, with --output_dir FOLDER.")
    for name, reason in _UNSUPPORTED.items():
        if values[name] != getattr(TrainingArguments, name):
            raise MatchwiseError(f"--{name} {values[name]} is not supported: {reason}")
    for name, (lowest, past_highest) in _RANGES.items():
        if values[name] is not None and not lowest <= values[name] < past_highest:
            allowed = f"{lowest:g} or more" if past_highest == math.inf else f"from {lowest} to below {past_highest}"
            raise MatchwiseError(f"--{name} is {values[name]}. Give a finite value, {allowed}.")
    if values["push_to_hub"] and values["hub_strategy"] in ("checkpoint", "all_checkpoints"):
        raise MatchwiseError(
            "The model is pushed once, at the end, and checkpoints never are. Leave out --hub_strategy."
        )
    if values["max_steps"] == 0 or values["num_train_epochs"] == 0:
        raise MatchwiseError("--max_steps or --num_train_epochs is 0, which trains nothing. Give more.")
    if (metric := values["metric_for_best_model"]) is not None and metric.removeprefix("eval_") not in _DEV_SCORES:
        raise MatchwiseError(f"--metric_for_best_model is {metric}. Choose from {', '.join(_DEV_SCORES)}.")


def _plan_stages(values: dict[str, Any]) -> None:
    """With no --do_* flag, each file that is given has its stage, and so has each split of a data set."""
    has_splits = bool(values["task_name"] or values["dataset_name"])
    is_given = {stage: has_splits or values[file] is not None for stage, file in _STAGES.items()}
    evaluates_in_training = values["eval_strategy"] not in (None, "no") or values["eval_on_start"]
    if any(values[stage] for stage in _STAGES):
        values["do_eval"] |= evaluates_in_training or (values["do_train"] and is_given["do_eval"])
        for stage, file in _STAGES.items():
            if values[stage] and not is_given[stage]:
                raise MatchwiseError(f"--{stage} needs --{file}. Give one, or leave out every --do_* flag.")
    else:
        values.update(is_given)
        if not any(values[stage] for stage in _STAGES):
            raise MatchwiseError("There is nothing to train on. Give labelled pairs with --train_file FILE.")
        # With no --validation_file, dev pairs are held out.
        values["do_eval"] |= values["do_train"]


def _plan_checkpoints(values: dict[str, Any]) -> None:
    """Unless told otherwise, save whenever the dev pairs are scored, and end with the best."""
    interval = values["eval_steps"] or values["save_steps"]
    if values["eval_strategy"] == "steps":
        interval = interval or values["logging_steps"]
    elif values["eval_strategy"] is None:
        by_steps = interval is not None or values["save_strategy"] == "steps"
        values["eval_strategy"] = ("steps" if by_steps else "epoch") if values["do_eval"] else "no"
    evaluates = values["eval_strategy"] != "no"
    if values["save_strategy"] is None:
        unprompted = values["eval_strategy"] if evaluates else "epoch"
        values["save_strategy"] = unprompted if values["save_steps"] is None else "steps"
    for name in ("eval_steps", "save_steps"):
        values[name] = values[name] or interval or TrainingArguments.save_steps
    if values["load_best_model_at_end"] is None:
        values["load_best_model_at_end"] = evaluates and values["save_strategy"] in (values["eval_strategy"], "best")
    if evaluates and values["metric_for_best_model"] is None:
        values["metric_for_best_model"] = "accuracy"
    if values["early_stopping_patience"]:
        if not values["load_best_model_at_end"]:
            raise MatchwiseError(
                "--early_stopping_patience needs dev pairs, and a checkpoint whenever they are scored. Give "
                "--validation_file, and leave --save_strategy and --load_best_model_at_end as they are."
            )
        # Or a resumed run would count from 0 again.
        values["restore_callback_states_from_checkpoint"] = True
