"""Reads sense lexicons in HowNet's two text formats."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from transformers.utils import logging

from .errors import MatchwiseError

logger = logging.get_logger(__name__)

# Each word's senses. A sense is its sememes.
Senses = dict[str, list[tuple[str, ...]]]

_PARTS_OF_SPEECH = "ADJ|ADV|AUX|CLAS|CONJ|COOR|ECHO|EXPR|N|NUM|P|PP|PREFIX|PREP|PRON|PUNC|STRU|SUFFIX|V"
_GLOSSARY_LINE = re.compile(rf"(?P<word>.*?)/(?:{_PARTS_OF_SPEECH}|(?=/$)) */(?P<definition>.*)")
_LOST_TAB = re.compile(r"[㐀-鿿]\s*[\s,;，；]\s*[㐀-鿿]")
_SEMEME_IN_CHINESE = re.compile(r"\|\s*([^\s,;:(){}\[\]\"]+)")


def read_lines(path: str | os.PathLike[str], kind: str) -> Iterator[tuple[int, str]]:
    """The file's lines that are not blank, with their numbers. `kind` says in an error what the file is for."""
    try:
        content = Path(path).read_bytes()
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except OSError as error:
        raise MatchwiseError(f"Cannot read the {kind} {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise MatchwiseError(f"{path}, line {line}: this {kind} is not UTF-8 text. Save it as UTF-8.") from error
    return ((number, line) for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1) if line.strip())


def read_senses(path: str | os.PathLike[str], *, bare_words: bool = False) -> Senses:
    """One sense a line: `word<TAB>sememe sememe`, or the glossary's `word/POS/English|中文,English|中文`.

    With `bare_words`, a line may hold a word alone, which the segmenters then know.
    """
    senses: Senses = {}
    for number, line in read_lines(path, "lexicon"):
        word, sememes = _parse(line)
        if not word:
            # Both of HowNet's own files have such a line.
            logger.warning("%s, line %d has no word, and is left out.", path, number)
            continue
        # A second tab means a table of something else. A bare word with Chinese on both sides of a gap is a lost tab.
        if line.strip().count("\t") > 1 or not (sememes or (bare_words and not _LOST_TAB.search(word))):
            raise MatchwiseError(
                f"{path}, line {number}: {line!r:.60} is not one sense. Write a word, a tab, and its sememes with "
                "spaces between them; or word/POS/definition."
            )
        senses.setdefault(word, []).extend([sememes] if sememes else [])
    if not senses:
        raise MatchwiseError(f"The lexicon {path} is empty. Put one sense on each line: a word, a tab, its sememes.")
    return senses


def _parse(line: str) -> tuple[str, tuple[str, ...]]:
    if "\t" not in line and (entry := _GLOSSARY_LINE.fullmatch(line)):
        # Sememes go by their Chinese names, as in the other format. Prepositions have only a role, in English.
        sememes = _SEMEME_IN_CHINESE.findall(entry["definition"]) or re.findall(r"\w+", entry["definition"])
        return entry["word"].strip(), tuple(sememes)
    word, _, listed = map(unquoted, line.partition("\t"))
    return word, tuple(listed.split())


def unquoted(cell: str) -> str:
    """A cell's text, without the quotes that a spreadsheet may have put around it."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell
