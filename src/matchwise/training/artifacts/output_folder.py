"""Guards the folder that a run writes to. Its imports are light, so that a used folder is refused at once."""

import json
import os
from pathlib import Path

from matchwise.errors import MatchwiseError
from matchwise.matcher.ready.recipe import RECIPE_FILE
from matchwise.storage.atomic import write_text

RESULTS_FILE = "all_results.json"
PREDICTIONS_FILE = "test_predictions.csv"

_TRACES_OF_A_RUN = (RESULTS_FILE, "config.json", RECIPE_FILE, "model*.safetensors", PREDICTIONS_FILE, "checkpoint-*")


def check_output_folder(folder: Path, *, resumes: bool) -> None:
    """Refuse a folder that cannot be written, or that holds a run, unless that is unfinished and the run `resumes`."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise MatchwiseError(
            f"Cannot write the run to {folder}: {existing} is no writable folder. Change --output_dir."
        )
    if (folder / RESULTS_FILE).exists():
        raise MatchwiseError(f"{folder} holds a finished run. Choose another --output_dir, or remove that run.")
    if resumes:
        return
    if traces := [path for pattern in _TRACES_OF_A_RUN for path in folder.glob(pattern)]:
        last = max(traces, key=lambda path: (path.is_dir(), path.stat().st_mtime))
        resume = f" To go on with it, add --resume_from_checkpoint {last}" if last.is_dir() else ""
        raise MatchwiseError(f"{folder} holds another run ({last.name}). Choose another --output_dir.{resume}")


def write_results(folder: Path, results: dict[str, float]) -> None:
    """Written last, and in one move, since this file is what marks a run as finished."""
    write_text(folder / RESULTS_FILE, json.dumps(results, indent=2, sort_keys=True) + "\n")
