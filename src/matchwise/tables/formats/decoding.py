"""Turn a file's bytes into lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

import chardet

from matchwise.errors import MatchwiseError
from matchwise.tables.formats.limits import MAX_LINE_CHARACTERS, SAMPLE_ROWS
from matchwise.tables.formats.sources import CHUNK_BYTES, leading_bytes

_SAMPLE_BYTES = 1 << 16
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
# Left to choose among all that it knows, chardet takes a short file for some rare code page.
_ENCODINGS = ("ascii", "utf-8", "utf-16-le", "utf-16-be", *_MARKED, "gb18030", "cp932", "cp1251", "cp1252")
# A word or two of GBK, such as 支付宝, spell something in these as well, so they need more bytes than that.
_LIKE_GBK, _BYTES_OF_TWO_WORDS = ("big5", "cp949"), 16
# What all but never occurs in a legacy file: a word of UTF-8 Chinese or, in Windows-1252, any character of UTF-8.
_UTF8_WORD = re.compile(rb"(?<![\x80-\xff])(?:[\xe3-\xe9\xef][\x80-\xbf]{2}){2,}+(?![\x80-\xff])")
_PRIVATE = re.compile("[\ue000-\uf8ff]")
_UTF8_CHARACTER = re.compile(rb"[\xc2\xc3][\x80-\xbf]|[\xe2-\xe8\xef][\x80-\xbf]{2}|\xf0\x9f")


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
    found = encoding or _detect(stream)
    encoding = codecs.lookup(found or "utf-8").name
    if encoding in ("ascii", "utf-8", "utf-8-sig"):
        encoding = "utf-8-sig" if leading_bytes(stream, 3) == codecs.BOM_UTF8 else "utf-8"
    line = _first_undecodable_line(stream, encoding)
    if line is None:
        return TextFile(name, stream, encoding)
    cause = "The file is damaged, mixes encodings, or has another one" if found else "This is not a text file"
    fix = "Save it as UTF-8" if found else "Save it as CSV, TSV, JSON, Parquet or xlsx"
    raise MatchwiseError(
        f"{name}, line {line}: the bytes here are not valid {encoding}. {cause}. {fix}, or name its encoding with "
        "--encoding."
    )


def _detect(stream: IO[bytes]) -> str | None:
    """None for what looks binary, as a text with a few control characters does."""
    sample = leading_bytes(stream, _SAMPLE_BYTES)
    # Lines of plain ASCII would outweigh the few that say anything. UTF-16, with zero bytes on each line, goes whole.
    if sample.count(0) <= sample.count(b"\n"):
        lines = (line for chunk in _chunks(stream) for line in chunk.splitlines(keepends=True) if not line.isascii())
        # To chardet, a stray zero or the separator \x01 is a sign of UTF-16 or of binary data.
        sample = re.sub(b"[\0\x01]", b",", b"".join(islice(lines, SAMPLE_ROWS))[:_SAMPLE_BYTES])
    others = _LIKE_GBK if len(re.findall(rb"[\x80-\xff]", sample)) > _BYTES_OF_TWO_WORDS else ()
    found = chardet.detect(sample, include_encodings=_ENCODINGS + others, compat_names=False)["encoding"]
    # chardet lacks the Big5 that Excel writes, so one € makes such a file GB18030, and mostly its private area.
    if found == "gb18030" and len(_PRIVATE.findall(text := sample.decode(found, "ignore"))) * 20 > len(text):
        return "cp950"
    # A legacy encoding decodes nearly any bytes, so it would hide a mixture. As UTF-8, that is refused at its line.
    utf8 = _UTF8_CHARACTER if found == "cp1252" else _UTF8_WORD
    return "utf-8" if found and not found.startswith("utf") and any(map(utf8.search, _chunks(stream))) else found


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk + stream.readline(CHUNK_BYTES)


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
