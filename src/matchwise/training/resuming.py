"""Finds the checkpoint to resume from, and refuses to resume it as another run."""

import json
import logging
import re
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from transformers import AutoConfig, PreTrainedConfig, TrainingArguments

from matchwise.errors import MatchwiseError
from matchwise.modeling.encoders import reporting_load_errors

logger = logging.getLogger(__name__)

FACTS_FILE = "run_facts.json"
LATEST = ("true", "latest")

_CHECKPOINT = re.compile(r"checkpoint-(\d+)")


def find_checkpoint(training: TrainingArguments) -> Path | None:
    """The newest whole one, up to the one that is named. `None` starts afresh."""
    asked = training.resume_from_checkpoint
    if asked is None:
        return None
    named = Path(str(training.output_dir) if asked.lower() in LATEST else asked)
    if _CHECKPOINT.fullmatch(named.name) and named.is_dir():
        candidates = [path for path in checkpoints_in(named.parent) if _step(path) <= _step(named)]
    else:
        candidates = checkpoints_in(named) or [named] * (named / "trainer_state.json").is_file()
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
    logger.warning("%s holds no whole checkpoint, so the run starts from its first step.", named)
    return None


def checkpoints_in(folder: Path) -> list[Path]:
    """The newest first."""
    found = [path for path in folder.glob("checkpoint-*") if _CHECKPOINT.fullmatch(path.name) and path.is_dir()]
    return sorted(found, key=_step, reverse=True)


def check_same_run(checkpoint: Path, config: PreTrainedConfig, facts: dict[str, Any]) -> None:
    """`facts` are what the config does not hold, such as digests of the data."""
    with reporting_load_errors(checkpoint):
        stored = AutoConfig.from_pretrained(checkpoint)
    before, now = _settings(stored), _settings(config)
    for name, value in now.items():
        if before.get(name) != value:
            raise MatchwiseError(
                f"{checkpoint} was trained with {name} {before.get(name)}, and this run has {value}. Resume with the "
                "flags that started it."
            )
    if not (checkpoint / FACTS_FILE).exists():
        logger.warning("%s does not record its data, so nothing shows that this run has the same.", checkpoint)
        return
    recorded = json.loads((checkpoint / FACTS_FILE).read_text(encoding="utf-8"))
    if changed := [name for name in facts if recorded.get(name, facts[name]) != facts[name]]:
        raise MatchwiseError(
            f"{checkpoint} was trained with other {' and '.join(changed)} than this run has. Resume with the files and "
            "flags that started it. To go on with new data, give a finished model as --model_name_or_path."
        )


def _step(checkpoint: Path) -> int:
    return int(checkpoint.name.rpartition("-")[2])


def _fault(checkpoint: Path, training: TrainingArguments) -> str | None:
    needed = {"trainer_state.json": 1, "config.json": 1, "model*.safetensors": 1}
    if not training.save_only_model:
        needed["rng_state*.pth"] = 1
        is_sharded = any(checkpoint.glob("global_step*"))
        needed |= {"latest": 1} if is_sharded else {"optimizer.*": 1, "scheduler.pt": 1}
        if any(checkpoint.glob("rng_state_*.pth")) and not training.save_on_each_node:
            # Each process writes its own, last.
            needed["rng_state_*.pth"] = training.world_size
    for pattern, count in needed.items():
        if len(list(checkpoint.glob(pattern))) < count:
            return f"it lacks {pattern}"
    return next((f"{path.name} is cut short" for path in checkpoint.rglob("*.*") if not _is_whole(path)), None)


def _is_whole(path: Path) -> bool:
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
