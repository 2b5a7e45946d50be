"""Guards the folder that a run writes to."""

import json
import os
from dataclasses import fields
from pathlib import Path

from transformers import AutoConfig, PreTrainedConfig

from matchwise import modeling
from matchwise.errors import MatchwiseError
from matchwise.modeling.encoders import reporting_load_errors

RESULTS_FILE = "all_results.json"
PREDICTIONS_FILE = "test_predictions.csv"

_TRACES_OF_A_RUN = (RESULTS_FILE, "config.json", "model*.safetensors", PREDICTIONS_FILE, "checkpoint-*")
_OTHER_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "lexicon.json",
    "keyword_extractor.json",
    "trainer_state.json",
)


def check_output_folder(folder: Path, resume_from: str | None) -> None:
    """Refuse a folder that cannot be written, or that holds another run. An unfinished run may be resumed."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise MatchwiseError(
            f"Cannot write the run to {folder}: {existing} is no writable folder. Change --output_dir."
        )
    if (folder / RESULTS_FILE).exists():
        raise MatchwiseError(f"{folder} holds a finished run. Choose another --output_dir, or remove that run.")
    if resume_from is not None:
        if not Path(resume_from, "trainer_state.json").is_file():
            raise MatchwiseError(
                f"--resume_from_checkpoint {resume_from} is no whole checkpoint. Give a run's checkpoint-N folder."
            )
        if Path(resume_from).resolve().parent == folder.resolve():
            return
    if traces := [path for pattern in _TRACES_OF_A_RUN for path in folder.glob(pattern)]:
        last = max(traces, key=lambda path: (path.is_dir(), path.stat().st_mtime))
        resume = f" To go on with it, add --resume_from_checkpoint {last}" if last.is_dir() else ""
        raise MatchwiseError(f"{folder} holds another run ({last.name}). Choose another --output_dir.{resume}")
    code = Path(modeling.__file__).parent.glob("[!_]*.py")
    for name in (*_OTHER_FILES, *(path.name for path in code)):
        if (folder / name).exists():
            raise MatchwiseError(f"The run would overwrite {folder / name}. Choose another --output_dir.")


def check_same_settings(checkpoint: Path, config: PreTrainedConfig) -> None:
    """Refuse to resume with flags that make another model than the checkpoint's."""
    with reporting_load_errors(checkpoint):
        stored = AutoConfig.from_pretrained(checkpoint)
    before, now = _settings(stored), _settings(config)
    for name, value in now.items():
        if before.get(name) != value:
            raise MatchwiseError(
                f"{checkpoint} was trained with {name} {before.get(name)}, and this run has {value}. Resume with the "
                "flags that started it."
            )


def _settings(config: PreTrainedConfig) -> dict[str, object]:
    own = {field.name for field in fields(config)} - {field.name for field in fields(PreTrainedConfig)}
    names = ["model_type", "id2label", *sorted(own - {"encoder_config", "pack_tokens"})]
    encoder = config.get_text_config()
    shape = {"encoder layers": encoder.num_hidden_layers, "encoder width": encoder.hidden_size}
    return {name: getattr(config, name) for name in names} | shape


def write_results(folder: Path, results: dict[str, float]) -> None:
    """Written last, and in one move, since this file is what marks a run as finished."""
    draft = folder / f".{RESULTS_FILE}.tmp"
    draft.write_text(json.dumps(results, indent=2, sort_keys=True) + "\n", encoding="utf-8")
    draft.replace(folder / RESULTS_FILE)
