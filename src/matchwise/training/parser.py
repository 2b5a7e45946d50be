"""Parses a training command's flags, checks them, and fills in the defaults that depend on other flags."""

import difflib
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NoReturn

import torch
from transformers import HfArgumentParser, TrainingArguments

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.matcher.recipe import SHIPPED
from matchwise.training.arguments import (
    NEAR_MISSES_PER_PAIR,
    CalibrationArguments,
    DataArguments,
    ModelArguments,
    RunArguments,
    check_range,
)
from matchwise.training.checkpoints import LATEST

# Our defaults, where they differ from those of TrainingArguments. `_plan_checkpoints` fills in those that are None.
_DEFAULTS = {
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 32,
    "warmup_steps": 0.1,
    "logging_steps": 0.05,
    "save_total_limit": 1,
    **dict.fromkeys(("eval_strategy", "save_strategy", "save_steps", "load_best_model_at_end")),
}
# A ready model has less to learn than an encoder. An embedder is small, and tolerates a higher rate.
_READY_SCHEDULE, _EMBEDDER_SCHEDULE = {"num_train_epochs": 2}, {"num_train_epochs": 2, "learning_rate": 1e-4}
_DEV_METRICS = ("accuracy", "f1", "macro_f1", "loss")
_UNSUPPORTED = {
    **dict.fromkeys(
        ("batch_eval_metrics", "prediction_loss_only", "eval_do_concat_batches"),
        "the dev score needs all predictions at once",
    ),
    "length_column_name": "the run counts each pair's tokens itself",
}
_FILE_OF_STAGE = {"do_train": "train_file", "do_eval": "validation_file", "do_predict": "test_file"}


