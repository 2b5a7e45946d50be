"""Writes a file or a folder whole, or not at all."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from matchwise.errors import MatchwiseError
from matchwise.storage.disk import writing_to

_SCRATCH_PREFIX = ".matchwise-"
_DRAFT, _LOCK = "draft", "draft.lock"


def check_writable(path: str | Path) -> None:
    target = _target(path)
    with _reporting_failure(path):
        if target.is_dir():
            raise MatchwiseError(f"{path}: this is a folder. Name a file in it, such as results.csv.")
        if not target.parent.is_dir():
            raise MatchwiseError(f"{path}: the folder {target.parent} does not exist. Make it first.")
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise MatchwiseError(f"{path}: this is read-only, or not a plain file. Choose another path.")
        tempfile.TemporaryFile(dir=target.parent).close()


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MatchwiseError(f"{folder} exists and is not an empty folder. Choose another, or remove it.")


@contextmanager
def atomic_file(path: str | Path) -> Iterator[IO[bytes]]:
    """A stream that takes the place of `path` once the block ends well, and keeps the mode of the file there."""
    target = _target(path)
    partial = target.with_name(f"{_SCRATCH_PREFIX}{uuid.uuid4().hex}.partial")
    try:
        with _reporting_failure(path):
            with partial.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, partial)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with atomic_file(path) as stream:
        stream.write(text.encode(errors="replace"))


@contextmanager
def atomic_folder(folder: Path, *, replace: bool = False) -> Iterator[Path]:
    """An empty folder to fill, which gets its name once the block ends well. What is put beside it is removed.

    A `folder` that holds anything is refused, or with `replace` gives way to the new one.
    """
    from filelock import FileLock

    target = Path(os.path.realpath(folder))
    with _reporting_failure(folder):
        if not replace:
            check_new_folder(folder)
        # Beside the target, so that the last step is a rename. Missing parents are made only once all is well.
        parent = next(parent for parent in target.parents if parent.exists())
        _remove_abandoned_drafts(parent)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=parent) as scratch, FileLock(Path(scratch, _LOCK)):
            (draft := Path(scratch, _DRAFT)).mkdir()
            # Again, to see the disk while the draft still fills it.
            with writing_to(folder):
                yield draft
            target.parent.mkdir(parents=True, exist_ok=True)
            # Windows renames onto no folder, not even an empty one.
            if target.exists() and replace:
                target.rename(Path(scratch, "replaced"))
            elif target.exists():
                target.rmdir()
            draft.replace(target)


def _remove_abandoned_drafts(parent: Path) -> None:
    """A writer holds its draft's lock from before the draft exists, so a free lock means that it was killed."""
    from filelock import FileLock

    for draft in parent.glob(f"{_SCRATCH_PREFIX}*/{_DRAFT}"):
        # A lock that is held raises a TimeoutError, and another user's draft a PermissionError.
        with suppress(OSError):
            with FileLock(draft.with_name(_LOCK), blocking=False):
                pass
            shutil.rmtree(draft.parent)


def _target(path: str | Path) -> Path:
    # Replacing a symbolic link would leave the file that it points to as it was.
    return Path(os.path.realpath(Path(path).expanduser()))


@contextmanager
def _reporting_failure(path: str | Path) -> Iterator[None]:
    try:
        with writing_to(path):
            yield
    except OSError as error:
        raise MatchwiseError(
            f"{path}: cannot be written ({error.strerror or error}). Close it if it is open, or choose another place."
        ) from error
