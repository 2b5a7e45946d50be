"""Find a text file's encoding, and read its lines."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from matchwise.errors import MatchwiseError
from matchwise.files.limits import MAX_LINE_CHARACTERS, SAMPLE_ROWS
from matchwise.files.sources import CHUNK_BYTES, leading_bytes

# UTF-32's mark starts like UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE_BYTES = 1 << 16
# Above charset-normalizer's default, which refuses sound files of short, symbol-laden texts.
_MOST_MESS = 0.5
_CONTROL_BYTE = re.compile(rb"[\x00\x02-\x07\x0e-\x19]")
_HANZI_BYTES = re.compile(rb"(?:[\x81-\xfe][\x40-\x7e\x80-\xfe]){4,}|[\xa1-\xfe]{2,}")
# Some 680 common hanzi in GBK are also two-byte letters in UTF-8, so that 系统 would pass as ϵͳ.
_BOTH_GBK_AND_UTF8 = re.compile(rb"(?:[\x00-\x7f]++|[\xc2-\xd7][\xa1-\xbf])*+")
_WORD_BEYOND_ASCII = re.compile(r"(?<![A-Za-z\x80-\uffff])[\x80-\uffff]{2,}+(?![A-Za-z])")
# Signs with Greek, as in a formula, or one alphabet: Latin, Hebrew, or Cyrillic that is not one letter twice.
_SOUND_WORD = re.compile(r"[\xa0-\xff\u0386-\u03ce]+|[\xc0-\u024f]+|[\u05d0-\u05ea]+|(?!(.)\1$)[\u0400-\u045f]+")
# Runs of UTF-8 that are all but impossible in the other encoding: five hanzi, or any character beyond ASCII.
_UTF8_WITHIN = {
    "gb18030": re.compile(rb"(?:[\xe4-\xe9][\x80-\xbf]{2}){5}"),
    "cp1252": re.compile(rb"[\xc2\xc3][\x80-\xbf]|[\xe2-\xe8\xef][\x80-\xbf]{2}|\xf0\x9f"),
}
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class TextFile:
    """A file that is known to decode from end to end. Each call starts a new pass, and ends the one before."""

    name: str
    stream: IO[bytes]
    encoding: str

    def lines(self) -> Iterator[str]:
        """The lines with their ends, whether these are LF, CRLF or CR."""
        with self._reader() as reader:
            number = 0
            is_marked = self.encoding in _MARKS.values()
            while line := reader.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise MatchwiseError(
                        f"{self.name}, line {number}: the line is longer than the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters. Put each row on a line of its own."
                    )
                # A file may have gained a byte-order mark from each of two tools, or from each file joined into it.
                yield line.removeprefix("\ufeff") if is_marked else line

    def read(self, characters: int = -1) -> str:
        with self._reader() as reader:
            return reader.read(characters).removeprefix("\ufeff")

    def contains(self, character: str) -> bool:
        with self._reader() as reader:
            return any(character in chunk for chunk in iter(lambda: reader.read(CHUNK_BYTES), ""))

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


def open_text(stream: IO[bytes], name: str) -> TextFile:
    head = leading_bytes(stream, _SAMPLE_BYTES)
    declared = next((encoding for mark, encoding in _MARKS.items() if head.startswith(mark)), None)
    encoding = declared or _unmarked_utf16(head) or "utf-8"
    offset = _first_undecodable(stream, encoding)
    if offset is None and encoding == "utf-8" and _is_gbk_in_disguise(stream):
        encoding = "gb18030"
    elif offset is not None and encoding == "utf-8":
        if len(_CONTROL_BYTE.findall(head)) > max(len(head) / 20, 4):
            raise MatchwiseError(f"{name}: this is not a text file. Save it as CSV, TSV, JSON, Parquet or xlsx.")
        legacy = _legacy_encoding(stream)
        if legacy is not None:
            encoding, offset = legacy, _first_undecodable(stream, legacy)
    if offset is not None:
        raise MatchwiseError(
            f"{name}, line {_line_at(stream, offset, encoding)}: the bytes here are not valid {encoding}. The file is "
            "damaged, mixes encodings, or has an encoding other than UTF-8, UTF-16, GB18030 and Windows-1252. "
            "Save it as UTF-8."
        )
    return TextFile(name, stream, encoding)


def _is_utf8(data: bytes) -> bool:
    is_valid = data.decode("utf-8", "ignore").encode() == data
    return is_valid and not (_BOTH_GBK_AND_UTF8.fullmatch(data) and _has_nonsense_word(data))


def _has_nonsense_word(data: bytes) -> bool:
    return not all(map(_SOUND_WORD.fullmatch, _WORD_BEYOND_ASCII.findall(data.decode())))


def _is_gbk_in_disguise(stream: IO[bytes]) -> bool:
    """Whether valid UTF-8 is all common hanzi in GBK too, and as UTF-8 has a word that no language would."""
    has_nonsense = False
    for chunk in _chunks_of_lines(stream):
        if not chunk.isascii():
            if not _BOTH_GBK_AND_UTF8.fullmatch(chunk):
                return False
            has_nonsense = has_nonsense or _has_nonsense_word(chunk)
    return has_nonsense


def _unmarked_utf16(head: bytes) -> str | None:
    """With no mark, UTF-16 shows in its line ends: each has a zero byte, always on the same side."""
    for encoding in ("utf-16-le", "utf-16-be"):
        text = head.decode(encoding, "replace")
        if (
            _LINE_END.search(text)
            and "\0" not in text
            and "\ufffd" not in text[:-1]
            and head.count(0) > 2 * text.count("\n")
        ):
            return encoding
    return None


def _legacy_encoding(stream: IO[bytes]) -> str | None:
    """GB18030 or Windows-1252, or None if the file looks like neither, or holds real UTF-8 as well."""
    from charset_normalizer import from_bytes

    # Only lines beyond ASCII say anything, and an English file may have very few.
    telling: list[bytes] = []
    for chunk in _chunks_of_lines(stream):
        telling += [line for line in chunk.splitlines() if not line.isascii()]
        if len(telling) >= SAMPLE_ROWS:
            break
    telling = [line[:_SAMPLE_BYTES] for line in telling[:SAMPLE_ROWS]]
    if sum(map(_is_utf8, telling)) * 2 >= len(telling):
        return None
    sample = b"\n".join(telling)
    # On a few lines the library may take either for the other. Chinese comes in runs of bytes, accents alone.
    in_runs = sum(map(len, _HANZI_BYTES.findall(sample))) / sum(byte >= 0x80 for byte in sample)
    encoding = "gb18030" if in_runs > 0.4 and "\ufffd" not in sample.decode("gb18030", "replace") else "cp1252"
    if not from_bytes(sample, cp_isolation=[encoding], threshold=_MOST_MESS, preemptive_behaviour=False):
        return None
    return None if any(map(_UTF8_WITHIN[encoding].search, _chunks_of_lines(stream))) else encoding


def _chunks_of_lines(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk + stream.readline(CHUNK_BYTES)


def _first_undecodable(stream: IO[bytes], encoding: str) -> int | None:
    stream.seek(0)
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        while chunk := stream.read(CHUNK_BYTES):
            decoder.decode(chunk)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return stream.tell() - len(error.object) + error.start
    except UnicodeError:
        return 0
    return None


def _line_at(stream: IO[bytes], offset: int, encoding: str) -> int:
    stream.seek(0)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)
    line = 1
    while (left := offset - stream.tell()) > 0:
        line += decoder.decode(stream.read(min(left, CHUNK_BYTES)), final=left <= CHUNK_BYTES).count("\n")
    return line