class TrainCommandParser(HfArgumentParser):
    """An `HfArgumentParser` that reports a mistake as a `MatchwiseError`."""

    def __init__(self, command: str, dataclass_types: Any, epilog: str | None = None) -> None:
        super().__init__(
            dataclass_types,
            prog=f"matchwise train {command}",
            usage="%(prog)s [FILE] [FLAGS]",
            description="FILE is JSON or YAML that holds flags. --threads N sets the number of CPU threads.",
            epilog=epilog,
            # A flag that is added later would make an abbreviation ambiguous.
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise MatchwiseError(f"{message}. See `{self.prog} --help`.")

    def parse_values(self, flags: Sequence[str]) -> dict[str, Any]:
        namespace, unknown = self.parse_known_args(flags)
        if unknown:
            typed = unknown[0].partition("=")[0]
            close = difflib.get_close_matches(typed.lstrip("-"), vars(namespace), n=1)
            self.error(f"Unknown argument {typed}" + (f": did you mean --{close[0]}" if close else ""))
        return vars(namespace)


def parse_run_arguments(command: str, flags: Sequence[str], *command_types: Any) -> tuple[RunArguments, list[Any]]:
    """`command_types` are the dataclasses of the command's own flags, and an instance of each is returned.

    The first of them is the run's method.
    """
    types = [DataArguments, ModelArguments, *command_types, CalibrationArguments, TrainingArguments]
    epilog = "From a ready matcher, as in `train auto`, the default is 2 epochs. With --own_embeddings it is 2 at 1e-4."
    parser = TrainCommandParser(command, types, epilog)
    parser.set_defaults(**_DEFAULTS)
    near_misses = parser._option_string_actions["--near_misses"]
    near_misses.nargs, near_misses.const, near_misses.type = "?", NEAR_MISSES_PER_PAIR, _number_or_switch
    resume = parser._option_string_actions["--resume_from_checkpoint"]
    resume.nargs, resume.const = "?", LATEST[0]
    resume.help = "A run's folder, or one of its checkpoints. Given bare, the newest complete one in --output_dir."

    values = parser.parse_values(flags)
    name = values["model_name_or_path"]
    if name in SHIPPED or (name is None and (command == "auto" or values["own_embeddings"])):
        parser.set_defaults(**(_EMBEDDER_SCHEDULE if values["own_embeddings"] else _READY_SCHEDULE))
        values = parser.parse_values(flags)
    _check(values)
    _plan_stages(values)
    _plan_checkpoints(values)
    values["dataloader_pin_memory"] &= torch.cuda.is_available()
    if str(values["resume_from_checkpoint"]).lower() == "false":
        values["resume_from_checkpoint"] = None
    push_to_hub, values["push_to_hub"] = values["push_to_hub"], False
    if push_to_hub and not values["do_train"]:
        raise MatchwiseError("--push_to_hub uploads the model that the run trains. For another, use `matchwise push`.")
    if values["deepspeed"]:
        import_extra("deepspeed", "deepspeed", "--deepspeed")
    try:
        data, model, *of_command, calibration, training = (
            kind(**{field.name: values[field.name] for field in fields(kind) if field.init}) for kind in types
        )
    except (ValueError, OSError) as error:
        parser.error(str(error).rstrip("."))
    parser.set_defaults(learning_rate=None)
    is_rate_given = parser.parse_values(flags)["learning_rate"] is not None
    return RunArguments(model, data, of_command[0], calibration, training, push_to_hub, is_rate_given), of_command


def _number_or_switch(value: str) -> float:
    """A settings file cannot give --near_misses bare, so it says `true` or `false`."""
    switches = dict.fromkeys(("true", "yes"), NEAR_MISSES_PER_PAIR) | dict.fromkeys(("false", "no"), 0.0)
    return float(switches.get(value.lower(), value))


def _check(values: dict[str, Any]) -> None:
    """Refuse the values that Trainer would accept, and fail on later."""
    if values["output_dir"] is None:
        raise MatchwiseError("Say where the run is to be kept, with --output_dir FOLDER.")
    for name, reason in _UNSUPPORTED.items():
        if values[name] != getattr(TrainingArguments, name):
            raise MatchwiseError(f"--{name} {values[name]} is not supported: {reason}. Leave it out.")
    check_range(values, "per_device_train_batch_size", "per_device_eval_batch_size", minimum=1)
    check_range(values, "gradient_accumulation_steps", "lora_rank", "early_stopping_patience", minimum=1)
    check_range(values, "max_train_samples", "max_eval_samples", "max_predict_samples", minimum=1)
    check_range(values, "num_train_epochs", "learning_rate", "weight_decay", "adam_epsilon")
    check_range(values, "label_smoothing_factor", "adam_beta1", "adam_beta2", below=1)
    check_range(values, "seed", "data_seed", below=2**32)
    if values["push_to_hub"] and values["hub_strategy"] in ("checkpoint", "all_checkpoints"):
        raise MatchwiseError("The model is pushed once, at the end, without checkpoints. Leave out --hub_strategy.")
    if values["max_steps"] == 0 or values["num_train_epochs"] == 0:
        raise MatchwiseError("--max_steps or --num_train_epochs is 0, which trains nothing. Give more.")
    if (metric := values["metric_for_best_model"]) is not None and metric.removeprefix("eval_") not in _DEV_METRICS:
        raise MatchwiseError(f"--metric_for_best_model is {metric}. Choose from {', '.join(_DEV_METRICS)}.")


def _plan_stages(values: dict[str, Any]) -> None:
    """With no --do_* flag, run the stage of each file that is given, and of each split of a data set."""
    has_splits = bool(values["task_name"] or values["dataset_name"])
    has_data = {stage: has_splits or values[file] is not None for stage, file in _FILE_OF_STAGE.items()}
    if any(values[stage] for stage in _FILE_OF_STAGE):
        evaluates_in_training = values["eval_strategy"] not in (None, "no") or values["eval_on_start"]
        values["do_eval"] |= evaluates_in_training or (values["do_train"] and has_data["do_eval"])
        for stage, file in _FILE_OF_STAGE.items():
            if values[stage] and not has_data[stage]:
                raise MatchwiseError(f"--{stage} needs --{file}. Give one, or leave out every --do_* flag.")
    elif any(has_data.values()):
        # With no --validation_file, dev pairs are held out from the training pairs.
        values.update(has_data, do_eval=has_data["do_eval"] or has_data["do_train"])
    else:
        raise MatchwiseError("There is nothing to train on. Give labelled pairs with --train_file FILE.")


def _plan_checkpoints(values: dict[str, Any]) -> None:
    """Unless the flags say otherwise, save a checkpoint at each evaluation, and load the best one at the end."""
    interval = values["eval_steps"] or values["save_steps"]
    if values["eval_strategy"] == "steps":
        interval = interval or values["logging_steps"]
    elif values["eval_strategy"] is None:
        by_steps = interval is not None or values["save_strategy"] == "steps"
        values["eval_strategy"] = ("steps" if by_steps else "epoch") if values["do_eval"] else "no"
    evaluates = values["eval_strategy"] != "no"
    if values["save_strategy"] is None:
        default = values["eval_strategy"] if evaluates else "epoch"
        values["save_strategy"] = default if values["save_steps"] is None else "steps"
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
        # Otherwise a resumed run would count its patience from 0 again.
        values["restore_callback_states_from_checkpoint"] = True
