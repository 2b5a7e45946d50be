"""Finds the checkpoint to resume from, and checks that it belongs to the same run."""

import logging
import re
import zipfile
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError
from transformers import AutoConfig, PreTrainedConfig, TrainingArguments

import matchwise.modeling  # noqa: F401 (registers our models with the Auto classes)
from matchwise._modeling.errors import is_damaged, reporting_load_errors
from matchwise.errors import MatchwiseError

logger = logging.getLogger(__name__)

RECORD_FILE = "run_facts.json"
# The values of --resume_from_checkpoint that ask for the newest checkpoint in --output_dir.
LATEST = ("true", "latest")

_CHECKPOINT = re.compile(r"checkpoint-\d+")
_INEXACT = "It will not end as an unbroken run would."


class SavedAs(BaseModel):
    only_model: bool
    processes: int


class RunRecord(BaseModel):
    """What a checkpoint records of its run, beyond its config. The config's format number covers this file too."""

    # A resumed run is refused if one of these differs. Each key completes "was trained with other ...".
    fixed: dict[str, str | int | None]
    # It gets a warning if one of these flags differs, or the version of one of matchwise's built-in rules.
    schedule: dict[str, int | float]
    rules: dict[str, int]
    saved_as: SavedAs

    @classmethod
    def of(cls, checkpoint: Path) -> Self | None:
        """None for a checkpoint that was saved from Python, and not by a training command."""
        path = checkpoint / RECORD_FILE
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else None
        except ValidationError as error:
            raise MatchwiseError(f"{path} is damaged, or from a later release. Use another checkpoint.") from error


def find_checkpoint(training: TrainingArguments) -> Path | None:
    """The newest complete checkpoint, up to the one that --resume_from_checkpoint names. None starts afresh."""
    if (asked := training.resume_from_checkpoint) is None:
        return None
    wants_latest = asked.lower() in LATEST
    named = Path(str(training.output_dir) if wants_latest else asked)
    if _CHECKPOINT.fullmatch(named.name) and named.is_dir():
        candidates = [path for path in checkpoints_in(named.parent) if _step(path) <= _step(named)]
    else:
        is_renamed_checkpoint = not wants_latest and (named / "trainer_state.json").is_file()
        candidates = checkpoints_in(named) or ([named] if is_renamed_checkpoint else [])
    if checkpoint := first_complete(candidates, ["config.json", "model*.safetensors"], training.save_on_each_node):
        return checkpoint
    if not wants_latest:
        raise MatchwiseError(
            f"--resume_from_checkpoint {asked} holds no complete checkpoint. Give a run's folder or one of its "
            "checkpoint-N, or the flag alone to start afresh where there is none."
        )
    if not candidates and (named / "model.safetensors").exists():
        raise MatchwiseError(
            f"{named} holds a saved model and no checkpoint, so there is no training to resume. `matchwise calibrate` "
            "and `matchwise evaluate` do what may be left."
        )
    logger.warning("%s holds no complete checkpoint, so the run starts from its first step.", named)
    return None


def checkpoints_in(folder: Path) -> list[Path]:
    """The newest comes first."""
    found = [path for path in folder.glob("checkpoint-*") if _CHECKPOINT.fullmatch(path.name) and path.is_dir()]
    return sorted(found, key=_step, reverse=True)


def first_complete(checkpoints: Iterable[Path], model_files: list[str], on_each_node: bool = False) -> Path | None:
    """Skips those that a killed run left half-written. `model_files` are glob patterns that each must match."""
    for checkpoint in checkpoints:
        if (damage := _damage(checkpoint, model_files, on_each_node)) is None:
            logger.info("Resuming from %s", checkpoint)
            return checkpoint
        logger.warning("Skipping %s, which was left half-written: %s.", checkpoint, damage)
    return None


