"""Turn a path or standard input into bytes that can be read more than once, unpacked, and those into text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet

from matchwise.errors import MatchwiseError
from matchwise.storage.disk import scratch_file
from matchwise.tables.messages import quoted_list
from matchwise.tables.table import SAMPLE_ROWS, TableError

STANDARD_INPUT = "-"
MAX_LINE_CHARACTERS = 10_000_000
MAX_UNPACKED_BYTES = 1 << 30

_CHUNK_BYTES = 1 << 20
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
# Left to choose among all that it knows, chardet takes a short file for some rare code page.
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", *_MARKED, "gb18030", "big5", "cp932", "cp949", "cp1251", "cp1252")
_FIX_FOR_SIZE = "Unpack it and pass the plain file"
_UNPACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"\xfd7zXZ\x00": lzma.open, rb"BZh[1-9]1AY&SY": bz2.open}
# zipfile raises RuntimeError for a password, and its subclass NotImplementedError for an unknown method.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
SAVE_AS = "Save the table as CSV, TSV, JSON, Parquet or xlsx"
_UNREAD_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as xlsx or CSV, without a password",
    rb"%PDF-": f"a PDF document. {SAVE_AS}",
    rb"SQLite format 3\0": f"an SQLite database. {SAVE_AS}",
    rb"ARROW1|\xff\xff\xff\xff": f"an Arrow file. {SAVE_AS}",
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
                    while packed.read(_CHUNK_BYTES):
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
    return scratch_file(iter(partial(stream.read, _CHUNK_BYTES), b""))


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


@dataclass(frozen=True)
class TextFile:
    """A file that is known to decode from end to end. Each call starts a new pass, and ends the one before."""

    name: str
    stream: IO[bytes]
    encoding: str

    def lines(self) -> Iterator[str]:
        """The lines with their ends, whether these are LF, CRLF or CR."""
        for number, line in enumerate(self.pieces(MAX_LINE_CHARACTERS + 1), 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise MatchwiseError(
                    f"{self.name}, line {number}: the line is longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters. Put each row on a line of its own."
                )
            # A file may have gained a byte-order mark from each of two tools, or from each file joined into it.
            yield line.removeprefix("\ufeff") if number == 1 or self.encoding in _MARKED else line

    def pieces(self, characters: int) -> Iterator[str]:
        """The lines, with a longer one cut into pieces of this length."""
        with self._reader() as reader:
            yield from iter(lambda: reader.readline(characters), "")

    def read(self, characters: int = -1) -> str:
        with self._reader() as reader:
            return reader.read(characters).removeprefix("\ufeff")

    @contextmanager
    def _reader(self) -> Iterator[IO[str]]:
        self.stream.seek(0)
        reader = io.TextIOWrapper(self.stream, self.encoding, newline="")
        try:
            yield reader
        finally:
            # The stream belongs to the caller, and a wrapper would close it.
            if not self.stream.closed:
                reader.detach()


def open_text(stream: IO[bytes], name: str, encoding: str | None = None) -> TextFile:
    """Decode a file in the given encoding, or else in the one that chardet finds."""
    # Lines of plain ASCII are the same in every encoding, and would outweigh the few lines that tell them apart.
    lines = (line for chunk in _chunks(stream) if not _is_ascii(chunk) for line in chunk.splitlines(keepends=True))
    sample = b"".join(islice((line for line in lines if not _is_ascii(line)), SAMPLE_ROWS))
    found = encoding or chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if not encoding and found and any(_is_utf8(line, found) for line in sample.splitlines()):
        found = "utf-8"
    encoding = codecs.lookup(found or "utf-8").name
    if encoding in ("utf-8", "utf-8-sig"):
        encoding = "utf-8-sig" if leading_bytes(stream, 3) == codecs.BOM_UTF8 else "utf-8"
    line = _first_undecodable_line(stream, encoding)
    if line is None:
        return TextFile(name, stream, encoding)
    cause = "The file is damaged, mixes encodings, or has another one" if found else "This is not a text file"
    fix = "Save it as UTF-8" if found else "Save it as CSV, TSV, JSON, Parquet or xlsx"
    problem = f"{name}, line {line}: the bytes here are not valid {encoding}. {cause}"
    raise TableError(problem, fix, ["--encoding with the name of its encoding"])


def _is_ascii(content: bytes) -> bool:
    """English in UTF-16 is not, for its zero bytes."""
    return content.isascii() and 0 not in content


def _is_utf8(line: bytes, rival: str) -> bool:
    """Whether the rival would garble this line of a mixed file. A short line of Chinese may be valid by chance."""
    is_telling = rival in ("cp1251", "cp1252") or re.search(rb"([\xe0-\xef][\x80-\xbf]{2}){4}", line)
    return bool(is_telling) and line.decode(errors="ignore").encode() == line


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    while chunk := stream.read(_CHUNK_BYTES):
        yield chunk + stream.readline(_CHUNK_BYTES)


def _first_undecodable_line(stream: IO[bytes], encoding: str) -> int | None:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    line = 1
    try:
        for chunk in _chunks(stream):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + len(re.findall(r"\r\n?|\n", error.object[: error.start].decode(error.encoding, "replace")))
    except UnicodeError:  # UTF-16 was named, but the file lacks its byte-order mark.
        return line
    return None
