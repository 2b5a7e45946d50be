"""Finds the checkpoint to resume from, and refuses to resume it as another run."""

import json
import logging
import re
import zipfile
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from transformers import AutoConfig, PreTrainedConfig, TrainingArguments

from matchwise.errors import MatchwiseError
from matchwise.modeling.errors import reporting_load_errors

logger = logging.getLogger(__name__)

FACTS_FILE = "run_facts.json"
# Its parts: what may not change, the flags and the built-in rules that change the outcome, and which files it has.
FIXED, SCHEDULE, RULES, SAVED_AS = "fixed", "schedule", "rules", "saved_as"
LATEST = ("true", "latest")

_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
_FORMER_DEFAULTS = {"ds_weight": (1.0, 0.1), "dc_weight": (1.0,)}


def find_checkpoint(training: TrainingArguments) -> Path | None:
    """The newest whole one, up to the one that is named. `None` starts afresh."""
    asked = training.resume_from_checkpoint
    if asked is None:
        return None
    named = Path(str(training.output_dir) if asked.lower() in LATEST else asked)
    if _CHECKPOINT.fullmatch(named.name) and named.is_dir():
        candidates = [path for path in checkpoints_in(named.parent) if _step(path) <= _step(named)]
    else:
        is_renamed = asked.lower() not in LATEST and (named / "trainer_state.json").is_file()
        candidates = checkpoints_in(named) or [named] * is_renamed
    for candidate in candidates:
        if (fault := _fault(candidate, training)) is None:
            logger.info("Resuming from %s", candidate)
            return candidate
        logger.warning("Skipping %s, which was left half-written: %s.", candidate, fault)
    if asked.lower() not in LATEST:
        raise MatchwiseError(
            f"--resume_from_checkpoint {asked} holds no whole checkpoint. Give a run's folder or one of its "
            "checkpoint-N, or the flag alone to start afresh where there is none."
        )
    if not candidates and (named / "model.safetensors").exists():
        raise MatchwiseError(
            f"{named} holds a saved model and no checkpoint, so there is no training to resume. `matchwise calibrate` "
            "and `matchwise evaluate` do what may be left."
        )
    logger.warning("%s holds no whole checkpoint, so the run starts from its first step.", named)
    return None


def resumes_in(folder: Path, checkpoint: Path | None, training: TrainingArguments) -> bool:
    """Whether the run goes on with the one in `folder`: from its checkpoint, or afresh for want of a whole one."""
    if checkpoint is not None:
        return checkpoint.resolve().parent == folder.resolve()
    return training.resume_from_checkpoint is not None and bool(checkpoints_in(folder))


def checkpoints_in(folder: Path) -> list[Path]:
    """The newest first."""
    found = [path for path in folder.glob("checkpoint-*") if _CHECKPOINT.fullmatch(path.name) and path.is_dir()]
    return sorted(found, key=_step, reverse=True)


def stored_config(checkpoint: Path) -> PreTrainedConfig:
    with reporting_load_errors(checkpoint):
        return AutoConfig.from_pretrained(checkpoint)


def with_former_defaults(flags: Any, stored: PreTrainedConfig) -> Any:
    """A method's flags, with what the checkpoint had by default where that default has since changed."""
    for name, former in _FORMER_DEFAULTS.items():
        if (value := getattr(stored, name, None)) in former and getattr(flags, name, value) is None:
            logger.info("The checkpoint's %s of %g is kept.", name, value)
            flags = replace(flags, **{name: value})
    return flags


def check_same_run(checkpoint: Path, stored: PreTrainedConfig, config: PreTrainedConfig, facts: dict[str, Any]) -> None:
    """`facts` are what the config does not hold, such as digests of the data."""
    before, now = _settings(stored), _settings(config)
    for name, value in now.items():
        if before.get(name) != value:
            raise MatchwiseError(
                f"{checkpoint} was trained with {name} {before.get(name)}, and this run has {value}. Resume with the "
                "flags that started it."
            )
    if not _has_optimizer(checkpoint):
        logger.warning("%s holds only the model, so the optimizer and the rate's schedule start afresh.", checkpoint)
    if not (recorded := _facts_of(checkpoint)):
        logger.warning("%s does not record its data, so nothing shows that this run has the same.", checkpoint)
        return
    for name, value in facts[SCHEDULE].items():
        if recorded[SCHEDULE].get(name, value) != value:
            logger.warning(
                "%s was trained with %s %s, and this run has %s. It will not end as an unbroken run would.%s",
                *(checkpoint, name, recorded[SCHEDULE][name], value),
                " The checkpoint's rate is the one that holds."
                * (name == "learning_rate" and _has_optimizer(checkpoint)),
            )
    for name, version in facts[RULES].items():
        # A checkpoint that records no version was made with the first.
        if recorded.get(RULES, {}).get(name, 1) != version:
            logger.warning(
                "%s was trained with the %s rules of another release. It will not end as an unbroken run would.",
                *(checkpoint, name),
            )
    if changed := [name for name, value in facts[FIXED].items() if recorded[FIXED].get(name, value) != value]:
        raise MatchwiseError(
            f"{checkpoint} was trained with other {' and '.join(changed)} than this run has. Resume with the files and "
            "flags that started it, and with the same release if pairs were held out or generated. To go on with new "
            "data, give a finished model as --model_name_or_path."
        )


def _step(checkpoint: Path) -> int:
    return int(checkpoint.name.rpartition("-")[2])


def _fault(checkpoint: Path, training: TrainingArguments) -> str | None:
    """Judged by how the checkpoint was saved, which need not be how this run would save it."""
    if cut_short := [path for path in checkpoint.rglob("*.*") if not is_whole(path)]:
        return f"{cut_short[0].name} is cut short"
    saved_as = _facts_of(checkpoint).get(SAVED_AS) or {"only_model": not _has_optimizer(checkpoint), "processes": 1}
    needed = {"trainer_state.json": 1, "config.json": 1, "model*.safetensors": 1}
    if not saved_as["only_model"]:
        # Each process writes its own, last.
        needed["rng_state*.pth"] = 1 if training.save_on_each_node else saved_as["processes"]
        needed |= {"latest": 1} if any(checkpoint.glob("global_step*")) else {"optimizer*": 1, "scheduler.pt": 1}
    lacking = (pattern for pattern, count in needed.items() if len(list(checkpoint.glob(pattern))) < count)
    return next((f"it lacks {pattern}" for pattern in lacking), None)


def _has_optimizer(checkpoint: Path) -> bool:
    return any(checkpoint.glob("optimizer*")) or any(checkpoint.glob("global_step*"))


def _facts_of(checkpoint: Path) -> dict[str, Any]:
    path = checkpoint / FACTS_FILE
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def is_whole(path: Path) -> bool:
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            with safe_open(path, "pt"):
                pass
    except (OSError, ValueError, SafetensorError):
        return False
    # torch writes a zip file, whose index comes last.
    return path.suffix not in (".pt", ".pth") or zipfile.is_zipfile(path)


def _settings(config: PreTrainedConfig) -> dict[str, object]:
    own = {field.name for field in fields(config)} - {field.name for field in fields(PreTrainedConfig)}
    names = ["model_type", "id2label", *sorted(own - {"encoder_config", "pack_tokens"})]
    encoder = config.get_text_config()
    shape = {"encoder layers": encoder.num_hidden_layers, "encoder width": encoder.hidden_size}
    return {name: getattr(config, name) for name in names} | shape
