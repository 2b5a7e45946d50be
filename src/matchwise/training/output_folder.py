"""The files that a run writes, and the checks that keep it from overwriting anything.

This module imports neither torch nor transformers, so that the command refuses a used folder at once.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from matchwise.errors import MatchwiseError
from matchwise.matcher.recipe import CALIBRATION_FILE, ENTAILMENT, FIRST_CALIBRATION_FILE, MODEL, RECIPE_FILE
from matchwise.models.embedders import EMBEDDERS_FOLDER
from matchwise.models.graphs import MANIFEST_FILE, ONNX_FILE, ONNX_WEIGHTS_FILE, OPENVINO_FILES

# It is written last, so it marks a run as finished.
RESULTS_FILE = "all_results.json"
PREDICTIONS_FILE = "test_predictions.csv"
CARD_FILE = "README.md"

# What a model has beside its config, its weights and its code.
SIDE_FILES = ("tokenizer.json", "tokenizer_config.json", "lexicon.json", "keyword_extractor.json", CALIBRATION_FILE)
# What a matcher of several signals adds.
RECIPE_FILES, RECIPE_FOLDERS = (RECIPE_FILE, FIRST_CALIBRATION_FILE), (MODEL, ENTAILMENT, EMBEDDERS_FOLDER)
# Every file but code that may be part of a model or an export, as glob patterns.
MODEL_PATTERNS = (
    *("config.json", "model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json"),
    *("adapter_config.json", "adapter_model.safetensors", "special_tokens_map.json", CARD_FILE),
    *(*SIDE_FILES, *RECIPE_FILES, MANIFEST_FILE, ONNX_FILE, ONNX_WEIGHTS_FILE, *OPENVINO_FILES),
)
_TRACES_OF_A_RUN = ("config.json", RECIPE_FILE, "model*.safetensors", PREDICTIONS_FILE, "checkpoint-*")


def check_output_folder(folder: Path, *, resumes: bool) -> None:
    """Refuse a folder that cannot be written, or that holds a run, unless that run is unfinished and is resumed."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise MatchwiseError(f"Cannot write to {folder}: {existing} is no writable folder. Change --output_dir.")
    if (folder / RESULTS_FILE).exists():
        raise MatchwiseError(f"{folder} holds a finished run. Choose another --output_dir, or remove that run.")
    if not resumes and (traces := [path for pattern in _TRACES_OF_A_RUN for path in folder.glob(pattern)]):
        last = max(traces, key=lambda path: (path.is_dir(), path.stat().st_mtime))
        resume = f" To go on with it, add --resume_from_checkpoint {last}" if last.is_dir() else ""
        raise MatchwiseError(f"{folder} holds another run ({last.name}). Choose another --output_dir.{resume}")


def check_no_overwrite(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder in which a file of the user's has one of the names that the run will write."""
    for name in names:
        if (folder / name).exists():
            raise MatchwiseError(f"The run would overwrite {folder / name}. Choose another --output_dir.")
