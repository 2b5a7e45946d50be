"""Turn a path, or standard input, into bytes that can be read more than once, unpacked if they are packed."""

import bz2
import gzip
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from matchwise.errors import MatchwiseError
from matchwise.storage.disk import scratch_file
from matchwise.tables.formats.limits import MAX_UNPACKED_BYTES
from matchwise.tables.formats.messages import quoted_list

STANDARD_INPUT = "-"
CHUNK_BYTES = 1 << 20

_FIX_FOR_SIZE = "Unpack it and pass the plain file"
_UNPACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"\xfd7zXZ\x00": lzma.open, rb"BZh[1-9]1AY&SY": bz2.open}
# zipfile raises RuntimeError for a password, and its subclass NotImplementedError for an unknown method.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_SAVE_AS = "Save the table as CSV, TSV, JSON, Parquet or xlsx"
_UNREAD_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as xlsx or CSV, without a password",
    rb"%PDF-": f"a PDF document. {_SAVE_AS}",
    rb"SQLite format 3\0": f"an SQLite database. {_SAVE_AS}",
    rb"ARROW1|\xff\xff\xff\xff": f"an Arrow file. {_SAVE_AS}",
    rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)\b)": f"an HTML or XML document. {_SAVE_AS}",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
    rb"\x1f\x8b|Rar!\x1a|7z\xbc\xaf|\x28\xb5\x2f\xfd|(?s:.{257})ustar[\0 ][0 ]": (
        "a tar, rar, 7z, zstd or nested archive. Unpack it and pass the file inside"
    ),
}


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def leading_bytes(stream: IO[bytes], size: int) -> bytes:
    stream.seek(0)
    head = stream.read(size)
    stream.seek(0)
    return head


def is_zip(stream: IO[bytes]) -> bool:
    return leading_bytes(stream, 4) == b"PK\x03\x04"


def refuse_oversize(name: str, unpacked_bytes: int, fix: str) -> None:
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise MatchwiseError(f"{name}: it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB. {fix}.")


@contextmanager
def open_source(path: str | Path) -> Iterator[IO[bytes]]:
    name = source_name(path)
    with ExitStack() as stack:
        stream = _open(path, stack)
        try:
            packed = _packed_content(stream, name)
            if packed is not None:
                with packed:
                    # Measured first, so that an archive past the limit never fills the disk.
                    while packed.read(CHUNK_BYTES):
                        refuse_oversize(name, packed.tell(), _FIX_FOR_SIZE)
                    packed.seek(0)
                    stream = stack.enter_context(_copy(packed))
        except _DAMAGE as error:
            raise MatchwiseError(
                f"{name}: the archive cannot be unpacked ({error}). Copy it again, or pass the plain file."
            ) from error
        for signature, problem in _UNREAD_FORMATS.items():
            if re.match(signature, leading_bytes(stream, 512)):
                raise MatchwiseError(f"{name}: this is {problem}.")
        yield stream


def _copy(stream: IO[bytes]) -> IO[bytes]:
    return scratch_file(iter(partial(stream.read, CHUNK_BYTES), b""))


def _open(path: str | Path, stack: ExitStack) -> IO[bytes]:
    try:
        if str(path) == STANDARD_INPUT:
            if sys.stdin is None or sys.stdin.isatty():
                raise MatchwiseError("standard input: nothing is piped in. Pipe a file in, or pass its path.")
            stream = sys.stdin.buffer
        else:
            stream = stack.enter_context(Path(path).expanduser().open("rb"))
            if stream.seekable():
                return stream
        # Deciding how to read takes more than one pass, which a pipe cannot give.
        return stack.enter_context(_copy(stream))
    except FileNotFoundError as error:
        raise MatchwiseError(f"{path}: no such file. Check the path.") from error
    except IsADirectoryError as error:
        raise MatchwiseError(f"{path}: this is a folder. Name a file in it.") from error
    except OSError as error:
        raise MatchwiseError(f"{source_name(path)}: cannot be read ({error.strerror}). Check the path.") from error


def _packed_content(stream: IO[bytes], name: str) -> IO[bytes] | None:
    """The file inside an archive, or None for a plain file or a workbook."""
    if not is_zip(stream):
        head = leading_bytes(stream, 10)
        return next((unpack(stream) for signature, unpack in _UNPACKERS.items() if re.match(signature, head)), None)
    archive = zipfile.ZipFile(stream)
    if "[Content_Types].xml" in archive.namelist():
        return None
    files = (member for member in archive.infolist() if not member.is_dir())
    members = [member for member in files if not Path(member.filename).name.startswith(".")]  # macOS adds hidden ones
    if len(members) != 1:
        raise MatchwiseError(
            f"{name}: the archive holds {len(members)} files ({quoted_list(m.filename for m in members)}). "
            "Unpack it and pass one CSV, TSV, JSON, Parquet or xlsx file."
        )
    refuse_oversize(name, members[0].file_size, _FIX_FOR_SIZE)
    return archive.open(members[0])
