"""Guards the folder that a run writes to."""

import json
import os
from pathlib import Path

from matchwise.data.run_pairs import HELD_OUT_FILE, TRAINED_ON_FILE
from matchwise.errors import MatchwiseError
from matchwise.files.output import write_text
from matchwise.training.artifacts.model_files import SIDE_FILES, code_files
from matchwise.training.resuming import checkpoints_in

RESULTS_FILE = "all_results.json"
PREDICTIONS_FILE = "test_predictions.csv"

_TRACES_OF_A_RUN = (RESULTS_FILE, "config.json", "model*.safetensors", PREDICTIONS_FILE, "checkpoint-*")
_OTHER_FILES = (*SIDE_FILES, "trainer_state.json", TRAINED_ON_FILE)


def check_output_folder(folder: Path, checkpoint: Path | None, *, restarts: bool) -> None:
    """Refuse a folder that cannot be written, or that holds another run.

    An unfinished run may be resumed from its `checkpoint`. With `restarts`, it may start afresh for want of one.
    """
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise MatchwiseError(
            f"Cannot write the run to {folder}: {existing} is no writable folder. Change --output_dir."
        )
    if (folder / RESULTS_FILE).exists():
        raise MatchwiseError(f"{folder} holds a finished run. Choose another --output_dir, or remove that run.")
    if checkpoint is not None and checkpoint.resolve().parent == folder.resolve():
        return
    if checkpoint is None and restarts and checkpoints_in(folder):
        return
    if traces := [path for pattern in _TRACES_OF_A_RUN for path in folder.glob(pattern)]:
        last = max(traces, key=lambda path: (path.is_dir(), path.stat().st_mtime))
        resume = f" To go on with it, add --resume_from_checkpoint {last}" if last.is_dir() else ""
        raise MatchwiseError(f"{folder} holds another run ({last.name}). Choose another --output_dir.{resume}")
    for name in (*_OTHER_FILES, *code_files()):
        _check_free(folder / name)


def check_room_for_held_out(folder: Path) -> None:
    """A file of that name is the user's, unless this run wrote it, just after the hashes, and was then stopped."""
    if not (folder / TRAINED_ON_FILE).exists():
        _check_free(folder / HELD_OUT_FILE)


def _check_free(path: Path) -> None:
    if path.exists():
        raise MatchwiseError(f"The run would overwrite {path}. Choose another --output_dir.")


def write_results(folder: Path, results: dict[str, float]) -> None:
    """Written last, and in one move, since this file is what marks a run as finished."""
    write_text(folder / RESULTS_FILE, json.dumps(results, indent=2, sort_keys=True) + "\n")
