"""Keeps a run from overwriting a file of the user's that has the name of one of its own."""

from pathlib import Path

from matchwise.errors import MatchwiseError
from matchwise.tables.run_pairs import HELD_OUT_FILE, TRAINED_ON_FILE
from matchwise.training.artifacts.model_files import JOINED_FILES, JOINED_FOLDERS, SIDE_FILES, code_files


def check_room_for_model(folder: Path) -> None:
    for name in (*SIDE_FILES, "trainer_state.json", TRAINED_ON_FILE, *code_files()):
        _check_free(folder / name)


def check_room_for_joined(folder: Path) -> None:
    for name in (*JOINED_FILES, *JOINED_FOLDERS):
        _check_free(folder / name)


def check_room_for_held_out(folder: Path) -> None:
    """A file of that name is the user's, unless this run wrote it, just after the hashes, and was then stopped."""
    if not (folder / TRAINED_ON_FILE).exists():
        _check_free(folder / HELD_OUT_FILE)


def _check_free(path: Path) -> None:
    if path.exists():
        raise MatchwiseError(f"The run would overwrite {path}. Choose another --output_dir.")
