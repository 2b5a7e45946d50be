"""Says that a disk is full, and where, whichever library was writing."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from matchwise.errors import MatchwiseError

STANDARD_OUTPUT = "standard output"

# safetensors, tokenizers, SQLite and lxml give words and no error number.
_FULL_DISK = re.compile("No space left on device|Disk quota exceeded|not enough space on the disk|disk is full|ENOSPC")
_NEXT_TO_NO_BYTES = 1 << 20


class DiskFullError(MatchwiseError):
    """A write failed for lack of room."""


@contextmanager
def writing_to(place: str | Path | None) -> Iterator[None]:
    """Raise `DiskFullError` for what a full disk causes in the block. `None` is the temporary folder.

    Libraries use that folder too on their way to `place`, so it is named if it alone is full.
    """
    try:
        yield
    except DiskFullError:
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error, MatchwiseError) else error
        if isinstance(cause, FileNotFoundError) and "No usable temporary directory" in str(cause):
            raise DiskFullError(
                f"{cause.strerror}: the disk is full, or read-only. Free some space, or set TMPDIR to another folder."
            ) from error
        places = [each for each in (place, tempfile.tempdir) if each]
        full = [each for each in places if _has_no_room(each)]
        # torch, NumPy and OpenVINO say only that a write failed.
        is_unexplained = type(cause) in (OSError, RuntimeError) and not getattr(cause, "errno", None)
        says_full = getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or _FULL_DISK.search(str(cause))
        if not (says_full or (full and is_unexplained)):
            raise
        where = (full or places)[0]
        other = "set TMPDIR to a folder on another" if where == tempfile.tempdir != place else "write to another"
        raise DiskFullError(f"{where}: the disk is full. Free some space there, or {other} disk.") from error


def scratch_file(chunks: Iterable[bytes]) -> IO[bytes]:
    """A file with no name that holds these bytes, for the caller to close."""
    with writing_to(None), ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        file.writelines(chunks)
        file.flush()
        on_failure.pop_all()
    return file


def _has_no_room(place: str | Path) -> bool:
    path = Path(place).expanduser()
    existing = next(filter(os.path.exists, (path, *path.parents)))
    return shutil.disk_usage(existing).free < _NEXT_TO_NO_BYTES