def check_same_run(checkpoint: Path, config: PreTrainedConfig, record: RunRecord) -> None:
    """Refuse to resume with other data or another model, and warn of whatever else will change the outcome."""
    with reporting_load_errors(checkpoint):
        stored_settings = _model_settings(AutoConfig.from_pretrained(checkpoint))
    for name, value in _model_settings(config).items():
        if stored_settings.get(name) != value:
            raise MatchwiseError(
                f"{checkpoint} was trained with {name} {stored_settings.get(name)}, and this run has {value}. Resume "
                "with the flags that started it."
            )
    if not (has_optimizer := _has_optimizer(checkpoint)):
        logger.warning("%s holds only the model, so the optimizer and the rate's schedule start afresh.", checkpoint)
    if (stored := RunRecord.of(checkpoint)) is None:
        logger.warning("%s does not record its data, so nothing shows that this run has the same.", checkpoint)
        return
    for name, value in record.schedule.items():
        if (old := stored.schedule.get(name, value)) != value:
            effect = _INEXACT + " It goes on at the checkpoint's rate." * (name == "learning_rate" and has_optimizer)
            logger.warning("%s was trained with %s %s, and this run has %s. %s", checkpoint, name, old, value, effect)
    for name, version in record.rules.items():
        # Rules get a version number with their first change.
        if stored.rules.get(name, 1) != version:
            logger.warning("%s was trained with the %s rules of another release. %s", checkpoint, name, _INEXACT)
    if changed := [name for name, value in record.fixed.items() if stored.fixed.get(name, value) != value]:
        raise MatchwiseError(
            f"{checkpoint} was trained with other {' and '.join(changed)} than this run has. Resume with the files and "
            "flags that started it, and with the same release if pairs were held out or generated. To go on with new "
            "data, give a finished model as --model_name_or_path."
        )


def _step(checkpoint: Path) -> int:
    return int(checkpoint.name.rpartition("-")[2])


def _damage(checkpoint: Path, model_files: list[str], on_each_node: bool) -> str | None:
    """The files that it needs follow from how it was saved, which need not be how this run would save it."""
    if truncated := next(filter(_is_truncated, checkpoint.rglob("*.*")), None):
        return f"{truncated.name} is cut short"
    record = RunRecord.of(checkpoint)
    saved_as = record.saved_as if record else SavedAs(only_model=not _has_optimizer(checkpoint), processes=1)
    needed = dict.fromkeys(["trainer_state.json", *model_files], 1)
    if not saved_as.only_model:
        # Each process writes a random state of its own, after everything else.
        needed["rng_state*.pth"] = 1 if on_each_node else saved_as.processes
        # DeepSpeed keeps the optimizer in global_stepN/, and writes `latest` when that is complete.
        needed |= {"latest": 1} if any(checkpoint.glob("global_step*")) else {"optimizer*": 1, "scheduler.pt": 1}
    missing = (pattern for pattern, count in needed.items() if len(list(checkpoint.glob(pattern))) < count)
    return next((f"it lacks {pattern}" for pattern in missing), None)


def _has_optimizer(checkpoint: Path) -> bool:
    return any(checkpoint.glob("optimizer*")) or any(checkpoint.glob("global_step*"))


def _is_truncated(path: Path) -> bool:
    if path.suffix in (".pt", ".pth"):
        # torch writes a zip file, whose index comes last.
        return not zipfile.is_zipfile(path)
    return path.suffix in (".json", ".safetensors") and is_damaged(path)


def _model_settings(config: PreTrainedConfig) -> dict[str, object]:
    added = {field.name for field in fields(config)} - {field.name for field in fields(PreTrainedConfig)}
    names = ["model_type", "id2label", *sorted(added - {"encoder_config", "pack_tokens", "languages"})]
    encoder = config.get_text_config()
    shape = {"encoder layers": encoder.num_hidden_layers, "encoder width": encoder.hidden_size}
    return {name: getattr(config, name) for name in names} | shape
